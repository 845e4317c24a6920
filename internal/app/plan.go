package app

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
)

// targets are the names in a request, and what its job must read of them.
type targets struct {
	machines  []string
	pools     []string
	feeds     []model.Feed
	nodesOnly bool // the job can do without Azure
}

func targetsOf(job ops.Definition, request ops.Request) targets {
	t := targets{feeds: job.Feeds, nodesOnly: job.NodesOnly}
	switch names := job.Draft(request).Names.Texts(); job.Target {
	case ops.OnMachines:
		t.machines = names
	case ops.OnePool, ops.OnPools:
		t.pools = names
	}
	return t
}

// mayHold reports whether one of the names could be in the cluster.
func (t targets) mayHold(cluster *model.Cluster) bool {
	alone := &model.Snapshot{Clusters: []*model.Cluster{cluster}}
	return slices.ContainsFunc(slices.Concat(t.machines, t.pools), func(name string) bool {
		at := strings.LastIndexByte(name, '/')
		if at < 0 || name[0] == '/' {
			return true
		}
		_, err := alone.FindCluster(name[:at])
		return err == nil
	})
}

// find gives the pools that the names lead to, and whether every name led to one.
func (t targets) find(snapshot *model.Snapshot) (pools []*model.Pool, all bool) {
	all = true
	note := func(pool *model.Pool, err error) {
		if all = all && err == nil; pool != nil && !slices.Contains(pools, pool) {
			pools = append(pools, pool)
		}
	}
	for _, name := range t.pools {
		pool, cluster, err := snapshot.FindPoolOrCluster(name)
		if note(pool, err); cluster != nil {
			pools = model.AppendNew(pools, cluster.Pools...)
		}
	}
	for _, name := range t.machines {
		_, pool, err := snapshot.FindMachine(name)
		note(pool, err)
	}
	return pools, all
}

// ready reports whether every name is found, in a cluster that has answered or has failed to.
func (t targets) ready(snapshot *model.Snapshot) bool {
	pools, all := t.find(snapshot)
	return all && !slices.ContainsFunc(pools, func(pool *model.Pool) bool {
		return !answered(snapshot.Cluster(pool.Cluster.Name), t.feeds)
	})
}

// poolsToRead is the targets' pools. While a name is unknown, it may be one that only AKS's machines lists give.
func (t targets) poolsToRead(snapshot *model.Snapshot) []*model.Pool {
	pools, all := t.find(snapshot)
	if all && t.nodesOnly {
		return nil
	}
	for _, cluster := range snapshot.Clusters {
		for _, pool := range cluster.Pools {
			if !all && len(t.machines) > 0 && pool.Kind.Has(model.MachineResources) && t.mayHold(cluster) && !slices.Contains(pools, pool) {
				pools = append(pools, pool)
			}
		}
	}
	return pools
}

// Plan reads as much of the fleet as the request needs, and plans it. The console,
// which keeps the store live, plans with the Engine alone.
func (a *App) Plan(ctx context.Context, request ops.Request) (*ops.Plan, error) {
	if takeOver, ok := request.(ops.TakeOver); ok {
		return a.planTakeOver(ctx, takeOver)
	}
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

// Suggest reads as much of the fleet as Plan would, and then the answers to offer for one of the request's options.
func (a *App) Suggest(ctx context.Context, request ops.Request, name string) (option.Suggestions, error) {
	if job, known := a.Engine.Definitions().Find(request.Kind()); known {
		if err := a.loadTargets(ctx, targetsOf(job, request)); err != nil {
			return option.Suggestions{}, err
		}
	}
	return a.Engine.Suggest(ctx, request, name)
}

// loadTargets waits for the clusters that hold the targets, and only briefly for any other.
func (a *App) loadTargets(ctx context.Context, t targets) error {
	a.follow(t.mayHold)
	graphCtx, graphRead := context.WithCancel(ctx)
	defer graphRead()
	reading := a.newGraphRead(t.feeds, t.mayHold)
	var finished atomic.Bool
	a.spawn(func(context.Context) {
		defer graphRead()
		reading.first(graphCtx)
		finished.Store(true)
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
	var scope model.GraphScope
	if finished.Load() && (!t.nodesOnly || !t.ready(a.Store.Snapshot())) {
		reading.widen(ctx)
		scope = reading.scope
	}

	a.readDirect(ctx, t.feeds, scope, func() []*model.Pool { return t.poolsToRead(a.Store.Snapshot()) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return a.checkView()
}
