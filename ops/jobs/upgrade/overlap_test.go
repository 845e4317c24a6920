package upgrade_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func TestAReplaceEndsAtItsSizeAfterAColleagueReplacedOneOfItsMachines(t *testing.T) {
	for verb, want := range map[ops.Verb]ops.State{ops.VerbResume: ops.StateSucceeded, ops.VerbCancel: ops.StateCancelled} {
		eachOutdated(t, []model.PoolKind{model.KindVMs, model.KindAKSScaleSet}, 3, func(t *testing.T, r *rig.Rig) {
			machines := r.Machines("apps")
			plan := r.Plan(upgrade.ReplaceRequest{Machines: machines[:2], Rollout: rollout.Options{MinReady: new(time.Minute)}})
			r.Operator("b").Succeed(upgrade.ReplaceRequest{Machines: machines[:1]})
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
		r.Operator("b").Succeed(upgrade.ReplaceRequest{Machines: names, Rollout: rollout.Options{MaxSurge: "0", MaxUnavailable: "1"}})
		r.Restart()
		r.Refused(upgrade.ReplaceRequest{Machines: names}, names[0], "another VM has its name now")
		r.Restart() // The plan's direct read has corrected this process's view.
		r.Refused(deletejob.Request{Machines: names}, names[0], "another VM has its name now")
	})
}
