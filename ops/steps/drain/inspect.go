package drain

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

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
	if _, err := cluster.Watch(ctx); err != nil {
		return nil, fmt.Errorf("watching cluster %s: %w", ref.Name, err)
	}
	node, err := cluster.ReadNode(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("reading Node %s: %w", name, err)
	}
	report, err := survey(ctx, cluster, []*model.Node{node}, newRules(Options{}))
	if err != nil {
		return nil, err
	}
	var plan ops.Plan
	report.warn(&plan)
	report.warnOfFit(&plan)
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
