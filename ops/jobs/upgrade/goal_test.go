package upgrade_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func expectImage(t *testing.T, r *rig.Rig, version string) {
	t.Helper()
	for _, vm := range r.World.VMs("apps") {
		if vm.Image != version {
			t.Errorf("%s runs image %s, want %s", vm.Name, vm.Image, version)
		}
	}
}

var rollback = upgrade.Request{Pools: []string{"apps"}, Rollback: true}

func TestRollbackReturnsToThePreviousGoalAndPinsIt(t *testing.T) {
	for _, kind := range declaredKinds {
		t.Run(string(kind), func(t *testing.T) {
			rig.Run(t, world(outdatedPool(kind, 2), "azure: {limits: none}"), func(t *testing.T, r *rig.Rig) {
				old := r.World.VMs("apps")[0].Image
				r.Refused(rollback, "no earlier image")
				r.Succeed(upgradeApps(rollout.Options{}))
				bob := r.Operator("bob")
				bob.Succeed(rollback)
				expectImage(t, r, old)
				for _, request := range []ops.Request{rollback, upgradeApps(rollout.Options{})} {
					if plan := r.Plan(request); !plan.Empty() || plan.Refused() {
						t.Errorf("after a rollback:\n%s", rig.PlanText(plan))
					}
				}
				r.Succeed(upgrade.Request{Pools: []string{"apps"}, Image: "latest"})
				if expectPool(t, r, 2, 0); !r.Pool("apps").Follows {
					t.Error("the pool does not follow the latest again")
				}
			})
		})
	}
}

func TestAJobKeepsItsTargetWhenANewerImageComesOut(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindVMs, 3), slow), func(t *testing.T, r *rig.Rig) {
		target := r.World.Pool("apps").LatestImage
		id := r.Start(upgradeApps(rollout.Options{}))
		waitForStep(r, id, "replaced")
		rig.Must(t, r.World.PublishImage("apps", "1.11.0"))
		r.Restart()
		r.Expect(r.Resume(id), ops.StateSucceeded)
		expectImage(t, r, target)
	})
}

func TestAnImageIsPinnedForEveryOperator(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 2)), func(t *testing.T, r *rig.Rig) {
		pin := func(image string) ops.Request { return upgrade.Request{Pools: []string{"apps"}, Image: image} }
		r.Refused(pin("209901.01.0"), "newer than the latest")
		r.Refused(pin("Canonical:ubuntu-24_04-lts:server:latest"), "cannot run image")
		r.Succeed(pin("202608.11.0"))
		r.Operator("bob").Succeed(resize.CreateRequest{Pool: "apps", Count: 1})
		expectImage(t, r, "202608.11.0")
	})
}

func TestNamingTheImageThatAPoolRunsPinsIt(t *testing.T) {
	for _, kind := range declaredKinds {
		t.Run(string(kind), func(t *testing.T) {
			rig.Run(t, world(outdatedPool(kind, 2), "azure: {limits: none}"), func(t *testing.T, r *rig.Rig) {
				pin := upgrade.Request{Pools: []string{"apps"}, Image: r.World.VMs("apps")[0].Image}
				r.Succeed(pin)
				for _, request := range []ops.Request{pin, upgradeApps(rollout.Options{})} {
					if plan := r.Plan(request); !plan.Empty() || plan.Refused() {
						t.Errorf("after the pin:\n%s", rig.PlanText(plan))
					}
				}
				expectPool(t, r, 2, 2)
			})
		})
	}
}

func TestAFollowingPoolTakesTheLatestImageOnlyInAnOpenWindow(t *testing.T) {
	// Virtual time starts at midnight UTC.
	const window = `  maintenance: [{name: default, properties: {maintenanceWindow: {schedule: {daily: {intervalDays: 1}}, durationHours: 4, startTime: "00:03"}}}]`
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 1), window), func(t *testing.T, r *rig.Rig) {
		add := resize.CreateRequest{Pool: "apps", Count: 1}
		rig.Says(t, r.Plan(add).Targets, "202610.06.0")
		time.Sleep(3 * time.Minute)
		rig.Says(t, r.Plan(add).Targets, "202612.08.0")
	})
}

func TestAGoalWhoseCanaryFailedIsTakenBack(t *testing.T) {
	for _, how := range []string{"cancel", "rollback"} {
		t.Run(how, func(t *testing.T) {
			rig.Run(t, world(outdatedPool(model.KindScaleSet, 2)), func(t *testing.T, r *rig.Rig) {
				rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: scenario.Fails, Times: 1}))
				request := upgradeApps(rollout.Options{MaxSurge: "0", MaxUnavailable: "1"})
				request.Image = "1.8.0"
				status := r.Expect(r.Do(request), ops.StateFailed)
				if how == "cancel" {
					r.Expect(r.Cancel(status.ID), ops.StateCancelled)
				} else {
					r.Succeed(rollback)
				}
				expectPool(t, r, 2, 2)
				expectImage(t, r, "1.9.0")
				expectGoal(t, r, "1.9.0")
			})
		})
	}
}

// failCanary leaves a failed upgrade of apps to an image.
func failCanary(t *testing.T, r *rig.Rig, image string) (id string) {
	t.Helper()
	rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: scenario.Fails, Times: 1}))
	return r.Expect(r.Do(upgrade.Request{Pools: []string{"apps"}, Image: image}), ops.StateFailed).ID
}

func expectGoal(t *testing.T, r *rig.Rig, version string) {
	t.Helper()
	if goal := r.Pool("apps").Goal.Image.Version(); goal != version || r.World.Pool("apps").Image != version {
		t.Errorf("the goal is %s and the scale set's model %s, want %s", goal, r.World.Pool("apps").Image, version)
	}
}

// pinned is a scale set of three whose goal is image 1.9.0.
func pinned(t *testing.T, test func(*testing.T, *rig.Rig)) {
	t.Helper()
	rig.Run(t, world(outdatedPool(model.KindScaleSet, 3), "azure: {limits: none}"), func(t *testing.T, r *rig.Rig) {
		r.Succeed(upgrade.Request{Pools: []string{"apps"}, Image: "1.9.0"})
		test(t, r)
	})
}

func TestCancelTakesTheGoalBackThoughThePoolWasResizedSince(t *testing.T) {
	pinned(t, func(t *testing.T, r *rig.Rig) {
		id := failCanary(t, r, "1.8.0")
		r.Operator("bob").Succeed(deletejob.Request{Machines: r.Machines("apps")[:1]})
		r.Expect(r.Cancel(id), ops.StateCancelled)
		expectGoal(t, r, "1.9.0")
		r.Succeed(resize.CreateRequest{Pool: "apps", Count: 1})
		expectImage(t, r, "1.9.0")
	})
}

func TestCancelLeavesTheGoalOfALaterUpgrade(t *testing.T) {
	pinned(t, func(t *testing.T, r *rig.Rig) {
		id := failCanary(t, r, "1.8.0")
		r.Succeed(upgrade.Request{Pools: []string{"apps"}, Image: "1.8.0"})
		r.Succeed(deletejob.Request{Machines: r.Machines("apps")[:1]})
		r.Expect(r.Cancel(id), ops.StateCancelled)
		expectGoal(t, r, "1.8.0")
	})
}

func TestCancellingTwoFailedUpgradesInTurnTakesBothGoalsBack(t *testing.T) {
	pinned(t, func(t *testing.T, r *rig.Rig) {
		first := failCanary(t, r, "1.8.0")
		second := failCanary(t, r, "1.10.0")
		r.Expect(r.Cancel(second), ops.StateCancelled)
		expectGoal(t, r, "1.8.0")
		r.Expect(r.Cancel(first), ops.StateCancelled)
		expectGoal(t, r, "1.9.0")
	})
}

func TestCreateWarnsOfTheGoalOfAFailedUpgrade(t *testing.T) {
	pinned(t, func(t *testing.T, r *rig.Rig) {
		create := resize.CreateRequest{Pool: "apps", Count: 1}
		id := failCanary(t, r, "1.8.0")
		rig.Says(t, rig.PlanText(r.Plan(create)), "did not finish", "fleettui job cancel "+id)
		r.Expect(r.Cancel(id), ops.StateCancelled)
		if text := rig.PlanText(r.Plan(create)); strings.Contains(text, id) {
			t.Errorf("after the cancel:\n%s", text)
		}
	})
}

func TestKubernetesUpgradesCheckTheSkewAndTakeTheLatestImage(t *testing.T) {
	for _, kind := range []model.PoolKind{model.KindAKSMachines, model.KindAKSScaleSet, model.KindAKSVMs} {
		t.Run(string(kind), func(t *testing.T) {
			rig.Run(t, world(outdatedPool(kind, 2)+", version: 1.33.5"), func(t *testing.T, r *rig.Rig) {
				to := func(version string) ops.Request {
					return upgrade.Request{Pools: []string{"apps"}, Version: version}
				}
				r.Refused(to("1.35"), "ahead of the control plane's 1.34.3")
				r.Refused(to("1.32"), "older than")
				for i, request := range []ops.Request{to("1.34"), rollback} {
					r.Succeed(request)
					expectPool(t, r, 2, 2*i)
					want := []string{"1.34.3", "1.33.5"}[i]
					if slices.ContainsFunc(r.Pool("apps").Machines, func(m *model.Machine) bool { return m.Version != want }) {
						t.Errorf("not every machine runs %s: %+v", want, r.World.VMs("apps"))
					}
				}
			})
		})
	}
}

func TestAChangedTemplateRollsThePool(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 2)), func(t *testing.T, r *rig.Rig) {
		r.Succeed(upgradeApps(rollout.Options{}))
		r.EditConfig("count: 2", "count: 2\n        osSKU: Ubuntu")
		rig.Says(t, rig.PlanText(r.Succeed(upgradeApps(rollout.Options{})).Plan), "template has changed")
		if plan := r.Plan(upgradeApps(rollout.Options{})); !plan.Empty() {
			t.Errorf("afterwards:\n%s", rig.PlanText(plan))
		}
	})
}

func TestACancelDoesNotRepeatAnImageWriteThatAzureRefused(t *testing.T) {
	const refusal = "faults: [{method: PATCH, path: 'ScaleSets/[^/]*$', status: 403, code: RequestDisallowedByPolicy}]"
	rig.Run(t, world(outdatedPool(model.KindScaleSet, 2), refusal), func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(upgradeApps(rollout.Options{})), ops.StateFailed)
		rig.Says(t, status.Error, "setting the image")
		r.Expect(r.Cancel(status.ID), ops.StateCancelled)
		expectPool(t, r, 2, 2)
		r.Refused(rollback, "no earlier image")
	})
}

func TestNoImageIsSetOnceAzureWouldRollTheScaleSetItself(t *testing.T) {
	pinned(t, func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(upgrade.Request{Pools: []string{"apps"}, Image: "1.10.0"})
		rig.Must(t, r.World.SetUpgradePolicy("apps", "Automatic"))
		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed)
		rig.Says(t, status.Error, "Automatic", "upgradePolicy.mode=Manual")
		r.Expect(r.Cancel(status.ID), ops.StateCancelled)
		expectGoal(t, r, "1.9.0")

		rig.Must(t, r.World.SetUpgradePolicy("apps", "Manual"))
		id := failCanary(t, r, "1.10.0")
		rig.Must(t, r.World.SetUpgradePolicy("apps", "Rolling"))
		rig.Says(t, r.Expect(r.Cancel(id), ops.StateFailed).Error, "Rolling")
		rig.Must(t, r.World.SetUpgradePolicy("apps", "Manual"))
		r.Expect(r.Cancel(id), ops.StateCancelled)
		expectGoal(t, r, "1.9.0")
	})
}

func TestAnImageThatAnOutsiderGaveTheScaleSetIsNeitherRolledOutNorTakenBack(t *testing.T) {
	pinned(t, func(t *testing.T, r *rig.Rig) {
		id, pool := failCanary(t, r, "1.8.0"), r.Pool("apps")
		_, err := r.App.Azure.ChangePool(t.Context(), pool.PoolRef, model.PoolChange{Image: pool.Goal.Image.At("1.10.0")})
		rig.Must(t, err)
		rig.Says(t, r.Expect(r.Resume(id), ops.StateFailed).Error, "someone else set its scale set's image", "1.10.0")
		r.Expect(r.Cancel(id), ops.StateCancelled)
		if expectImage(t, r, "1.9.0"); r.World.Pool("apps").Image != "1.10.0" {
			t.Errorf("the scale set's model has image %s", r.World.Pool("apps").Image)
		}
	})
}

func TestCancelLeavesTheGoalThatAColleagueHasReachedByHand(t *testing.T) {
	pinned(t, func(t *testing.T, r *rig.Rig) {
		id := failCanary(t, r, "1.10.0")
		r.Operator("bob").Succeed(upgrade.ReplaceRequest{Machines: r.Machines("apps")})
		r.Expect(r.Cancel(id), ops.StateCancelled)
		expectGoal(t, r, "1.10.0")
		r.Succeed(rollback)
		expectImage(t, r, "1.9.0")
	})
}
