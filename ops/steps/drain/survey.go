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
	nodes    []*model.Node
	verdicts map[string][]*PodVerdict // by node, each by pod name
	all      []*PodVerdict
	judge    *judge
	volumes  volumeIndex
	// volumesErr is why the volumes are unknown, if they are.
	volumesErr error
}

// survey reads the pods and budgets directly. The cluster must be watched: warnings rest on the pods elsewhere.
func survey(ctx context.Context, cluster ops.Cluster, nodes []*model.Node, r rules) (*Report, error) {
	report := &Report{nodes: nodes, verdicts: map[string][]*PodVerdict{}, judge: newJudge(r, cluster)}
	pods := make([][]*model.Pod, len(nodes))
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentReads)
	reads.Go(ops.Safely(func() error {
		volumes, err := ops.RetryBriefly(readCtx, cluster.ListVolumes)
		report.volumes, report.volumesErr = indexVolumes(volumes), err
		return nil
	}))
	var budgets []*model.PDB
	reads.Go(ops.Safely(func() (err error) {
		if budgets, err = ops.RetryBriefly(readCtx, cluster.ListBudgets); err != nil {
			return fmt.Errorf("reading the disruption budgets: %w", err)
		}
		return nil
	}))
	for i, node := range nodes {
		reads.Go(ops.Safely(func() (err error) {
			pods[i], err = ops.RetryBriefly(readCtx, func(ctx context.Context) ([]*model.Pod, error) { return cluster.ListPodsOn(ctx, node.Name) })
			if err != nil {
				return fmt.Errorf("reading the pods of %s: %w", node.Name, err)
			}
			return nil
		}))
	}
	if err := reads.Wait(); err != nil {
		return nil, err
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
	blockUnreplaced(report.all)
	return report, nil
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
