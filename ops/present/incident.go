package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/journal"
)

// markdown escapes every value, since names, reasons and errors are outside text.
type markdown struct{ strings.Builder }

func (m *markdown) item(format string, values ...string) {
	fmt.Fprintf(m, "- "+format+"\n", model.Map(values, func(value string) any { return table.MarkdownText(value) })...)
}

// section prints a table, or the sentence if it has no row.
func (m *markdown) section(title, none string, columns []string, rows [][]string) {
	fmt.Fprintf(m, "\n## %s\n\n", title)
	if len(rows) == 0 {
		fmt.Fprintln(m, none)
		return
	}
	for _, row := range slices.Concat([][]string{columns, slices.Repeat([]string{"---"}, len(columns))}, rows) {
		fmt.Fprintf(m, "| %s |\n", strings.Join(model.Map(row, table.MarkdownText), " | "))
	}
}

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02 15:04:05Z") }

// IncidentReport is a job's story in Markdown, from its journal.
func IncidentReport(job ops.Status, now time.Time) string {
	var m markdown
	fmt.Fprintf(&m, "# Job %s: %s\n\n", table.MarkdownText(job.ID), table.MarkdownText(job.Title))
	m.item("**State:** %s", strings.TrimSuffix(State(job)+"; "+strings.TrimPrefix(Tally(job), PartlyDone+": "), "; "))
	if job.Error != "" {
		m.item("**Error:** %s", job.Error)
	}
	if job.Home != nil {
		m.item("**Incomplete:** %s", job.Progress.Summary)
		return m.String()
	}
	m.item("**What:** %s", cmp.Or(job.Plan.Summary, job.Title))
	m.item("**Command:** %s", ops.CommandLine(job.Plan.Command))
	m.item("**Clusters:** %s", strings.Join(model.Map(job.Plan.Clusters, func(c model.ClusterRef) string { return c.Name }), ", "))
	m.item("**Started:** %s, by %s", stamp(job.Started), job.StartedBy)
	if job.State == ops.StateRunning {
		m.item("**Running:** for %s, now by %s", model.Short(now.Sub(job.Started)), job.Operator)
	} else if job.State.Final() || job.State == ops.StateFailed {
		m.item("**Ended:** %s, after %s, by %s", stamp(job.Changed), Took(job), job.Operator)
	} else {
		m.item("**Last run by:** %s", job.Operator)
	}

	targets, left := targetRows(job)
	m.section("Targets", "None.", []string{"Target", "Where", "Result", "Detail"}, targets)
	m.section("Timeline", "It has not run.", []string{"Time", "Who", "What"}, timelineRows(job))
	m.section("Waits", "None of 5 s or more.", []string{"From", "For", "Target", "Cause"}, waitRows(job, now))
	m.section("Bypasses", "None.", []string{"Time", "Who", "What"}, bypassRows(job))
	m.section("Hand-overs", "None.", []string{"Time", "From", "To", "How"}, handOverRows(job))
	nothing := "Nothing."
	if !job.State.Final() {
		nothing = "No target is known to be left, but the job has not come to its end."
	}
	m.section("What is left", nothing, []string{"Target", "Where", "Result", "Detail"}, left)
	if !job.State.Final() && !job.Owned {
		fmt.Fprintf(&m, "\nIts cordons, taints and any extra machines stay until someone runs `fleettui job resume %s` or `fleettui job cancel %[1]s`.\n", table.MarkdownText(job.ID))
	}
	return m.String()
}

// targetRows gives the final read, or else what the job last showed of each planned target.
func targetRows(job ops.Status) (all, left [][]string) {
	if job.Result != nil {
		for _, t := range job.Result.Targets {
			if all = append(all, []string{t.Name, t.Group, string(t.Outcome), t.Reason}); t.Undone() {
				left = append(left, all[len(all)-1])
			}
		}
		return all, left
	}
	steps := map[string]ops.Step{}
	for _, step := range job.Progress.Steps {
		steps[step.Target] = step
	}
	for _, t := range job.Plan.Targets {
		step, shown := steps[t.Name]
		row := []string{t.Name, t.Group, "unknown", "no final read; the plan was: " + t.Action}
		if shown {
			row[2], row[3] = string(step.State), "no final read; last shown as: "+strings.TrimSuffix(Stage(step)+": "+step.Detail, ": ")
		}
		if all = append(all, row); step.State != ops.StepDone && job.State != ops.StateSucceeded {
			left = append(left, row)
		}
	}
	return all, left
}

func timelineRows(job ops.Status) (rows [][]string) {
	type event struct {
		at        time.Time
		who, what string
	}
	var events []event
	for _, c := range job.Controls {
		events = append(events, event{c.Time, journal.Who(c.Operator, c.Identity), "asked: " + Control(c)})
	}
	for _, t := range job.Transitions {
		events = append(events, event{t.Time, t.Who, strings.TrimSuffix(string(t.State)+": "+t.Error, ": ")})
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.at.Compare(b.at) })
	for _, e := range events {
		rows = append(rows, []string{stamp(e.at), e.who, e.what})
	}
	return rows
}

func bypassRows(job ops.Status) (rows [][]string) {
	if slices.ContainsFunc(job.Plan.Command, func(arg string) bool { return arg == "--disable-eviction" || arg == "--disable-eviction=true" }) {
		rows = append(rows, []string{stamp(job.Started), job.StartedBy, "--disable-eviction: no PDB was asked"})
	}
	for _, c := range job.Controls {
		if c.Verb == ops.VerbBypass {
			rows = append(rows, []string{stamp(c.Time), journal.Who(c.Operator, c.Identity), "delete pod " + c.Target + " despite its PDB"})
		}
	}
	return rows
}

func handOverRows(job ops.Status) (rows [][]string) {
	last := journal.Transition{Who: job.StartedBy, Time: job.Started}
	runner, since := last.Who, last.Time
	for _, t := range job.Transitions {
		if t.State == ops.StateRunning {
			offered := slices.ContainsFunc(job.Controls, func(c ops.Control) bool {
				return c.Verb == ops.VerbHandover && !c.Time.Before(since) && !c.Time.After(t.Time)
			})
			how := "taken over while " + string(last.State)
			switch {
			case offered:
				how = "handed over"
			case last.State == "":
				how = "started there"
			case last.State == ops.StateRunning:
				how = "taken over after its runner fell silent"
			}
			if t.Who != runner || t.Imported || offered {
				rows = append(rows, []string{stamp(t.Time), runner, t.Who, how})
			}
			runner, since = t.Who, t.Time.Add(time.Nanosecond)
		}
		last = t
	}
	if at := slices.IndexFunc(job.Controls, func(c ops.Control) bool { return c.Verb == ops.VerbHandover && !c.Time.Before(since) }); at >= 0 && !job.State.Final() {
		rows = append(rows, []string{stamp(job.Controls[at].Time), runner, "nobody yet", "handed over"})
	}
	return rows
}
