package cli

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
)

// statusLines describes a job, with those of its steps that are wanted.
func (c *cli) statusLines(status ops.Status, wanted func(ops.StepState) bool) []string {
	const barWidth = 30
	progress := status.Progress
	state := strings.Join(slices.Compact([]string{string(status.State), present.State(status)}), ", ")
	lines := []string{fmt.Sprintf("Job %s: %s (%s)", status.ID, status.Title, state)}
	var figures []string
	if progress.Total > 0 {
		filled := barWidth * min(progress.Done, progress.Total) / progress.Total
		figures = append(figures, fmt.Sprintf("[%s%s] %s", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), present.Fraction(progress.Done, progress.Total)))
	}
	for _, gauge := range progress.Gauges {
		figures = append(figures, gauge.Name+" "+present.Fraction(gauge.Value, gauge.Limit))
	}
	if left := present.TimeLeft(status); left != "" {
		figures = append(figures, left)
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
		lines = append(lines, indent+present.Step(step)+countdown(step.Until))
		if offer := c.stepOffer(status.ID, step); offer != "" {
			lines = append(lines, indent+" "+offer)
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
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

// holdText starts with "waiting" where the console would show an icon.
func (c *cli) holdText(id string, hold ops.Hold) string {
	switch {
	case hold.Frozen:
		return present.Hold(hold)
	case hold.Approval: // its reason has the command, without the state folder
		return "waiting: " + strings.Replace(present.Hold(hold), ops.CommandLine([]string{"job", string(ops.VerbApprove), id}), c.steerLine(ops.VerbApprove, id), 1)
	}
	return "waiting: " + present.Hold(hold)
}

func countdown(until time.Time) string {
	if left := present.Countdown(until, time.Now()); left != "" {
		return " [" + left + "]"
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
