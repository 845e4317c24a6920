package drainjob

import (
	"context"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

func observe(ctx context.Context, job *ops.Job, s spec) ops.Result {
	result := ops.Result{Verb: "drained"}
	for _, group := range s.Groups {
		scope := job.ScopeAmong(len(s.Groups), group.Cluster.Name)
		result.Targets = append(result.Targets, group.Observe(ctx, scope, func(target ops.TargetResult, ref model.MachineRef, node *model.Node) ops.TargetResult {
			drained, over := drainedFact.Get(scope, ref.NodeUID)
			switch {
			case node == nil:
				return target.AsUnneeded("its Node is gone, or has been replaced")
			case !node.Unschedulable:
				return scope.Undone(target, "it is open to new pods", drain.Begun(scope, ref))
			case !over:
				return scope.Undone(target, "it is cordoned, and its drain did not finish", drain.Begun(scope, ref))
			}
			pods, err := drain.PodsLeft(ctx, scope, group.Cluster, node, s.Options, drained)
			switch {
			case err != nil:
				return scope.Unread(target, err)
			case len(pods) > 0:
				_ = drainedFact.Clear(scope, ref.NodeUID) // so that a resume drains it again; a journal that failed fails the job
				return target.As(ops.Held, "pods have come to it since its drain: "+drain.Some(pods))
			}
			return target.As(ops.Done, drained.String())
		})...)
	}
	return result
}
