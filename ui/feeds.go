package ui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui/page"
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

// followFleet waits for the next snapshot, shows it, and starts over.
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
		summed := page.NewFleet(store.Snapshot())
		return func(a *app) tea.Cmd {
			a.fleet = summed.WithJobs(a.jobs)
			a.chooseHome()
			return tea.Batch(a.refresh(), a.followFleet(changed, restAfter(summed)))
		}
	})
}

// restAfter grows with a large fleet, since each snapshot has its rows sorted again. That keeps
// the work and the garbage of a second the same, and the keys as quick, at any size.
func restAfter(f *page.Fleet) time.Duration {
	const machinesPerRest = 10_000
	return max(coalesce, coalesce*time.Duration(f.MachineCount)/machinesPerRest)
}

// followJobs waits for the next listing of jobs, shows it, and starts over.
func (a *app) followJobs(changed <-chan struct{}) tea.Cmd {
	ctx, engine, rest, poll := a.ctx, a.options.Engine, coalesce, idlePoll
	if !a.listed {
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
		return func(a *app) tea.Cmd { return tea.Batch(a.setJobs(listing), a.followJobs(next)) }
	})
}

func (a *app) tick() tea.Cmd {
	ctx, wait := a.ctx, idleTick
	if len(a.panes.Jobs) > 0 || a.showing(a.now) {
		wait = busyTick
	}
	return inBackground(func() result {
		if ops.Sleep(ctx, wait) != nil {
			return nil
		}
		return func(a *app) tea.Cmd {
			a.panes.Choose(a.jobs, a.now)
			return tea.Batch(a.tick(), a.poll())
		}
	})
}

func (a *app) refreshSources() tea.Cmd {
	a.Tell("Reading the sources again…")
	return a.readAgain()
}

func (a *app) readAgain() tea.Cmd {
	refresh := a.options.Refresh
	return inBackground(func() result {
		refresh()
		return nil
	})
}

// podWatcher tells Options.Watch or Options.CountPods what is in view, in order and one call at a time.
type podWatcher struct {
	told []string
	busy bool
}

func (a *app) watchPods() tea.Cmd {
	watch, list := a.options.Watch, page.AsList(a.Page())
	if list == nil || a.watcher.busy {
		return nil
	}
	// A page that shows no pods keeps the current watches, since listing the pods again costs more.
	clusters := list.PodsInView(a.fleet)
	if len(clusters) == 0 || slices.Equal(clusters, a.watcher.told) {
		return nil
	}
	a.watcher = podWatcher{told: clusters, busy: true}
	return a.Go(func(context.Context) func() {
		watch(clusters)
		return func() { a.watcher.busy = false }
	})
}

func (a *app) countPods() tea.Cmd {
	count, list := a.options.CountPods, page.AsList(a.Page())
	if count == nil || list == nil || a.counter.busy {
		return nil
	}
	machines := slices.DeleteFunc(list.UncountedInView(a.fleet), func(m *model.Machine) bool { return slices.Contains(a.counter.told, m.Key) })
	if len(machines) == 0 {
		return nil
	}
	// The rows of the last call are not asked for again: their counts are on the way, or cannot be had.
	a.counter = podWatcher{told: model.Map(list.UncountedInView(a.fleet), func(m *model.Machine) string { return m.Key }), busy: true}
	return a.Go(func(ctx context.Context) func() {
		count(ctx, machines)
		return func() { a.counter.busy = false }
	})
}
