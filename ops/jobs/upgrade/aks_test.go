package upgrade_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func poolPuts(r *rig.Rig) int {
	return len(slices.DeleteFunc(r.World.Requests(), func(request arm.Request) bool {
		return request.Method != http.MethodPut || !strings.Contains(request.Path, "/agentPools/")
	}))
}

func expectSettings(t *testing.T, r *rig.Rig, want arm.UpgradeSettings) {
	t.Helper()
	if got := r.World.Pool("apps").UpgradeSettings; got != want {
		t.Errorf("the pool's settings are %+v, want %+v", got, want)
	}
}

func TestAKSIsFollowedNodeByNode(t *testing.T) {
	for _, kind := range []model.PoolKind{model.KindAKSScaleSet, model.KindAKSVMs} {
		t.Run(string(kind), func(t *testing.T) {
			pods := "  workloads: [{name: web, pool: apps, replicas: 6, startDelay: 4s, stopDelay: 1s, budget: {maxUnavailable: '1'}}]"
			rig.Run(t, world(outdatedPool(kind, 6), pods, slow), func(t *testing.T, r *rig.Rig) {
				own, seen := r.World.Pool("apps").UpgradeSettings, watch(t, r)
				id := r.Start(upgradeApps(rollout.Options{MaxSurge: "25%"}))
				for _, text := range []string{"surging", "draining waits on PDB default/web", "reimaging", "upgraded"} {
					waitForStep(r, id, text)
				}
				if gauge := r.Status(id).Progress.Gauges[0]; gauge != (ops.Gauge{Name: "surge", Value: 2, Limit: 2}) {
					t.Errorf("the gauge is %+v", gauge)
				}
				for _, control := range []ops.Control{{Verb: ops.VerbPause}, {Verb: ops.VerbSkip, Target: "any"}, {Verb: ops.VerbSet, Target: "max-surge", Value: "3"}} {
					if err := r.App.Send(t.Context(), id, control); !ops.IsRefusal(err) {
						t.Errorf("%s gives %v", control.Verb, err)
					}
				}
				status := r.Expect(r.Wait(id), ops.StateSucceeded)
				if status.Progress.Done != 6 || slices.ContainsFunc(status.Progress.Steps, func(step ops.Step) bool { return !step.State.Over() }) {
					t.Error(rig.JobText(status))
				}
				seen.expectBounds(t, 8, 6)
				expectPool(t, r, 6, 0)
				expectSettings(t, r, own)
				if again := r.Plan(upgradeApps(rollout.Options{})); !again.Empty() || again.Refused() {
					t.Errorf("an up-to-date pool gives:\n%s", rig.PlanText(again))
				}
			})
		})
	}
}

func TestWhatAKSCannotDoIsRefused(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 3)+", system: true", stuck, "  autoUpgrade: true"), func(t *testing.T, r *rig.Rig) {
		r.Refused(upgrade.Request{Pools: []string{"apps"}, Image: "202608.11.0"}, "always takes its latest")
		r.Refused(upgradeApps(rollout.Options{MaxUnavailable: "1"}), "System pool")
		r.Refused(upgradeApps(rollout.Options{}), "PDB default/db", "--wait-blocked")
		r.Refused(rollback, "pool prod/apps")
	})
}

func TestASpotPoolGetsNoSurgeSettings(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 2)+", spot: true"), func(t *testing.T, r *rig.Rig) {
		r.Refused(upgradeApps(rollout.Options{MaxSurge: "1"}), "spot")
		r.Succeed(upgradeApps(rollout.Options{}))
		if expectPool(t, r, 2, 0); poolPuts(r) > 0 {
			t.Error("the pool was written to")
		}
	})
}

func TestAFailedAKSUpgradeIsNotRestartedWithoutConsent(t *testing.T) {
	for _, how := range []string{"resume", "new job"} {
		t.Run(how, func(t *testing.T) {
			rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 3), stuck, "azure: {aksMinute: 5s}"), func(t *testing.T, r *rig.Rig) {
				own := r.World.Pool("apps").UpgradeSettings
				status := r.Expect(r.Do(blockedUpgrade(rollout.Options{MaxSurge: "2"})), ops.StateFailed)
				rig.Says(t, status.Error, "ended as Failed", "PDB default/db", "keeps this job's surge settings")
				r.Refused(blockedUpgrade(rollout.Options{}), "--resume-failed-upgrade")
				if time.Sleep(time.Minute); poolPuts(r) != 1 || r.World.Pool("apps").State != model.StateFailed {
					t.Fatalf("after %d PUTs the pool is %s", poolPuts(r), r.World.Pool("apps").State)
				}
				id := status.ID
				if how == "resume" {
					r.Send(id, ops.Control{Verb: ops.VerbResume})
				} else {
					id = r.Start(blockedUpgrade(rollout.Options{ResumeFailed: true}))
				}
				r.WaitFor(id, "it offers a bypass", func(status ops.Status) bool {
					at := slices.IndexFunc(status.Progress.Steps, func(step ops.Step) bool { return step.Offer == ops.VerbBypass })
					if at >= 0 {
						r.Send(id, ops.Control{Verb: ops.VerbBypass, Target: status.Progress.Steps[at].Target})
					}
					return !status.Owned
				})
				r.Expect(r.Wait(id), ops.StateSucceeded)
				expectPool(t, r, 3, 0)
				expectSettings(t, r, own)
			})
		})
	}
}

func TestCancelAbortsAKSAndWritesNoMore(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 4), slow), func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgradeApps(rollout.Options{MaxSurge: "2"}))
		waitForStep(r, id, "upgraded")
		rig.Says(t, r.Expect(r.Cancel(id), ops.StateCancelled).Progress.Summary, "is Canceled", "keeps this job's surge settings")
		if time.Sleep(time.Minute); poolPuts(r) != 1 || r.World.Pool("apps").State != model.StateCanceled {
			t.Errorf("after %d PUTs the pool is %s", poolPuts(r), r.World.Pool("apps").State)
		}
	})
}

func TestAnAKSUpgradeStopsIfTheLatestImageHasMoved(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 2)), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(upgradeApps(rollout.Options{MaxSurge: "2"}))
		rig.Must(t, r.World.PublishImage("apps", "202701.05.0"))
		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed)
		if rig.Says(t, status.Error, "has moved", "202701.05.0"); !status.Refused || poolPuts(r) > 0 {
			t.Errorf("something was changed: %s", rig.JobText(status))
		}
	})
}

func TestAnAKSUpgradeOutlastsErrorsAndLostReplies(t *testing.T) {
	for name, fault := range map[string]scenario.Fault{
		"lost":  {LoseReply: true, Status: 504, Times: 2},
		"error": {Status: 500, Times: 2},
		"busy":  {Status: 409, Code: "OperationNotAllowed", Message: "another operation is in progress", Times: 2},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 2)), func(t *testing.T, r *rig.Rig) {
				own := r.World.Pool("apps").UpgradeSettings
				for _, fault.Method = range []string{http.MethodPut, http.MethodPost} {
					fault.Path = "/agentPools/"
					rig.Must(t, r.World.AddFault(fault))
				}
				r.Succeed(upgradeApps(rollout.Options{MaxSurge: "2"}))
				expectPool(t, r, 2, 0)
				if expectSettings(t, r, own); len(r.World.BootTimes("apps")) != 4 {
					t.Errorf("%d boots, want 4", len(r.World.BootTimes("apps")))
				}
			})
		})
	}
}

func TestAnAbortBySomeoneElseIsNotUndoneByACrashResume(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 2), slow), func(t *testing.T, r *rig.Rig) {
		pool := r.Pool("apps").PoolRef
		id := r.Start(upgradeApps(rollout.Options{MaxSurge: "2"}))
		waitForStep(r, id, "surging")
		r.Crash()
		_, err := r.App.Engine.Env().Cloud.Abort(t.Context(), pool)
		rig.Must(t, err)
		time.Sleep(10 * time.Second)
		rig.Says(t, r.Expect(r.Resume(id), ops.StateFailed).Error, "ended as Canceled")
		if poolPuts(r) != 1 {
			t.Errorf("%d PUTs, want only the one before the abort", poolPuts(r))
		}
	})
}

func TestALateCancelLeavesALaterUpgradeRunning(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 1), slow), func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgradeApps(rollout.Options{}))
		waitForStep(r, id, "surging")
		r.Crash()
		r.Until("AKS is done", func() bool { return r.World.Pool("apps").State == model.StateSucceeded })
		rig.Must(t, r.World.PublishImage("apps", "202701.05.0"))
		rig.Must(t, r.World.UpgradePool("apps"))
		r.Expect(r.Cancel(id), ops.StateCancelled)
		if state := r.World.Pool("apps").State; !strings.HasPrefix(state, "Upgrading") {
			t.Errorf("the pool is %s", state)
		}
	})
}

func TestAStartThatWasThrottledChecksTheLatestImageAgain(t *testing.T) {
	throttled := "faults: [{method: POST, path: upgradeNodeImageVersion, status: 429, retryAfter: 1m, times: 1}]"
	rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 1), throttled), func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgradeApps(rollout.Options{}))
		waitForHold(r, id, "throttled")
		rig.Must(t, r.World.PublishImage("apps", "202701.05.0"))
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "has moved")
	})
}

func TestSomeoneElsesUpgradeShowsAndIsNotDisturbed(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 3), slow), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.UpgradePool("apps"))
		time.Sleep(25 * time.Second)
		if got, rolling := r.Pool("apps").OwnerUpgrade(); !rolling || got.Done != 1 && got.Done != 2 || got.Total != 3 || got.Surge != 1 {
			t.Errorf("it shows as %+v", got)
		}
		r.Refused(upgradeApps(rollout.Options{}), "UpgradingNodeImageVersion", "1/3 nodes completed")
	})
}

func TestKilledAtAnyWriteAnAKSUpgradeStartsOnce(t *testing.T) {
	for name, version := range map[string]string{"image": "", "version": "1.34"} {
		t.Run(name, func(t *testing.T) {
			var own arm.UpgradeSettings
			rig.EachCrash(t, world(outdatedPool(model.KindAKSScaleSet, 2)+", version: 1.33.5"), func(t *testing.T, r *rig.Rig) ops.Request {
				own = r.World.Pool("apps").UpgradeSettings
				return upgrade.Request{Pools: []string{"apps"}, Version: version, Rollout: rollout.Options{MaxSurge: "2"}}
			}, func(t *testing.T, r *rig.Rig, _ ops.Status) {
				expectPool(t, r, 2, 0)
				expectSettings(t, r, own)
				if boots := len(r.World.BootTimes("apps")); boots != 4 || poolPuts(r) != 2 {
					t.Errorf("%d boots and %d PUTs, want 4 and 2", boots, poolPuts(r))
				}
			})
		})
	}
}

// blueGreen is Azure with every AKS pool's upgrade strategy set to BlueGreen.
type blueGreen struct{ ops.Cloud }

func (c blueGreen) ReadPool(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	state, err := c.Cloud.ReadPool(ctx, pool)
	if err == nil {
		state.Agent.BlueGreen = true
	}
	return state, err
}

func TestABlueGreenPoolIsRefused(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 1)), func(t *testing.T, r *rig.Rig) {
		env := r.App.Engine.Env()
		env.Cloud = blueGreen{env.Cloud}
		r.Refused(upgradeApps(rollout.Options{}), "BlueGreen")
	})
}

func TestALateResumeDoesNotRestartAnUpgradeThatAColleagueAborted(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSScaleSet, 3)+", version: 1.33.5", slow), func(t *testing.T, r *rig.Rig) {
		pool, id := r.Pool("apps").PoolRef, r.Start(upgradeApps(rollout.Options{}))
		waitForStep(r, id, "surging")
		_, err := r.App.Azure.Abort(t.Context(), pool)
		rig.Must(t, err)
		r.Expect(r.Wait(id), ops.StateFailed)

		bob := r.Operator("bob")
		bob.Succeed(upgradeApps(rollout.Options{ResumeFailed: true}))
		later := bob.Start(upgrade.Request{Pools: []string{"apps"}, Version: "1.34"})
		waitForStep(bob, later, "surging")
		bob.Expect(bob.Cancel(later), ops.StateCancelled)

		rig.Says(t, r.Expect(r.Resume(id), ops.StateFailed).Error, "someone else began its upgrade to Kubernetes 1.34")
		if r.Expect(r.Cancel(id), ops.StateCancelled); r.World.Pool("apps").State != model.StateCanceled {
			t.Errorf("the pool is %s", r.World.Pool("apps").State)
		}
	})
}
