package migrate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/migrate"
)

func TestAMoveKeepsItsBoundsAndEachPodMovesOnce(t *testing.T) {
	for _, c := range []struct {
		pool, size, surge string
		count             int
		most              string
		fewest            int
	}{
		{"count: 4", "Standard_D4s_v6", "1", 4, "at most 5 machines and 20 vCPUs", 16},
		{"count: 6, kind: aks-vms", "Standard_D4s_v6", "2", 6, "at most 8 machines and 32 vCPUs", 24},
		{"count: 5", d8, "1", 3, "at most 6 machines and 28 vCPUs", 20},
		{"count: 3", d2, "1", 6, "at most 7 machines and 16 vCPUs", 12},
		{"count: 4, system: true", d8, "2", 2, "at most 5 machines and 24 vCPUs", 16},
	} {
		t.Run(c.pool+" to "+c.size, func(t *testing.T) {
			rig.Run(t, world(c.pool, web), func(t *testing.T, r *rig.Rig) {
				plan, seen := r.Plan(moveTo(c.size, c.surge)), watchBoth(r)
				rig.Says(t, rig.PlanText(plan), c.most)
				status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
				rig.Says(t, seen, fmt.Sprintf("%s, at least %d vCPUs", c.most, c.fewest))
				if expectOnly(t, r, "next", c.count); evictions(r) != 8 {
					t.Errorf("%d evictions of 8 pods", evictions(r))
				}
				rig.Says(t, rig.JobText(status), "the canary has passed: moved pods are Ready")
				writes := slices.DeleteFunc(r.Writes(), func(w string) bool { return !strings.Contains(w, "/agentPools/") })
				if last := writes[len(writes)-1]; !strings.HasPrefix(last, "DELETE") || !strings.HasSuffix(last, "/apps") {
					t.Errorf("the last write to a pool is %s", last)
				}
				if _, err := r.Load().FindPool("apps"); err == nil {
					t.Error("the fleet still shows the old pool")
				}
			})
		})
	}
}

func TestTheCopyHasTheOldSettingsAndTheChanges(t *testing.T) {
	pool := `count: 2, outdated: true, spot: true, zones: [1], taints: ["team=a:NoSchedule"], tags: {owner: shop}, osDiskSizeGB: 64`
	rig.Run(t, world(pool, ""), func(t *testing.T, r *rig.Rig) {
		r.Succeed(migrate.Request{Pool: "apps", To: "next", OSSKU: "azurelinux", Zones: []string{"3", "2"}, MaxPods: 50})
		a := r.Pool("next").Agent
		rig.Says(t, fmt.Sprint(a.Size, a.Spot, a.Zones, a.Taints, a.Labels, a.OSDiskGB, a.MaxPods, a.OSSKU, a.Tags["owner"]),
			"Standard_D4s_v5true [2 3] [team=a:NoSchedule] map[tier:apps] 64 50AzureLinuxshop")
	})
}

func TestWithNoSurgeEachMachineGoesFirst(t *testing.T) {
	rig.Run(t, world("count: 3", web, "quotas: [{name: cores, free: 0}]"), func(t *testing.T, r *rig.Rig) {
		request := moveTo("Standard_D4s_v6", "1")
		r.Refused(request, "need 4 more at their fullest, and 0 are free", "--max-surge 0 --max-unavailable 1")
		request.Rollout.MaxSurge, request.Rollout.MaxUnavailable = "0", "1"
		seen := watchBoth(r)
		r.Succeed(request)
		rig.Says(t, seen, "at most 3 machines and 12 vCPUs, at least 8 vCPUs")
		expectOnly(t, r, "next", 3)
	})
}

func TestAutoscaledPoolsCarryTheirLimitsAndAreNotRefilled(t *testing.T) {
	for _, kind := range []string{"aks-scaleset", "aks-vms"} {
		rig.Run(t, world("count: 4, autoscaled: true, min: 4, max: 9, kind: "+kind, web), func(t *testing.T, r *rig.Rig) {
			seen := watchBoth(r)
			r.Succeed(moveTo(d8, "2"))
			time.Sleep(time.Minute)
			rig.Says(t, seen, "at most 5 machines and 24 vCPUs")
			expectOnly(t, r, "next", 2)
			expectLimits(t, r, "next", "2 to 5")
		})
	}
}

func TestAPoolScaledToZeroMoves(t *testing.T) {
	rig.Run(t, world("count: 1, autoscaled: true, min: 0, max: 8", ""), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.SetLimits("apps", 0, 0))
		time.Sleep(time.Minute)
		rig.Must(t, r.World.SetLimits("apps", 0, 8))
		time.Sleep(time.Minute)
		r.Succeed(moveTo(d8, ""))
		expectOnly(t, r, "next", 0)
		expectLimits(t, r, "next", "0 to 4")
	})
}

func TestNothingStartsOutsideTheWindow(t *testing.T) {
	window := `  maintenance: [{name: aksManagedNodeOSUpgradeSchedule, properties: {maintenanceWindow: {schedule: {daily: {intervalDays: 1}}, startTime: "02:00", durationHours: 4, utcOffset: "+00:00"}}}]`
	rig.Run(t, world("count: 1, autoscaled: true, min: 1, max: 2", "", window), func(t *testing.T, r *rig.Rig) {
		request := moveTo(d8, "")
		request.Rollout.InWindow = true
		id := r.Start(request)
		if time.Sleep(time.Hour); exists(r, "next") {
			t.Error("the pool was made before the window")
		}
		expectLimits(t, r, "apps", "1 to 2")
		r.Expect(r.Wait(id), ops.StateSucceeded)
	})
}

func TestKeepOld(t *testing.T) {
	for pool, left := range map[string]int{"count: 2, autoscaled: true, min: 2, max: 3": 0, "count: 2, system: true": 1} {
		rig.Run(t, world(pool, web), func(t *testing.T, r *rig.Rig) {
			request := moveTo(d4, "1")
			request.KeepOld = true
			r.Succeed(request)
			time.Sleep(time.Minute)
			expectLimits(t, r, "apps", "off")
			old := r.Pool("apps")
			if old.Count != left || r.World.Pool("next").InAzure != 2 || left > 0 && (!old.Machines[0].Cordoned() || old.Machines[0].Load.Pods > 0 || len(old.Machines[0].Node.MarkingJobs()) > 0) {
				t.Errorf("%s: the old pool is left with %+v", pool, old.Machines)
			}
		})
	}
}

func TestZonalDisksFollowTheirPods(t *testing.T) {
	db := `{name: db, kind: statefulset, replicas: 3, volume: {zones: [eastus2-1, eastus2-2, eastus2-3]}, budget: {maxUnavailable: "1"}}`
	rig.Run(t, world("count: 3, zones: [1, 2, 3]", db), func(t *testing.T, r *rig.Rig) {
		r.Refused(moveTo(d2, "1"), "tied to their zones", "--max-surge 2")
		plan := r.Plan(moveTo(d8, "1"))
		rig.Says(t, rig.PlanText(plan), "the new pool gets 3 (one for each zone")
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		expectOnly(t, r, "next", 3)
	})
}

func TestMachinesThatAreDownMoveToo(t *testing.T) {
	rig.Run(t, world("count: 5, notReady: 1, noNode: 1, noVM: 1", web), func(t *testing.T, r *rig.Rig) {
		r.Succeed(moveTo(d4, "1"))
		expectOnly(t, r, "next", 4)
	})
}

func TestACanaryThatFailsCostsNoOldMachine(t *testing.T) {
	for _, c := range []struct {
		pool   string
		mishap scenario.MishapKind
		says   string
	}{
		{"", scenario.NeverJoins, "the canary failed"}, {"", scenario.Fails, "creating pool prod/next"}, {", system: true", scenario.NeverJoins, "the canary failed"},
	} {
		rig.Run(t, world("count: 3, autoscaled: true, min: 3, max: 5"+c.pool, web), func(t *testing.T, r *rig.Rig) {
			rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: c.mishap, Pool: "next"}))
			status := r.Expect(r.Do(moveTo(d8, "2")), ops.StateFailed)
			rig.Says(t, status.Error, c.says, "0 of 3 machines moved, and only apps autoscales")
			if expectLimits(t, r, "apps", "3 to 5"); evictions(r) > 0 {
				t.Error("pods were evicted")
			}
			if r.World.ClearMishaps(); c.pool != "" {
				r.Expect(r.Cancel(status.ID), ops.StateCancelled)
				expectOnly(t, r, "apps", 3)
				return
			}
			r.Expect(r.Resume(status.ID), ops.StateSucceeded)
			expectOnly(t, r, "next", 2)
			expectLimits(t, r, "next", "2 to 3")
		})
	}
}

func TestPodsThatDoNotStartOnTheCanaryStopTheMove(t *testing.T) {
	rig.Run(t, world("count: 3", `{name: web, replicas: 3, cpu: 3}`), func(t *testing.T, r *rig.Rig) {
		id := r.Start(moveTo(d4, "3"))
		waitForStep(r, id, "to stay Ready")
		node := &corev1.Node{}
		for _, n := range nodes(t, r) {
			if strings.Contains(n.Name, "next") {
				node = &n
			}
		}
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "broken", Effect: corev1.TaintEffectNoSchedule})
		_, err := r.World.Client("prod").CoreV1().Nodes().Update(t.Context(), node, metav1.UpdateOptions{})
		rig.Must(t, err)
		status := r.Expect(r.Wait(id), ops.StateFailed)
		rig.Says(t, status.Error, "the canary failed", "displaced pods Ready again")
		if old, fresh := r.World.Pool("apps").InAzure, r.World.Pool("next").InAzure; old != 3 || fresh != 1 || evictions(r) != 1 {
			t.Errorf("%d old and %d new machines, and %d evictions", old, fresh, evictions(r))
		}
		expectNoMarks(t, r)
	})
}

func TestAStockoutHalfWayLeavesTheNewPoolAutoscalingAndCanBeResumed(t *testing.T) {
	rig.Run(t, world("count: 4, autoscaled: true, min: 4, max: 6", web, "stockouts: [{size: Standard_D4s_v6, left: 2}]"), func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(moveTo("Standard_D4s_v6", "1")), ops.StateFailed)
		rig.Says(t, status.Error, "AllocationFailed", "2 of 4 machines moved, and only next autoscales")
		expectLimits(t, r, "next", "2 to 6")
		r.World.ClearStockouts()
		r.Expect(r.Resume(status.ID), ops.StateSucceeded)
		expectOnly(t, r, "next", 4)
		expectLimits(t, r, "next", "4 to 6")
	})
}

func TestASkippedMachineKeepsItsPool(t *testing.T) {
	rig.Run(t, world("count: 3", web), func(t *testing.T, r *rig.Rig) {
		skipped := r.Machines("apps")[2]
		id := r.Start(moveTo(d4, "1"))
		r.Send(id, ops.Control{Verb: ops.VerbSkip, Target: skipped})
		status := r.Expect(r.Wait(id), ops.StateFailed)
		rig.Says(t, status.Result.Names(ops.Held), skipped, "pool apps")
		if expectNoMarks(t, r); r.World.Pool("apps").InAzure != 1 || r.World.Pool("next").InAzure != 2 {
			t.Fatal(rig.JobText(status))
		}
		r.Expect(r.Resume(id), ops.StateSucceeded)
		expectOnly(t, r, "next", 3)
	})
}

func TestAPodThatLandsOnTheLastNodeIsDrainedBeforeItsPoolGoes(t *testing.T) {
	rig.Run(t, world("count: 2, system: true, autoscaled: true, min: 2, max: 4", web), func(t *testing.T, r *rig.Rig) {
		id := r.Start(moveTo(d4, "1"))
		r.WaitFor(id, "the new pool autoscales", func(ops.Status) bool { return r.World.Pool("next").Spec.Autoscaled })
		pods := r.World.Client("prod").CoreV1().Pods("default")
		_, err := pods.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "late"},
			Spec:       corev1.PodSpec{NodeName: r.World.VMs("apps")[0].Node, Containers: []corev1.Container{{Name: "a", Image: "a"}}},
		}, metav1.CreateOptions{})
		rig.Must(t, err)
		waitForStep(r, id, "needs consent")
		if time.Sleep(5 * time.Minute); !exists(r, "apps") {
			t.Fatal("the pool was deleted under a pod")
		}
		rig.Must(t, pods.Delete(t.Context(), "late", metav1.DeleteOptions{}))
		r.Expect(r.Wait(id), ops.StateSucceeded)
		expectOnly(t, r, "next", 2)
	})
}

func TestAColleaguesPoolOfThatNameIsNeitherUsedNorDeleted(t *testing.T) {
	rig.Run(t, world("count: 2", web), func(t *testing.T, r *rig.Rig) {
		plan, old := r.Plan(moveTo(d8, "2")), r.Pool("apps").PoolRef
		_, err := r.Operator("bob").App.Azure.CopyPool(t.Context(), old, model.PoolCopy{Name: "next", Size: d2, Count: 1})
		rig.Must(t, err)
		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed)
		if rig.Says(t, status.Error, "someone else has made a pool named next"); !status.Refused {
			t.Error("the job changed something")
		}
		if r.Expect(r.Cancel(status.ID), ops.StateCancelled); !exists(r, "next") || r.World.Pool("next").Spec.Size != d2 {
			t.Error("the colleague's pool was changed")
		}
	})
}

func TestAPoolThatOthersResizeStopsTheMove(t *testing.T) {
	rig.Run(t, world("count: 4", web), func(t *testing.T, r *rig.Rig) {
		id := r.Start(moveTo(d4, "1"))
		untilDeleted(r, id, 1, 4)
		r.Operator("bob").Refused(migrate.Request{Pool: "apps", To: "other"}, "part-way through moving it to next")
		pause(r, id)
		time.Sleep(time.Minute)
		rig.Must(t, r.World.ScalePool("apps", 4))
		time.Sleep(time.Minute)
		rig.Says(t, r.Expect(r.Resume(id), ops.StateFailed).Error, "someone else added aks-apps-")
		r.Expect(r.Cancel(id), ops.StateCancelled)
		expectOnly(t, r, "apps", 4)
	})
}

func TestEachCrash(t *testing.T) {
	var seen *extremes
	scenario := world("count: 2, system: true, autoscaled: true, min: 2, max: 4", `{name: web, replicas: 2, budget: {maxUnavailable: "1"}}`)
	rig.EachCrash(t, scenario, func(_ *testing.T, r *rig.Rig) ops.Request {
		seen = watchBoth(r)
		return moveTo("Standard_D4s_v6", "1")
	}, func(t *testing.T, r *rig.Rig, _ ops.Status) {
		rig.Says(t, seen, "at most 3 machines and 12 vCPUs, at least 8 vCPUs")
		expectOnly(t, r, "next", 2)
		expectLimits(t, r, "next", "2 to 4")
	})
}
