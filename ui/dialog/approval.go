package dialog

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
)

// Approval asks a question under a report that is read while it is open. It takes no yes until the report has been drawn.
type Approval struct {
	Title, Question string
	Report          []draw.Line // nil until it has been read
	Approve         func() tea.Cmd

	text  draw.Scroller
	shown bool
}

func (a *Approval) Update(h Host, msg tea.Msg) tea.Cmd {
	press, _ := msg.(tea.KeyPressMsg)
	switch key := press.String(); {
	case key == "esc" || key == "n":
		h.Close(a)
	case key == "y" && a.shown:
		h.Close(a)
		return a.Approve()
	default:
		a.text.Move(h.Motion(key))
	}
	return nil
}

func (a *Approval) Height(width int) int { return max(len(draw.WrapAll(a.Report, width)), 1) + 2 }

func (a *Approval) Draw(_ time.Time, width, height int) (draw.Box, []draw.Line) {
	box := draw.Box{Title: draw.Text(themes.Accent, a.Title)}
	if a.Report == nil {
		return box, []draw.Line{icon.Active.With("Reading how the stage is doing…")}
	}
	var lines []draw.Line
	a.text.Lines, a.shown = draw.WrapAll(a.Report, width), true
	lines, box.Foot = a.text.Window(max(height-2, 1))
	press := draw.Plain(" Press ").Add(themes.Key, "y")
	return box, slices.Concat(lines, []draw.Line{draw.Rule(width), draw.Text(themes.Heading, a.Question).Cut(width - press.Width()).Join(press)})
}

func (a *Approval) Hints() []draw.Line {
	if a.Report == nil {
		return []draw.Line{draw.Hint("esc", "back")}
	}
	return []draw.Line{draw.Hint("y", "approve"), draw.Hint("esc", "not yet"), draw.Hint("↑↓", "scroll")}
}
