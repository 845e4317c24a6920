package actions

import (
	"fmt"
	"io"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

// takeOver shows the plan of a colleague's job, which has to be confirmed before it is resumed or cancelled.
func takeOver(c Console, job ops.Status, verb ops.Verb) tea.Cmd {
	title := fmt.Sprintf("%s job %s", draw.Capitalized(string(verb)), job.ID)
	return c.Ask(dialog.NewChange(title, ops.TakeOver{ID: job.ID, Verb: verb}.Draft(), page.Selection{}))
}

func askHandover(c Console, job ops.Status) tea.Cmd {
	control := ops.Control{Verb: ops.VerbHandover}
	if job.State.Final() {
		return send(c, job, control)
	}
	return c.Ask(&dialog.Question{
		Title: "Hand over " + job.Title + "?",
		Text:  []draw.Line{draw.Plain("It stops and frees its Lease, and waits until someone resumes it, from any machine.")},
		Answers: []dialog.Answer{
			{Key: "y", Label: "hand the job over", Then: func() tea.Cmd { return send(c, job, control) }},
			{Key: "n", Label: "leave it"},
		},
	})
}

func saveIncidentReport(c Console, job ops.Status) tea.Cmd {
	now := c.World().Now
	return writeFile(c, fmt.Sprintf("%s-%s.md", job.ID, now.Format("20060102-150405")), "the incident report of "+job.ID, table.FormatMarkdown,
		func(w io.Writer, _ table.Format) error {
			_, err := io.WriteString(w, present.IncidentReport(job, now))
			return err
		})
}
