package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
)

func showJob(_ context.Context, s *session, status ops.Status, _ []string) error {
	if s.flags.output.isObject() {
		return s.printValue(struct {
			ops.Status
			Plan *ops.Plan `json:"plan"`
		}{status, status.Plan})
	}
	if s.flags.output.structured() {
		return s.printResult(status.Plan, &status)
	}
	printPlan(s.out, status.Plan)
	fmt.Fprintln(s.out)
	for _, line := range s.statusLines(status, func(ops.StepState) bool { return true }) {
		fmt.Fprintln(s.out, line)
	}
	if present.Tally(status) != "" {
		fmt.Fprintln(s.out)
		printOutcomes(s.out, status, len(status.Result.Targets))
		for _, target := range status.Result.Targets {
			if target.Outcome == ops.Done {
				fmt.Fprintln(s.out, "  "+present.Target(target))
			}
		}
	}
	fmt.Fprintf(s.out, "\nStarted %s by %s\n", status.Started.Local().Format(time.RFC3339), cmp.Or(status.StartedBy, status.Operator))
	if status.StartedBy != "" && status.Operator != status.StartedBy {
		fmt.Fprintln(s.out, "Taken over by "+status.Operator)
	}
	fmt.Fprintln(s.out, "Journal "+status.Journal)
	if status.Error != "" {
		fmt.Fprintln(s.out, "Error: "+status.Error)
	}
	if !status.Owned && !status.State.Final() {
		fmt.Fprintln(s.out, s.nextSteps(status.ID))
	}
	return nil
}

func (s *session) printJobLog(ctx context.Context, status ops.Status, follow bool) error {
	log := slices.Concat(status.Log, status.Unanswered)
	if s.flags.output.structured() {
		if follow {
			return ops.Usagef("--follow prints plain lines; leave out -o %s, or read the journal, which is JSON Lines: %s", s.flags.output.Format, status.Journal)
		}
		rows := &ops.Table{Columns: []string{"time", "text"}}
		for _, line := range log {
			rows.Rows = append(rows.Rows, []string{line.Time.Format(time.RFC3339), line.Text})
		}
		return s.printItems(log, rows)
	}
	if !follow {
		printLog(s.out, log, 0)
		return nil
	}
	seen := printLog(s.out, status.Log, 0)
	status, err := s.app.Engine.Follow(ctx, status.ID, func(status ops.Status) { seen = printLog(s.out, status.Log, seen) })
	printLog(s.out, status.Unanswered, seen)
	return err
}
