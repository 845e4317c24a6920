package remove_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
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

// failingCloud accepts a delete that comes to nothing, and whose operation only it knows.
type failingCloud struct {
	ops.Cloud
	accepted atomic.Bool
}

const forgotten model.Operation = "forgotten"

func (c *failingCloud) RemoveMachines(context.Context, gate.Pass) (model.Receipt, error) {
	c.accepted.Store(true)
	return model.Receipt{Operation: forgotten}, nil
}

func (c *failingCloud) Poll(ctx context.Context, operation model.Operation) (model.OperationState, error) {
	if operation == forgotten {
		return model.OperationState{}, nil
	}
	return c.Cloud.Poll(ctx, operation)
}

func TestALateCancelDoesNotRepeatADeleteWhoseOperationIsForgotten(t *testing.T) {
	for name, request := range map[string]func(machines []string) ops.Request{
		"delete": func(machines []string) ops.Request { return deletejob.Request{Machines: machines} },
		"replace": func(machines []string) ops.Request {
			return upgrade.ReplaceRequest{Machines: machines}
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, fleet("kind: vms, count: 3"), func(t *testing.T, r *rig.Rig) {
				before := r.Machines("apps")
				plan, env := r.Plan(request(before[:1])), r.App.Engine.Env()
				cloud := &failingCloud{Cloud: env.Cloud}
				env.Cloud = cloud
				id := r.StartPlan(plan)
				r.Until("the delete is accepted", cloud.accepted.Load)
				time.Sleep(time.Second)
				r.Crash()
				time.Sleep(time.Hour)
				rig.Must(t, r.World.Kubelet("prod").Cordon(t.Context(), before[0], false))
				r.Expect(r.Cancel(id), ops.StateCancelled)
				if leaves(t, r, 3); !slices.Equal(r.Machines("apps"), before) {
					t.Errorf("the pool had %v, and has %v", before, r.Machines("apps"))
				}
			})
		})
	}
}
