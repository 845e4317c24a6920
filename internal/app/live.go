package app

import (
	"context"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const choresEvery = 15 * time.Second

func everyCluster(*model.Cluster) bool { return true }

// Live keeps all of the store current until Close, as the console needs.
func (a *App) Live() {
	a.follow(everyCluster)
	a.poll()
	a.spawn(a.chores)
}

// Refresh reads Azure again without waiting for the next poll.
func (a *App) Refresh() {
	if a.poller != nil {
		a.poller.Refresh()
	}
}

func (a *App) poll() {
	if a.poller != nil {
		a.polling.Do(func() { a.spawn(a.poller.Run) })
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
