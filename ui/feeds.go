package ui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ops"
)

const (
	// coalesce is the least time between two snapshots, or two listings of jobs.
	coalesce = 100 * time.Millisecond
	// The jobs of other processes announce nothing, so they are polled.
	busyPoll = 500 * time.Millisecond
	idlePoll = 3 * time.Second
	// Ticks move countdowns and ages on.
	busyTick = time.Second
	idleTick = 3 * time.Second
)

// followFleet brings the next snapshot, and then itself again.
func (a *app) followFleet(changed <-chan struct{}, rest time.Duration) tea.Cmd {
	ctx, store := a.ctx, a.options.Store
	return inBackground(func() result {
		if ops.Sleep(ctx, rest) != nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		}
		summed := sumUp(store.Snapshot())
		return func(a *app) tea.Cmd {
			a.fleet = summed
			a.chooseHome()
			return tea.Batch(a.refresh(), a.followFleet(changed, coalesce))
		}
	})
}

// followJobs brings the next listing, and then itself again.
func (a *app) followJobs(changed <-chan struct{}) tea.Cmd {
	ctx, engine, rest, poll := a.ctx, a.options.Engine, coalesce, idlePoll
	if !a.panes.listed {
		rest = 0
	}
	if slices.ContainsFunc(a.jobs.Jobs, func(job ops.Status) bool { return job.Owned && !job.Local }) {
		poll = busyPoll
	}
	return inBackground(func() result {
		if ops.Sleep(ctx, rest) != nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(poll):
		}
		next := engine.Changed()
		listing := engine.Jobs()
		return func(a *app) tea.Cmd { return tea.Batch(a.takeJobs(listing), a.followJobs(next)) }
	})
}

func (a *app) tick() tea.Cmd {
	ctx, wait := a.ctx, idleTick
	if len(a.panes.jobs) > 0 || a.notice.showing(a.now) {
		wait = busyTick
	}
	return inBackground(func() result {
		if ops.Sleep(ctx, wait) != nil {
			return nil
		}
		return func(a *app) tea.Cmd {
			a.panes.choose(a.jobs, a.now)
			return tea.Batch(a.tick(), a.page().poll(a))
		}
	})
}

// loader makes the open page's content off the UI loop. Changes that come
// while it works are served by one more run, however many they are.
type loader struct {
	run           int
	busy, awaited bool // awaited: the user asked for this run
	stale, asked  bool // another run is due; asked: for the user
}

// reload remakes the page because the user changed it.
func (a *app) reload() tea.Cmd { return a.load(true) }

// refresh remakes the page because the world changed.
func (a *app) refresh() tea.Cmd { return a.load(!a.page().ready()) }

func (a *app) load(asked bool) tea.Cmd {
	// The user's run does not queue behind a background one; it makes that one void.
	if l := &a.loader; l.busy && (l.awaited || !asked) {
		l.stale, l.asked = true, l.asked || asked
		return nil
	}
	a.loader = loader{run: a.loader.run + 1, busy: true, awaited: asked}
	run, work := a.loader.run, a.page().load(a)
	return inBackground(func() result {
		apply := work()
		return func(a *app) tea.Cmd {
			if run != a.loader.run {
				return nil
			}
			apply()
			done := a.loader
			if a.loader = (loader{run: run}); done.stale {
				return a.load(done.asked)
			}
			return nil
		}
	})
}

// podWatcher tells the caller which clusters are in view, in order and one call at a time.
type podWatcher struct {
	told []string
	busy bool
}

func (a *app) watchPods() tea.Cmd {
	watch := a.options.Watch
	if watch == nil || a.watcher.busy {
		return nil
	}
	// A page that shows no pods leaves the watches be: listing them again costs more.
	clusters := a.page().podsInView(a.fleet)
	if len(clusters) == 0 || slices.Equal(clusters, a.watcher.told) {
		return nil
	}
	a.watcher = podWatcher{told: clusters, busy: true}
	return inBackground(func() result {
		watch(clusters)
		return func(a *app) tea.Cmd {
			a.watcher.busy = false
			return nil
		}
	})
}
