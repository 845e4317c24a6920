package upgrade_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

const threeClusters = `
clusters:
- name: a
  context: a
  pools:
  - {name: apps, kind: aks-machines, count: 2, outdated: true}
  - {name: system, kind: aks-scaleset, count: 1, system: true, outdated: true}
  - {name: capi, kind: foreign, owner: cluster-api, count: 1}
- {name: b, context: b, pools: [{name: apps, kind: aks-machines, count: 2, outdated: true}]}
- {name: c, context: c, pools: [{name: apps, kind: aks-scaleset, count: 2, outdated: true}, {name: fresh, kind: aks-vms, count: 1}]}
`

// expectOutdated checks a/system, a/apps, b/apps and c/apps, a digit each.
func expectOutdated(t *testing.T, r *rig.Rig, want string) {
	t.Helper()
	got := ""
	for _, pool := range []string{"a/system", "a/apps", "b/apps", "c/apps"} {
		got += fmt.Sprint(outdatedVMs(r, pool))
	}
	if got != want {
		t.Errorf("the outdated machines number %s, want %s", got, want)
	}
}

func TestStagesSoakAndWaitForApproval(t *testing.T) {
	rig.Run(t, threeClusters, func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgrade.Request{All: true, Stages: "1,rest", Soak: 10 * time.Minute, Approve: true})
		rig.Says(t, rig.PlanText(r.Status(id).Plan), "stage 1: a/system", "stage 2: c/apps", "up to date", "Cluster API")
		rig.Says(t, r.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbApprove}), "would not count")
		waitForHold(r, id, "soaks")
		expectStill(t, r, 9*time.Minute)
		r.Restart()
		r.Send(id, ops.Control{Verb: ops.VerbResume})
		waitForHold(r, id, "job approve")
		expectStill(t, r, 5*time.Minute)
		expectOutdated(t, r, "0022")
		r.Send(id, ops.Control{Verb: ops.VerbApprove})
		status := r.Expect(r.Wait(id), ops.StateSucceeded)
		if expectOutdated(t, r, "0000"); status.Progress.Done != 7 || status.Progress.Total != 7 {
			t.Error(rig.JobText(status))
		}
	})
}

func TestAFailedStageStopsTheFleetAndARetryCoversWhatIsLeft(t *testing.T) {
	rig.Run(t, threeClusters, func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: scenario.Fails, Pool: "b/apps"}))
		status := r.Expect(r.Do(upgrade.Request{Pools: []string{"a/apps", "b/apps", "c/apps"}, Stages: "1,1,1"}), ops.StateFailed)
		rig.Says(t, status.Error, "b/apps: the canary failed")
		expectOutdated(t, r, "1022")
		r.World.ClearMishaps()
		r.Expect(r.Resume(status.ID), ops.StateSucceeded)
		if expectOutdated(t, r, "1000"); len(r.World.BootTimes("a/apps")) != 2 {
			t.Errorf("a/apps was rolled again: %v", r.World.BootTimes("a/apps"))
		}
	})
}

func TestNodesThatFailDuringTheSoakStopTheFleet(t *testing.T) {
	rig.Run(t, threeClusters, func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgrade.Request{Pools: []string{"b/apps", "c/apps"}, Stages: "1,1", Soak: 5 * time.Minute})
		waitForHold(r, id, "soaks")
		node := r.World.VMs("b/apps")[0].Node
		rig.Must(t, r.World.Kubelet("b").Halt(t.Context(), node, time.Now()))
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "stage 2 was not started", node)
		expectOutdated(t, r, "1202")
	})
}

func TestAnUnreachableClusterIsUnknownAndNeverDone(t *testing.T) {
	rig.Run(t, threeClusters, func(t *testing.T, r *rig.Rig) {
		r.World.BreakAPIServer("b")
		r.Refused(upgrade.Request{Pools: []string{"a/apps", "b/apps"}}, "Nodes of b")
		status := r.Expect(r.Do(upgrade.Request{All: true}), ops.StateFailed)
		rig.Says(t, status.Error, "not known to be done", "b/apps")
		expectOutdated(t, r, "0020")
		r.Refused(upgrade.Request{All: true}, "b/apps: unknown")
	})
}

func TestClustersThatSurgeTogetherShareTheirQuota(t *testing.T) {
	rig.Run(t, threeClusters+"quotas: [{name: cores, free: 4}]", func(t *testing.T, r *rig.Rig) {
		request := upgrade.Request{Pools: []string{"a/apps", "b/apps"}}
		r.Refused(request, "2 clusters surge at once and need 8, with 4 free")
		request.Stages = "1,rest"
		r.Succeed(request)
	})
}

func TestARollbackDuringTheSoakStopsTheFleet(t *testing.T) {
	for _, canary := range []string{"b/apps", "c/apps"} {
		rig.Run(t, threeClusters, func(t *testing.T, r *rig.Rig) {
			id := r.Start(upgrade.Request{Pools: []string{canary, "a/apps"}, Stages: "1,1", Soak: 10 * time.Minute})
			waitForHold(r, id, "soaks")
			r.Operator("bob").Succeed(upgrade.Request{Pools: []string{canary}, Rollback: true})
			rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "stage 2 was not started", canary, "rolled back")
			r.Expect(r.Resume(id), ops.StateFailed)
			r.Expect(r.Cancel(id), ops.StateCancelled)
			expectOutdated(t, r, "1222")
		})
	}
}
