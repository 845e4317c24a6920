package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// display shows a job as it goes.
type display interface {
	show(ops.Status)
	finish(ops.Status)
}

func (c *cli) newDisplay(logged int) display {
	out := c.commentary()
	fmt.Fprintln(out)
	if fd, ok := terminalOf(out); ok && os.Getenv("TERM") != "dumb" {
		return &liveDisplay{out: out, fd: fd}
	}
	return &lineDisplay{out: out, logged: logged, steps: map[stepKey]string{}}
}

// lineDisplay prints a line for each change, for logs and pipes.
type lineDisplay struct {
	out    io.Writer
	named  bool
	logged int
	steps  map[stepKey]string
	holds  []string
}

type stepKey struct{ scope, parent, target string }

func (d *lineDisplay) show(status ops.Status) {
	if !d.named {
		d.named = true
		fmt.Fprintf(d.out, "Job %s: %s\n", status.ID, status.Title)
	}
	d.logged = printLog(d.out, status.Log, d.logged)
	now := time.Now()
	for _, step := range status.Progress.Steps {
		key := stepKey{step.Scope, step.Parent, step.Target}
		if text := stepText(step); step.State != ops.StepPending && d.steps[key] != text {
			d.steps[key] = text
			printStamped(d.out, now, text+stepOffer(status.ID, step))
		}
	}
	var holds []string
	for _, hold := range status.Progress.Holds {
		if holds = append(holds, hold.Reason); !slices.Contains(d.holds, hold.Reason) {
			printStamped(d.out, now, holdText(status.ID, hold))
		}
	}
	d.holds = holds
}

func (d *lineDisplay) finish(status ops.Status) {
	d.show(status)
	printEnd(d.out, status)
}

// printLog prints the lines after the one numbered seen, and returns the number of the last.
func printLog(out io.Writer, log []ops.LogLine, seen int) int {
	for _, line := range log {
		if line.Seq > seen {
			printStamped(out, line.Time, line.Text)
			seen = line.Seq
		}
	}
	return seen
}

func printStamped(out io.Writer, at time.Time, text string) {
	fmt.Fprintln(out, at.Local().Format(time.TimeOnly), text)
}

// liveDisplay redraws a block of lines in place.
type liveDisplay struct {
	out   io.Writer
	fd    int
	drawn []string
}

func (d *liveDisplay) show(status ops.Status) {
	width, height, err := term.GetSize(d.fd)
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	lines := statusLines(status, func(state ops.StepState) bool { return state != ops.StepPending && !state.Over() })
	if room := max(height-2, 2); len(lines) > room {
		lines = append(lines[:room-1], fmt.Sprintf("  and %d more", len(lines)-room+1))
	}
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width-1, "~") // a wrapped line would spoil the count of lines to redraw
	}
	d.draw(lines)
}

func (d *liveDisplay) draw(lines []string) {
	if slices.Equal(lines, d.drawn) {
		return
	}
	frame := "\r"
	if len(d.drawn) > 0 {
		frame += ansi.CursorUp(len(d.drawn))
	}
	for _, line := range lines {
		frame += line + ansi.EraseLineRight + "\n"
	}
	fmt.Fprint(d.out, frame+ansi.EraseScreenBelow)
	d.drawn = lines
}

func (d *liveDisplay) finish(status ops.Status) {
	d.draw(nil)
	for _, step := range status.Progress.Steps {
		if step.State == ops.StepFailed || step.State == ops.StepBlocked || step.State == ops.StepSkipped || step.State == ops.StepDone && step.Parent == "" {
			fmt.Fprintln(d.out, "  "+stepText(step))
		}
	}
	printEnd(d.out, status)
}

func printEnd(out io.Writer, status ops.Status) {
	if table := status.Progress.Table; table != nil {
		for _, line := range tableLines(table) {
			fmt.Fprintln(out, line)
		}
	}
	text := fmt.Sprintf("Job %s %s after %s", status.ID, status.State, model.Short(status.Changed.Sub(status.Started)))
	if status.Progress.Summary != "" {
		text += ": " + status.Progress.Summary
	}
	fmt.Fprintln(out, text)
}

// statusLines describes a job, with those of its steps that are wanted.
func statusLines(status ops.Status, wanted func(ops.StepState) bool) []string {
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
		lines = append(lines, holdText(status.ID, hold)+countdown(hold.Until))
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
		if offer := stepOffer(status.ID, step); offer != "" {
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

func stepOffer(id string, step ops.Step) string {
	if step.Offer == "" || step.State != ops.StepBlocked {
		return ""
	}
	return fmt.Sprintf(" (or run: %s)", ops.CommandLine([]string{"job", string(step.Offer), id, step.Target}))
}

func holdText(id string, hold ops.Hold) string {
	switch {
	case hold.Frozen:
		return "frozen: " + hold.Reason
	case hold.Approval:
		return fmt.Sprintf("waiting: %s (run: fleettui job approve %s)", hold.Reason, id)
	}
	return "waiting: " + hold.Reason
}

func countdown(until time.Time) string {
	if left := time.Until(until); left > 0 {
		return " [" + model.Short(left) + "]"
	}
	return ""
}
