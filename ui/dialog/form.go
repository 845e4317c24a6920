package dialog

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/form"
)

// Form is a form that acts when it is complete, with no plan.
type Form struct {
	Title, Verb string
	Text        []draw.Line
	Form        *form.Form
	Done        func() tea.Cmd
}

func (q *Form) Update(h Host, msg tea.Msg) tea.Cmd {
	if press, _ := msg.(tea.KeyPressMsg); press.String() == "esc" {
		h.Close(q)
	} else if isTyping(msg) && q.Form.Update(msg) {
		h.Close(q)
		return q.Done()
	}
	return nil
}

func (q *Form) Height(width int) int {
	return len(paragraph(draw.WrapAll(q.Text, width))) + q.Form.Height()
}

func (q *Form) Draw(_ time.Time, width, height int) (draw.Box, []draw.Line) {
	lines := paragraph(draw.WrapAll(q.Text, width))
	lines = lines[:max(min(len(lines), height-q.Form.Height()), 0)]
	return draw.Box{Title: draw.Text(themes.Accent, q.Title)}, append(lines, q.Form.Lines(width, height-len(lines))...)
}

func (q *Form) Hints() []draw.Line { return q.Form.Hints(q.Verb) }
