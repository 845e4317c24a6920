package cli

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
)

// display shows a job as it goes.
type display interface {
	show(ops.Status)
	finish(ops.Status)
}

func (c *cli) newDisplay(logged int) display {
	out := c.commentary()
	fmt.Fprintln(out)
	if process.TakesEscapes(out) {
		return &liveDisplay{cli: c, out: out}
	}
	return &lineDisplay{cli: c, out: out, logged: logged, steps: map[stepKey]string{}}
}

// lineDisplay prints a line for each change, for logs and pipes.
type lineDisplay struct {
	cli    *cli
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
	// The line that says how the job ended waits for its last steps.
	log := status.Log
	if status.State != ops.StateRunning {
		log = log[:max(len(log)-1, 0)]
	}
	d.logged = printLog(d.out, log, d.logged)
	d.printSteps(status)
	d.logged = printLog(d.out, status.Log, d.logged)
	d.printHolds(status)
}

func (d *lineDisplay) printSteps(status ops.Status) {
	for _, step := range status.Progress.Steps {
		key := stepKey{step.Scope, step.Parent, step.Target}
		if text := present.Step(step); step.State != ops.StepPending && d.steps[key] != text {
			d.steps[key] = text
			printStamped(d.out, time.Now(), text+countdown(step.Until)+d.cli.stepOffer(status.ID, step))
		}
	}
}

func (d *lineDisplay) printHolds(status ops.Status) {
	var holds []string
	for _, hold := range status.Progress.Holds {
		if holds = append(holds, hold.Reason); !slices.Contains(d.holds, hold.Reason) {
			printStamped(d.out, time.Now(), d.cli.holdText(status.ID, hold)+countdown(hold.Until))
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
	fmt.Fprintln(out, present.Clock(at), text)
}

// liveDisplay redraws a block of lines in place.
type liveDisplay struct {
	cli   *cli
	out   io.Writer
	drawn []string
}

func terminalSize(out io.Writer) (width, height int) {
	fd, _ := process.TerminalOf(out)
	width, height, err := term.GetSize(fd)
	if err != nil || width == 0 {
		return 80, 24
	}
	return width, height
}

func (d *liveDisplay) show(status ops.Status) {
	width, height := terminalSize(d.out)
	lines := d.cli.statusLines(status, func(state ops.StepState) bool { return state != ops.StepPending && !state.Over() })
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
			fmt.Fprintln(d.out, "  "+present.Step(step))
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
	printOutcomes(out, status, mostListed)
	text := fmt.Sprintf("Job %s %s after %s", status.ID, status.State, present.Took(status))
	if status.Progress.Summary != "" {
		text += ": " + status.Progress.Summary
	}
	fmt.Fprintln(out, text)
}

// mostListed is how many targets that are not done the end of a job names. `job show` names them all.
const mostListed = 50

// printOutcomes prints the job's result, and up to limit of its targets that are not done.
func printOutcomes(out io.Writer, status ops.Status, limit int) {
	tally, rest := present.Tally(status), present.NotDone(status)
	if tally == "" {
		return
	}
	fmt.Fprintln(out, "Result: "+tally)
	for _, target := range rest[:min(len(rest), limit)] {
		fmt.Fprintln(out, "  "+present.Target(target))
	}
	if len(rest) > limit {
		fmt.Fprintf(out, "  and %d more, which `fleettui job show %s` lists\n", len(rest)-limit, status.ID)
	}
}
