package repair_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// patient is a repair that keeps its surge for an hour before the old machine goes.
var patient = repair.Request{Pool: "apps", Rollout: rollout.Options{MinReady: new(time.Hour)}}

// dieInARound kills a repair of a pool of three while it has a surge, and lets its Lease lapse.
func dieInARound(r *rig.Rig) (id string) {
	id = r.Start(patient)
	r.Until("the surge is there", func() bool { return r.World.Pool("apps").InAzure == 4 })
	time.Sleep(time.Minute)
	r.Crash()
	time.Sleep(10 * time.Minute)
	return id
}

func TestARepairThatAdoptedASurgeCanBeTakenOver(t *testing.T) {
	rig.Run(t, fleet("count: 3, kind: vms"), func(t *testing.T, r *rig.Rig) {
		halt(t, r, 1, time.Hour)
		dieInARound(r)
		id := dieInARound(r.Operator("bob"))
		r.Expect(r.Colleague("carol").TakeOver(id, ops.VerbCancel), ops.StateCancelled)
		if got := r.World.Pool("apps").InAzure; got != 3 {
			t.Errorf("the pool has %d machines, want 3", got)
		}
	})
}

func TestARepairAdoptsNoSurgeThatItsPlanDidNotSee(t *testing.T) {
	rig.Run(t, fleet("count: 3, kind: vms"), func(t *testing.T, r *rig.Rig) {
		halt(t, r, 1, time.Hour)
		plan := r.Plan(once)
		dieInARound(r.Operator("bob"))
		rig.Says(t, r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed).Error, "another job left the surge")
	})
}
