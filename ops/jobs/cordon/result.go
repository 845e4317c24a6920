package cordon

import (
	"context"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

func observeCordon(ctx context.Context, job *ops.Job, s cordonSpec) ops.Result {
	result := ops.Result{Verb: "cordoned"}
	for _, group := range s.Groups {
		scope := job.ScopeAmong(len(s.Groups), group.Cluster.Name)
		result.Targets = append(result.Targets, group.Observe(ctx, scope, func(target ops.TargetResult, ref model.MachineRef, node *model.Node) ops.TargetResult {
			switch {
			case node == nil:
				return target.As(ops.Held, "its Node is gone, or has been replaced")
			case node.Unschedulable && (drain.Begun(scope, ref) || node.MarkedBy(model.MarkCordon) == ""):
				return target.As(ops.Done, "it is cordoned")
			case node.Unschedulable:
				return scope.Undone(target, "its cordon is another job's", false)
			}
			return scope.Undone(target, "it is not cordoned", drain.Begun(scope, ref))
		})...)
	}
	return result
}

func observeUncordon(ctx context.Context, job *ops.Job, s uncordonSpec) ops.Result {
	result := ops.Result{Verb: "cleared"}
	for _, c := range s.Clusters {
		scope := job.ScopeAmong(len(s.Clusters), c.Cluster.Name)
		group, planned := drain.Group{Cluster: c.Cluster}, map[string]markedNode{}
		for _, n := range c.Nodes {
			group.Machines, planned[n.UID] = append(group.Machines, model.MachineRef{Name: n.Name, Node: n.Name, NodeUID: n.UID}), n
		}
		result.Targets = append(result.Targets, group.Observe(ctx, scope, func(target ops.TargetResult, ref model.MachineRef, node *model.Node) ops.TargetResult {
			return planned[ref.NodeUID].outcome(scope, target, node)
		})...)
	}
	return result
}

func (n markedNode) outcome(job *ops.Job, target ops.TargetResult, node *model.Node) ops.TargetResult {
	if node == nil {
		return target.AsUnneeded("its Node is gone, or has been replaced")
	}
	_, begun := job.Written(actionUncordon, n.Name)
	marked := slices.ContainsFunc(model.AllMarks, func(mark model.Mark) bool {
		return slices.ContainsFunc(n.jobs(mark), func(holder string) bool { return node.HeldBy(holder, mark) })
	})
	switch lifts := n.Foreign || !n.Abandoned && n.Marks[model.MarkCordon] != ""; {
	case marked:
		return job.Undone(target, "it still has a job's cordon, taint or annotations", begun)
	case !node.Unschedulable:
		return target.As(ops.Done, "it is open to new pods")
	case lifts && clearedFact.Has(job, n.UID):
		return target.As(ops.Held, "someone has cordoned it again, and this job leaves that cordon")
	case lifts:
		return job.Undone(target, "it is still cordoned", begun)
	}
	return target.As(ops.Done, "the job's taints and annotations are cleared; its cordon is someone else's")
}
