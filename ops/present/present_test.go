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

func TestAPlanLeadsWithWhatDecidesIt(t *testing.T) {
	plan := &ops.Plan{
		Title: "upgrade", Summary: "Roll.", Clusters: []model.ClusterRef{{Name: "prod"}}, Identities: []string{"kim in Azure", "kim in prod"},
		Stages: []ops.Stage{{Clusters: []string{"test"}}, {Clusters: []string{"prod"}}}, StageOrder: "in your order",
		Irreversible: []string{"gone"}, Work: []ops.Work{{Stage: 2, Where: "prod/apps", What: "replace 1"}},
		Targets: []ops.Target{{Name: "apps-0", Action: "replace", Details: []string{"a pod"}}},
		Left:    []ops.Target{{Name: "prod/capi", Action: "leave", Details: []string{"not ours"}}, {Name: "prod/new", Action: "leave", Details: []string{ops.UpToDate}}},
	}
	plan.Warn("", "slow", "")
	plan.Block("", "locked", "wait")
	const want = "Plan: upgrade|Roll.||Stages, in your order|  1  test|  2  prod||Cannot be undone|  gone||Refused|  locked|    remedy: wait||" +
		"Changes|  2  prod/apps  replace 1||Warnings|  slow||Left out|  prod/capi: not ours||as kim in Azure, prod||Clusters|  cluster prod||Targets (1)|  apps-0  replace|    a pod||"
	if got := text(Plan(plan)); !strings.HasPrefix(got, want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := text(Recap(plan)); got != "In short|  Roll.||Stages, in your order|  1  test|  2  prod||Cannot be undone|  gone" {
		t.Errorf("the recap is %s", got)
	}
}

func TestAShortFindingCountsItsSubjects(t *testing.T) {
	for list, want := range map[string]string{"a, b, c and 7 more": "a and 9 more", "a, b": "a and 1 more", "pool a": "pool a", "a, b and c": "a, b and c"} {
		if got := firstOf(list); got != want {
			t.Errorf("%q becomes %q, want %q", list, got, want)
		}
	}
}

func TestManyTargetsBecomeARowForEachGroupAndAction(t *testing.T) {
	plan := &ops.Plan{Targets: []ops.Target{{Name: "pool next", Action: "create"}}}
	for _, name := range strings.Fields("a b c d e") {
		plan.Targets = append(plan.Targets, ops.Target{Name: name, Group: "prod/apps", Action: "replace (now " + name + ")"})
	}
	const want = "Changes|  pool next  create|  prod/apps  5 × replace: a, b, c and 2 more"
	if got := text(changeSection(plan).Lines()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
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
