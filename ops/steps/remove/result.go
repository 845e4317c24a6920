package remove

import (
	"context"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// Observe reads a pool, and gives the outcome of each machine that was to be removed from it.
func Observe(ctx context.Context, job *ops.Job, pool model.PoolRef, machines []model.MachineRef) []ops.TargetResult {
	seen, err := nodepool.ObserveFinal(ctx, job, pool, model.Goal{})
	remover := &Remover{job: job}
	targets := make([]ops.TargetResult, len(machines))
	for i, ref := range machines {
		target := ops.TargetOf(ref, pool.String())
		if err != nil {
			targets[i] = job.Unread(target, err)
			continue
		}
		switch left := seen.Remains(ref); {
		case left != nil:
			targets[i] = job.Undone(target, nodepool.StillThere(left), drain.Begun(job, ref) || remover.Committed(ref))
		case remover.Deleted(ref):
			targets[i] = target.As(ops.Done, "deleted")
		default:
			targets[i] = target.As(ops.Done, "removed by someone else")
		}
	}
	return targets
}
