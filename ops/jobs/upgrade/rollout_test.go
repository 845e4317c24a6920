package upgrade_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

var declaredKinds = []model.PoolKind{model.KindAKSMachines, model.KindVMs, model.KindScaleSet}

const (
	web = "  workloads: [{name: web, pool: apps, replicas: 4, budget: {maxUnavailable: '1'}}, {name: agent, kind: daemonset}]"
	// stuck has a budget that can never pass.
	stuck = "  workloads: [{name: db, pool: apps, budget: {minAvailable: '1'}}]"
	slow  = "azure: {createLatency: 10s, deleteLatency: 3s}"
)

func TestEachDeclaredKindRollsWithinItsBounds(t *testing.T) {
	for _, kind := range declaredKinds {
		for name, c := range map[string]struct {
			options      rollout.Options
			most, fewest int
		}{
			"surge":    {rollout.Options{MaxSurge: "25%"}, 8, 6},
			"in place": {rollout.Options{MaxSurge: "0", MaxUnavailable: "45%"}, 6, 4},
		} {
			t.Run(string(kind)+" "+name, func(t *testing.T) {
				rig.Run(t, world(outdatedPool(kind, 6), web), func(t *testing.T, r *rig.Rig) {
					seen := watch(t, r)
					status := r.Succeed(upgradeApps(c.options))
					expectPool(t, r, 6, 0)
					seen.expectBounds(t, c.most, c.fewest)
					if worst := seen.worst(); worst.inAzure != c.most || worst.available != c.fewest || seen.fewestReady("web") < 3 {
						t.Errorf("the bounds were not used, or the budget was broken: %+v", worst)
					}
					if !kind.Has(model.GrowsByCount) && zones(r) != "112233" {
						t.Errorf("the zones are %s", zones(r))
					}
					limit := time.Minute
					if kind.Has(model.GrowsByCount) {
						limit = 3 * time.Minute // boots of a second outrun our half of the scale set's lists
					}
					if took := status.Changed.Sub(status.Started); took > limit || status.Progress.Done != 6 || status.Progress.Total != 6 {
						t.Errorf("after %s: %s", took, rig.JobText(status))
					}
					if again := r.Plan(upgradeApps(c.options)); !again.Empty() || again.Refused() || r.Pool("apps").Record.Rollout != nil {
						t.Errorf("an up-to-date pool gives:\n%s", rig.PlanText(again))
					}
				})
			})
		}
	}
}

func TestThePlanGivesWholeNumbersAndWritesNothing(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 12), web), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(upgradeApps(rollout.Options{MaxUnavailable: "10%"}))
		rig.Says(t, rig.PlanText(plan), "2 (10%): at most 14 machines", "1 (10%): at least 11 available", "the image is 202610.06.0, not 202612.08.0")
		if len(plan.Targets) != 12 || len(r.Writes()) > 0 {
			t.Errorf("%d targets; wrote %v", len(plan.Targets), r.Writes())
		}
		r.Refused(upgradeApps(rollout.Options{MaxSurge: "0", MaxUnavailable: "5%"}), "both zero")
	})
}

func TestMistakesInARequestAreUsageErrors(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 1)), func(t *testing.T, r *rig.Rig) {
		apps := []string{"apps"}
		for want, request := range map[string]upgrade.Request{
			"--all":                {},
			"--max-surge":          upgradeApps(rollout.Options{MaxSurge: "-1"}),
			"--max-unavailable":    upgradeApps(rollout.Options{MaxUnavailable: "101%"}),
			"--canary":             upgradeApps(rollout.Options{Canary: new(-1)}),
			"--recreate":           upgradeApps(rollout.Options{Recreate: true, MaxSurge: "1"}),
			"--rollback":           {Pools: apps, Rollback: true, Image: "latest"},
			"--kubernetes-version": {Pools: apps, Version: "new"},
			"--image":              {Pools: apps, Image: "/a/../b"},
			"--stages":             {Pools: apps, Stages: "rest,1"},
			"--soak":               {Pools: apps, Soak: time.Hour},
		} {
			_, err := r.TryPlan(request)
			if usage, ok := errors.AsType[*ops.UsageError](err); !ok || !strings.Contains(usage.Message, want) {
				t.Errorf("a mistake in %s gives %v", want, err)
			}
		}
	})
}

func TestHangingDeletesNeverRaiseThePoolPastItsSurge(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 3), "mishaps: [{kind: delete-hangs, delay: 1m}, {kind: fails, skip: 1, times: 1}]"), func(t *testing.T, r *rig.Rig) {
		seen := watch(t, r)
		r.Succeed(upgradeApps(rollout.Options{MaxSurge: "25%"}))
		seen.expectBounds(t, 4, 3)
		expectPool(t, r, 3, 0)
	})
}

func TestANodeThatIsReadyBeforeAzureAnswersMustStillPass(t *testing.T) {
	for _, kind := range declaredKinds {
		t.Run(string(kind), func(t *testing.T) {
			rig.Run(t, world(outdatedPool(kind, 2), "faults: [{method: GET, path: '/(virtualMachines|machines)$', delay: 2s}]"), func(t *testing.T, r *rig.Rig) {
				seen := watch(t, r)
				if r.Succeed(upgradeApps(rollout.Options{Canary: new(0)})); seen.worst().proven != 2 {
					t.Errorf("a cordon left only %d nodes that had passed", seen.worst().proven)
				}
			})
		})
	}
}

func TestRequestsWithLostRepliesHoldTheirSlots(t *testing.T) {
	for _, kind := range declaredKinds {
		t.Run(string(kind), func(t *testing.T) {
			rig.Run(t, world(outdatedPool(kind, 3)), func(t *testing.T, r *rig.Rig) {
				seen := watch(t, r)
				for _, method := range []string{"PUT", "PATCH"} {
					rig.Must(t, r.World.AddFault(scenario.Fault{Method: method, LoseReply: true, Status: 504, Times: 4}))
				}
				r.Succeed(upgradeApps(rollout.Options{}))
				seen.expectBounds(t, 4, 3)
				expectPool(t, r, 3, 0)
			})
		})
	}
}

func TestASurgeNodeIsShieldedAndItsLossHoldsTheNextDrain(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindVMs, 3), slow), func(t *testing.T, r *rig.Rig) {
		seen := watch(t, r)
		id := r.Start(upgradeApps(rollout.Options{MinReady: new(15 * time.Second)}))
		waitForStep(r, id, "to stay Ready")
		time.Sleep(time.Second)
		for _, node := range nodes(t, r) {
			if node.Annotations[model.AnnotationScaleDownDisabled] != "true" {
				t.Errorf("Node %s is not shielded", node.Name)
			}
		}
		rig.Must(t, r.World.RemoveVM(r.World.VMs("apps")[3].ID))
		time.Sleep(20 * time.Second)
		if seen.worst().cordoned > 0 {
			t.Error("a node was drained for a replacement that had vanished")
		}
		r.Expect(r.Wait(id), ops.StateSucceeded)
		seen.expectBounds(t, 4, 3)
		expectPool(t, r, 3, 0)
	})
}

func TestTooLittleRoomRefusesAndOffersASmallerSurge(t *testing.T) {
	for _, kind := range []model.PoolKind{model.KindAKSMachines, model.KindAKSScaleSet} {
		for name, c := range map[string]struct{ limit, need, offer string }{
			"vCPUs":     {"quotas: [{name: cores, free: 9}]", "cores", "--max-surge 2"},
			"addresses": {"  subnets: [{name: small, free: 0}]", "subnet", "--max-surge 0 --max-unavailable 1"},
		} {
			t.Run(string(kind)+" "+name, func(t *testing.T) {
				rig.Run(t, world(outdatedPool(kind, 6), c.limit), func(t *testing.T, r *rig.Rig) {
					plan := r.Refused(upgradeApps(rollout.Options{MaxSurge: "4"}), c.need, c.offer)
					if !slices.ContainsFunc(plan.Needs, func(n ops.Need) bool { return strings.Contains(n.What, c.need) && n.Need > n.Free }) {
						t.Errorf("the needs are %+v", plan.Needs)
					}
					offered := rollout.Options{MaxSurge: "2"}
					if name == "addresses" {
						offered = rollout.Options{MaxSurge: "0", MaxUnavailable: "1"}
					}
					r.Succeed(upgradeApps(offered))
					expectPool(t, r, 6, 0)
				})
			})
		}
	}
}

func blockedUpgrade(options rollout.Options) upgrade.Request {
	request := upgradeApps(options)
	request.Drain = drain.Options{WaitBlocked: true, Timeout: 10 * time.Second}
	return request
}

func TestRunsThatFailOnOneBudgetPileNothingUp(t *testing.T) {
	for _, kind := range declaredKinds {
		t.Run(string(kind), func(t *testing.T) {
			rig.Run(t, world(outdatedPool(kind, 3), stuck), func(t *testing.T, r *rig.Rig) {
				r.EditConfig("count: 3", "") // the pool's size is then whatever it has
				seen := watch(t, r)
				r.Refused(upgradeApps(rollout.Options{}), "can never pass")
				for range 3 {
					status := r.Expect(r.Do(blockedUpgrade(rollout.Options{MaxFailures: new(0)})), ops.StateFailed)
					rig.Says(t, status.Error, "PDB default/db", "left with 4 machines of 3 desired", "not replaced: ")
					expectNoMarks(t, r)
				}
				request := upgradeApps(rollout.Options{})
				request.Drain.DisableEviction = true
				r.Succeed(request)
				expectPool(t, r, 3, 0)
				if seen.expectBounds(t, 4, 3); seen.worst().cordoned > 1 {
					t.Errorf("%d nodes were cordoned at once", seen.worst().cordoned)
				}
			})
		})
	}
}

func TestAnotherOperatorTakesOverFromAJobThatIsGone(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindScaleSet, 3), stuck), func(t *testing.T, r *rig.Rig) {
		r.EditConfig("count: 3", "")
		seen := watch(t, r)
		waitForStep(r, r.Start(blockedUpgrade(rollout.Options{})), "can never pass")
		r.Crash()
		bob, request := r.Operator("bob"), upgradeApps(rollout.Options{})
		request.Drain.DisableEviction = true
		bob.Refused(request, "alice@test")
		time.Sleep(time.Minute)
		rig.Says(t, rig.PlanText(bob.Succeed(request).Plan), "adopt")
		seen.expectBounds(t, 4, 3)
		expectPool(t, r, 3, 0)
	})
}

func TestOldNodesAreSteeredAndOnlyTheDrainingOnesCordoned(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 6), web), func(t *testing.T, r *rig.Rig) {
		seen := watch(t, r)
		r.Succeed(upgradeApps(rollout.Options{}))
		if worst := seen.worst(); !worst.steered || worst.cordoned != 1 {
			t.Errorf("steered: %v; most cordoned at once: %d", worst.steered, worst.cordoned)
		}
	})
}

func TestKilledAtAnyWriteARolloutResumesToTheSameEnd(t *testing.T) {
	for kind, count := range map[model.PoolKind]int{model.KindAKSMachines: 2, model.KindVMs: 1, model.KindScaleSet: 1} {
		t.Run(string(kind), func(t *testing.T) {
			var seen *witness
			rig.EachCrash(t, world(outdatedPool(kind, count), "  workloads: [{name: web, pool: apps}]"), func(t *testing.T, r *rig.Rig) ops.Request {
				seen = watch(t, r)
				return upgradeApps(rollout.Options{MinReady: new(time.Duration(0))})
			}, func(t *testing.T, r *rig.Rig, _ ops.Status) {
				expectPool(t, r, count, 0)
				seen.expectBounds(t, count+1, count)
				if made := len(r.World.BootTimes("apps")); made != count {
					t.Errorf("%d machines were made", made)
				}
			})
		})
	}
}

func TestBrokenMachinesGoFirst(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 5)+", notReady: 1, noNode: 1"), func(t *testing.T, r *rig.Rig) {
		status := r.Succeed(upgradeApps(rollout.Options{}))
		var deleted []string
		for _, line := range status.Log {
			if names, isDelete := strings.CutPrefix(line.Text, "delete-machines "); isDelete {
				deleted = append(deleted, strings.Split(strings.Fields(names)[0], ",")...)
			}
		}
		broken := []string{status.Plan.Targets[0].Name, status.Plan.Targets[1].Name}
		if !slices.Contains(deleted[:2], broken[0]) || !slices.Contains(deleted[:2], broken[1]) {
			t.Errorf("deleted %v, want %v first", deleted, broken)
		}
		expectPool(t, r, 5, 0)
	})
}

func TestANewNodeMustRunItsDaemonSetPods(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 2), "  workloads: [{name: cni, kind: daemonset}]"), func(t *testing.T, r *rig.Rig) {
		// The old nodes keep their Ready pods, as under the OnDelete strategy.
		sets := r.World.Client("prod").AppsV1().DaemonSets("default")
		cni, err := sets.Get(t.Context(), "cni", metav1.GetOptions{})
		rig.Must(t, err)
		cni.Spec.Template.Annotations = map[string]string{kubelet.StartDelayAnnotation: kubelet.Never}
		_, err = sets.Update(t.Context(), cni, metav1.UpdateOptions{})
		rig.Must(t, err)

		status := r.Expect(r.Do(upgradeApps(rollout.Options{JoinTimeout: time.Minute})), ops.StateFailed)
		rig.Says(t, status.Error, "the canary failed", "DaemonSet default/cni")
		expectPool(t, r, 2, 2)
	})
}

func TestTheFailureBudgetStopsTheJobResumably(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 3), "mishaps: [{kind: fails, skip: 1}]"), func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(upgradeApps(rollout.Options{MaxFailures: new(1)})), ops.StateFailed)
		rig.Says(t, status.Error, "2 failures", "--max-failures 1")
		expectPool(t, r, 3, 2)
		r.World.ClearMishaps()
		r.Expect(r.Resume(status.ID), ops.StateSucceeded)
		expectPool(t, r, 3, 0)
	})
}

func TestTheProgressDeadlineStopsTheJobResumably(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 2), "mishaps: [{kind: delete-hangs}]"), func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(upgradeApps(rollout.Options{ProgressDeadline: 2 * time.Minute})), ops.StateFailed)
		rig.Says(t, status.Error, "progress deadline", "still being deleted")
		r.World.ClearMishaps()
		r.Expect(r.Resume(status.ID), ops.StateSucceeded)
		expectPool(t, r, 2, 0)
	})
}

func TestABlockedNodeIsSkippedOrBypassed(t *testing.T) {
	for verb, outdated := range map[ops.Verb]int{ops.VerbSkip: 1, ops.VerbBypass: 0} {
		t.Run(string(verb), func(t *testing.T) {
			rig.Run(t, world(outdatedPool(model.KindAKSMachines, 3), stuck), func(t *testing.T, r *rig.Rig) {
				id := r.Start(blockedUpgrade(rollout.Options{}))
				waitForStep(r, id, "can never pass")
				steps := r.Status(id).Progress.Steps
				offered := steps[slices.IndexFunc(steps, func(step ops.Step) bool { return step.Offer == verb })]
				r.Send(id, ops.Control{Verb: verb, Target: offered.Target})
				r.Expect(r.Wait(id), map[ops.Verb]ops.State{ops.VerbSkip: ops.StateFailed, ops.VerbBypass: ops.StateSucceeded}[verb])
				expectPool(t, r, 3, outdated)
			})
		})
	}
}

func TestAPausedRolloutStandsStillAndOutlivesEvictions(t *testing.T) {
	for _, kind := range declaredKinds {
		t.Run(string(kind), func(t *testing.T) {
			rig.Run(t, world(outdatedPool(kind, 3)), func(t *testing.T, r *rig.Rig) {
				seen := watch(t, r)
				id := r.Start(upgradeApps(rollout.Options{}))
				waitForStep(r, id, "replaced")
				r.Send(id, ops.Control{Verb: ops.VerbPause})
				time.Sleep(5 * time.Second)
				for _, outdated := range []bool{true, false} {
					vms := r.World.VMs("apps")
					rig.Must(t, r.World.EvictVM(vms[slices.IndexFunc(vms, func(vm arm.VM) bool { return vm.Outdated == outdated })].ID))
				}
				expectStill(t, r, 30*time.Second)
				r.Expect(r.Resume(id), ops.StateSucceeded)
				seen.expectBounds(t, 4, 1)
				expectPool(t, r, 3, 0)
			})
		})
	}
}

func TestBoundsChangeWhileItRuns(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 8), slow), func(t *testing.T, r *rig.Rig) {
		seen := watch(t, r)
		id := r.Start(upgradeApps(rollout.Options{}))
		if err := r.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbSet, Target: "max-surge", Value: "many"}); err == nil {
			t.Error("a surge of many was accepted")
		}
		waitForStep(r, id, "replaced")
		r.Send(id, ops.Control{Verb: ops.VerbSet, Target: "max-surge", Value: "50%"})
		r.Expect(r.Wait(id), ops.StateSucceeded)
		if most := seen.worst().inAzure; most != 12 {
			t.Errorf("Azure held up to %d machines", most)
		}
		expectPool(t, r, 8, 0)
	})
}

func TestCancelReturnsThePoolToItsCount(t *testing.T) {
	for _, kind := range declaredKinds {
		for _, stage := range []string{"creating", "checking", "draining", "deleting"} {
			for surge, unavailable := range map[string]string{"2": "0", "0": "2"} {
				t.Run(string(kind)+" "+stage+" surge "+surge, func(t *testing.T) {
					pods := "  workloads: [{name: web, pool: apps, replicas: 4, stopDelay: 3s}]"
					rig.Run(t, world(outdatedPool(kind, 4), pods, slow), func(t *testing.T, r *rig.Rig) {
						seen := watch(t, r)
						id := r.Start(upgradeApps(rollout.Options{MaxSurge: surge, MaxUnavailable: unavailable, Canary: new(0)}))
						waitForStep(r, id, stage)
						time.Sleep(time.Second)
						r.Expect(r.Cancel(id), ops.StateCancelled)
						if outdatedVMs(r, "apps") < 2 {
							t.Errorf("the rollout went on: %s", rig.JobText(r.Status(id)))
						}
						expectPool(t, r, 4, outdatedVMs(r, "apps"))
						seen.expectBounds(t, map[string]int{"2": 6, "0": 4}[surge], map[string]int{"2": 4, "0": 2}[surge])
					})
				})
			}
		}
	}
}

func TestSomeoneElsesOvershootFreezesTheJobUntilItIsOver(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindVMs, 3), slow), func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgradeApps(rollout.Options{MinReady: new(10 * time.Second)}))
		waitForStep(r, id, "to stay Ready")
		rig.Must(t, r.World.ScalePool("apps", 6))
		rig.Says(t, waitForHold(r, id, "someone else added").Progress.Frozen(), "has 6 machines and its bound is 4")
		expectStill(t, r, time.Minute)
		rig.Must(t, r.World.ScalePool("apps", 4))
		r.Expect(r.Wait(id), ops.StateSucceeded)
		if got := r.World.Pool("apps").InAzure; got != 3 || outdatedVMs(r, "apps") != 0 {
			t.Errorf("the pool has %d machines, %d outdated", got, outdatedVMs(r, "apps"))
		}
	})
}

func TestAnOutageFreezesTheJobAndSpendsNoDeadline(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 3), web, slow), func(t *testing.T, r *rig.Rig) {
		seen := watch(t, r)
		id := r.Start(upgradeApps(rollout.Options{ProgressDeadline: 45 * time.Second}))
		waitForStep(r, id, "creating")
		r.World.BreakAPIServer("prod")
		waitForHold(r, id, "unreachable")
		time.Sleep(time.Minute)
		r.World.MendAPIServer("prod")
		r.Expect(r.Wait(id), ops.StateSucceeded)
		seen.expectBounds(t, 4, 3)
		expectPool(t, r, 3, 0)
	})
}

func TestCancellingAJobThatAnotherHasFinishedChangesNothing(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindScaleSet, 2), "mishaps: [{kind: fails, times: 1}]"), func(t *testing.T, r *rig.Rig) {
		failed := r.Expect(r.Do(upgradeApps(rollout.Options{})), ops.StateFailed)
		r.Succeed(upgradeApps(rollout.Options{}))
		r.Expect(r.Cancel(failed.ID), ops.StateCancelled)
		expectPool(t, r, 2, 0)
		if pool := r.World.Pool("apps"); pool.Image != pool.LatestImage || r.Pool("apps").Record.Previous == nil {
			t.Errorf("the later job's goal was taken back: the model is %s", pool.Image)
		}
	})
}

func TestAJobThatAResizeHasOvertakenLeavesTheNewCount(t *testing.T) {
	for _, kind := range declaredKinds {
		t.Run(string(kind), func(t *testing.T) {
			rig.Run(t, world(outdatedPool(kind, 3), "mishaps: [{kind: fails, times: 1}]"), func(t *testing.T, r *rig.Rig) {
				failed := r.Expect(r.Do(upgradeApps(rollout.Options{})), ops.StateFailed)
				r.Succeed(resize.ScaleRequest{Pool: "apps", To: new(2)})
				rig.Says(t, r.Expect(r.Resume(failed.ID), ops.StateFailed).Error, "a later job has resized")
				r.Expect(r.Cancel(failed.ID), ops.StateCancelled)
				expectPool(t, r, 2, 2)
			})
		})
	}
}

func TestPodsThatDoNotComeBackKeepTheOldNode(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindVMs, 2), "  workloads: [{name: web, pool: apps, replicas: 2, startDelay: 1h}]"), func(t *testing.T, r *rig.Rig) {
		seen := watch(t, r)
		status := r.Expect(r.Do(upgradeApps(rollout.Options{ProgressDeadline: time.Minute})), ops.StateFailed)
		rig.Says(t, status.Error, "default/web", "not replaced")
		if expectPool(t, r, 3, 2); seen.fewestReady("web") != 1 {
			t.Errorf("as few as %d replicas were Ready", seen.fewestReady("web"))
		}
	})
}

func TestRecreateRemovesEveryOldMachineFirst(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindVMs, 3), "  workloads: [{name: web, pool: apps, replicas: 3}]"), func(t *testing.T, r *rig.Rig) {
		mixed := false
		r.World.Observe(func(truth arm.Truth) {
			vms := truth.VMs("apps")
			mixed = mixed || len(vms) > 1 && vms[0].Outdated != vms[len(vms)-1].Outdated
		})
		r.Succeed(upgradeApps(rollout.Options{Recreate: true}))
		if expectPool(t, r, 3, 0); mixed || zones(r) != "123" {
			t.Errorf("old and new ran together: %v; zones: %s", mixed, zones(r))
		}
	})
}

func TestNoReplacementStartsOutsideTheWindow(t *testing.T) {
	// Virtual time starts at midnight UTC.
	const window = `  maintenance: [{name: aksManagedNodeOSUpgradeSchedule, properties: {maintenanceWindow: {schedule: {daily: {intervalDays: 1}}, durationHours: 4, startTime: "00:03"}}}]`
	for _, kind := range []model.PoolKind{model.KindAKSMachines, model.KindAKSScaleSet} {
		t.Run(string(kind), func(t *testing.T) {
			request := upgradeApps(rollout.Options{InWindow: true, ProgressDeadline: time.Minute})
			rig.Run(t, world(outdatedPool(kind, 2)), func(t *testing.T, r *rig.Rig) { r.Refused(request, "no maintenance window") })
			rig.Run(t, world(outdatedPool(kind, 2), window), func(t *testing.T, r *rig.Rig) {
				id := r.Start(request)
				waitForHold(r, id, "opens Sat 1 Jan 00:03 UTC")
				time.Sleep(time.Second)
				expectStill(t, r, 170*time.Second)
				r.Expect(r.Wait(id), ops.StateSucceeded)
				expectPool(t, r, 2, 0)
			})
		})
	}
}
