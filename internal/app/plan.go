package app

import (
	"context"

	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/repair"
)

// Plan reads as much of the fleet as the request needs, and plans it.
func (a *App) Plan(ctx context.Context, request ops.Request) (*ops.Plan, error) {
	var err error
	switch t := targetsOf(request); {
	case len(t.machines)+len(t.pools) > 0:
		err = a.loadTargets(ctx, t)
	case request.Kind() == ops.KindSweep:
		_, err = a.Load(ctx, model.OrphanFeeds...)
	default:
		_, err = a.Load(ctx, model.MachineFeeds...)
	}
	if err != nil {
		return nil, err
	}
	return a.Console().Plan(ctx, request)
}

// loadTargets waits for the clusters that hold the targets, and only briefly for any other.
func (a *App) loadTargets(ctx context.Context, t targets) error {
	a.follow(t.mayHold)
	graphCtx, graphRead := context.WithCancel(ctx)
	defer graphRead()
	a.spawn(func(context.Context) {
		defer graphRead()
		a.readGraph(graphCtx, model.MachineFeeds)
	})

	if t.nodesOnly {
		// The Nodes are enough, so the graph gets only a moment more once they are found.
		a.await(graphCtx, loadLimit, t.ready)
		_ = ops.Sleep(graphCtx, stragglerGrace)
	} else {
		<-graphCtx.Done()
	}
	allSettled := allAnswered(t.mayHold, model.MachineFeeds)
	a.await(ctx, loadLimit, func(snapshot *model.Snapshot) bool { return allSettled(snapshot) || t.ready(snapshot) })
	a.await(ctx, stragglerGrace, allSettled)

	a.readDirect(ctx, model.MachineFeeds, func() []*model.Pool { return t.poolsToRead(a.Store.Snapshot()) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return a.checkView()
}

// Console is the engine for a user interface that keeps the store live, and so loads nothing before a plan.
type Console struct {
	*ops.Engine
	config *config.Config
}

// Console is the App's engine, with the config's defaults.
func (a *App) Console() Console { return Console{a.Engine, a.options.Config} }

// Plan plans a request against the fleet as the store has it.
func (c Console) Plan(ctx context.Context, request ops.Request) (*ops.Plan, error) {
	if r, ok := request.(repair.Request); ok {
		c.config.Repair.Fill(&r)
		request = r
	}
	return c.Engine.Plan(ctx, request)
}
