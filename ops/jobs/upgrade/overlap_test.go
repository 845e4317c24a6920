package upgrade_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

func TestAReplaceEndsAtItsSizeAfterAColleagueReplacedOneOfItsMachines(t *testing.T) {
	for verb, want := range map[ops.Verb]ops.State{ops.VerbResume: ops.StateSucceeded, ops.VerbCancel: ops.StateCancelled} {
		eachOutdated(t, []model.PoolKind{model.KindVMs, model.KindAKSScaleSet}, 3, func(t *testing.T, r *rig.Rig) {
			machines := r.Machines("apps")
			plan := r.Plan(ops.ReplaceRequest{Machines: machines[:2], Rollout: ops.RolloutOptions{MinReady: new(time.Minute)}})
			r.Operator("b").Succeed(ops.ReplaceRequest{Machines: machines[:1]})
			id := r.StartPlan(plan)
			waitForStep(r, id, "stay Ready")
			r.Crash()
			r.Send(id, ops.Control{Verb: verb})
			status := r.Expect(r.Wait(id), want)
			if got := r.World.Pool("apps").InAzure; got != 3 {
				t.Errorf("%s leaves %d machines of 3:\n%s", verb, got, rig.JobText(status))
			}
		})
	}
}
