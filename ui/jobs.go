package ui

import (
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

func (a *app) Plan(request ops.Request, done func(*ops.Plan, error)) (tea.Cmd, func()) {
	ctx, cancel := context.WithCancel(a.ctx)
	engine := a.options.Engine
	return a.Go(func(context.Context) func() {
		defer cancel()
		plan, err := engine.Plan(ctx, request)
		return func() { done(plan, err) }
	}), cancel
}

func (a *app) Suggest(request ops.Request, name string, done func(option.Suggestions, error)) tea.Cmd {
	engine := a.options.Engine
	return a.Go(func(ctx context.Context) func() {
		found, err := engine.Suggest(ctx, request, name)
		return func() { done(found, err) }
	})
}

func (a *app) Start(plan *ops.Plan, done func(error)) tea.Cmd {
	engine := a.options.Engine
	return a.blockingInput(func() result {
		id, err := engine.Start(plan)
		listing := engine.Jobs()
		return func(a *app) tea.Cmd {
			if done(err); err != nil {
				return nil
			}
			a.Tell(fmt.Sprintf("Started job %s. %s moves to its pane.", id, a.Key("next-pane")))
			return a.setJobs(listing)
		}
	})
}

// setJobs adopts a listing, and announces what has ended or become blocked since the last.
func (a *app) setJobs(listing ops.Listing) tea.Cmd {
	before := make(map[string]*ops.Status, len(a.jobs.Jobs))
	for i := range a.jobs.Jobs {
		before[a.jobs.Jobs[i].ID] = &a.jobs.Jobs[i]
	}
	var commands []tea.Cmd
	moved := len(listing.Jobs) != len(before) || len(listing.Unreadable) != len(a.jobs.Unreadable)
	for _, job := range listing.Jobs {
		old := before[job.ID]
		moved = moved || job.Owned || old == nil || old.State != job.State
		if a.listed && (old != nil || !job.Foreign) && a.announceJob(old, job) {
			commands = append(commands, tea.Raw("\a"))
			// Capacity is read seldom, and would go on showing the subnet that a sweep has just cleared as full.
			if job.State != ops.StateRunning && job.Plan != nil && job.Plan.UsesAzure {
				commands = append(commands, a.readAgain())
			}
		}
	}
	a.jobs, a.fleet = listing, a.fleet.WithJobs(listing)
	a.panes.Choose(listing, a.now)
	if !a.listed {
		a.listed = true
		a.offerUnfinished()
	}
	if moved {
		commands = append(commands, a.refresh())
	}
	return tea.Batch(commands...)
}

// offerUnfinished tells, at the start, of an interrupted job or a journal that cannot be read.
func (a *app) offerUnfinished() {
	switch at := slices.IndexFunc(a.jobs.Jobs, func(job ops.Status) bool { return job.State == ops.StateInterrupted && !job.Foreign }); {
	case at >= 0 && !a.options.ReadOnly:
		job := a.jobs.Jobs[at]
		a.Announce(themes.Warning, fmt.Sprintf("! Job %s (%s) was interrupted. %s resumes it, %s cancels it.",
			job.ID, job.Title, a.Key("resume"), a.Key("cancel")))
	case len(a.jobs.Unreadable) > 0:
		a.Announce(themes.Warning, "! A job's journal cannot be read. "+a.Key(views.Jobs.Name)+" says why.")
	}
}

// announceJob shows a notice if the job has ended, been interrupted or become blocked, and reports whether it did.
func (a *app) announceJob(old *ops.Status, job ops.Status) bool {
	if ended := job.State.Final() || job.State == ops.StateFailed; ended && (old == nil || old.State != job.State) {
		a.panes.Ended(job.ID, a.now)
		state := present.State(job)
		symbol := icon.Jobs[ops.State(state)]
		a.Announce(symbol.Role, fmt.Sprintf("%s %s %s", symbol.Glyph, job.Title, state))
		return true
	}
	if old != nil && old.State == ops.StateRunning && job.State == ops.StateInterrupted {
		a.Announce(themes.Warning, fmt.Sprintf("! %s was interrupted. %s resumes it.", job.Title, a.Key("resume")))
		return true
	}
	blocks := job.State == ops.StateRunning && job.Progress.Blocked() && (old == nil || !old.Progress.Blocked())
	if blocks && a.panes.Ring(job.ID, a.now) {
		a.Announce(themes.Warning, "! "+job.Title+" is waiting and may need you.")
		return true
	}
	return false
}

// jobOnPage is the ID of the job that the open text is about, which then needs no pane.
func (a *app) jobOnPage() string {
	if text, ok := a.Page().(*page.Text); ok && text.About != nil && text.About.Job != nil {
		return text.About.Job.ID
	}
	return ""
}
