package migrate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
)

func TestCancelPutsTheOldPoolBackWithinTheBounds(t *testing.T) {
	for pool, limits := range map[string]string{"count: 6, autoscaled: true, min: 5, max: 8": "5 to 8", "count: 6, system: true, kind: aks-vms": "off"} {
		rig.Run(t, world(pool, web), func(t *testing.T, r *rig.Rig) {
			seen := watchBoth(r)
			id := r.Start(moveTo(d8, "2"))
			untilDeleted(r, id, 4, 6)
			status := r.Expect(r.Cancel(id), ops.StateCancelled)
			rig.Says(t, status.Progress.Summary, "pool prod/apps is back as it was", "pool next is deleted")
			if strings.Contains(status.Progress.Summary, "Cancelled") {
				t.Errorf("the summary repeats the state, which is printed before it: %s", status.Progress.Summary)
			}
			rig.Says(t, seen, "at most 7 machines and 32 vCPUs, at least 24 vCPUs")
			expectOnly(t, r, "apps", 6)
			expectLimits(t, r, "apps", limits)
		})
	}
}

// A scale set may be listed five times a minute, and each delete needs two of those.
func TestACancelLeavesTheRateLimitToItsDeletes(t *testing.T) {
	rig.Run(t, world("count: 8", web), func(t *testing.T, r *rig.Rig) {
		request := moveTo("Standard_D4s_v6", "0")
		request.Rollout.MaxUnavailable = "1"
		id := r.Start(request)
		untilDeleted(r, id, 7, 8)
		before, lists := len(r.World.Requests()), 0
		r.Expect(r.Cancel(id), ops.StateCancelled)
		for _, request := range r.World.Requests()[before:] {
			if strings.Contains(request.Path, "/aks-next-") && strings.HasSuffix(request.Path, "/virtualMachines") {
				lists++
			}
		}
		if lists > 2*7+3 {
			t.Errorf("the cancel listed the new pool %d times, to delete 7 machines", lists)
		}
		expectOnly(t, r, "apps", 8)
	})
}

// A cancel after a crash at each write finds every state that the job can be in, with a write of unknown fate.
func TestCancelAfterEachCrash(t *testing.T) {
	scenario := world("count: 2, system: true, autoscaled: true, min: 2, max: 4", `{name: web, replicas: 2}`)
	for n, crashed := 1, true; crashed && !t.Failed(); n++ {
		for _, moment := range []rig.Moment{rig.Before, rig.After} {
			t.Run(fmt.Sprint(moment, n), func(t *testing.T) {
				rig.Run(t, scenario, func(t *testing.T, r *rig.Rig) {
					r.CrashAt(n, moment)
					seen := watchBoth(r)
					status := r.Do(moveTo("Standard_D4s_v6", "1"))
					if crashed = r.Crashes() > 0; status.State != ops.StateInterrupted {
						return
					}
					status, survivor := r.Expect(r.Cancel(status.ID), ops.StateCancelled), "apps"
					if strings.Contains(status.Progress.Summary, "too late") {
						survivor = "next"
					}
					time.Sleep(time.Minute)
					expectOnly(t, r, survivor, 2)
					if expectLimits(t, r, survivor, "2 to 4"); t.Failed() || seen.machines > 3 || seen.fewestVCPUs < 8 {
						t.Error(seen, rig.JobText(status))
					}
				})
			})
		}
	}
}

func TestACancelThatCrashesGoesOn(t *testing.T) {
	scenario := world("count: 3, autoscaled: true, min: 3, max: 4", `{name: web, replicas: 2}`)
	for n, crashed := 1, true; crashed && !t.Failed(); n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			rig.Run(t, scenario, func(t *testing.T, r *rig.Rig) {
				id := r.Start(moveTo(d4, "1"))
				untilDeleted(r, id, 1, 3)
				r.CrashAt(n, []rig.Moment{rig.Before, rig.After}[n%2])
				status := r.Cancel(id)
				if crashed = r.Crashes() > 0; status.State == ops.StateInterrupted {
					status = r.Cancel(id)
				}
				r.Expect(status, ops.StateCancelled)
				expectOnly(t, r, "apps", 3)
				expectLimits(t, r, "apps", "3 to 4")
			})
		})
	}
}

func TestCancelWhenSomeoneHasDeletedOneOfThePools(t *testing.T) {
	for deleted, survivor := range map[string]string{"apps": "next", "next": "apps"} {
		rig.Run(t, world("count: 3, autoscaled: true, min: 3, max: 4", web), func(t *testing.T, r *rig.Rig) {
			id := r.Start(moveTo(d4, "1"))
			untilDeleted(r, id, 1, 3)
			rig.Must(t, r.World.RemovePool(deleted))
			r.Expect(r.Wait(id), ops.StateFailed)
			r.Expect(r.Cancel(id), ops.StateCancelled)
			time.Sleep(5 * time.Minute)
			expectOnly(t, r, survivor, 3)
			expectLimits(t, r, survivor, "3 to 4")
		})
	}
}

// failHalfway leaves apps with 4 machines of 6, and next with 2.
func failHalfway(t *testing.T, pool string, then func(t *testing.T, r *rig.Rig, id string)) {
	t.Helper()
	rig.Run(t, world(pool, `{name: web, replicas: 6, cpu: 500m}`, "stockouts: [{size: Standard_D4s_v6, left: 2}]"), func(t *testing.T, r *rig.Rig) {
		id := r.Expect(r.Do(moveTo("Standard_D4s_v6", "1")), ops.StateFailed).ID
		r.World.ClearStockouts()
		then(t, r, id)
	})
}

func TestACancelKeepsANewPoolThatOthersHaveComeToRelyOn(t *testing.T) {
	const fixed, autoscaled = "count: 6", "count: 6, autoscaled: true, min: 6, max: 9"
	for name, c := range map[string]struct {
		pool                 string
		olds, news           int
		oldLimits, newLimits string
	}{
		"they finished the move":         {fixed, 0, 6, "off", "off"},
		"they grew it":                   {fixed, 4, 5, "off", "off"},
		"they emptied the old pool":      {fixed, 0, 3, "off", "off"},
		"it grew as they emptied that":   {autoscaled, 0, 6, "off", "2 to 9"},
		"it grew as they shrank the old": {autoscaled, 2, 4, "2 to 9", "2 to 9"},
	} {
		t.Run(name, func(t *testing.T) {
			failHalfway(t, c.pool, func(t *testing.T, r *rig.Rig, id string) {
				rig.Must(t, r.World.ScalePool("next", c.news))
				time.Sleep(10 * time.Minute)
				if c.olds != r.World.Pool("apps").InAzure {
					r.Operator("bob").Succeed(resize.ScaleRequest{Pool: "apps", To: &c.olds})
				}
				before := evictions(r)
				status := r.Expect(r.Cancel(id), ops.StateCancelled)
				time.Sleep(5 * time.Minute)
				if olds, news := r.World.Pool("apps").InAzure, r.World.Pool("next").InAzure; olds != c.olds || news != c.news || evictions(r) > before {
					t.Fatalf("apps has %d machines and next %d, after %d evictions; want %d and %d, after none", olds, news, evictions(r)-before, c.olds, c.news)
				}
				rig.Says(t, status.Progress.Summary, "someone else has", "both pools stay")
				expectNoMarks(t, r)
				expectLimits(t, r, "apps", c.oldLimits)
				expectLimits(t, r, "next", c.newLimits)
			})
		})
	}
}

func TestACancelMakesUpForWhatTheNewPoolsAutoscalerAdded(t *testing.T) {
	for news, olds := range map[int]int{2: 6, 4: 8, 8: 9} {
		failHalfway(t, "count: 6, autoscaled: true, min: 6, max: 9", func(t *testing.T, r *rig.Rig, id string) {
			rig.Must(t, r.World.ScalePool("next", news))
			time.Sleep(10 * time.Minute)
			seen := watchBoth(r)
			r.Expect(r.Cancel(id), ops.StateCancelled)
			rig.Says(t, seen, fmt.Sprintf("at least %d vCPUs", 4*olds))
			expectOnly(t, r, "apps", olds)
			expectLimits(t, r, "apps", "6 to 9")
		})
	}
}

func TestACancelKnowsASurgeThatHasSinceBeenLoweredForItsOwn(t *testing.T) {
	rig.Run(t, world("count: 8", web), func(t *testing.T, r *rig.Rig) {
		id := r.Start(moveTo("Standard_D4s_v6", "1"))
		r.Send(id, ops.Control{Verb: ops.VerbSet, Target: "max-surge", Value: "5"})
		r.WaitFor(id, "it surges", func(ops.Status) bool { return r.World.Pool("apps").InAzure+r.World.Pool("next").InAzure > 11 })
		r.Send(id, ops.Control{Verb: ops.VerbSet, Target: "max-surge", Value: "1"})
		r.Expect(r.Cancel(id), ops.StateCancelled)
		expectOnly(t, r, "apps", 8)
	})
}
