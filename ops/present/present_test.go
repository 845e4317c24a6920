package present

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
)

func text(lines []Line) string {
	var all []string
	for _, line := range lines {
		all = append(all, line.String())
	}
	return strings.Join(all, "|")
}

func TestAPlanLosesTheEscapesOfOutsideText(t *testing.T) {
	lines := Plan(&ops.Plan{Targets: []ops.Target{{Name: "a\x1b]52;c;aGk=\x07\x1b[2J\u202eb"}}})
	if got := strings.TrimSpace(lines[len(lines)-1].Text); got != "ab" {
		t.Errorf("the target reads %q", got)
	}
}

func TestOnlyTheFirstKindOfFindingMovesAboveTheClusters(t *testing.T) {
	plan := &ops.Plan{Title: "drain", Clusters: []model.ClusterRef{{Name: "prod"}}, Standing: true}
	check := func(lines []Line, want string) {
		t.Helper()
		if got := text(lines); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	check(PlanFindingsFirst(plan), "Plan: drain|cluster prod")
	plan.Warn("", "slow", "")
	check(PlanFindingsFirst(plan), "Plan: drain||Warnings|  slow||cluster prod")
	plan.Block("", "locked", "")
	check(PlanFindingsFirst(plan), "Plan: drain||Refused|  locked||cluster prod||Warnings|  slow")
	check(Plan(plan), "Plan: drain|cluster prod||Refused|  locked||Warnings|  slow")
}

func TestAPlanThatDeletesWantsTheCountAndThenEachConsent(t *testing.T) {
	got := Confirmations(&ops.Plan{Deletes: 3, Consents: []ops.Consent{{Prompt: "Data is lost.", Word: "lose"}}})
	want := []Confirmation{{"This deletes 3 resources for good.", "3", true}, {"Data is lost.", "lose", false}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBothJobTablesSayWhatBlocksAJob(t *testing.T) {
	job := ops.Status{State: ops.StateRunning, Progress: ops.Progress{Summary: "1 of 4", Left: time.Minute, Steps: []ops.Step{
		{Target: "apps-1", State: ops.StepBlocked},
		{Parent: "apps-1", Target: "data/kafka-0", State: ops.StepBlocked, Detail: "no disruption allowed"},
	}}}
	row := LocalJobs(ops.Listing{Jobs: []ops.Status{job}})[0]
	for name, jobs := range map[string]*table.Table[*JobRow]{"note": CommandJobs, "detail": ConsoleJobs} {
		column, err := jobs.Column(name)
		if err != nil || column.Text(row) != "data/kafka-0: no disruption allowed" {
			t.Errorf("%s: %v, of the row %+v", name, err, row)
		}
	}
	if row.State != "running" || State(job) != Blocked || TimeLeft(job) != "" {
		t.Errorf("state %q, shown as %q with %q", row.State, State(job), TimeLeft(job))
	}
}
