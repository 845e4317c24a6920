package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/panes"
)

func runningHere(listing ops.Listing) []ops.Status {
	return slices.DeleteFunc(slices.Clone(listing.Jobs), func(job ops.Status) bool { return !job.Local || job.State != ops.StateRunning })
}

func (a *app) leave(exit Exit) tea.Cmd {
	a.exit = exit
	return tea.Quit
}

// quit asks the engine before it believes that nothing runs, since the screen's listing trails a resume.
func (a *app) quit() tea.Cmd {
	if a.blocking > 0 || len(runningHere(a.jobs)) > 0 {
		return a.quitOrAsk()
	}
	engine := a.options.Engine
	return a.blockingInput(func() result {
		listing := engine.Jobs()
		return func(a *app) tea.Cmd { return tea.Batch(a.setJobs(listing), a.quitOrAsk()) }
	})
}

func (a *app) quitOrAsk() tea.Cmd {
	running := runningHere(a.jobs)
	asked := a.dialog != nil && a.dialog == a.quitting
	switch {
	case asked || a.blocking > 0 || len(running) > 0 && a.tooSmall():
		return a.leave(ExitDetach)
	case len(running) == 0:
		return a.leave(ExitQuit)
	}
	q := &dialog.Question{Title: "Quit with " + model.Count(len(running), "job") + " running?", Answers: []dialog.Answer{
		{Key: "s", Label: "stay in the console"},
		{Key: "p", Label: "pause and quit; resume at the next start", Then: a.pauseAndQuit},
		{Key: "d", Label: "detach: quit, and let the work go on in the background", Then: func() tea.Cmd { return a.leave(ExitDetach) }},
	}}
	for _, job := range running[:min(len(running), 5)] {
		q.Text = append(q.Text, panes.JobTitle(job).Add(themes.Muted, "  "+present.Fraction(job.Progress.Done, job.Progress.Total)))
	}
	if a.options.Ephemeral {
		q.Answers = []dialog.Answer{q.Answers[0], {Key: "q", Label: "quit; these jobs end with this process, so they cannot pause or detach", Then: func() tea.Cmd { return a.leave(ExitQuit) }}}
	}
	a.dialog, a.quitting, a.prompt = q, q, nil
	return nil
}

const pauseTimeout = 20 * time.Second

// pauseAndQuit keeps the console open if any job refuses to pause, such as an upgrade that AKS runs.
func (a *app) pauseAndQuit() tea.Cmd {
	ctx, engine := a.ctx, a.options.Engine
	a.Tell("Pausing…")
	return a.blockingInput(func() result {
		err := pauseAll(ctx, engine)
		return func(a *app) tea.Cmd {
			if err != nil {
				return a.Fail(fmt.Errorf("still here: %w", err))
			}
			return a.leave(ExitQuit)
		}
	})
}

func pauseAll(ctx context.Context, engine Engine) error {
	ctx, cancel := context.WithTimeoutCause(ctx, pauseTimeout, errors.New("a job has not paused yet; try again, or detach"))
	defer cancel()
	for _, job := range runningHere(engine.Jobs()) {
		if err := engine.Send(ctx, job.ID, ops.Control{Verb: ops.VerbPause}); err != nil {
			return err
		}
	}
	for {
		changed := engine.Changed()
		if len(runningHere(engine.Jobs())) == 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		}
	}
}
