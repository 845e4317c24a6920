package upgrade_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// autoscaled is a world whose pool has 3 machines.
func autoscaled(kind model.PoolKind, least, most int, more ...string) string {
	return world(fmt.Sprintf("kind: %s, count: 3, autoscaled: true, min: %d, max: %d", kind, least, most), more...)
}

// expectLimits lets the autoscaler scan first, so that it makes any machine that a limit still calls for.
func expectLimits(t *testing.T, r *rig.Rig, count, least, most int) {
	t.Helper()
	time.Sleep(2 * time.Minute)
	if spec := r.World.Pool("apps").Spec; spec.Min != least || spec.Max != most {
		t.Errorf("the limits are %d to %d, want %d to %d", spec.Min, spec.Max, least, most)
	}
	expectPool(t, r, count, 0)
}

func replaceFirst(r *rig.Rig, options rollout.Options) upgrade.ReplaceRequest {
	return upgrade.ReplaceRequest{Machines: r.Machines("apps")[:1], Rollout: options}
}

func awaitRaise(r *rig.Rig) {
	r.Until("the minimum is raised and the pool is idle", func() bool {
		pool := r.World.Pool("apps")
		return pool.Spec.Min == 4 && pool.State == "Succeeded"
	})
}

func TestAnAutoscaledPoolSurgesWhereverItIsBetweenItsLimits(t *testing.T) {
	for _, kind := range []model.PoolKind{model.KindAKSScaleSet, model.KindAKSVMs} {
		for _, limits := range [][2]int{{3, 5}, {1, 5}, {1, 3}, {3, 3}} {
			for _, job := range []string{"replace", "replace all", "repair", "delete"} {
				least, most := limits[0], limits[1]
				t.Run(fmt.Sprintf("%s %d to %d %s", kind, least, most, job), func(t *testing.T) {
					rig.Run(t, autoscaled(kind, least, most, web), func(t *testing.T, r *rig.Rig) {
						chosen, count, fewest := r.Machines("apps")[:1], 3, 3
						r.World.Observe(func(truth arm.Truth) { fewest = min(fewest, truth.Pool("apps").Count) })
						var request ops.Request
						switch job {
						case "replace":
							request = upgrade.ReplaceRequest{Machines: chosen}
						case "replace all":
							chosen = r.Machines("apps")
							request = upgrade.ReplaceRequest{Machines: chosen, Rollout: rollout.Options{MaxSurge: "2"}}
						case "repair":
							rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), chosen[0], time.Now().Add(-2*time.Hour)))
							request = repair.Request{Pool: "apps"}
						case "delete":
							chosen, count = r.Machines("apps")[:2], least
							request = deletejob.Request{Machines: chosen}
						}
						r.Succeed(request)
						expectGone(t, r, chosen)
						if expectLimits(t, r, count, least, most); fewest < least {
							t.Errorf("the count fell to %d", fewest)
						}
					})
				})
			}
		}
	}
}

func TestWithNoSurgeAnAutoscaledPoolKeepsItsSize(t *testing.T) {
	const crowded = "  workloads: [{name: web, pool: apps, replicas: 3, cpu: 3}]"
	for name, workloads := range map[string]string{"the pods fit elsewhere": web, "the autoscaler adds one for them": crowded} {
		for _, options := range []rollout.Options{{MaxUnavailable: "1"}, {MaxSurge: "0", MaxUnavailable: "2"}} {
			t.Run(name, func(t *testing.T) {
				rig.Run(t, autoscaled(model.KindAKSScaleSet, 2, 5, workloads), func(t *testing.T, r *rig.Rig) {
					request, fewest, most := replaceFirst(r, options), 3, 3
					r.World.Observe(func(truth arm.Truth) {
						fewest, most = min(fewest, truth.Pool("apps").Count), max(most, truth.Pool("apps").Count)
					})
					r.Succeed(request)
					expectGone(t, r, request.Machines)
					if expectLimits(t, r, 3, 2, 5); fewest != 2 || most != 3 {
						t.Errorf("the count ranged from %d to %d", fewest, most)
					}
				})
			})
		}
	}
}

func TestAtItsMinimumAnAutoscaledPoolNeedsASurge(t *testing.T) {
	rig.Run(t, autoscaled(model.KindAKSScaleSet, 3, 5, web), func(t *testing.T, r *rig.Rig) {
		r.Refused(replaceFirst(r, rollout.Options{MaxSurge: "0", MaxUnavailable: "1"}), "minimum of 3", "--max-surge 1")
		r.Succeed(replaceFirst(r, rollout.Options{MaxUnavailable: "1"}))
		expectLimits(t, r, 3, 3, 5)
	})
}

func TestKilledAtAnyWriteAnAutoscaledPoolGetsItsLimitsBack(t *testing.T) {
	for name, request := range map[string]func([]string) ops.Request{
		"replace": func(names []string) ops.Request { return upgrade.ReplaceRequest{Machines: names} },
		"delete":  func(names []string) ops.Request { return deletejob.Request{Machines: names} },
	} {
		t.Run(name, func(t *testing.T) {
			var chosen []string
			rig.EachCrash(t, autoscaled(model.KindAKSScaleSet, 3, 3), func(_ *testing.T, r *rig.Rig) ops.Request {
				chosen = r.Machines("apps")[:1]
				return request(chosen)
			}, func(t *testing.T, r *rig.Rig, _ ops.Status) {
				expectLimits(t, r, 3, 3, 3)
				expectGone(t, r, chosen)
			})
		})
	}
}

func TestAFailedSurgePutsTheLimitsBack(t *testing.T) {
	for _, trouble := range []string{"mishaps: [{kind: never-joins}]", "mishaps: [{kind: fails, times: 1}]", "stockouts: [{size: Standard_D4s_v5}]"} {
		t.Run(trouble, func(t *testing.T) {
			rig.Run(t, autoscaled(model.KindAKSScaleSet, 3, 3, trouble), func(t *testing.T, r *rig.Rig) {
				status := r.Expect(r.Do(replaceFirst(r, rollout.Options{})), ops.StateFailed)
				expectLimits(t, r, 3, 3, 3)
				r.World.ClearMishaps()
				r.World.ClearStockouts()
				r.Expect(r.Resume(status.ID), ops.StateSucceeded)
				expectLimits(t, r, 3, 3, 3)
			})
		})
	}
}

func TestACancelAtAnyTimePutsTheLimitsBack(t *testing.T) {
	for after := time.Duration(0); after < 20*time.Second; after += 3 * time.Second {
		t.Run(after.String(), func(t *testing.T) {
			rig.Run(t, autoscaled(model.KindAKSScaleSet, 3, 3), func(t *testing.T, r *rig.Rig) {
				id := r.Start(replaceFirst(r, rollout.Options{MinReady: new(time.Minute)}))
				awaitRaise(r)
				time.Sleep(after)
				began := time.Now()
				if r.Expect(r.Cancel(id), ops.StateCancelled); time.Since(began) > 5*time.Minute {
					t.Errorf("the cancel took %s", time.Since(began))
				}
				expectLimits(t, r, 3, 3, 3)
			})
		})
	}
}

func TestAColleaguesLimitsStay(t *testing.T) {
	for name, c := range map[string]struct{ least, most, count, wantMin, wantMax int }{
		"a higher maximum": {4, 9, 3, 3, 9},
		"a lower minimum":  {1, 4, 3, 1, 3},
		"a higher minimum": {5, 6, 5, 5, 6},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, autoscaled(model.KindAKSScaleSet, 3, 3), func(t *testing.T, r *rig.Rig) {
				request := replaceFirst(r, rollout.Options{})
				id := r.Start(request)
				awaitRaise(r)
				rig.Must(t, r.World.SetLimits("apps", c.least, c.most))
				r.Expect(r.Wait(id), ops.StateSucceeded)
				expectGone(t, r, request.Machines)
				expectLimits(t, r, c.count, c.wantMin, c.wantMax)
			})
		})
	}
}

func TestAnotherOperatorsJobPutsBackTheLimitsThatACrashLeft(t *testing.T) {
	rig.Run(t, autoscaled(model.KindAKSScaleSet, 3, 3), func(t *testing.T, r *rig.Rig) {
		request := replaceFirst(r, rollout.Options{})
		id := r.Start(request)
		awaitRaise(r)
		r.Crash()
		time.Sleep(5 * time.Minute)
		other := r.Operator("colleague")
		rig.Says(t, rig.PlanText(other.Plan(request)), "at 4 to 4")
		other.Succeed(request)
		expectLimits(t, r, 3, 3, 3)
		// The same numbers are now the pool's own, and the first job's cancel leaves them.
		rig.Must(t, r.World.SetLimits("apps", 4, 4))
		time.Sleep(time.Minute)
		r.Expect(r.Cancel(id), ops.StateCancelled)
		expectLimits(t, r, 4, 4, 4)
	})
}

func TestACancelNamesTheLimitsThatItRaisedAndNoRecordHolds(t *testing.T) {
	rig.Run(t, autoscaled(model.KindAKSScaleSet, 3, 6), func(t *testing.T, r *rig.Rig) {
		id := r.Start(replaceFirst(r, rollout.Options{}))
		awaitRaise(r)
		r.Crash()
		time.Sleep(5 * time.Minute)
		rig.Must(t, r.World.Client("prod").CoreV1().ConfigMaps("kube-system").Delete(t.Context(), "fleettui-pool-apps", metav1.DeleteOptions{}))
		rig.Says(t, r.Cancel(id).Log, "stay at 4 to 6", "--min-count 3 --max-count 6")
	})
}

func TestAScaleSetRolloutLeavesHalfOfTheListsToOthers(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindScaleSet, 10), "azure: {createLatency: 60s, deleteLatency: 30s}"), func(t *testing.T, r *rig.Rig) {
		began := time.Now()
		id, mostNodes := r.Start(upgradeApps(rollout.Options{MaxSurge: "2"})), 0
		for ; !r.Status(id).State.Final() && time.Since(began) < time.Hour; time.Sleep(2 * time.Second) {
			mostNodes = max(mostNodes, len(nodes(t, r)))
		}
		lists := len(slices.DeleteFunc(r.World.Requests(), func(request arm.Request) bool {
			return !strings.HasSuffix(strings.ToLower(request.Path), "/virtualmachines")
		}))
		t.Logf("%d lists in %s", lists, time.Since(began))
		if expectPool(t, r, 10, 0); lists == 0 || float64(lists) > 5*time.Since(began).Minutes() || mostNodes > 12 {
			t.Errorf("%d lists in %s, and as many as %d Nodes", lists, time.Since(began), mostNodes)
		}
	})
}
