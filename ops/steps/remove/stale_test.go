package remove_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
)

func TestADeleteThatWasHeldUpIsCheckedAgainBeforeItIsSent(t *testing.T) {
	rig.Run(t, fleet("kind: vms, count: 3"), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: "DELETE", Path: "/virtualMachines/", Status: 429, Code: "Throttled", RetryAfter: 2 * time.Minute, Times: 1}))
		name := r.Machines("apps")[0]
		id := r.Start(deletejob.Request{Machines: []string{name}})
		r.Until("the delete is throttled", func() bool { return deletes(r) == 1 })
		r.Send(id, ops.Control{Verb: ops.VerbSkip, Target: name})
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "0 deleted, 1 held")
		leaves(t, r, 3)
	})
}

func TestADeleteThatIsAlwaysRefusedEnds(t *testing.T) {
	rig.Run(t, fleet("kind: vms, count: 3"), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: "DELETE", Path: "/virtualMachines/", Status: 409, Code: "OperationNotAllowed", Message: "not today"}))
		id, began := r.Start(deleteFirst(t, r)), time.Now()
		status := r.WaitFor(id, "it ends", func(s ops.Status) bool { return !s.Owned || time.Since(began) > 5*time.Minute })
		rig.Says(t, r.Expect(status, ops.StateFailed).Error, "not today")
		r.Cancel(id)
		leaves(t, r, 3)
	})
}

func TestAVMThatThePoolsListLacksIsNotTakenForGone(t *testing.T) {
	rig.Run(t, fleet("kind: vms, count: 3"), func(t *testing.T, r *rig.Rig) {
		r.EditConfig("name: prod", "name: live")
		plan := r.Plan(deleteFirst(t, r))
		rig.Says(t, plan.Err(), "exists", "fleettui-cluster=live")
	})
}
