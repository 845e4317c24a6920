package drain

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const concurrentReads = 8

// Report holds the verdicts on the pods of some nodes.
type Report struct {
	misfits  []misfit
	nodes    []*model.Node
	verdicts map[string][]*PodVerdict // by node, each by pod name
	all      []*PodVerdict
	judge    *judge
	others   *elsewhere
	volumes  volumeIndex
	// volumesErr is why the volumes are unknown, if they are.
	volumesErr error
}

// survey reads the pods and budgets directly. Until ctx ends, the report reads what it needs of the pods elsewhere.
func survey(ctx context.Context, cluster ops.Cluster, plan *ops.Plan, nodes []*model.Node, check Check) (*Report, error) {
	others, err := lookElsewhere(ctx, cluster, plan, len(nodes))
	if err != nil {
		return nil, err
	}
	report := &Report{nodes: nodes, verdicts: map[string][]*PodVerdict{}, judge: newJudge(newRules(check.Options), cluster), others: others}
	report.judge.readPods = others.podsIn
	pods := make([][]*model.Pod, len(nodes))
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentReads)
	reads.Go(ops.Safely(func() error {
		volumes, err := check.ListVolumes(readCtx, cluster)
		report.volumes, report.volumesErr = indexVolumes(volumes), err
		return nil
	}))
	var budgets []*model.PDB
	reads.Go(ops.Safely(func() (err error) {
		if budgets, err = ops.RetryBriefly(readCtx, cluster.ListBudgets); err != nil {
			return fmt.Errorf("reading the PDBs: %w", err)
		}
		return nil
	}))
	for i, node := range nodes {
		reads.Go(ops.Safely(func() (err error) {
			pods[i], err = others.list(readCtx, model.PodQuery{Node: node.Name})
			if err != nil {
				return fmt.Errorf("reading the pods of %s: %w", node.Name, err)
			}
			return nil
		}))
	}
	if err := reads.Wait(); err != nil {
		return nil, requireIfForbidden(ctx, cluster, plan, err)
	}
	report.judge.budgetsIn = func(namespace string) []*model.PDB {
		return slices.DeleteFunc(slices.Clone(budgets), func(b *model.PDB) bool { return b.Namespace != namespace })
	}
	for i, node := range nodes {
		for _, pod := range sortedByRef(pods[i]) {
			verdict := report.judge.verdict(pod)
			report.verdicts[node.Name] = append(report.verdicts[node.Name], &verdict)
			report.all = append(report.all, &verdict)
		}
	}
	report.judge.blockUnreplaced(report.all)
	return report, others.err
}

// Details gives a line for each pod of a node, for a plan's target.
func (r *Report) Details(node string) []string {
	var lines []string
	for _, verdict := range r.verdicts[node] {
		lines = append(lines, verdict.String())
	}
	return lines
}

// Moving counts the pods that have to leave.
func (r *Report) Moving() int {
	return len(r.pods(func(v *PodVerdict) bool { return v.Verdict != Leave }))
}

func (r *Report) pods(match func(*PodVerdict) bool) []string {
	var refs []string
	for _, verdict := range r.all {
		if match(verdict) {
			refs = append(refs, verdict.Pod.Ref())
		}
	}
	return refs
}

// PodsOn lists the pods that were read on a node, those that stay included.
func (r *Report) PodsOn(node string) []*model.Pod {
	var pods []*model.Pod
	for _, verdict := range r.verdicts[node] {
		pods = append(pods, verdict.Pod)
	}
	return pods
}

// Inspection is what a drain of one node with no options would meet.
type Inspection struct {
	Node      *model.Node
	Pods      []PodVerdict
	Warnings  []ops.Finding
	Events    []model.Event // oldest first
	EventsErr error         // why there are none to show
}

// Inspect gives the verdicts of a plan without making one. It writes nothing.
func Inspect(ctx context.Context, env *ops.Env, ref model.ClusterRef, name string) (*Inspection, error) {
	cluster, err := env.Cluster(ref)
	if err != nil {
		return nil, err
	}
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	node, err := cluster.ReadNode(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("reading Node %s: %w", name, err)
	}
	var plan ops.Plan
	report, err := survey(ctx, cluster, &plan, []*model.Node{node}, Check{})
	if err != nil {
		return nil, err
	}
	report.warn(&plan)
	report.misfits = report.pack()
	report.warnOfFit(&plan)
	if err := report.others.err; err != nil {
		return nil, err
	}
	inspection := &Inspection{Node: node}
	for _, w := range plan.Warnings {
		inspection.Warnings = append(inspection.Warnings, ops.Finding{Subject: model.Clean(w.Subject), Problem: model.Clean(w.Problem), Remedy: w.Remedy})
	}
	for _, verdict := range report.all {
		inspection.Pods = append(inspection.Pods, *verdict)
	}
	inspection.Events, inspection.EventsErr = cluster.NodeEvents(ctx, name)
	for i := range inspection.Events {
		event := &inspection.Events[i]
		event.Reason, event.Message = model.Clean(event.Reason), model.Clean(event.Message)
	}
	return inspection, nil
}
