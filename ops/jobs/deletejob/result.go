package deletejob

import (
	"context"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

func observe(ctx context.Context, job *ops.Job, s spec) ops.Result {
	result := ops.Result{Verb: "deleted"}
	for _, p := range s.Pools {
		result.Targets = append(result.Targets, remove.Observe(ctx, job.ScopeAmong(len(s.Pools), p.Pool.String()), p.Pool, p.Machines)...)
	}
	return result
}
