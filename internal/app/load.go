package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/azure/graph"
	"github.com/fleettui/fleettui/azure/ratelimit"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

const (
	// loadLimit bounds each stage of a load. A dead cluster or login fails well before it.
	loadLimit = 2 * time.Minute
	// stragglerGrace is how long a command that has found its targets waits for
	// the other sources, which could only show that a name is ambiguous.
	stragglerGrace = 2 * time.Second
	// settlePause is the least time between two snapshots, each of which joins the fleet again.
	settlePause = 10 * time.Millisecond
)

// Load reads the feeds of every cluster in view, and returns once each has been read or has
// failed. It returns the sources of all but the detail feeds; its error is ctx's, or an unknown name among the options.
func (a *App) Load(ctx context.Context, feeds ...model.Feed) ([]model.Source, error) {
	if a.keptLoaded.Load() {
		a.watchPods(feeds)
		return sourcesOf(a.Store.Snapshot(), feeds), context.Cause(ctx)
	}
	if slices.Contains(feeds, model.FeedAutoscaler) {
		a.autoscalers.Store(true)
	}
	a.loadSetAside()
	a.follow(everyCluster)
	a.watchPods(feeds) // of the clusters that are known without Azure
	reading := a.newGraphRead(feeds, everyCluster)
	reading.first(ctx)
	a.watchPods(feeds)
	a.await(ctx, loadLimit, allAnswered(everyCluster, feeds))
	reading.widen(ctx)
	a.readDirect(ctx, feeds, reading.scope, func() []*model.Pool { return a.Store.Snapshot().Pools() })
	return sourcesOf(a.Store.Snapshot(), feeds), cmp.Or(context.Cause(ctx), a.checkView())
}

// LoadDetails reads detail feeds to their end, for a command that is about them. It follows a Load, and returns their sources.
func (a *App) LoadDetails(ctx context.Context, feeds ...model.Feed) []model.Source {
	if !a.keptLoaded.Load() {
		a.readDetails(ctx, feeds, graph.Options{Pools: func() []*model.Pool { return a.Store.Snapshot().Pools() }})
	}
	return slices.DeleteFunc(slices.Clone(a.Store.Snapshot().Details), func(source model.Source) bool { return !slices.Contains(feeds, source.Feed) })
}

// watchPods starts the pod watch of every cluster in view, if the feeds include pods.
func (a *App) watchPods(feeds []model.Feed) {
	if slices.Contains(feeds, model.FeedPods) {
		a.Focus(model.Map(a.Store.Snapshot().Clusters, func(c *model.Cluster) string { return c.Name })...)
	}
}

// KeepLoaded keeps what Load has read current. From then on, Load and Orphans answer from the store at once.
func (a *App) KeepLoaded() {
	a.keptLoaded.Store(true)
	a.Live()
}

// Orphans surveys with the default options.
func (a *App) Orphans(ctx context.Context) ([]*model.Orphan, error) {
	if a.keptLoaded.Load() {
		return a.Store.Snapshot().Orphans, nil
	}
	return a.Survey(ctx, sweep.Options{})
}

// readGraph reads the needed feeds that come from Resource Graph.
func (a *App) readGraph(ctx context.Context, feeds []model.Feed) {
	a.read(ctx, neededFrom(model.FromGraph, feeds), graph.Options{SpareQuery: slices.Contains(feeds, model.FeedHealth)})
}

// readDirect is the last stage of a load. It reads the needed feeds that come from ARM, for
// the given pools. The detail feeds are read beside them, and cut short after model.DetailWait.
func (a *App) readDirect(ctx context.Context, feeds []model.Feed, scope model.GraphScope, pools func() []*model.Pool) {
	var reading sync.WaitGroup
	defer reading.Wait()
	if details := slices.DeleteFunc(slices.Clone(feeds), func(feed model.Feed) bool { return !feed.Spec().Detail }); len(details) > 0 {
		reading.Go(func() {
			ctx, cancel := model.WithDetailWait(ratelimit.Background(ctx))
			defer cancel()
			a.readDetails(ctx, details, graph.Options{Pools: pools, Scope: scope})
			a.await(ctx, model.DetailWait, func(snapshot *model.Snapshot) bool {
				return !slices.ContainsFunc(snapshot.Details, func(s model.Source) bool { return s.State == model.SourceSyncing && slices.Contains(details, s.Feed) })
			})
		})
	}
	if slices.Contains(feeds, model.FeedPrices) {
		limited, cancel := model.WithDetailWait(ctx)
		defer cancel()
		reading.Go(func() { a.loadPrices(limited) })
		defer func() {
			reading.Wait()
			a.loadPrices(limited) // for the machines that only ARM lists
		}()
	}
	a.read(ctx, neededFrom(model.FromARM, feeds), graph.Options{Pools: pools, Images: imageCache{app: a, writeOnly: true}})
}

// readDetails reads the versions beside the other feeds, which wait for Resource Graph's quota.
// Those stay in turn, so that the end-of-support notices cannot take the one query that is left for health.
func (a *App) readDetails(ctx context.Context, feeds []model.Feed, options graph.Options) {
	var reading sync.WaitGroup
	if slices.Contains(feeds, model.FeedVersions) {
		reading.Go(func() { a.read(ctx, []model.Feed{model.FeedVersions}, options) })
	}
	a.read(ctx, slices.DeleteFunc(slices.Clone(feeds), func(feed model.Feed) bool { return feed == model.FeedVersions }), options)
	reading.Wait()
}

// read reads feeds from Azure once. Failures show in their sources.
func (a *App) read(ctx context.Context, feeds []model.Feed, options graph.Options) {
	if a.Azure != nil {
		ctx, cancel := context.WithTimeout(ctx, loadLimit)
		defer cancel()
		_ = a.newPoller(options).Once(ctx, feeds...)
	}
}

func neededFrom(origin model.FeedOrigin, feeds []model.Feed) []model.Feed {
	return slices.DeleteFunc(slices.Clone(feeds), func(feed model.Feed) bool { return !feed.NeededFrom(origin) })
}

// await returns when the snapshot is ready, the limit has passed or ctx has ended.
func (a *App) await(ctx context.Context, limit time.Duration, ready func(*model.Snapshot) bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	changes, unsubscribe := a.Store.Subscribe()
	defer unsubscribe()
	for {
		select {
		case <-ctx.Done():
			return
		case <-changes:
		}
		if ready(a.Store.Snapshot()) {
			return
		}
		time.Sleep(settlePause)
	}
}

// answered reports whether a cluster has given those of the feeds that come from it, or has failed to.
func answered(cluster *model.Cluster, feeds []model.Feed) bool {
	if cluster.Context == "" || cluster.Source(model.FeedNodes).Troubled() {
		return true
	}
	return !slices.ContainsFunc(feeds, func(feed model.Feed) bool {
		state := cluster.Source(feed).State
		return feed.NeededFrom(model.FromCluster) && (state == "" || state == model.SourceSyncing)
	})
}

// allAnswered is the condition, for await, that each wanted cluster has answered.
func allAnswered(wanted func(*model.Cluster) bool, feeds []model.Feed) func(*model.Snapshot) bool {
	return func(snapshot *model.Snapshot) bool {
		return !slices.ContainsFunc(snapshot.Clusters, func(cluster *model.Cluster) bool { return wanted(cluster) && !answered(cluster, feeds) })
	}
}

// sourcesOf lists the sources on which a reading of the feeds rests.
func sourcesOf(snapshot *model.Snapshot, feeds []model.Feed) []model.Source {
	// Goal records bear only on declared pools, so a viewer elsewhere needs no access to them.
	declares := map[string]bool{}
	for _, pool := range snapshot.Pools() {
		declares[pool.Cluster.Context] = declares[pool.Cluster.Context] || pool.Spec != nil
	}
	return slices.DeleteFunc(slices.Clone(snapshot.Sources), func(source model.Source) bool {
		return !slices.Contains(feeds, source.Feed) || source.Feed == model.FeedRecords && !declares[source.Context] && source.State != model.SourceLive
	})
}

// FindClusters fails if a cluster that the user named is not there. It asks Azure only about names that nothing else knows.
func (a *App) FindClusters(ctx context.Context) error {
	if a.checkView() == nil {
		return nil
	}
	a.readGraph(ctx, []model.Feed{model.FeedClusters})
	return cmp.Or(context.Cause(ctx), a.checkView())
}

// checkView fails if a cluster that the user named is not there.
func (a *App) checkView() error {
	snapshot := a.Store.Snapshot()
	for _, name := range a.options.Clusters {
		_, err := snapshot.FindCluster(name)
		if unknown, ok := errors.AsType[*model.NameError](err); ok && len(unknown.Matches) == 0 {
			if a.options.NoAzure && model.ContainsFold(a.clusterNames(), name) {
				return ops.Usagef("there is no cluster named %q in view, since it has no kubeconfig context; leave out --no-azure", name)
			}
			unknown.Nearest = model.Nearest(name, a.clusterNames())
			return unknown
		}
	}
	return nil
}

// clusterNames includes the clusters that are out of view.
func (a *App) clusterNames() []string {
	var names []string
	for _, spec := range a.options.Config.Specs() {
		names = append(names, spec.Name)
	}
	for _, cluster := range a.Store.Resources().Clusters {
		names = append(names, cluster.Name)
	}
	for _, context := range a.options.Kubeconfig.Contexts() {
		names = append(names, context.Name)
	}
	return names
}
