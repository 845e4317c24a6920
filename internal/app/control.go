package app

import (
	"context"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Start runs a plan from Plan in this process.
func (a *App) Start(plan *ops.Plan) (string, error) {
	id, err := a.Engine.Start(plan)
	if err == nil && plan.Standing {
		a.poll()
	}
	return id, err
}

// Send gives a control to a job. Before it takes a job into this process, it reads the job's part of the fleet.
func (a *App) Send(ctx context.Context, id string, control ops.Control) error {
	status, err := a.Engine.Status(id)
	if err != nil {
		return err
	}
	if runs := control.Verb == ops.VerbResume || control.Verb == ops.VerbCancel; runs && !status.Owned && !status.State.Final() && !a.options.ReadOnly {
		if err := a.loadJob(ctx, status.Plan); err != nil {
			return err
		}
	}
	return a.Engine.Send(ctx, status.ID, control)
}

func (a *App) loadJob(ctx context.Context, plan *ops.Plan) error {
	for _, ref := range plan.Clusters {
		if ref.Context == "" {
			continue
		}
		if _, err := a.connect(ref); err != nil {
			return ops.Refusing(err)
		}
	}
	ours := func(cluster *model.Cluster) bool {
		return plan.Kind == ops.KindSweep || slices.ContainsFunc(plan.Clusters, func(ref model.ClusterRef) bool { return ref.Context == cluster.Context })
	}
	a.follow(ours)
	if !plan.UsesAzure {
		return nil
	}
	feeds := MachineFeeds
	if plan.Kind == ops.KindSweep {
		feeds = OrphanFeeds
	}
	a.readGraph(ctx, feeds)
	a.await(ctx, stragglerGrace, allAnswered(ours, feeds))
	if plan.Standing {
		a.poll()
	}
	return context.Cause(ctx)
}
