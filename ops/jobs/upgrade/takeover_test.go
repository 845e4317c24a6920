package upgrade_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func TestAColleagueFinishesAClustersUpgrade(t *testing.T) {
	fleet := at132(twoPools + ", {name: own, kind: aks-machines, count: 1}")
	for name, reached := range map[string]func(*rig.Rig) bool{
		"in the first hop":  func(*rig.Rig) bool { return true },
		"while AKS rolls":   func(r *rig.Rig) bool { return len(r.World.VMs("apps")) > 2 },
		"in a pool of ours": func(r *rig.Rig) bool { return len(r.World.VMs("own")) > 1 },
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
				id := r.Start(prodTo("1.34"))
				time.Sleep(5 * time.Second)
				r.WaitFor(id, name, func(ops.Status) bool { return reached(r) })
				r.Crash()
				time.Sleep(10 * time.Minute)
				bob := r.Colleague("bob")
				plan := bob.Plan(ops.TakeOver{ID: id, Verb: ops.VerbResume})
				rig.Says(t, rig.PlanText(plan), slices.Concat(r.Machines("apps"), r.Machines("own"), []string{"kubernetes-version: 1.34"})...)
				bob.Expect(bob.Wait(bob.StartPlan(plan)), ops.StateSucceeded)
				expectVersions(t, r, "prod", "1.34.3 apps=1.34.3 system=1.34.3 own=1.34.3")
			})
		})
	}
}

func TestThePoolOfACancelledAKSUpgradeGetsItsOwnSettingsBack(t *testing.T) {
	for _, finisher := range []string{"fleettui", "another write"} {
		t.Run(finisher, func(t *testing.T) {
			rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 6), slow), func(t *testing.T, r *rig.Rig) {
				own := r.World.Pool("apps").UpgradeSettings
				id := r.Start(upgradeApps(rollout.Options{MaxSurge: "2"}))
				waitForStep(r, id, "upgraded")
				r.Restart()
				bob := r.Colleague("bob")
				plan := bob.Plan(ops.TakeOver{ID: id, Verb: ops.VerbCancel})
				rig.Says(t, rig.PlanText(plan), "max-surge: 2", "A cancel in mid-roll cannot put them back")
				rig.Says(t, bob.Expect(bob.Wait(bob.StartPlan(plan)), ops.StateCancelled).Progress.Summary, "its own were maxSurge", "upgrade prod/apps --resume-failed-upgrade")
				const problem = "upgrade settings of a job that stopped"
				problems := func() string {
					return strings.Join(model.Map(diagnose.Problems(bob.Load()), func(p *diagnose.Problem) string { return p.What }), "\n")
				}
				rig.Says(t, problems(), problem)

				if finisher != "fleettui" {
					pool := bob.Pool("apps")
					_, err := bob.App.Azure.ChangePool(t.Context(), pool.PoolRef, model.PoolChange{ETag: pool.Agent.ETag})
					rig.Must(t, err)
					time.Sleep(time.Hour)
					rig.Says(t, rig.PlanText(bob.Plan(upgradeApps(rollout.Options{}))), "restore its upgrade settings")
				}
				bob.Succeed(upgradeApps(rollout.Options{ResumeFailed: finisher == "fleettui"}))
				if expectSettings(t, r, own); strings.Contains(problems(), problem) || !bob.Plan(upgradeApps(rollout.Options{})).Empty() {
					t.Errorf("something is left: %s", problems())
				}
			})
		})
	}
}
