package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/ops"
)

// Tally is a job's result in one line, or "" if it has none.
func Tally(job ops.Status) string {
	switch {
	case job.Result == nil || job.Refused:
		return ""
	case job.PartlyDone():
		return PartlyDone + ": " + job.Result.Tally()
	}
	return job.Result.Tally()
}

// NotDone lists the targets of a job's result that are not done, those that need work first.
func NotDone(job ops.Status) []ops.TargetResult {
	if job.Result == nil || job.Refused {
		return nil
	}
	return append(job.Result.Undone(), slices.DeleteFunc(slices.Clone(job.Result.Targets), func(t ops.TargetResult) bool { return !t.Unneeded })...)
}

// Target is one target of a result on a line.
func Target(target ops.TargetResult) string {
	return fmt.Sprintf("%s  %s: %s", target.Name, target.Outcome, target.Reason)
}

// Report is a job's result for export, with a row for each target, or nil if it has none.
// Its first columns are those of a plan's CSV. A job's own report stands if it has a result column.
func Report(job ops.Status) *ops.Table {
	own := job.Progress.Report
	if job.Result == nil {
		return own
	}
	if own != nil && slices.Contains(own.Columns, "result") {
		return withOutcomes(own, job.Result)
	}
	type key struct{ name, id string }
	planned := map[key]ops.Target{}
	for _, target := range job.Plan.Targets {
		planned[key{target.Name, target.ID}] = target
	}
	report := &ops.Table{Columns: []string{"name", "id", "group", "action", "details", "result", "reason"}}
	for _, t := range job.Result.Targets {
		plan, found := planned[key{t.Name, t.ID}]
		if !found {
			plan.Action = string(job.Kind)
		}
		if plan.Group == "" {
			plan.Group = t.Group
		}
		report.Rows = append(report.Rows, []string{t.Name, t.ID, plan.Group, plan.Action, strings.Join(plan.Details, "; "), string(t.Outcome), t.Reason})
	}
	for _, t := range job.Plan.Left {
		report.Rows = append(report.Rows, []string{t.Name, t.ID, t.Group, t.Action, strings.Join(t.Details, "; "), "", "not a target"})
	}
	return report
}

// withOutcomes adds to a job's own report what the final read found, by the id column.
func withOutcomes(own *ops.Table, result *ops.Result) *ops.Table {
	byID := map[string]ops.TargetResult{}
	for _, target := range result.Targets {
		byID[target.ID] = target
	}
	id, word, reason := slices.Index(own.Columns, "id"), slices.Index(own.Columns, "result"), slices.Index(own.Columns, "reason")
	if id < 0 || reason < 0 {
		return own
	}
	report := &ops.Table{Columns: own.Columns}
	for _, row := range own.Rows {
		if target, found := byID[row[id]]; found && target.Outcome == ops.Held && target.Undone() && target.Reason != row[reason] {
			row = slices.Clone(row)
			row[word], row[reason] = string(ops.Held), target.Reason
		}
		report.Rows = append(report.Rows, row)
	}
	return report
}
