package upgrade_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// lateCloud keeps a scale set's new instances from a job: its first poll hangs, or its lists leave them out.
type lateCloud struct {
	ops.Cloud
	hang     time.Duration
	hung     atomic.Bool
	listedAt time.Time
}

func (c *lateCloud) Poll(ctx context.Context, operation model.Operation) (model.OperationState, error) {
	if !c.hung.Swap(true) {
		time.Sleep(c.hang)
	}
	if time.Now().Before(c.listedAt) {
		return model.OperationState{}, nil
	}
	return c.Cloud.Poll(ctx, operation)
}

func (c *lateCloud) ReadPool(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	state, err := c.Cloud.ReadPool(ctx, pool)
	if err == nil && time.Now().Before(c.listedAt) {
		state.VMs = state.VMs[:2]
	}
	return state, err
}

func TestAnInstanceThatIsSeenAfterTheJoinTimeoutIsStillTheJobs(t *testing.T) {
	for name, c := range map[string]struct{ hang, unlisted time.Duration }{
		"a poll hangs":          {hang: 2 * time.Minute},
		"Azure is slow to list": {unlisted: 2 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, world(outdatedPool(model.KindScaleSet, 2), slow), func(t *testing.T, r *rig.Rig) {
				plan := r.Plan(upgrade.ReplaceRequest{Machines: r.Machines("apps")[:1], Rollout: rollout.Options{JoinTimeout: 40 * time.Second, MinReady: new(time.Second)}})
				env := r.App.Engine.Env()
				env.Cloud = &lateCloud{Cloud: env.Cloud, hang: c.hang, listedAt: time.Now().Add(c.unlisted)}
				r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
				if got := r.World.Pool("apps").InAzure; got != 2 {
					t.Errorf("the pool has %d machines, want 2", got)
				}
			})
		})
	}
}
