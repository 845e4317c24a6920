package panes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
)

// How many rows of each kind a pane shows, at most. The job's page has them all.
const (
	PaneSteps = 8
	paneLog   = 2
)

func JobTitle(job ops.Status) draw.Line {
	return draw.Text(themes.Heading, job.Title).Gap(1).Join(JobState(job))
}

func JobState(job ops.Status) draw.Line {
	switch {
	case job.State != ops.StateRunning:
	case job.Progress.Frozen() != "":
		return icon.Held.With("frozen")
	case job.Undoing:
		return icon.Active.With("undoing")
	case job.Progress.Blocked():
		return icon.Warning.With("blocked")
	}
	return icon.Jobs[job.State].With(string(job.State))
}

func JobGauges(job ops.Status) draw.Line {
	if job.State.Final() || job.State == ops.StateFailed {
		return draw.Text(themes.Muted, "took "+model.Short(job.Changed.Sub(job.Started)))
	}
	var line draw.Line
	for i, gauge := range job.Progress.Gauges {
		line = line.Gap(min(i, 1)*2).Add(themes.Muted, gauge.Name+" ").Add(themes.Text, fmt.Sprintf("%d/%d", gauge.Value, gauge.Limit))
	}
	return line
}

// ProgressLine is the bar, the count, a dot for each target if they fit, and the time left.
func ProgressLine(job ops.Status, width int) draw.Line {
	progress, role := job.Progress, icon.Jobs[job.State].Role
	var left draw.Line
	if job.State == ops.StateRunning && progress.Left > 0 && !progress.Blocked() {
		left = draw.Text(themes.Muted, "about "+model.Short(progress.Left)+" left")
	}
	if progress.Total == 0 {
		return draw.Spread(draw.Plain(cmp.Or(progress.Summary, string(job.State))), left, width)
	}
	line := draw.Bar(role, float64(progress.Done)/float64(progress.Total), min(width/4, 40)).
		Add(themes.Heading, fmt.Sprintf(" %d/%d", progress.Done, progress.Total)).Gap(2)
	room := width - line.Width() - left.Width() - 2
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
		line := icon.Pending.With(hold.Reason)
		switch {
		case hold.Frozen:
			line = icon.Held.With("frozen: " + hold.Reason)
		case hold.Approval:
			line = icon.Warning.With(hold.Reason)
		}
		lines = append(lines, line.Gap(2).Join(countdown(hold.Until, now)))
	}
	return lines
}

func countdown(until, now time.Time) draw.Line {
	if !until.After(now) {
		return nil
	}
	return draw.Text(themes.Busy, model.Short(until.Sub(now))+" to go")
}

// paneBody has what may need the user first. The log fills it up to least rows.
func paneBody(job ops.Status, width, least int, now time.Time) []draw.Line {
	lines := append([]draw.Line{ProgressLine(job, width)}, draw.WrapAll(JobCauses(job, now), width)...)
	var summary []draw.Line
	if job.Progress.Summary != "" && job.Progress.Total > 0 {
		summary = draw.Plain(job.Progress.Summary).Wrap(width, 0)
	}
	if job.State.Final() {
		return append(lines, summary...)
	}
	stuck := PickSteps(job.Progress.Steps, ops.StepBlocked, ops.StepFailed)
	for _, line := range StepLines(stuck, job, width, now) {
		lines = append(lines, line.Wrap(width, 2)...)
	}
	lines = slices.Concat(lines, summary, TableLines(job.Progress.Table, width))
	if job.State != ops.StateFailed {
		for _, line := range StepLines(PickSteps(job.Progress.Steps, ops.StepActive), job, width, now) {
			lines = append(lines, line.Cut(width))
		}
		lines = append(lines, logLines(job.Log[max(len(job.Log)-max(paneLog, least-len(lines)), 0):])...)
	}
	return lines
}

// PickSteps takes the first few in those states. A machine whose pod is picked for the same cause gives way to it.
func PickSteps(steps []ops.Step, states ...ops.StepState) []ops.Step {
	var picked []ops.Step
	for _, step := range steps {
		if !slices.Contains(states, step.State) || step.Parent != "" && step.State == ops.StepActive {
			continue
		}
		if last := len(picked) - 1; last >= 0 && picked[last].Target == step.Parent && picked[last].State == step.State {
			picked = picked[:last]
		}
		picked = append(picked, step)
		if len(picked) == PaneSteps {
			break
		}
	}
	return picked
}

// StepLines gives each step its stage, what it waits on, and its countdown or how long it has taken.
func StepLines(steps []ops.Step, job ops.Status, width int, now time.Time) []draw.Line {
	rows := make([][]draw.Line, len(steps))
	for i, step := range steps {
		look, name := icon.Steps[step.State], draw.Plain(step.Target).Elide(max(width/3, 36))
		rows[i] = []draw.Line{look.Alone().Gap(1).Join(name), draw.Text(look.Role, cmp.Or(step.Stage, string(step.State))), draw.Plain(step.Detail)}
	}
	lines := draw.Columns(rows)
	for i, step := range steps {
		if step.State.Over() || step.State == ops.StepPending || job.State != ops.StateRunning {
			continue
		}
		clock := countdown(step.Until, now)
		if clock == nil && !step.Since.IsZero() {
			clock = draw.Text(themes.Muted, model.Short(now.Sub(step.Since)))
		}
		if step.State == ops.StepBlocked && lines[i].Width()+clock.Width() >= width {
			lines[i] = lines[i].Gap(2).Join(clock) // the cause matters whole, so the caller wraps it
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

func logLines(log []ops.LogLine) []draw.Line {
	lines := make([]draw.Line, len(log))
	for i, entry := range log {
		lines[i] = draw.Text(themes.Muted, entry.Time.Local().Format(time.TimeOnly)+" "+entry.Text)
	}
	return lines
}
