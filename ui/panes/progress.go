package panes

import (
	"cmp"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
)

// JobTitle is a job's title and state.
func JobTitle(job ops.Status) draw.Line {
	return draw.Text(themes.Heading, job.Title).Gap(1).Join(icon.JobState(present.State(job)))
}

// JobGauges is a running job's use of its bounds, or how long an ended one took.
func JobGauges(job ops.Status) draw.Line {
	if job.State.Final() || job.State == ops.StateFailed {
		return draw.Text(themes.Muted, "took "+present.Took(job))
	}
	var line draw.Line
	for i, gauge := range job.Progress.Gauges {
		line = line.Gap(min(i, 1)*2).Add(themes.Muted, gauge.Name+" ").Add(themes.Text, present.Fraction(gauge.Value, gauge.Limit))
	}
	return line
}

// ProgressLine is the bar, the count, a dot for each target if they fit, and the time left.
func ProgressLine(job ops.Status, width int) draw.Line {
	progress, role := job.Progress, icon.Jobs[job.State].Role
	left := draw.Text(themes.Muted, present.TimeLeft(job))
	if progress.Total == 0 {
		return draw.Spread(draw.Plain(cmp.Or(draw.Brief(progress.Summary), string(job.State))), left, width)
	}
	line := draw.Bar(role, float64(progress.Done)/float64(progress.Total), min(width/4, 40)).
		Add(themes.Heading, " "+present.Fraction(progress.Done, progress.Total)).Gap(2)
	room := width - line.Width() - left.Width() - 2
	if job.Result != nil && len(job.Result.Undone()) > 0 {
		return line.Join(outcomeDots(job.Result, room))
	}
	var dots draw.Line
	for _, step := range progress.Steps {
		if step.Parent == "" && len(dots) <= room {
			dots = dots.Join(icon.Steps[step.State].Alone())
		}
	}
	if len(dots) > room {
		dots = draw.Row(room, 2, stepCounts(progress.Steps)...)
	}
	return draw.Spread(line.Join(dots), left, width)
}

// outcomeSteps gives each outcome the icon of a step's state.
var outcomeSteps = map[ops.Outcome]ops.StepState{ops.Done: ops.StepDone, ops.Held: ops.StepBlocked, ops.NotStarted: ops.StepPending}

// outcomeDots has a dot for each target if they fit, and else the tally.
func outcomeDots(result *ops.Result, room int) (dots draw.Line) {
	if len(result.Targets) > room {
		return draw.Plain(result.Tally()).Cut(max(room, 0))
	}
	for _, target := range result.Targets {
		dots = dots.Join(icon.Steps[outcomeSteps[target.Outcome]].Alone())
	}
	return dots
}

// ResultLines gives each target its outcome and the reason.
func ResultLines(targets []ops.TargetResult) []draw.Line {
	rows := make([][]draw.Line, len(targets))
	for i, target := range targets {
		symbol := icon.Steps[outcomeSteps[target.Outcome]]
		rows[i] = []draw.Line{symbol.With(target.Name), draw.Text(symbol.Role, string(target.Outcome)), draw.Plain(target.Reason)}
	}
	return draw.Columns(rows)
}

func stepCounts(steps []ops.Step) []draw.Line {
	counts := map[ops.StepState]int{}
	for _, step := range steps {
		if step.Parent == "" {
			counts[step.State]++
		}
	}
	var parts []draw.Line
	for _, state := range []ops.StepState{ops.StepFailed, ops.StepBlocked, ops.StepActive, ops.StepPending, ops.StepSkipped} {
		if counts[state] > 0 {
			parts = append(parts, icon.Steps[state].With(fmt.Sprintf("%d %s", counts[state], state)))
		}
	}
	return parts
}

// JobCauses says why the job as a whole has stopped or waits.
func JobCauses(job ops.Status, now time.Time) []draw.Line {
	var lines []draw.Line
	if job.Error != "" {
		lines = append(lines, icon.Broken.With(job.Error))
	}
	if job.State == ops.StateInterrupted {
		lines = append(lines, icon.Warning.With("Its process ended part-way. Resume it to finish, or cancel it to undo."))
	}
	for _, hold := range job.Progress.Holds {
		mark := icon.Pending
		switch {
		case hold.Frozen:
			mark = icon.Held
		case hold.Approval:
			mark = icon.Warning
		}
		lines = append(lines, mark.With(draw.Brief(present.Hold(hold))).Gap(2).Add(themes.Busy, present.Countdown(hold.Until, now)))
	}
	return lines
}

// StepLines gives each step its stage, what it waits on, and its countdown or how long it has taken. The caller wraps those that are too long.
func StepLines(steps []ops.Step, job ops.Status, width int, now time.Time) []draw.Line {
	return stepLines(steps, job, width, now, false)
}

// stepLines may cut a running step's line to the width, and keep its clock in sight.
func stepLines(steps []ops.Step, job ops.Status, width int, now time.Time, cut bool) []draw.Line {
	rows := make([][]draw.Line, len(steps))
	for i, step := range steps {
		symbol, name := icon.Steps[step.State], draw.Plain(step.Target).Elide(max(width/3, 36))
		rows[i] = []draw.Line{symbol.Alone().Gap(1).Join(name), draw.Text(symbol.Role, present.Stage(step)), draw.Plain(step.Detail)}
	}
	lines := draw.Columns(rows)
	for i, step := range steps {
		if step.State.Over() || step.State == ops.StepPending || job.State != ops.StateRunning {
			continue
		}
		clock := draw.Text(themes.Busy, present.Countdown(step.Until, now))
		if clock == nil && !step.Since.IsZero() {
			clock = draw.Text(themes.Muted, model.Short(now.Sub(step.Since)))
		}
		if !cut && lines[i].Width()+clock.Width() >= width {
			lines[i] = lines[i].Gap(2).Join(clock)
		} else {
			lines[i] = draw.Spread(lines[i], clock, width)
		}
	}
	return lines
}

// TableLines shortens the first column, which names the row, to keep the numbers in sight.
func TableLines(table *ops.Table, width int) []draw.Line {
	if table == nil || len(table.Rows) == 0 || len(table.Columns) == 0 {
		return nil
	}
	rows := [][]draw.Line{cells(themes.Muted, table.Columns...)}
	for _, row := range table.Rows {
		if len(row) > 0 {
			rows = append(rows, cells(themes.Text, row...))
		}
	}
	excess, first := 0, 0
	for i, line := range draw.Columns(rows) {
		excess, first = max(excess, line.Width()-width), max(first, rows[i][0].Width())
	}
	for _, row := range rows {
		row[0] = row[0].Elide(max(first-excess, width/4))
	}
	return draw.Columns(rows)
}

func cells(role themes.Role, texts ...string) []draw.Line {
	row := make([]draw.Line, len(texts))
	for i, text := range texts {
		row[i] = draw.Text(role, text)
	}
	return row
}
