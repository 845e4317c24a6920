package resize

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

func observeScale(ctx context.Context, job *ops.Job, s spec) ops.Result {
	s.exact = true
	return observe(ctx, job, s)
}

func observe(ctx context.Context, job *ops.Job, s spec) ops.Result {
	switch {
	case s.Add > 0:
		return ops.Result{Verb: "created", Targets: s.observeAdded(ctx, job)}
	case len(s.Remove) > 0:
		return ops.Result{Verb: "removed", Targets: remove.Observe(ctx, job, s.Pool, s.Remove)}
	}
	return ops.Result{Verb: "recorded", Targets: []ops.TargetResult{s.observeCount(ctx, job)}}
}

func (s spec) observeAdded(ctx context.Context, job *ops.Job) []ops.TargetResult {
	seen, err := nodepool.ObserveFinal(ctx, job, s.Pool, model.Goal{})
	// A scale promises a size, so it need not make the machines that someone else has.
	reached := err == nil && s.exact && !job.Cancelling() && grow.Size(s.Pool, seen) == s.to()
	return s.Order.Outcomes(job, s.Add, seen, err, reached)
}

// observeCount is for a scale that only records the pool's count.
func (s spec) observeCount(ctx context.Context, job *ops.Job) ops.TargetResult {
	target := ops.TargetResult{Name: s.Pool.String(), Group: s.Pool.String()}
	record, err := ops.FinalRead(ctx, job, func(ctx context.Context) (*model.GoalRecord, error) {
		cluster, err := job.Cluster(s.Pool.Cluster)
		if err != nil {
			return nil, err
		}
		return cluster.ReadGoal(ctx, s.Pool.Name)
	})
	if err != nil {
		return job.Unread(target, err)
	}
	count, _ := model.DesiredOf(s.Pool, model.PoolState{}, record)
	found := fmt.Sprintf("its count is %d", count)
	if count != s.to() {
		return job.Undone(target, found, job.Touched())
	}
	return target.As(ops.Done, found)
}
