package app

import (
	"context"
	"slices"

	"github.com/fleettui/fleettui/azure/graph"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// graphRead reads from Resource Graph what a command needs to know of some clusters.
type graphRead struct {
	app    *App
	feeds  []model.Feed
	wanted func(*model.Cluster) bool
	narrow bool             // the wanted clusters may be few of many
	scope  model.GraphScope // what has been read
}

// newGraphRead never narrows a search for orphans, since any VM anywhere may use one.
func (a *App) newGraphRead(feeds []model.Feed, wanted func(*model.Cluster) bool) *graphRead {
	named := len(a.options.Clusters)+len(a.options.Contexts) > 0 || !wanted(&model.Cluster{})
	return &graphRead{app: a, feeds: feeds, wanted: wanted, narrow: named && slices.Contains(feeds, model.FeedClusters) && !slices.Contains(feeds, model.FeedDisks)}
}

// first finds the clusters, and then reads where their machines should be.
func (r *graphRead) first(ctx context.Context) {
	a := r.app
	if !r.narrow {
		a.readGraph(ctx, r.feeds)
		return
	}
	a.readGraph(ctx, []model.Feed{model.FeedClusters})
	// Only its Nodes say where the machines of a cluster outside AKS are.
	a.await(ctx, stragglerGrace, allAnswered(func(c *model.Cluster) bool { return r.wanted(c) && c.AKS == nil }, []model.Feed{model.FeedNodes}))
	r.read(ctx, r.needed())
}

// widen reads again while a Node or a VM leads out of what has been read. Call it once the Nodes are in.
func (r *graphRead) widen(ctx context.Context) {
	if needed := r.needed(); !r.scope.Covers(needed) {
		r.read(ctx, needed)
	}
	if !r.scope.Covers(r.needed()) {
		r.read(ctx, model.GraphScope{})
	}
}

func (r *graphRead) read(ctx context.Context, scope model.GraphScope) {
	r.scope = scope
	feeds := slices.DeleteFunc(neededFrom(model.FromGraph, r.feeds), func(feed model.Feed) bool { return feed == model.FeedClusters })
	r.app.read(ctx, feeds, graph.Options{Scope: scope})
}

// needed is every place from which the store may take a part of the wanted clusters' machines, by what is known so far.
func (r *graphRead) needed() (scope model.GraphScope) {
	if !r.narrow {
		return scope
	}
	snapshot := r.app.Store.Snapshot()
	if slices.ContainsFunc(snapshot.Sources, func(s model.Source) bool { return s.Feed == model.FeedClusters && s.State != model.SourceLive }) {
		return scope
	}
	for _, name := range r.app.options.Clusters {
		scope.AddCluster(name) // so that a name which is mistyped does not read all of Azure
	}
	for _, cluster := range snapshot.Clusters {
		if !r.wanted(cluster) {
			continue
		}
		scope.AddCluster(cluster.Name)
		if cluster.AKS != nil {
			scope.AddGroupOf(cluster.AKS.NodeGroup())
		}
		for _, pool := range cluster.Pools {
			scope.AddGroupOf(pool.Group)
			scope.AddGroupOf(pool.ScaleSet)
		}
		for _, m := range cluster.Machines {
			if !addMachine(&scope, m) {
				return model.GraphScope{}
			}
		}
	}
	return scope
}

// addMachine reports false for a Node that does not name its VM, which could then be anywhere.
func addMachine(scope *model.GraphScope, m *model.Machine) bool {
	if m.Node != nil && (m.Node.Hosted() || join.IsVirtual(m.Node)) {
		return true
	}
	scope.AddGroupOf(m.ID)
	if m.VM != nil {
		scope.AddCluster(model.TaggedCluster(m.VM.Tags))
		scope.AddGroupOf(m.VM.ScaleSet)
		for _, nic := range m.VM.NICs {
			scope.AddGroupOf(nic)
		}
	}
	return m.Node == nil || model.ProviderVM(m.Node.ProviderID) != ""
}
