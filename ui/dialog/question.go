package dialog

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// Question is answered by one key. Esc closes it, and enter does nothing.
type Question struct {
	Title   string
	Text    []draw.Line
	Answers []Answer
}

// Answer is one key of a Question.
type Answer struct {
	Key, Label string
	Then       func() tea.Cmd // nil only closes
}

func (q *Question) Update(h Host, msg tea.Msg) tea.Cmd {
	press, _ := msg.(tea.KeyPressMsg)
	if press.String() == "esc" {
		h.Close(q)
	}
	for _, answer := range q.Answers {
		if answer.Key != press.String() {
			continue
		}
		h.Close(q)
		if answer.Then != nil {
			return answer.Then()
		}
	}
	return nil
}

func (q *Question) lines(width int) []draw.Line {
	lines := paragraph(q.Text)
	for _, answer := range q.Answers {
		lines = append(lines, draw.Text(themes.Key, "  "+answer.Key).Add(themes.Text, "  "+answer.Label))
	}
	return draw.WrapAll(lines, width)
}

func (q *Question) Height(width int) int { return len(q.lines(width)) }

func (q *Question) Draw(_ time.Time, width, _ int) (draw.Box, []draw.Line) {
	return draw.Box{Title: draw.Text(themes.Accent, q.Title)}, q.lines(width)
}

func (q *Question) Hints() []draw.Line { return []draw.Line{draw.Hint("esc", "back")} }
