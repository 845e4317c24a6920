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
	status, err := a.FindJob(ctx, id)
	if err != nil {
		return err
	}
	if !status.State.Final() && a.Writable(ctx, status.Plan) && control.Verb.NeedsProcess() && !status.Owned && !status.Foreign {
		if err := a.loadJob(ctx, status, control.Verb == ops.VerbCancel || status.Undoing); err != nil {
			return err
		}
	}
	return a.Engine.Send(ctx, status.ID, control)
}

// Writable reports whether the plan's clusters may be changed. It asks Azure which
// clusters the config's read-only entries are; the engine allows for no answer.
func (a *App) Writable(ctx context.Context, plan *ops.Plan) bool {
	if a.Store.ReadOnly().Any() && len(a.Store.Resources().Clusters) == 0 {
		ctx, cancel := context.WithTimeout(ctx, stragglerGrace)
		defer cancel()
		a.readGraph(ctx, []model.Feed{model.FeedClusters})
	}
	return a.Engine.CheckWritable(plan.Clusters) == nil
}

func (a *App) loadJob(ctx context.Context, status ops.Status, cancelling bool) error {
	plan := status.Plan
	a.reconnect(plan)
	for _, ref := range plan.Clusters {
		if ref.Context == "" {
			continue
		}
		// A cluster that was deleted may have taken its context with it.
		if _, err := a.connect(ref); err != nil && (!cancelling || a.Engine.Env().CheckExists(ctx, model.PoolRef{Cluster: ref}) == nil) {
			return ops.Refusing(err)
		}
	}
	job, _ := a.Engine.Definitions().Find(plan.Kind) // the engine refuses a kind that it lacks
	ours := func(cluster *model.Cluster) bool {
		return job.Target == ops.OnClusters || slices.ContainsFunc(plan.Clusters, func(ref model.ClusterRef) bool {
			return ref.Context == cluster.Context || ref.Direct() && ref.ID.Is(cluster.ID)
		})
	}
	if a.follow(ours); status.Imported || status.Remote {
		a.loadClusters(ctx, ours, status)
	}
	// A cancel reads what it needs directly, and shows what it waits on.
	if !plan.UsesAzure || cancelling {
		return nil
	}
	if !status.Imported && !status.Remote {
		a.readGraph(ctx, job.Feeds)
		a.await(ctx, stragglerGrace, allAnswered(ours, job.Feeds))
	}
	if plan.Standing {
		a.poll()
	}
	return context.Cause(ctx)
}
