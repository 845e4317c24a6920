package upgrade_test

import (
	"slices"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func expectGone(t *testing.T, r *rig.Rig, names []string) {
	t.Helper()
	for _, name := range r.Machines("apps") {
		if slices.Contains(names, name) {
			t.Errorf("%s is still there", name)
		}
	}
}

func TestReplaceSwapsTheChosenMachinesOnEveryKind(t *testing.T) {
	for _, kind := range append(declaredKinds, model.KindAKSScaleSet, model.KindAKSVMs) {
		t.Run(string(kind), func(t *testing.T) {
			rig.Run(t, world(outdatedPool(kind, 4), web), func(t *testing.T, r *rig.Rig) {
				before, seen := r.Machines("apps"), watch(t, r)
				r.Succeed(upgrade.ReplaceRequest{Machines: before[:2]})
				expectPool(t, r, 4, 4)
				expectGone(t, r, before[:2])
				seen.expectBounds(t, 5, 4)
				if after := r.Machines("apps"); !slices.Contains(after, before[2]) || !slices.Contains(after, before[3]) {
					t.Errorf("of %v, %v are left", before, after)
				}
			})
		})
	}
}

func TestKilledAtAnyWriteAReplaceThroughAKSEndsAtTheSameCount(t *testing.T) {
	var chosen []string
	rig.EachCrash(t, world(outdatedPool(model.KindAKSScaleSet, 2)), func(t *testing.T, r *rig.Rig) ops.Request {
		chosen = r.Machines("apps")[:1]
		return upgrade.ReplaceRequest{Machines: chosen}
	}, func(t *testing.T, r *rig.Rig, _ ops.Status) {
		expectPool(t, r, 2, 2)
		expectGone(t, r, chosen)
	})
}

func TestAReplacementThatAKSCannotAllocateLeavesTheCountAsItWas(t *testing.T) {
	rig.Run(t, world("kind: aks-scaleset, count: 2", "stockouts: [{size: Standard_D4s_v5}]"), func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(upgrade.ReplaceRequest{Machines: r.Machines("apps")[:1]}), ops.StateFailed)
		rig.Says(t, status.Error, "AllocationFailed")
		if expectPool(t, r, 2, 0); r.World.Pool("apps").Count != 2 {
			t.Errorf("the count is %d", r.World.Pool("apps").Count)
		}
	})
}

func TestAnotherMachinesOutageCountsAgainstTheBound(t *testing.T) {
	rig.Run(t, world("kind: aks-machines, count: 3, notReady: 1"), func(t *testing.T, r *rig.Rig) {
		machines := r.Pool("apps").Machines
		healthy := machines[slices.IndexFunc(machines, func(m *model.Machine) bool { return m.Phase == model.PhaseRunning })].Name
		r.Refused(upgrade.ReplaceRequest{Machines: []string{healthy}}, "NotReady", "--max-unavailable 1")
		seen := watch(t, r)
		r.Succeed(upgrade.ReplaceRequest{Machines: []string{healthy}, Rollout: rollout.Options{MaxUnavailable: "1"}})
		seen.expectBounds(t, 4, 2)
	})
}

func TestForeignPoolsAreRefused(t *testing.T) {
	rig.Run(t, world("kind: foreign, owner: cluster-api, count: 1"), func(t *testing.T, r *rig.Rig) {
		pool := r.Load().Clusters[0].Pools[0]
		r.Refused(upgrade.Request{Pools: []string{pool.String()}}, "Cluster API")
		r.Refused(upgrade.ReplaceRequest{Machines: []string{pool.Machines[0].Name}}, "Cluster API")
	})
}

func TestKarpenterNodesGoAtTheSlowerOfOurPaceAndItsBudget(t *testing.T) {
	for name, c := range map[string]struct {
		budget, pace string
		atOnce       int
	}{"budget": {"2", "4", 2}, "pace": {"100%", "3", 3}} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, world(outdatedPool(model.KindKarpenter, 7)+", disruptionBudget: '"+c.budget+"'", web, slow), func(t *testing.T, r *rig.Rig) {
				seen, kept := watch(t, r), r.Machines("apps")[0]
				rig.Must(t, r.World.Kubelet("prod").Annotate(t.Context(), kept, "karpenter.sh/do-not-disrupt", "true"))
				status := r.Succeed(upgradeApps(rollout.Options{MaxUnavailable: c.pace}))
				if left := status.Plan.Left; len(left) != 1 || left[0].Name != kept || outdatedVMs(r, "apps") != 1 {
					t.Errorf("left %+v, with %d outdated", left, outdatedVMs(r, "apps"))
				}
				if worst := seen.worst(); worst.cordoned != c.atOnce || seen.fewestReady("web") < 3 {
					t.Errorf("the worst was %+v", worst)
				}
				expectNoMarks(t, r)
				r.Refused(upgradeApps(rollout.Options{}), "do-not-disrupt")
			})
		})
	}
}

func TestKilledAtAnyWriteAKarpenterUpgradeResumes(t *testing.T) {
	rig.EachCrash(t, world(outdatedPool(model.KindKarpenter, 1), "  workloads: [{name: web, pool: apps}]"), func(*testing.T, *rig.Rig) ops.Request {
		return upgradeApps(rollout.Options{})
	}, func(t *testing.T, r *rig.Rig, _ ops.Status) {
		if expectNoMarks(t, r); outdatedVMs(r, "apps") > 0 {
			t.Errorf("%d are outdated", outdatedVMs(r, "apps"))
		}
	})
}
