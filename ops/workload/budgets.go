package workload

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// Verdict says whether a budget lets a drain through.
type Verdict string

// The verdicts.
const (
	Passes Verdict = "passes"
	Waits  Verdict = "waits"  // for a workload or its operator
	Blocks Verdict = "blocks" // until a person changes something
)

// Budget is a PodDisruptionBudget with the drain's verdict on it.
type Budget struct {
	Name           string               `json:"name"`
	Namespace      string               `json:"namespace"`
	Cluster        string               `json:"cluster"`
	MinAvailable   string               `json:"minAvailable"`
	MaxUnavailable string               `json:"maxUnavailable"`
	Allowed        int                  `json:"allowed"`
	Healthy        int                  `json:"healthy"`
	Expected       int                  `json:"expected"`
	Drain          model.Maybe[Verdict] `json:"drain"` // unknown while the pods are
	Reason         string               `json:"reason"`
	Remedy         string               `json:"remedy"`
	// HeldBy names the pods that must recover, or else those that it will not let go.
	HeldBy []string `json:"heldBy"`
	Pods   []*Pod   `json:"-"` // those of HeldBy first
}

// Pod is a pod that a budget selects.
type Pod struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	Node      string `json:"node"`
	State     string `json:"state"`
	Holds     bool   `json:"holds"`
	Eviction  string `json:"eviction"` // allowed or refused
}

// Ref is namespace/name.
func (b *Budget) Ref() string { return b.Namespace + "/" + b.Name }

// Unjudged lists the clusters' budgets as their status has them, with no verdicts. It reads nothing.
func Unjudged(clusters ...*model.Cluster) (rows []*Budget) {
	for _, cluster := range clusters {
		for _, pdb := range cluster.Budgets {
			rows = append(rows, &Budget{
				Name: pdb.Name, Namespace: pdb.Namespace, Cluster: cluster.Name, MinAvailable: pdb.MinAvailable, MaxUnavailable: pdb.MaxUnavailable,
				Allowed: pdb.Allowed, Healthy: pdb.Healthy, Expected: pdb.Expected,
			})
		}
	}
	return rows
}

// Budgets judges the clusters' budgets. It watches the pods of each cluster that has any.
func (r *Reader) Budgets(ctx context.Context, clusters []*model.Cluster) Answer[*Budget] {
	return eachCluster(ctx, clusters, model.FeedBudgets, func(ctx context.Context, view *model.Cluster) Answer[*Budget] {
		a := Answer[*Budget]{Rows: Unjudged(view), Sources: []model.Source{view.Source(model.FeedBudgets)}}
		if a.Sources[0].State = cmp.Or(a.Sources[0].State, model.SourceSyncing); len(a.Rows) == 0 || a.Sources[0].State != model.SourceLive {
			return a
		}
		ctx, stopWatching := context.WithCancel(ctx)
		defer stopWatching()
		cluster, err := r.Env.Cluster(view.ClusterRef)
		if err == nil {
			_, err = cluster.Watch(ctx)
		}
		if a.Sources = append(a.Sources, sourceAfter(view.Context, model.FeedPods, err)); err == nil {
			for i, passage := range drain.Passages(cluster, view.Budgets) {
				a.Rows[i].judge(passage)
			}
		}
		return a
	})
}

func (b *Budget) judge(passage drain.Passage) {
	b.Drain, b.HeldBy = model.Known(Passes), []string{}
	block := passage.Block
	switch {
	case len(passage.Pods) == 0:
		b.Reason = "it selects no pod"
	case block == nil:
	case block.Lasting:
		b.Drain = model.Known(Blocks)
	default:
		b.Drain = model.Known(Waits)
	}
	if block != nil {
		b.Reason, b.Remedy = model.Clean(block.Reason), model.Clean(block.Remedy)
	}
	recovering := block != nil && !block.Lasting && slices.ContainsFunc(passage.Pods, func(p drain.CoveredPod) bool { return p.Ailment != "" })
	var others []*Pod
	for _, covered := range passage.Pods {
		pod := &Pod{
			Name: covered.Pod.Name, Namespace: b.Namespace, Cluster: b.Cluster, Node: covered.Pod.Node, State: cmp.Or(covered.Ailment, "Ready"),
			Holds: recovering && covered.Ailment != "" || !recovering && covered.Block != nil, Eviction: "allowed",
		}
		if covered.Block != nil {
			pod.Eviction = "refused"
		}
		if pod.Holds {
			b.Pods, b.HeldBy = append(b.Pods, pod), append(b.HeldBy, pod.Name)
		} else {
			others = append(others, pod)
		}
	}
	b.Pods = append(b.Pods, others...)
}

// SortBudgets puts those that hold a drain first, and otherwise keeps the order.
func SortBudgets(rows []*Budget) {
	slices.SortStableFunc(rows, func(a, b *Budget) int { return byVerdict(a.Drain.String(), b.Drain.String()) })
}

var byVerdict = table.Ranked(Blocks, Waits, model.UnknownText, Passes)

var verdictTones = map[Verdict]table.Tone{Passes: table.Good, Waits: table.Warning, Blocks: table.Danger}

// BudgetTable is the table of budgets.
var BudgetTable = &table.Table[*Budget]{
	Name:    "budgets",
	Key:     func(b *Budget) string { return b.Cluster + "/" + b.Ref() },
	RowName: func(b *Budget) string { return b.Cluster + "/" + b.Ref() },
	Item:    func(b *Budget) any { return b },
	Columns: []table.Column[*Budget]{
		{Name: "cluster", Priority: 2, Text: func(b *Budget) string { return b.Cluster }},
		{Name: "namespace", Priority: 1, Text: func(b *Budget) string { return b.Namespace }},
		{Name: "name", Text: func(b *Budget) string { return b.Name }},
		table.MaybeText(table.Column[*Budget]{
			Name: "drain", Values: table.Values(Blocks, Waits, Passes), Compare: byVerdict,
			Tone: func(b *Budget) table.Tone { return verdictTones[Verdict(b.Drain.String())] },
		}, func(b *Budget) model.Maybe[Verdict] { return b.Drain }),
		{Name: "allowed", Priority: 3, Number: table.Whole(func(b *Budget) int { return b.Allowed })},
		{Name: "healthy", Priority: 4, Number: table.Whole(func(b *Budget) int { return b.Healthy })},
		{Name: "expected", Priority: 6, Number: table.Whole(func(b *Budget) int { return b.Expected })},
		{
			Name: "held-by", Several: true,
			Text: func(b *Budget) string { return strings.Join(b.HeldBy, ",") }, Unknown: func(b *Budget) bool { return !b.Drain.IsKnown() },
			Short: func(names string) string { return model.List(strings.Split(names, ","), 2) },
		},
		{Name: "reason", Priority: 7, Text: func(b *Budget) string { return b.Reason }},
		{Name: "min-available", Wide: true, Priority: 10, Text: func(b *Budget) string { return b.MinAvailable }},
		{Name: "max-unavailable", Wide: true, Priority: 10, Text: func(b *Budget) string { return b.MaxUnavailable }},
	},
}

// PodTable is the table of one budget's pods.
var PodTable = &table.Table[*Pod]{
	Name: "pods",
	Key:  func(p *Pod) string { return p.Name },
	Item: func(p *Pod) any { return p },
	Columns: []table.Column[*Pod]{
		{Name: "name", Text: func(p *Pod) string { return p.Name }},
		{Name: "state", Text: func(p *Pod) string { return p.State }},
		table.MaybeYesNo(table.Column[*Pod]{Name: "holds"}, func(p *Pod) model.Maybe[bool] { return model.Known(p.Holds) }),
		{Name: "eviction", Priority: 2, Text: func(p *Pod) string { return p.Eviction }},
		{Name: "node", Priority: 1, Text: func(p *Pod) string { return p.Node }},
	},
}
