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

func TestANameThatTheGraphStillGivesAnEarlierVMIsRefused(t *testing.T) {
	const scenario = `{azure: {graphLag: 5m}, clusters: [{name: prod, context: lab, pools: [{name: apps, kind: scaleset, reuseIDs: true, count: 2}]}]}`
	rig.Run(t, scenario, func(t *testing.T, r *rig.Rig) {
		names := r.Machines("apps")[:1]
		r.Operator("b").Succeed(ops.ReplaceRequest{Machines: names, Rollout: ops.RolloutOptions{MaxSurge: "0", MaxUnavailable: "1"}})
		r.Restart()
		r.Refused(ops.ReplaceRequest{Machines: names}, names[0], "another VM has its name now")
		r.Restart() // The plan's direct read has corrected this process's view.
		r.Refused(ops.DeleteRequest{Machines: names}, names[0], "another VM has its name now")
	})
}
