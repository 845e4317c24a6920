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
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/form"
)

// question is answered by one key. Esc closes it, and enter does nothing.
type question struct {
	title   string
	text    []draw.Line
	answers []answer
}

type answer struct {
	key, label string
	then       func(*app) tea.Cmd // nil only closes
}

func (q *question) update(a *app, msg tea.Msg) tea.Cmd {
	press, _ := msg.(tea.KeyPressMsg)
	if press.String() == "esc" {
		a.dialog = nil
	}
	for _, answer := range q.answers {
		if answer.key != press.String() {
			continue
		}
		if a.dialog = nil; answer.then != nil {
			return answer.then(a)
		}
	}
	return nil
}

func (q *question) lines(width int) []draw.Line {
	lines := slices.Clone(q.text)
	if len(lines) > 0 {
		lines = append(lines, nil)
	}
	for _, answer := range q.answers {
		lines = append(lines, draw.Text(themes.Key, "  "+answer.key).Add(themes.Text, "  "+answer.label))
	}
	return wrapAll(lines, width)
}

func (q *question) height(width int) int { return len(q.lines(width)) }

func (q *question) draw(_ *app, width, _ int) (draw.Box, []draw.Line) {
	return draw.Box{Title: draw.Text(themes.Accent, q.title)}, q.lines(width)
}

func (q *question) hints(*app) []draw.Line { return []draw.Line{draw.Hint("esc", "back")} }

// quickForm is a form that acts when it is complete, with no plan.
type quickForm struct {
	title, verb string
	text        []draw.Line
	form        *form.Form
	done        func(*app) tea.Cmd
}

func (q *quickForm) update(a *app, msg tea.Msg) tea.Cmd {
	if press, _ := msg.(tea.KeyPressMsg); press.String() == "esc" {
		a.dialog = nil
	} else if isTyping(msg) && q.form.Update(msg) {
		a.dialog = nil
		return q.done(a)
	}
	return nil
}

func (q *quickForm) preamble(width int) []draw.Line {
	if len(q.text) == 0 {
		return nil
	}
	return append(wrapAll(q.text, width), nil)
}

func (q *quickForm) height(width int) int { return len(q.preamble(width)) + q.form.Height() }

func (q *quickForm) draw(_ *app, width, height int) (draw.Box, []draw.Line) {
	lines := q.preamble(width)
	lines = lines[:max(min(len(lines), height-q.form.Height()), 0)]
	return draw.Box{Title: draw.Text(themes.Accent, q.title)}, append(lines, q.form.Lines(width, height-len(lines))...)
}

func (q *quickForm) hints(*app) []draw.Line { return q.form.Hints(q.verb) }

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
