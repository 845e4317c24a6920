package app

import (
	"context"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/store"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/nodepool"
)

const (
	localEvery  = 15 * time.Second
	surveyEvery = 30 * time.Second
)

func everyCluster(*model.Cluster) bool { return true }

// Live keeps all of the store current until Close, as the console needs.
func (a *App) Live() {
	a.living.Do(func() {
		a.autoscalers.Store(true)
		a.follow(everyCluster)
		a.poll()
		a.spawn(a.refreshLocal)
		a.spawn(a.followTeam)
		if a.Azure != nil {
			a.spawn(a.surveys)
		}
		if a.Prices != nil {
			a.spawn(a.followPrices)
		}
	})
}

// Refresh reads Azure again without waiting for the next poll.
func (a *App) Refresh() {
	if a.poller != nil {
		a.poller.Refresh()
	}
	select {
	case a.surveyNow <- struct{}{}:
	default:
	}
}

func (a *App) poll() {
	if a.poller != nil {
		a.polling.Do(func() { a.spawn(a.poller.Run) })
	}
}

// Survey judges what seems to belong to no machine, and shows the verdicts in the store. OrphanFeeds come first.
func (a *App) Survey(ctx context.Context, options sweep.Options) ([]*model.Orphan, error) {
	orphans, err := sweep.Survey(ctx, a.Engine.Env(), options)
	if err == nil {
		a.Store.SetOrphans(orphans)
	}
	return orphans, err
}

func (a *App) surveys(ctx context.Context) {
	graphRead := func(snapshot *model.Snapshot) bool {
		return slices.ContainsFunc(snapshot.Sources, func(s model.Source) bool { return s.Feed == model.FeedPublicIPs }) &&
			!slices.ContainsFunc(snapshot.Sources, func(s model.Source) bool {
				return s.Feed.NeededFrom(model.FromGraph) && s.State == model.SourceSyncing
			})
	}
	a.await(ctx, loadLimit, graphRead)
	a.await(ctx, stragglerGrace, allAnswered(everyCluster, model.OrphanFeeds))
	for ctx.Err() == nil {
		if _, err := a.Survey(ctx, sweep.Options{}); err != nil && ctx.Err() == nil {
			a.options.Log.Warn("the orphan survey failed", "error", err)
		}
		select {
		case <-time.After(surveyEvery):
		case <-a.surveyNow:
		case <-ctx.Done():
		}
	}
}

// refreshLocal reads what no feed brings: the login's name, and the offerings that other processes have set aside.
func (a *App) refreshLocal(ctx context.Context) {
	a.Prune()
	known := ""
	for {
		a.loadSetAside()
		if a.Azure != nil {
			if identity, err := a.Azure.Identity(ctx); err == nil && identity != known {
				known = identity
				a.Store.SetIdentity(identity)
			}
		}
		if ops.Sleep(ctx, localEvery) != nil {
			return
		}
	}
}

func (a *App) loadSetAside() {
	if _, err := nodepool.SetAside(a.Engine.Env()); err != nil {
		a.options.Log.Warn("set-aside offerings are not shown", "error", err)
	}
}

// Prune deletes the journals of jobs that ended long ago.
func (a *App) Prune() {
	if a.options.ReadOnly {
		return
	}
	if err := a.Engine.Prune(a.options.Config.Jobs.KeepFor, a.options.Config.Jobs.Keep); err != nil {
		a.options.Log.Warn("old journals were not deleted", "error", err)
	}
}

// cloudSink is the store, and also starts the watches of each cluster that Resource Graph finds.
type cloudSink struct {
	*store.Store
	app *App
}

func (s *cloudSink) AddPage(pass model.Pass, page model.Resources) {
	s.Store.AddPage(pass, page)
	if pass.Feed == model.FeedClusters {
		s.app.reconcile()
	}
}

// SetSource lets a feed that has been read stay live while it is read again.
func (s *cloudSink) SetSource(source model.Source) {
	live := func(old model.Source) bool {
		return old.Name() == source.Name() && old.State == model.SourceLive && old.Scope.Covers(source.Scope)
	}
	if source.State != model.SourceSyncing || source.Feed == model.FeedPools || !slices.ContainsFunc(s.Snapshot().Sources, live) {
		s.Store.SetSource(source)
	}
}
