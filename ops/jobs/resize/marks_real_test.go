//go:build e2e

package resize_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

func TestE2EWhatPeopleMarked(t *testing.T) {
	world := rig.Real(t, `
azure: {deleteLatency: 200ms}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: apps, kind: aks-scaleset, count: 2, size: Standard_D4s_v5}
      - {name: burst, kind: karpenter, count: 1, outdated: true}
      - {name: held, kind: aks-scaleset, count: 1, size: Standard_D4s_v5}
    workloads:
      - {name: web, replicas: 4, pool: apps}
      - {name: batch, pool: burst, annotations: {karpenter.sh/do-not-disrupt: 4h}}
      - {name: slow, pool: held, stopDelay: 1h}
`)
	core := world.World.Client("prod").CoreV1()
	podsOf := func(t *testing.T, app string) []corev1.Pod {
		pods, err := core.Pods("default").List(t.Context(), metav1.ListOptions{LabelSelector: "app=" + app})
		rig.Must(t, err)
		return pods.Items
	}

	t.Run("a scale-in takes the drained node", func(t *testing.T) {
		r := world.For(t)
		last := chosen(r.Plan(scale(0)))[1]
		r.Succeed(drainjob.Request{Machines: []string{last}})
		r.Succeed(scale(1))
		if vms := r.World.VMs(pool); len(vms) != 1 || vms[0].Node == last {
			t.Fatalf("%s was drained, and these are left: %v", last, vms)
		}
		r.Until("all 4 pods run", func() bool {
			return len(slices.DeleteFunc(podsOf(t, "web"), func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })) == 4
		})
	})

	t.Run("do-not-disrupt lasts 4h from the pod's start", func(t *testing.T) {
		r, upgrade := world.For(t), upgrade.Request{Pools: []string{"prod/burst"}}
		rig.Says(t, r.Refused(upgrade, "do-not-disrupt").Left, "default/batch-", `"4h" until`)
		pod := podsOf(t, "batch")[0]
		rig.Says(t, r.Plan(drainjob.Request{Machines: []string{pod.Spec.NodeName}}).Warnings, pod.Name, "do-not-disrupt")
		pod.Status.StartTime = new(metav1.NewTime(time.Now().Add(-5 * time.Hour)))
		_, err := core.Pods("default").UpdateStatus(t.Context(), &pod, metav1.UpdateOptions{})
		rig.Must(t, err)
		r.Until("the protection has ended", func() bool { return len(r.Plan(upgrade).Targets) == 1 })
	})

	t.Run("a cordon that a person set anew is theirs", func(t *testing.T) {
		r, name := world.For(t), podsOf(t, "slow")[0].Spec.NodeName
		drain := drainjob.Request{Machines: []string{name}, Drain: drain.Options{Timeout: time.Second}}
		expect := func(cordoned bool) {
			t.Helper()
			node, err := core.Nodes().Get(t.Context(), name, metav1.GetOptions{})
			if rig.Must(t, err); node.Spec.Unschedulable != cordoned || node.Annotations["fleettui.io/cordon"] != "" {
				t.Fatalf("cordoned is %t, with %v", node.Spec.Unschedulable, node.Annotations)
			}
		}
		r.Cancel(r.Expect(r.Do(drain), ops.StateFailed).ID)
		expect(false)
		id := r.Expect(r.Do(drain), ops.StateFailed).ID
		rig.Must(t, r.World.Kubelet("prod").Cordon(t.Context(), name, false), r.World.Kubelet("prod").Cordon(t.Context(), name, true))
		r.Cancel(id)
		expect(true)
	})
}
