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
	"github.com/fleettui/fleettui/themes"
)

// quitQuestion is told apart from other questions so that a second ctrl+c can answer it.
type quitQuestion struct{ question }

func runningHere(listing ops.Listing) []ops.Status {
	return slices.DeleteFunc(slices.Clone(listing.Jobs), func(job ops.Status) bool { return !job.Local || job.State != ops.StateRunning })
}

func leave(exit Exit) func(*app) tea.Cmd {
	return func(a *app) tea.Cmd {
		a.exit = exit
		return tea.Quit
	}
}

func (a *app) quit() tea.Cmd {
	running := runningHere(a.jobs)
	_, asked := a.dialog.(*quitQuestion)
	switch {
	case asked || a.holds > 0 || len(running) > 0 && a.tooSmall():
		return leave(ExitDetach)(a)
	case len(running) == 0:
		return leave(ExitQuit)(a)
	}
	q := &quitQuestion{question{title: "Quit with " + model.Count(len(running), "job") + " running?", answers: []answer{
		{"s", "stay in the console", nil},
		{"p", "pause and quit; resume at the next start", (*app).pauseAndQuit},
		{"d", "detach: quit, and let the work go on in the background", leave(ExitDetach)},
	}}}
	for _, job := range running[:min(len(running), 5)] {
		q.text = append(q.text, jobTitle(job).Add(themes.Muted, fmt.Sprintf("  %d/%d", job.Progress.Done, job.Progress.Total)))
	}
	if a.options.Ephemeral {
		q.answers = []answer{q.answers[0], {"q", "quit; these jobs end with this process, so they cannot pause or detach", leave(ExitQuit)}}
	}
	a.dialog, a.prompt = q, nil
	return nil
}

const pauseTimeout = 20 * time.Second

// pauseAndQuit stays if any job will not pause, as one that AKS rolls will not.
func (a *app) pauseAndQuit() tea.Cmd {
	ctx, engine := a.ctx, a.options.Engine
	a.tell("Pausing…")
	return a.holding(func() result {
		err := pauseAll(ctx, engine)
		return func(a *app) tea.Cmd {
			if err != nil {
				return a.fail(fmt.Errorf("still here: %w", err))
			}
			return leave(ExitQuit)(a)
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
