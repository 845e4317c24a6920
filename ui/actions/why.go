package actions

import (
	"fmt"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/views"
)

// pickProblem numbers the worst problems, so that the page of any is two keys away.
func pickProblem(c Console) tea.Cmd {
	const digits, room = 9, 70
	problems := c.World().Fleet.Problems
	if len(problems) == 0 {
		return c.Tell("No problem is known.")
	}
	question := &dialog.Question{Title: "Why"}
	if len(problems) > digits {
		question.Title += fmt.Sprintf(": the worst %d of %d problems", digits, len(problems))
	}
	for i, p := range problems[:min(len(problems), digits)] {
		question.Answers = append(question.Answers, dialog.Answer{
			Key: strconv.Itoa(i + 1), Label: draw.Plain(p.Subject).Elide(room / 3).Join(draw.Plain("  " + p.What)).Cut(room).String(),
			Then: func() tea.Cmd { return c.Open(views.ProblemPage(p)) },
		})
	}
	return c.Ask(question)
}
