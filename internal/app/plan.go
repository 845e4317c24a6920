package app

import (
	"context"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Plan reads as much of the fleet as the request needs, and plans it. The console,
// which keeps the store live, plans with the Engine alone.
func (a *App) Plan(ctx context.Context, request ops.Request) (*ops.Plan, error) {
	var err error
	if job, known := a.Engine.Definitions().Find(request.Kind()); known {
		if t := targetsOf(job, request); len(t.machines)+len(t.pools) > 0 {
			err = a.loadTargets(ctx, t)
		} else {
			_, err = a.Load(ctx, job.Feeds...)
		}
	}
	if err != nil {
		return nil, err
	}
	return a.Engine.Plan(ctx, request)
}

// loadTargets waits for the clusters that hold the targets, and only briefly for any other.
func (a *App) loadTargets(ctx context.Context, t targets) error {
	a.follow(t.mayHold)
	graphCtx, graphRead := context.WithCancel(ctx)
	defer graphRead()
	a.spawn(func(context.Context) {
		defer graphRead()
		a.readGraph(graphCtx, t.feeds)
	})

	if t.nodesOnly {
		// The Nodes are enough, so the graph gets only a moment more once they are found.
		a.await(graphCtx, loadLimit, t.ready)
		_ = ops.Sleep(graphCtx, stragglerGrace)
	} else {
		<-graphCtx.Done()
	}
	allSettled := allAnswered(t.mayHold, t.feeds)
	a.await(ctx, loadLimit, func(snapshot *model.Snapshot) bool { return allSettled(snapshot) || t.ready(snapshot) })
	a.await(ctx, stragglerGrace, allSettled)

	a.readDirect(ctx, t.feeds, func() []*model.Pool { return t.poolsToRead(a.Store.Snapshot()) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return a.checkView()
}
