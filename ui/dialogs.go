package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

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
		a.dialog = nil
		if answer.then != nil {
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

// dialog takes the keyboard until it closes itself.
type dialog interface {
	update(*app, tea.Msg) tea.Cmd
	// height is the number of rows that its content would like.
	height(width int) int
	draw(a *app, width, height int) (draw.Box, []draw.Line)
	hints(*app) []draw.Line
}
