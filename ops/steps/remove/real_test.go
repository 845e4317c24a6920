//go:build e2e

package remove_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

func TestE2EDelete(t *testing.T) {
	t.Parallel()
	r := rig.Real(t, `
azure: {deleteLatency: 200ms}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: held, kind: aks-scaleset, count: 2, size: Standard_D4s_v5}
      - {name: disks, kind: aks-machines, count: 2, size: Standard_D4s_v5}
      - {name: dead, kind: vms, count: 2, size: Standard_D4s_v5}
    workloads:
      - {name: held, kind: statefulset, pool: held}
      - {name: db, kind: statefulset, pool: disks, volume: {detachHangs: true}}
      - {name: stuck, kind: statefulset, pool: dead}
`).Rig
	core := r.World.Client("prod").CoreV1()
	nodeOf := func(pod string) []string {
		found, err := core.Pods("default").Get(t.Context(), pod, metav1.GetOptions{})
		rig.Must(t, err)
		return []string{found.Spec.NodeName}
	}
	gone := func(pool string, node []string) {
		t.Helper()
		if _, err := core.Nodes().Get(t.Context(), node[0], metav1.GetOptions{}); err == nil || r.World.Pool(pool).InAzure != 1 {
			t.Errorf("%s or its Node is still there", node[0])
		}
	}

	heldByFinalizer(t, r, "held-0")

	node := nodeOf("db-0")
	status := r.Expect(r.Do(deletejob.Request{Machines: node, Drain: drain.Options{DetachTimeout: 2 * time.Second}}), ops.StateFailed)
	if rig.Says(t, status.Error, "did not detach"); deletes(r) > 0 {
		t.Fatal("a delete was sent before the detach")
	}
	patch := `{"metadata":{"annotations":{"` + kubelet.DetachDelayAnnotation + `":null}}}`
	_, err := core.PersistentVolumes().Patch(t.Context(), "pv-default-data-db-0", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	rig.Must(t, err)
	r.Expect(r.Resume(status.ID), ops.StateSucceeded)
	gone("disks", node)

	node = nodeOf("stuck-0")
	rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), node[0], time.Now().Add(-6*time.Minute)))
	status = r.Succeed(deletejob.Request{Machines: node, Drain: drain.Options{Timeout: 2 * time.Second}})
	rig.Says(t, status.Progress.Summary, "1 pod not confirmed stopped")
	gone("dead", node)
}

func TestE2EGate(t *testing.T) {
	t.Parallel()
	r := rig.Real(t, `
azure: {createLatency: 200ms, deleteLatency: 200ms}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: late, kind: aks-machines, count: 1, size: Standard_D4s_v5}
      - {name: local, kind: aks-scaleset, count: 2, size: Standard_D4s_v5, outdated: true}
      - {name: sick, kind: vms, count: 2, size: Standard_D4s_v5}
    workloads:
      - {name: slow, kind: statefulset, pool: late, startDelay: 8s}
      - {name: db, kind: statefulset, pool: local, volume: {}}
      - {name: graceful, kind: statefulset, pool: sick, stopDelay: 36s}
`).Rig
	aLatePodHoldsTheDelete(t, r, "late")
	localDataNeedsConsent(t, r, "local")
	aSickNodeGetsAWholeDrain(t, r, corev1.NodeCondition{Type: "ReadonlyFilesystem", Status: corev1.ConditionTrue}, 36*time.Second)
}
