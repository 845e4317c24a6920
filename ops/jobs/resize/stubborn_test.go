package resize_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// endsWithin fails a job that is still at work after the limit.
func endsWithin(t *testing.T, r *rig.Rig, id string, limit time.Duration) ops.Status {
	t.Helper()
	began := time.Now()
	status := r.WaitFor(id, "it ends", func(s ops.Status) bool { return !s.Owned || time.Since(began) > limit })
	if status.Owned {
		t.Fatalf("the job still runs after %s:\n%s", limit, rig.JobText(status))
	}
	return status
}

func TestCreateEndsThoughItsOperationCannotBePolled(t *testing.T) {
	broken := `faults: [{method: GET, path: /operations/, status: 500, code: InternalServerError}]`
	eachKind(t, []string{"aks-scaleset", "scaleset"}, fleet{top: broken}, func(t *testing.T, r *rig.Rig) {
		r.Expect(endsWithin(t, r, r.Start(create(1, grow.Options{})), 3*time.Minute), ops.StateSucceeded)
		expectSize(t, r, 4)
	})
}

func TestCountThatIsAlwaysRefusedEndsTheJob(t *testing.T) {
	refusal := `faults: [{path: "(agentPools|ScaleSets)/[^/]*$", method: PUT, status: 409, code: OperationNotAllowed, message: not today},
  {method: PATCH, status: 409, code: OperationNotAllowed, message: not today}]`
	eachKind(t, []string{"aks-scaleset", "scaleset"}, fleet{top: refusal}, func(t *testing.T, r *rig.Rig) {
		status := endsWithin(t, r, r.Start(create(1, grow.Options{})), 3*time.Minute)
		rig.Says(t, r.Expect(status, ops.StateFailed).Error, "not today")
		expectSize(t, r, 3)
	})
}

func TestNICThatIsAlwaysBusyEndsTheJob(t *testing.T) {
	busy := `faults: [{method: PUT, path: /networkInterfaces/, status: 409, code: AnotherOperationInProgress, message: another operation is in progress}]`
	rig.Run(t, fleet{kind: "vms", top: busy}.String(), func(t *testing.T, r *rig.Rig) {
		status := endsWithin(t, r, r.Start(create(1, grow.Options{JoinTimeout: time.Minute})), 3*time.Minute)
		rig.Says(t, r.Expect(status, ops.StateFailed).Error, "in progress")
		expectSize(t, r, 3)
	})
}

func TestVMWhoseEveryReplyIsLostIsNotLeaked(t *testing.T) {
	lost := `faults: [{method: PUT, path: /virtualMachines/, status: 500, code: InternalServerError, loseReply: true}]`
	rig.Run(t, fleet{kind: "vms", top: lost}.String(), func(t *testing.T, r *rig.Rig) {
		r.Expect(endsWithin(t, r, r.Start(create(1, grow.Options{})), 3*time.Minute), ops.StateSucceeded)
		expectSize(t, r, 4)
	})
}

func TestTimeToJoinStartsWhenAzureAccepts(t *testing.T) {
	throttle := `faults: [{method: PUT, path: "/machines/|agentPools/[^/]*$", status: 429, code: Throttled, retryAfter: 2m, times: 1},
  {method: PATCH, status: 429, code: Throttled, retryAfter: 2m, times: 1}]`
	eachKind(t, []string{"aks-machines", "aks-scaleset"}, fleet{top: throttle}, func(t *testing.T, r *rig.Rig) {
		r.Succeed(create(1, grow.Options{JoinTimeout: time.Minute}))
		expectSize(t, r, 4)
	})
}

func TestTimeToJoinStartsAfreshAfterAnOutage(t *testing.T) {
	late := `mishaps: [{kind: joins-late, delay: 150s}]`
	rig.Run(t, fleet{kind: "aks-machines", top: late}.String(), func(t *testing.T, r *rig.Rig) {
		id := r.Start(create(1, grow.Options{JoinTimeout: time.Minute}))
		r.Until("the VM exists", func() bool { return len(r.World.VMs(pool)) == 4 })
		r.World.BreakAPIServer("prod")
		time.Sleep(2 * time.Minute)
		r.World.MendAPIServer("prod")
		r.Expect(r.Wait(id), ops.StateSucceeded)
		expectSize(t, r, 4)
	})
}

// lateCloud loses the connection at the first request for machines, and Azure acts on it some seconds later.
type lateCloud struct {
	ops.Cloud
	first sync.Once
	sent  atomic.Bool
}

func (c *lateCloud) later(ctx context.Context, write func(context.Context)) error {
	c.first.Do(func() { time.AfterFunc(6*time.Second, func() { write(context.WithoutCancel(ctx)) }) })
	c.sent.Store(true)
	return &model.Fault{Class: model.FaultUnreachable, Message: "connection reset"}
}

func (c *lateCloud) PutMachines(ctx context.Context, pool model.PoolRef, batch model.MachineBatch) (model.BatchResult, error) {
	return model.BatchResult{}, c.later(ctx, func(ctx context.Context) { _, _ = c.Cloud.PutMachines(ctx, pool, batch) })
}

func (c *lateCloud) ChangePool(ctx context.Context, pool model.PoolRef, change model.PoolChange) (model.Receipt, error) {
	return model.Receipt{}, c.later(ctx, func(ctx context.Context) { _, _ = c.Cloud.ChangePool(ctx, pool, change) })
}

func TestCancelWaitsForARequestThatMayStillArrive(t *testing.T) {
	eachKind(t, []string{"aks-machines", "aks-scaleset"}, fleet{}, func(t *testing.T, r *rig.Rig) {
		plan, env := r.Plan(create(1, grow.Options{})), r.App.Engine.Env()
		cloud := &lateCloud{Cloud: env.Cloud}
		env.Cloud = cloud
		id := r.StartPlan(plan)
		r.Until("the request is sent", cloud.sent.Load)
		status := r.Expect(r.Cancel(id), ops.StateCancelled)
		time.Sleep(30 * time.Second)
		expectSize(t, r, 3+status.Progress.Done) // one that was Ready by then is kept, and counted
	})
}

func TestRequestThatArrivesLateMakesNoDuplicate(t *testing.T) {
	eachKind(t, []string{"aks-machines", "aks-scaleset"}, fleet{}, func(t *testing.T, r *rig.Rig) {
		plan, env := r.Plan(create(1, grow.Options{})), r.App.Engine.Env()
		env.Cloud = &lateCloud{Cloud: env.Cloud}
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		expectSize(t, r, 4)
	})
}
