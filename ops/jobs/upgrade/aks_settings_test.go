package upgrade_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func poolWith(count int, settings string) string {
	return outdatedPool(model.KindAKSScaleSet, count) + ", upgradeSettings: {" + settings + "}"
}

func consentWords(plan *ops.Plan) string {
	return strings.Join(model.Map(plan.Consents, func(c ops.Consent) string { return c.Word }), " ")
}

func TestThePoolsOwnSettingsAreTheDefault(t *testing.T) {
	for _, c := range []struct {
		name, settings    string
		options           rollout.Options
		says              string
		most, least, puts int
	}{
		{"in place", "maxSurge: '0', maxUnavailable: '1'", rollout.Options{}, "maxSurge 0, maxUnavailable 1, drainTimeoutInMinutes 30. This job changes none", 4, 3, 0},
		{"a share rounds up", "maxSurge: '0', maxUnavailable: '30%'", rollout.Options{}, "2 (30%)", 4, 2, 0},
		{"a wide surge", "maxSurge: '50%', nodeSoakDurationInMinutes: 1", rollout.Options{}, "nodeSoakDurationInMinutes 1. This job changes none", 6, 4, 0},
		{"the same by flag", "maxSurge: '50%'", rollout.Options{MaxSurge: "2"}, "changes none", 6, 4, 0},
		{"unavailable alone", "maxSurge: '50%'", rollout.Options{MaxUnavailable: "1"}, "changes maxSurge from 50% to 0 and maxUnavailable from 0 to 1", 4, 3, 2},
		{"none unavailable", "maxSurge: '1'", rollout.Options{MaxUnavailable: "0"}, "changes none", 5, 4, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			rig.Run(t, world(poolWith(4, c.settings), slow), func(t *testing.T, r *rig.Rig) {
				own, seen, plan := r.World.Pool("apps").UpgradeSettings, watch(t, r), r.Plan(upgradeApps(c.options))
				rig.Says(t, rig.PlanText(plan), c.says)
				r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
				seen.expectBounds(t, c.most, c.least)
				expectPool(t, r, 4, 0)
				if expectSettings(t, r, own); poolPuts(r) != c.puts {
					t.Errorf("%d PUTs, want %d", poolPuts(r), c.puts)
				}
			})
		})
	}
}

func TestMaxBlockedNodesBoundsTheSurge(t *testing.T) {
	for _, blocked := range []string{"2", "5%"} {
		rig.Run(t, world(poolWith(21, "maxSurge: '1', undrainableNodeBehavior: Cordon, maxBlockedNodes: '"+blocked+"'")), func(t *testing.T, r *rig.Rig) {
			own := r.World.Pool("apps").UpgradeSettings
			r.Refused(upgradeApps(rollout.Options{MaxSurge: "3"}), "maxBlockedNodes is "+blocked, "--max-surge 2")
			r.Succeed(upgradeApps(rollout.Options{MaxSurge: "2"}))
			expectSettings(t, r, own)
		})
	}
}

func TestARollbackUnderAnUpgradeChannel(t *testing.T) {
	const pool = `kind: aks-scaleset, count: 2, outdated: true, version: 1.33.6`
	toVersion := upgrade.Request{Pools: []string{"apps"}, Version: "1.34"}
	rig.Run(t, world(pool, "  autoUpgrade: true"), func(t *testing.T, r *rig.Rig) {
		r.Succeed(toVersion)
		plan := r.Plan(rollback)
		rig.Says(t, rig.PlanText(plan), "the node image may stay")
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		for _, node := range nodes(t, r) {
			rig.Says(t, node.Status.NodeInfo.KubeletVersion, "1.33.6")
		}
	})
	rig.Run(t, world(pool, "  autoUpgrade: true"), func(t *testing.T, r *rig.Rig) {
		r.Succeed(upgradeApps(rollout.Options{}))
		r.Refused(rollback, "only its image would go back")
	})
	rig.Run(t, world(pool, "  upgradeChannel: stable"), func(t *testing.T, r *rig.Rig) {
		r.Succeed(toVersion)
		r.Refused(rollback, "channel stable")
	})
}

func TestForceUpgradeWantsConsent(t *testing.T) {
	pool := outdatedPool(model.KindAKSScaleSet, 2)
	rig.Run(t, world(pool, stuck, "  forceUpgrade: 72h"), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(upgradeApps(rollout.Options{}))
		rig.Says(t, rig.PlanText(plan), "AKS will ignore PDBs")
		rig.Says(t, consentWords(plan), "force")
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
	})
	rig.Run(t, world(pool, "  forceUpgrade: -1h"), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(upgradeApps(rollout.Options{}))
		if len(plan.Consents) > 0 {
			t.Errorf("an override that has lapsed wants %v", plan.Consents)
		}
		rig.Must(t, r.World.ForceUpgrade("apps", time.Now().Add(time.Hour)))
		rig.Says(t, r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed).Error, "since the plan, forceUpgrade")
		expectPool(t, r, 2, 2)
	})
}

func withoutContext(world string) string { return strings.Replace(world, "  context: lab\n", "", 1) }

func TestAKSRollsAPoolWithNoContext(t *testing.T) {
	for name, c := range map[string]struct{ pool, more, version string }{
		"a scale set":          {outdatedPool(model.KindAKSScaleSet, 3), "", ""},
		"VMs":                  {outdatedPool(model.KindAKSVMs, 3), "", ""},
		"a version":            {"count: 3, version: 1.33.6", "", "1.34"},
		"no role on the group": {outdatedPool(model.KindAKSScaleSet, 3), "  noNodeGroupRole: true", ""},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, withoutContext(world(c.pool, c.more, slow)), func(t *testing.T, r *rig.Rig) {
				r.Refused(upgrade.Request{All: true, Version: c.version}, "or name the pool")
				request := upgrade.Request{Pools: []string{"apps"}, Version: c.version, Rollout: rollout.Options{MaxSurge: "2"}}
				own, plan := r.World.Pool("apps").UpgradeSettings, r.Plan(request)
				rig.Says(t, rig.PlanText(plan), "not checked: its pods")
				rig.Says(t, consentWords(plan), "unchecked")
				status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
				if status.Progress.Done != 3 || outdatedVMs(r, "apps") > 0 || !r.Plan(request).Empty() {
					t.Error(rig.JobText(status))
				}
				expectSettings(t, r, own)
			})
		})
	}
}

func TestAnUpgradeWithNoContextIsResumedOrCancelled(t *testing.T) {
	for _, want := range []ops.State{ops.StateSucceeded, ops.StateCancelled} {
		rig.Run(t, withoutContext(world(outdatedPool(model.KindAKSScaleSet, 4), slow)), func(t *testing.T, r *rig.Rig) {
			id := r.Start(upgradeApps(rollout.Options{MaxSurge: "2"}))
			waitForStep(r, id, "upgraded")
			r.Operator("bob").Refused(upgradeApps(rollout.Options{}), "AKS is busy")
			if r.Restart(); want == ops.StateSucceeded {
				r.Expect(r.Resume(id), want)
			} else {
				rig.Says(t, r.Expect(r.Cancel(id), want).Progress.Summary, "is Canceled", "its own were maxSurge 10%")
			}
			if left := outdatedVMs(r, "apps"); left > 0 != (want == ops.StateCancelled) {
				t.Errorf("%s, with %d machines outdated", want, left)
			}
		})
	}
}

func TestAKSRollsAPrivateClusterThatCannotBeReached(t *testing.T) {
	second := "  - {name: more, " + outdatedPool(model.KindAKSScaleSet, 1) + "}"
	request := upgrade.Request{Pools: []string{"apps", "more"}}
	for name, outage := range map[string]kubeapi.Outage{"refused": kubeapi.Refuse, "silent": kubeapi.Hang} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 2), second, "  private: true"), func(t *testing.T, r *rig.Rig) {
				if plan := r.Plan(request); len(plan.Consents) > 0 {
					t.Errorf("a cluster that answers wants %v", plan.Consents)
				}
				r.World.APIServer("prod").SetOutage(outage)
				r.Restart()
				r.Refused(upgrade.Request{All: true}, "or name the pool")
				plan := r.Plan(request)
				rig.Says(t, rig.PlanText(plan), "not checked: its pods", "API server", "private cluster")
				rig.Says(t, consentWords(plan), "unchecked")
				status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
				if text := rig.JobText(status); outdatedVMs(r, "apps")+outdatedVMs(r, "more") > 0 || strings.Contains(text, "Lease") {
					t.Error(text)
				}
			})
		})
	}
	// A public cluster that does not answer is down, and rolling its nodes would not help.
	rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 2), second), func(t *testing.T, r *rig.Rig) {
		r.World.APIServer("prod").SetOutage(kubeapi.Refuse)
		r.Refused(request, "cannot reach the API server")
	})
}
