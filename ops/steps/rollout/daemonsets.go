package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// runsOn reports whether the DaemonSet has a Ready pod among a node's pods.
func runsOn(set *model.DaemonSet, pods []*model.Pod) bool {
	return slices.ContainsFunc(pods, func(pod *model.Pod) bool { return pod.Daemon() && pod.Owner.UID == set.UID && pod.Ready })
}

func (p *planner) checkDaemonSets(ctx context.Context) (err error) {
	if p.spec.Supply != pace.ByOwner {
		p.spec.UnreadyDaemonSets, err = UnreadyDaemonSets(ctx, p.Survey, p.plan)
	}
	return err
}

// UnreadyDaemonSets finds the DaemonSets that are Ready on none of the pool's working nodes, or
// in a pool that has none, on none of the cluster's. They say nothing about a new node.
func UnreadyDaemonSets(ctx context.Context, survey *nodepool.Survey, plan *ops.Plan) (names []string, err error) {
	sets, err := ops.RetryBriefly(ctx, survey.Cluster.ListDaemonSets)
	if model.ClassOf(err) == model.FaultForbidden || err == nil && len(sets) == 0 {
		return nil, nil // a missing permission is told with the others
	}
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's DaemonSets: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if _, err := ops.RetryBriefly(ctx, survey.Cluster.Watch); err != nil {
		return nil, fmt.Errorf("watching the pods of %s: %w", survey.Pool.Cluster.Name, err)
	}
	for _, set := range sets {
		elsewhere := func(node *model.Node) bool { return !node.Ready() || !set.Placement.Allows(node) }
		nodes := nodepool.NodesOf(survey.Seen.Machines)
		if !slices.ContainsFunc(nodes, (*model.Node).Ready) {
			nodes = slices.Clone(survey.Cluster.CachedNodes())
		}
		nodes = slices.DeleteFunc(nodes, elsewhere)
		if len(nodes) == 0 || slices.ContainsFunc(nodes, func(node *model.Node) bool { return runsOn(set, survey.Cluster.CachedPodsOn(node.Name)) }) {
			continue
		}
		// One node alone may be at fault itself, and may be being replaced for it.
		working := func(node *model.Node) bool {
			return !elsewhere(node) && runsOn(set, survey.Cluster.CachedPodsOn(node.Name))
		}
		if len(nodes) == 1 && slices.ContainsFunc(survey.Cluster.CachedNodes(), working) {
			continue
		}
		name := set.Namespace + "/" + set.Name
		names = append(names, name)
		plan.Warn("DaemonSet "+name, fmt.Sprintf("it is Ready on none of the %s that it has now, so new machines of %s do not wait for it", model.Count(len(nodes), "node"), survey.Pool), "")
	}
	return names, nil
}
