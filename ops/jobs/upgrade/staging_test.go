package upgrade_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/present"
)

func stagesOf(plan *ops.Plan) string {
	return strings.Join(model.Map(plan.Stages, func(s ops.Stage) string { return strings.Join(s.Clusters, " ") }), " > ")
}

func TestTheOrderOfStagesIsTheUsers(t *testing.T) {
	named := []string{"b/apps", "a/apps", "c/apps"}
	type row struct {
		request     upgrade.Request
		want, words string
	}
	check := func(t *testing.T, r *rig.Rig, rows ...row) {
		t.Helper()
		for _, test := range rows {
			plan := r.Plan(test.request)
			if got := stagesOf(plan); got != test.want || plan.Clusters[0].Name != test.want[:1] {
				t.Errorf("%v has the stages %q and starts in %s, want %q", plan.Command, got, plan.Clusters[0].Name, test.want)
			}
			rig.Says(t, rig.PlanText(plan), test.words)
		}
	}
	rig.Run(t, threeClusters, func(t *testing.T, r *rig.Rig) {
		check(t, r,
			row{upgrade.Request{Pools: named}, "b a c", "3 clusters at once"},
			row{upgrade.Request{Pools: named, Stages: "1,rest"}, "b > a c", "in your order"},
			row{upgrade.Request{All: true, Stages: "2,rest", Soak: time.Hour, Approve: true}, "a b > c", "by name, with a soak of 1h and your approval between"},
			row{upgrade.Request{All: true, Stages: "2,rest", Order: []string{"C"}}, "c a > b", "in your order"},
			row{upgrade.Request{All: true, Order: []string{"c/"}, Approve: true}, "c > a b", "in your order"},
			row{upgrade.Request{Pools: named[:2], Order: []string{"c", "a"}}, "a > b", "cluster c: --order names it"},
		)
		for words, request := range map[string]upgrade.Request{
			"--order":        {All: true, Order: []string{"nowhere"}},
			"twice":          {All: true, Order: []string{"a", "A"}},
			"between stages": {All: true, Approve: true},
			"no place":       {All: true, Stages: "1,1"},
		} {
			_, err := r.TryPlan(request)
			rig.Says(t, err, words)
		}

		r.EditConfig("context: c\n", "context: c\n    stage: 10\n")
		r.EditConfig("context: b\n", "context: b\n    stage: 20\n")
		check(t, r,
			row{upgrade.Request{All: true, Approve: true}, "c > b > a", "in the config's order"},
			row{upgrade.Request{Pools: named}, "c > b > a", "in the config's order"},
			row{upgrade.Request{All: true, Stages: "2,rest"}, "c b > a", "b: it does not wait for c"},
			row{upgrade.Request{Pools: named, Stages: "1,rest"}, "b > a c", "b: it does not wait for c"},
			row{upgrade.Request{All: true, Order: []string{"a"}}, "a > c > b", "a: it does not wait for c"},
		)
		id := r.Start(upgrade.Request{All: true, Approve: true})
		waitForHold(r, id, "job approve")
		expectOutdated(t, r, "1220")
	})
}

func TestAnApprovalReadsTheStageThatHasEnded(t *testing.T) {
	rig.Run(t, threeClusters, func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgrade.Request{Pools: []string{"b/apps", "c/apps"}, Stages: "1,1", Approve: true})
		job, stale := waitForHold(r, id, "job approve"), r.App.Store.Snapshot()
		report := func() (text string) {
			for _, line := range present.StageHealth(job, r.App.Workloads().Stage(t.Context(), stale, job)) {
				text += line.String() + "\n"
			}
			return text
		}
		rig.Says(t, report()+present.Approval(job), "Stage 1", "b  2/2 nodes Ready  0 pending pods", "Start stage 2, in c?")
		node := r.World.VMs("b/apps")[0].Node
		rig.Must(t, r.World.Kubelet("b").Halt(t.Context(), node, time.Now()))
		rig.Says(t, report(), "1/2 nodes Ready", "NotReady: "+node)
		r.World.BreakAPIServer("b")
		rig.Says(t, report(), "nodes unknown", "b: not read")
	})
}

const aksThenOwn = `
clusters:
- name: a
  context: a
  pools:
  - {name: system, kind: aks-scaleset, count: 2, system: true, outdated: true}
  - {name: apps, kind: aks-machines, count: 2, outdated: true}
  - {name: web, kind: aks-scaleset, count: 2, outdated: true}
`

func TestAJobOffersOnlyTheControlsThatWorkAndPausesBetweenPools(t *testing.T) {
	rig.Run(t, aksThenOwn, func(t *testing.T, r *rig.Rig) {
		rolling := func(id, pool string, unavailable ...ops.Verb) {
			t.Helper()
			status := r.WaitFor(id, pool+" rolls", func(s ops.Status) bool {
				return slices.ContainsFunc(s.Progress.Steps, func(step ops.Step) bool { return step.Scope == pool && step.State == ops.StepActive })
			})
			if !slices.Equal(status.Progress.Unavailable, unavailable) {
				t.Errorf("while %s rolls, the job does not offer %v; want %v", pool, status.Progress.Unavailable, unavailable)
			}
		}
		id := r.Start(upgrade.Request{All: true})
		rolling(id, "a/system")
		r.Send(id, ops.Control{Verb: ops.VerbPause})
		paused := r.WaitFor(id, "it pauses", func(s ops.Status) bool { return s.State == ops.StatePaused })
		rig.Says(t, fmt.Sprint(paused.Progress.Table.Rows), "a/system 2 AKS rolls on", "a/apps 2 waiting")
		expectStill(t, r, time.Hour)
		if outdatedVMs(r, "system") != 0 || outdatedVMs(r, "apps") != 2 {
			t.Errorf("the pause should let AKS finish system, and keep apps from starting:\n%s", rig.JobText(r.Status(id)))
		}
		r.Send(id, ops.Control{Verb: ops.VerbResume})
		rolling(id, "a/apps")
		rolling(id, "a/web", ops.VerbPause, ops.VerbSet)
		r.Expect(r.Wait(id), ops.StateSucceeded)
	})
	rig.Run(t, aksThenOwn, func(t *testing.T, r *rig.Rig) {
		r.WaitFor(r.Start(upgrade.Request{Pools: []string{"web"}}), "neither pause nor set is offered", func(s ops.Status) bool { return len(s.Progress.Unavailable) == 2 })
	})
}

func TestAPlanOfThirtyClustersWaitsOutItsOwnThrottlesAndStaysShort(t *testing.T) {
	world := "clusters:\n"
	for n := range 30 {
		world += fmt.Sprintf("- {name: c%02d, context: c%02[1]d, pools: [{name: system, kind: aks-scaleset, count: 1, system: true, outdated: true}, "+
			"{name: web, kind: aks-scaleset, count: 1, outdated: true}, {name: apps, kind: aks-machines, count: 1, outdated: true}]}\n", n)
	}
	rig.Run(t, world, func(t *testing.T, r *rig.Rig) {
		r.App.Live()
		r.Until("the fleet is read", func() bool { return len(r.App.Store.Snapshot().Machines()) == 90 })
		plan, err := r.App.Engine.Plan(t.Context(), upgrade.Request{All: true, Stages: "1,3,rest"})
		if rig.Must(t, err); plan.Refused() || len(plan.Work) != 90 || len(plan.Warnings) > 0 {
			t.Fatalf("want 90 pools with no finding:\n%.3000s", rig.PlanText(plan))
		}
		want := []string{"60 machines will be reimaged, OS disks wiped", "30 machines will be deleted, OS disks included"}
		if !slices.Equal(plan.IrreversibleTotals, want) {
			t.Errorf("cannot be undone: %q, want %q", plan.IrreversibleTotals, want)
		}
	})
}
