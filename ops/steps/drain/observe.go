package drain

import (
	"context"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// mostSingleReads is how many Nodes a result reads one by one. For more, one list is cheaper.
const mostSingleReads = 20

// Observe reads the group's Nodes for a job's result, and has judge give each its outcome. A Node that is gone or replaced is nil.
func (g Group) Observe(ctx context.Context, job *ops.Job, judge func(ops.TargetResult, model.MachineRef, *model.Node) ops.TargetResult) []ops.TargetResult {
	byUID, err := ops.FinalRead(ctx, job, func(ctx context.Context) (map[string]*model.Node, error) { return g.readNodes(ctx, job.Env) })
	targets := make([]ops.TargetResult, len(g.Machines))
	for i, ref := range g.Machines {
		if target := ops.TargetOf(ref, g.Cluster.Name); err != nil {
			targets[i] = job.Unread(target, err)
		} else {
			targets[i] = judge(target, ref, byUID[ref.NodeUID])
		}
	}
	return targets
}

func (g Group) readNodes(ctx context.Context, env *ops.Env) (map[string]*model.Node, error) {
	cluster, err := env.Cluster(g.Cluster)
	if err != nil {
		return nil, err
	}
	byUID := map[string]*model.Node{}
	if len(g.Machines) > mostSingleReads {
		nodes, err := cluster.ListNodes(ctx)
		for _, node := range nodes {
			byUID[node.UID] = node
		}
		return byUID, err
	}
	for _, ref := range g.Machines {
		switch node, err := cluster.ReadNode(ctx, ref.Node); {
		case err == nil:
			byUID[node.UID] = node
		case model.ClassOf(err) != model.FaultNotFound:
			return nil, err
		}
	}
	return byUID, nil
}

// Begun reports whether the job has sent a cordon for the machine.
func Begun(job *ops.Job, machine model.MachineRef) bool {
	write, sent := job.Written(ActionCordon, machine.Node)
	return sent && write.MayHaveChanged()
}

// PodsLeft names the pods on a drained node that a drain would move, but for those that this one gave up on.
func PodsLeft(ctx context.Context, job *ops.Job, ref model.ClusterRef, node *model.Node, options Options, drained Result) ([]string, error) {
	cluster, err := job.Cluster(ref)
	if err != nil {
		return nil, err
	}
	pods, err := ops.FinalRead(ctx, job, func(ctx context.Context) ([]*model.Pod, error) { return cluster.ListPodsOn(ctx, node.Name) })
	var left []string
	for _, pod := range pods {
		if options.Consent().Moves(pod) && !pod.Finished() && !slices.Contains(drained.Unconfirmed, pod.Ref()) {
			left = append(left, pod.Ref())
		}
	}
	return left, err
}
