package app

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// targets are the names in a request.
type targets struct {
	machines  []string
	pools     []string
	nodesOnly bool // the job can do without Azure
}

func targetsOf(request ops.Request) targets {
	switch r := request.(type) {
	case ops.CordonRequest:
		return targets{machines: r.Machines, nodesOnly: true}
	case ops.UncordonRequest:
		return targets{machines: r.Machines, nodesOnly: true}
	case ops.DrainRequest:
		return targets{machines: r.Machines, nodesOnly: true}
	case ops.DeleteRequest:
		return targets{machines: r.Machines}
	case ops.ReplaceRequest:
		return targets{machines: r.Machines}
	case ops.CreateRequest:
		return targets{pools: []string{r.Pool}}
	case ops.ScaleRequest:
		return targets{pools: []string{r.Pool}}
	case ops.RepairRequest:
		return targets{pools: []string{r.Pool}}
	case ops.SyncRequest:
		return targets{pools: []string{r.Pool}}
	case ops.UpgradeRequest:
		return targets{pools: r.Pools}
	}
	return targets{}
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
		note(snapshot.FindPool(name))
	}
	for _, name := range t.machines {
		_, pool, err := snapshot.FindMachine(name)
		note(pool, err)
	}
	return pools, all
}

// Plan reads as much of the fleet as the request needs, and plans it.
func (a *App) Plan(ctx context.Context, request ops.Request) (*ops.Plan, error) {
	var err error
	switch t := targetsOf(request); {
	case len(t.machines)+len(t.pools) > 0:
		err = a.loadTargets(ctx, t)
	case request.Kind() == ops.KindSweep:
		_, err = a.Load(ctx, OrphanFeeds...)
	default:
		_, err = a.Load(ctx, MachineFeeds...)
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
		a.readGraph(graphCtx, MachineFeeds)
	})

	if t.nodesOnly {
		a.await(graphCtx, loadLimit, t.ready)
		graceCtx, cancel := context.WithTimeout(graphCtx, stragglerGrace)
		defer cancel()
		<-graceCtx.Done()
	} else {
		<-graphCtx.Done()
	}
	allSettled := func(snapshot *model.Snapshot) bool {
		return settled(slices.DeleteFunc(slices.Clone(snapshot.Clusters), func(c *model.Cluster) bool { return !t.mayHold(c) }), MachineFeeds)
	}
	a.await(ctx, loadLimit, func(snapshot *model.Snapshot) bool { return allSettled(snapshot) || t.ready(snapshot) })
	a.await(ctx, stragglerGrace, allSettled)

	a.readDirect(ctx, MachineFeeds, func() []*model.Pool { return t.poolsToRead(a.Store.Snapshot()) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return a.checkView()
}

// ready reports whether every name is found, in a cluster that has answered or has failed to.
func (t targets) ready(snapshot *model.Snapshot) bool {
	pools, all := t.find(snapshot)
	return all && !slices.ContainsFunc(pools, func(pool *model.Pool) bool {
		return !settled([]*model.Cluster{snapshot.Cluster(pool.Cluster.Name)}, MachineFeeds)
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
			if !all && len(t.machines) > 0 && pool.Kind == model.KindAKSMachines && t.mayHold(cluster) && !slices.Contains(pools, pool) {
				pools = append(pools, pool)
			}
		}
	}
	return pools
}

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
	a.await(ctx, stragglerGrace, func(snapshot *model.Snapshot) bool {
		return settled(slices.DeleteFunc(slices.Clone(snapshot.Clusters), func(c *model.Cluster) bool { return !ours(c) }), feeds)
	})
	if plan.Standing {
		a.poll()
	}
	return context.Cause(ctx)
}

func nameError(err error) *model.NameError {
	unknown, _ := errors.AsType[*model.NameError](err)
	return unknown
}
