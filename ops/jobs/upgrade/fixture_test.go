package upgrade_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// world is a scenario with the cluster prod, whose one pool is apps.
func world(pool string, more ...string) string {
	return "clusters:\n- name: prod\n  context: lab\n  pools:\n  - {name: apps, " + pool + "}\n" + strings.Join(more, "\n") + "\n"
}

func outdatedPool(kind model.PoolKind, count int) string {
	return fmt.Sprintf(`kind: %s, count: %d, zones: ["1", "2", "3"], outdated: true`, kind, count)
}

func upgradeApps(options rollout.Options) upgrade.Request {
	return upgrade.Request{Pools: []string{"apps"}, Rollout: options}
}

func nodes(t testing.TB, r *rig.Rig) []corev1.Node {
	t.Helper()
	list, err := r.World.Client("prod").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	rig.Must(t, err)
	return list.Items
}

func expectNoMarks(t testing.TB, r *rig.Rig) {
	t.Helper()
	for _, node := range nodes(t, r) {
		for key := range node.Annotations {
			if slices.Contains(model.AllMarks, model.Mark(key)) || key == model.AnnotationScaleDownDisabled {
				t.Errorf("Node %s is left with %s", node.Name, key)
			}
		}
		if node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == string(model.MarkSteer) }) {
			t.Errorf("Node %s is left cordoned or tainted: %+v", node.Name, node.Spec)
		}
	}
}

func outdatedVMs(r *rig.Rig, pool string) int {
	return len(slices.DeleteFunc(r.World.VMs(pool), func(vm arm.VM) bool { return !vm.Outdated }))
}

// expectPool checks that apps has that many machines and Nodes, that many of them outdated, and no mark.
func expectPool(t testing.TB, r *rig.Rig, count, outdated int) {
	t.Helper()
	if got := r.World.Pool("apps").InAzure; got != count || outdatedVMs(r, "apps") != outdated || len(nodes(t, r)) != count {
		t.Errorf("the pool has %d machines, %d of them outdated, and %d Nodes; want %d, %d outdated", got, outdatedVMs(r, "apps"), len(nodes(t, r)), count, outdated)
	}
	expectNoMarks(t, r)
}

func zones(r *rig.Rig) string {
	var list []string
	for _, vm := range r.World.VMs("apps") {
		list = append(list, vm.Zone)
	}
	slices.Sort(list)
	return strings.Join(list, "")
}

// waitForStep returns once the stage and detail of a step hold the text.
func waitForStep(r *rig.Rig, id, text string) {
	r.WaitFor(id, "a step shows "+text, func(status ops.Status) bool {
		return slices.ContainsFunc(status.Progress.Steps, func(step ops.Step) bool { return strings.Contains(step.Stage+" "+step.Detail, text) })
	})
}

func waitForHold(r *rig.Rig, id, text string) ops.Status {
	return r.WaitFor(id, "it holds for "+text, func(status ops.Status) bool {
		return slices.ContainsFunc(status.Progress.Holds, func(hold ops.Hold) bool { return strings.Contains(hold.Reason, text) })
	})
}

// expectStill lets virtual time pass, and checks that nothing is written meanwhile.
func expectStill(t testing.TB, r *rig.Rig, duration time.Duration) {
	t.Helper()
	before := len(r.Writes())
	time.Sleep(duration)
	if writes := r.Writes()[before:]; len(writes) > 0 {
		t.Errorf("the job should stand still, and wrote %v", writes)
	}
}
