package cli

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// statusLines describes a job, with those of its steps that are wanted.
func (c *cli) statusLines(status ops.Status, wanted func(ops.StepState) bool) []string {
	const barWidth = 30
	progress := status.Progress
	lines := []string{fmt.Sprintf("Job %s: %s (%s)", status.ID, status.Title, status.State)}
	var figures []string
	if progress.Total > 0 {
		filled := barWidth * min(progress.Done, progress.Total) / progress.Total
		figures = append(figures, fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), progress.Done, progress.Total))
	}
	for _, gauge := range progress.Gauges {
		figures = append(figures, fmt.Sprintf("%s %d/%d", gauge.Name, gauge.Value, gauge.Limit))
	}
	if progress.Left > 0 {
		figures = append(figures, "about "+model.Short(progress.Left)+" left")
	}
	lines = append(lines, strings.Join(figures, "  "), progress.Summary)
	for _, hold := range progress.Holds {
		lines = append(lines, c.holdText(status.ID, hold)+countdown(hold.Until))
	}
	if progress.Table != nil {
		lines = append(lines, tableLines(progress.Table)...)
	}
	for _, step := range progress.Steps {
		if !wanted(step.State) {
			continue
		}
		indent := "  "
		if step.Parent != "" {
			indent += "  "
		}
		lines = append(lines, indent+stepText(step)+countdown(step.Until))
		if offer := c.stepOffer(status.ID, step); offer != "" {
			lines = append(lines, indent+" "+offer)
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func stepText(step ops.Step) string {
	text := step.Target + "  " + step.Stage
	if step.Stage == "" {
		text += string(step.State)
	} else if step.State != ops.StepActive && step.State != ops.StepDone && step.Stage != string(step.State) {
		text += " (" + string(step.State) + ")"
	}
	if step.Detail != "" {
		text += ": " + step.Detail
	}
	return text
}

// steerLine is the command that steers a running job. It has to fit on a line, and needs no flag but the state folder's.
func (c *cli) steerLine(verb ops.Verb, args ...string) string {
	folder := globalFlags{stateDir: c.flags.stateDir}
	return ops.CommandLine(slices.Concat([]string{"job", string(verb)}, args, folder.fleetArgs()))
}

func (c *cli) stepOffer(id string, step ops.Step) string {
	if step.Offer == "" || step.State != ops.StepBlocked {
		return ""
	}
	return fmt.Sprintf(" (or run: %s)", c.steerLine(step.Offer, id, step.Target))
}

func (c *cli) holdText(id string, hold ops.Hold) string {
	switch {
	case hold.Frozen:
		return "frozen: " + hold.Reason
	case hold.Approval:
		return fmt.Sprintf("waiting: %s (run: %s)", hold.Reason, c.steerLine(ops.VerbApprove, id))
	}
	return "waiting: " + hold.Reason
}

func countdown(until time.Time) string {
	if left := time.Until(until); left > 0 {
		return " [" + model.Short(left) + "]"
	}
	return ""
}

func tableLines(rows *ops.Table) []string {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(aligned, "  "+strings.ToUpper(strings.Join(rows.Columns, "\t")))
	for _, row := range rows.Rows {
		fmt.Fprintln(aligned, "  "+strings.Join(row, "\t"))
	}
	_ = aligned.Flush() // a Builder never fails
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}
