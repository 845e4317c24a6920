package panes

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// paneLog is the least number of log lines in a pane. The job's page has them all.
const paneLog = 2

// body is the content of a pane, in the order shown, so that a short pane keeps what may need the user.
type body struct {
	progress           draw.Line
	trouble, rest, log []draw.Line
	omitted            int // steps and targets that even the tallest pane leaves to the job's page
}

func (b body) withTrouble() int { return 1 + len(b.trouble) }

func (b body) withoutLog() int { return b.withTrouble() + len(b.rest) }

func (b body) height() int { return b.withoutLog() + len(b.log) }

// window is the first lines, and a count of those left out, which the log is no part of.
func (b body) window(height int) (lines []draw.Line, hidden int) {
	if height == 1 && len(b.trouble) > 0 {
		return b.trouble[:1], len(b.trouble) - 1 + len(b.rest) + b.omitted
	}
	return slices.Concat([]draw.Line{b.progress}, b.trouble, b.rest, b.log)[:height], max(b.withoutLog()-height, 0) + b.omitted
}

// paneBody is all of a body but its log. It is made for each frame, so it shortens outside text.
func paneBody(job ops.Status, width int, now time.Time) body {
	job.Error = draw.Brief(job.Error)
	b := body{progress: ProgressLine(job, width), trouble: draw.WrapAll(JobCauses(job, now), width)}
	if job.Progress.Summary != "" && job.Progress.Total > 0 {
		b.rest = draw.Plain(draw.Brief(job.Progress.Summary)).Wrap(width, 0)
	}
	switch {
	case job.State.Final():
	case job.PartlyDone():
		if b.rest = nil; strings.HasPrefix(job.Error, present.PartlyDone) { // that says no more than the targets do
			b.trouble = nil
		}
		undone := model.Map(firstFew(&b, present.NotDone(job)), func(target ops.TargetResult) ops.TargetResult {
			target.Reason = draw.Brief(target.Reason)
			return target
		})
		b.trouble = slices.Concat([]draw.Line{draw.Text(themes.Heading, job.Result.Tally())}, b.trouble, draw.WrapAll(ResultLines(undone), width))
		b.addTable(job.Progress.Table, width)
	default:
		b.trouble = append(b.trouble, draw.WrapAll(stepLines(b.pick(job, ops.StepBlocked, ops.StepFailed), job, width, now, false), width)...)
		b.addTable(job.Progress.Table, width)
		if job.State != ops.StateFailed {
			b.rest = append(b.rest, stepLines(b.pick(job, ops.StepActive), job, width, now, true)...)
		}
	}
	return b
}

// firstFew counts the other items as omitted.
func firstFew[T any](b *body, items []T) []T {
	few := min(len(items), present.FewSteps)
	b.omitted += len(items) - few
	return items[:few]
}

func (b *body) pick(job ops.Status, states ...ops.StepState) []ops.Step {
	return model.Map(firstFew(b, present.StepsIn(job.Progress.Steps, states...)), func(step ops.Step) ops.Step {
		step.Detail = draw.Brief(step.Detail)
		return step
	})
}

// addTable puts the rows in trouble first, and those that are done last. With any in trouble, the table goes before the rest.
func (b *body) addTable(table *ops.Table, width int) {
	if table == nil {
		return
	}
	var troubled, open, done [][]string
	for _, row := range table.Rows {
		switch state, failed := cellOf(table, row, "state"), cellOf(table, row, "failed"); {
		case state == "failed" || state == "unknown" || state == present.PartlyDone || failed != "" && failed != "0":
			troubled = append(troubled, row)
		case state == "done":
			done = append(done, row)
		default:
			open = append(open, row)
		}
	}
	lines := TableLines(&ops.Table{Columns: table.Columns, Rows: slices.Concat(troubled, open, done)}, width)
	if len(troubled) == 0 {
		b.rest = append(b.rest, lines...)
		return
	}
	b.trouble, b.rest = append(b.trouble, lines[:1+len(troubled)]...), slices.Concat(lines[1+len(troubled):], b.rest)
}

// cellOf is "" if the table has no such column.
func cellOf(table *ops.Table, row []string, column string) string {
	if at := slices.IndexFunc(table.Columns, func(name string) bool { return strings.EqualFold(name, column) }); at >= 0 && at < len(row) {
		return row[at]
	}
	return ""
}

func logLines(log []ops.LogLine) []draw.Line {
	return model.Map(log, func(entry ops.LogLine) draw.Line {
		return draw.Text(themes.Muted, present.Clock(entry.Time)+" "+draw.Brief(entry.Text))
	})
}
