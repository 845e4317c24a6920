package drain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
)

// Selection picks Nodes by their labels and pools, in place of their names. A Node must meet every selector, and be in one of the pools.
type Selection struct {
	Selectors []string
	Pools     []string
}

// Empty reports whether nothing is selected this way.
func (s Selection) Empty() bool { return len(s.Selectors)+len(s.Pools) == 0 }

// Bind gives the options -l and --pool.
func (s *Selection) Bind() option.List {
	return option.List{
		{Name: "selector", Short: "l", PicksTargets: true, Value: option.WholeStrings(&s.Selectors), Help: "take the Nodes whose labels meet this `selector`, in place of names"},
		{Name: "pool", PicksTargets: true, Value: option.Strings(&s.Pools), Help: "take the Nodes of this `pool`, in place of names; repeats"},
	}
}

func (s Selection) String() string {
	var flags []string
	for _, pool := range s.Pools {
		flags = append(flags, "--pool "+pool)
	}
	for _, selector := range s.Selectors {
		flags = append(flags, "-l "+selector)
	}
	return strings.Join(flags, " ")
}

// Pick is PickNodes if the selection is empty. Otherwise it lists each cluster's Nodes directly,
// and one that cannot be listed blocks the plan, since it may hold a match.
func (s Selection) Pick(ctx context.Context, env *ops.Env, plan *ops.Plan, names []string) ([]*Picked, error) {
	switch {
	case s.Empty():
		return PickNodes(ctx, env, plan, names)
	case len(names) > 0:
		return nil, ops.Usagef("give either machines' names, or -l and --pool, but not both")
	}
	selector := labels.Everything()
	for _, text := range s.Selectors {
		parsed, err := model.ParseLabelSelector(text)
		if err != nil {
			return nil, ops.Usagef("-l: %v", err)
		}
		requirements, _ := parsed.Requirements()
		selector = selector.Add(requirements...)
	}
	snapshot := env.Fleet.Snapshot()
	pools := map[string][]*model.Pool{} // by cluster
	for _, name := range s.Pools {
		pool, err := snapshot.FindPool(name)
		if err != nil {
			return nil, err
		}
		pools[pool.Cluster.Name] = append(pools[pool.Cluster.Name], pool)
	}

	plan.Title = fmt.Sprintf("%s %s", plan.Kind, s)
	var picks []*Picked
	for _, c := range snapshot.Clusters {
		switch subject := "cluster " + c.Name; {
		case len(s.Pools) > 0 && pools[c.Name] == nil:
		case c.Context == "" && len(s.Pools) == 0 && len(snapshot.Clusters) > 1:
			plan.Warn(subject, "it has no kubeconfig context, so its Nodes were not searched", "")
		default:
			picked, err := listSelected(ctx, env, c, selector, pools[c.Name])
			if err != nil {
				plan.Block(subject, fmt.Sprintf("its Nodes could not be listed: %v", err), "try again, or name the other clusters with --cluster")
			} else if len(picked.Nodes) > 0 {
				plan.AddCluster(picked.Ref)
				picks = append(picks, picked)
			}
		}
	}
	if len(picks) == 0 && !plan.Refused() {
		plan.Warn("", "no Node matches "+s.String(), "")
	}
	return picks, nil
}

// listSelected takes no pools to mean every pool.
func listSelected(ctx context.Context, env *ops.Env, c *model.Cluster, selector labels.Selector, pools []*model.Pool) (*Picked, error) {
	cluster, err := env.Cluster(c.ClusterRef)
	if err != nil {
		return nil, err
	}
	nodes, err := ops.RetryBriefly(ctx, cluster.ListNodes)
	if err != nil {
		return nil, err
	}
	// The watch says which pool a Node is in.
	if source := c.Source(model.FeedNodes); len(pools) > 0 && source.State != model.SourceLive {
		return nil, fmt.Errorf("%s reads %q: %s", source.Name(), source.State, source.Error)
	}
	members := map[string]bool{}
	for _, pool := range pools {
		for _, m := range pool.Machines {
			if m.Node != nil {
				members[m.Node.Name] = true
			}
		}
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node *model.Node) bool {
		return len(pools) > 0 && !members[node.Name] || !selector.Matches(labels.Set(node.Labels))
	})
	slices.SortFunc(nodes, func(a, b *model.Node) int { return strings.Compare(a.Name, b.Name) })
	return &Picked{Ref: c.ClusterRef, Cluster: cluster, Nodes: nodes}, nil
}
