package cordon_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// oneBusy has an empty node, and one whose pod takes an hour to stop.
var oneBusy = strings.NewReplacer("count: 3", "count: 2", "replicas: 3", "replicas: 1").Replace(fleet)

func emptyAndBusy(r *rig.Rig) (empty, busy string) {
	machines := r.Pool("apps").Machines
	if machines[0].Load.Pods > 0 {
		return machines[1].Name, machines[0].Name
	}
	return machines[0].Name, machines[1].Name
}

func failToDrain(r *rig.Rig, nodes ...string) string {
	return r.Expect(r.Do(drainjob.Request{Machines: nodes, Drain: drain.Options{Timeout: 5 * time.Second}}), ops.StateFailed).ID
}

func expectCordon(t *testing.T, r *rig.Rig, name string, want bool) {
	t.Helper()
	node, err := r.World.Client("prod").CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
	if rig.Must(t, err); node.Spec.Unschedulable != want {
		t.Fatalf("%s: cordoned is %t, with %v", name, !want, node.Annotations)
	}
}

func TestACancelLeavesTheCordonThatAnotherJobKept(t *testing.T) {
	for name, request := range map[string]func([]string) ops.Request{
		"drain":  func(nodes []string) ops.Request { return drainjob.Request{Machines: nodes} },
		"cordon": func(nodes []string) ops.Request { return cordon.Request{Machines: nodes} },
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, oneBusy, func(t *testing.T, r *rig.Rig) {
				empty, busy := emptyAndBusy(r)
				first := failToDrain(r, empty, busy)
				r.Operator("bob").Succeed(request([]string{empty}))
				r.Cancel(first)
				expectCordon(t, r, empty, true)
				expectCordon(t, r, busy, false)
				r.Succeed(cordon.UncordonRequest{Machines: []string{empty}})
				hasMarks(t, r, "", "")
			})
		})
	}
}

func TestTheLastCancelLiftsASharedCordon(t *testing.T) {
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		rig.Run(t, oneBusy, func(t *testing.T, r *rig.Rig) {
			empty, busy := emptyAndBusy(r)
			operators := []*rig.Rig{r, r.Operator("bob")}
			jobs := []string{failToDrain(operators[0], empty, busy), failToDrain(operators[1], empty, busy)}
			operators[order[0]].Cancel(jobs[order[0]])
			expectCordon(t, r, empty, true)
			expectCordon(t, r, busy, true)
			operators[order[1]].Cancel(jobs[order[1]])
			hasMarks(t, r, "", "")
		})
	}
}

func TestUncordonOfASharedCordon(t *testing.T) {
	rig.Run(t, oneBusy, func(t *testing.T, r *rig.Rig) {
		_, busy := emptyAndBusy(r)
		bob := r.Operator("bob")
		gone, resumable := failToDrain(bob, busy), failToDrain(r, busy)
		rig.Says(t, r.Plan(cordon.UncordonRequest{Machines: []string{busy}}).Targets, gone, resumable)
		r.DeleteRecord("prod", gone)
		r.Succeed(cordon.UncordonRequest{Abandoned: true})
		expectCordon(t, r, busy, true)
		r.Cancel(resumable)
		hasMarks(t, r, "", "")

		failToDrain(bob, busy)
		failToDrain(r, busy)
		r.Succeed(cordon.UncordonRequest{Machines: []string{busy}})
		hasMarks(t, r, "", "")
	})
}

func TestAnUpgradeGoesOnWhenTheDrainThatItMetIsCancelled(t *testing.T) {
	world := strings.NewReplacer("kind: aks-scaleset", "kind: aks-machines, outdated: true", "stopDelay: 1h", "stopDelay: 5m").Replace(oneBusy)
	rig.Run(t, world, func(t *testing.T, r *rig.Rig) {
		_, busy := emptyAndBusy(r)
		bob := r.Operator("bob")
		upgrade := r.Plan(upgrade.Request{Pools: []string{"prod/apps"}})
		drain := failToDrain(bob, busy)
		id := r.StartPlan(upgrade)
		r.Until("the upgrade drains the node", func() bool {
			node, err := r.World.Client("prod").CoreV1().Nodes().Get(t.Context(), busy, metav1.GetOptions{})
			return err == nil && node.Annotations["fleettui.io/draining"] == id
		})
		bob.Cancel(drain)
		expectCordon(t, r, busy, true)
		r.Expect(r.Wait(id), ops.StateSucceeded)
		hasMarks(t, r, "", "")
	})
}
