package app

import (
	"context"
	"slices"
	"time"

	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/sweep"
)

const (
	choresEvery = 15 * time.Second
	surveyEvery = 30 * time.Second
)

func everyCluster(*model.Cluster) bool { return true }

// Live keeps all of the store current until Close, as the console needs.
func (a *App) Live() {
	a.living.Do(func() {
		a.follow(everyCluster)
		a.poll()
		a.spawn(a.chores)
		if a.Azure != nil {
			a.spawn(a.surveys)
		}
	})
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
	if repair, ok := request.(ops.RepairRequest); ok {
		c.config.Repair.Fill(&repair)
		request = repair
	}
	return c.Engine.Plan(ctx, request)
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
				return s.Context == "" && s.State == model.SourceSyncing && !slices.Contains(directFeeds, s.Feed)
			})
	}
	a.await(ctx, loadLimit, graphRead)
	a.await(ctx, stragglerGrace, func(snapshot *model.Snapshot) bool { return settled(snapshot.Clusters, OrphanFeeds) })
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

// chores picks up what no feed brings: the login's name, and the offerings that other processes have set aside.
func (a *App) chores(ctx context.Context) {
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
		if ops.Sleep(ctx, choresEvery) != nil {
			return
		}
	}
}

func (a *App) loadSetAside() {
	if _, err := a.Engine.Env().SetAside(); err != nil {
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
