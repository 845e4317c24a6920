package resize_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// pastLease is longer than the Lease of a job that has died.
const pastLease = time.Minute

func scaleTo(to int) resize.ScaleRequest { return resize.ScaleRequest{Pool: pool, To: &to} }

func expectSizeAndGoal(t *testing.T, r *rig.Rig, want int) {
	t.Helper()
	expectSize(t, r, want)
	expectGoal(t, r, want)
}

// expectStale starts a plan that no longer holds.
func expectStale(t *testing.T, r *rig.Rig, plan *ops.Plan, phrases ...string) {
	t.Helper()
	status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed)
	if !status.Refused {
		t.Errorf("the job should be refused before any write:\n%s", rig.JobText(status))
	}
	rig.Says(t, status.Error, phrases...)
}

// eachStop kills the job at each of its first writes, and lets its Lease lapse before test is called.
func eachStop(t *testing.T, kinds []string, writes int, request func(*rig.Rig) ops.Request, test func(t *testing.T, r *rig.Rig, id string)) {
	for _, kind := range kinds {
		for n := 1; n <= writes; n++ {
			for _, moment := range []rig.Moment{rig.Before, rig.After} {
				t.Run(kind+" "+string(moment)+" "+strings.Repeat("i", n), func(t *testing.T) {
					rig.Run(t, fleet{kind: kind}.brisk(), func(t *testing.T, r *rig.Rig) {
						plan := r.Plan(request(r))
						r.CrashAt(n, moment)
						id := r.Wait(r.StartPlan(plan)).ID
						if r.CrashAt(0, moment); r.Crashes() > 0 {
							time.Sleep(pastLease)
							test(t, r, id)
						}
					})
				})
			}
		}
	}
}

func TestTwoScaleInsWithOtherVictimsLeaveTheSizeAskedFor(t *testing.T) {
	eachKind(t, growingKinds, fleet{}, func(t *testing.T, r *rig.Rig) {
		r.Succeed(scaleTo(6))
		plan := r.Plan(resize.ScaleRequest{Pool: pool, To: new(3), DeletePolicy: "newest"})
		gone := r.Operator("b").Succeed(scaleTo(3)).Progress.Steps[0].Target
		expectStale(t, r, plan, "someone else removed", gone, "with 0, not 3")
		expectSizeAndGoal(t, r, 3)
		r.Succeed(scaleTo(2))
	})
}

func TestTwoScaleInsWithTheSameVictimsCountThemOnce(t *testing.T) {
	eachKind(t, growingKinds, fleet{}, func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(scaleTo(2))
		r.Operator("b").Succeed(scaleTo(2))
		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		rig.Says(t, status.Progress.Summary, "removed 0 of 1", "1 removed by someone else")
		expectSizeAndGoal(t, r, 2)
	})
}

func TestAScaleIsRefusedOnceThePoolHasGrown(t *testing.T) {
	eachKind(t, growingKinds, fleet{}, func(t *testing.T, r *rig.Rig) {
		out, in := r.Plan(scaleTo(5)), r.Plan(scaleTo(2))
		r.Operator("b").Succeed(create(1, grow.Options{}))
		expectStale(t, r, out, "someone else added", "it has 4 machines")
		expectStale(t, r, in, "someone else added", "with 3, not 2")
		expectSizeAndGoal(t, r, 4)
	})
}

func TestACreateAndADeleteGoOnAfterAnotherHasAddedAMachine(t *testing.T) {
	eachKind(t, growingKinds, fleet{}, func(t *testing.T, r *rig.Rig) {
		add, remove := r.Plan(create(2, grow.Options{})), r.Plan(deletejob.Request{Machines: r.Machines(pool)[:1]})
		r.Operator("b").Succeed(create(1, grow.Options{}))
		r.Expect(r.Wait(r.StartPlan(add)), ops.StateSucceeded)
		expectSize(t, r, 6)
		r.Expect(r.Wait(r.StartPlan(remove)), ops.StateSucceeded)
		expectSizeAndGoal(t, r, 5)
	})
}

func TestADeleteDoesNotEmptyAPoolThatItsPlanLeftMachines(t *testing.T) {
	eachKind(t, growingKinds, fleet{}, func(t *testing.T, r *rig.Rig) {
		names := r.Machines(pool)
		plan := r.Plan(deletejob.Request{Machines: names[:1]})
		r.Operator("b").Succeed(deletejob.Request{Machines: names[1:]})
		expectStale(t, r, plan, names[1], "leave it empty")
		expectSizeAndGoal(t, r, 1)
	})
}

func TestAScaleOutThatAnotherHasFinishedMakesNoMore(t *testing.T) {
	eachStop(t, growingKinds, 4, func(*rig.Rig) ops.Request { return scaleTo(6) }, func(t *testing.T, r *rig.Rig, id string) {
		b := r.Operator("b")
		if plan := b.Plan(scaleTo(6)); !plan.Empty() {
			b.Expect(b.Wait(b.StartPlan(plan)), ops.StateSucceeded)
		}
		before := len(createRequests(r))
		if status := r.Resume(id); !status.Refused {
			r.Expect(status, ops.StateSucceeded)
		}
		if made := createRequests(r)[before:]; len(made) > 0 {
			t.Errorf("the resumed job asked for %v", made)
		}
		expectSizeAndGoal(t, r, 6)
	})
}

func TestAResumedCreateDoesNotTakeAnothersMachinesForItsOwn(t *testing.T) {
	eachStop(t, countedKinds, 2, func(*rig.Rig) ops.Request { return create(1, grow.Options{}) }, func(t *testing.T, r *rig.Rig, id string) {
		r.Operator("b").Succeed(create(1, grow.Options{}))
		r.Expect(r.Resume(id), ops.StateSucceeded)
		expectSizeAndGoal(t, r, 5)
	})
}

func TestAStoppedDeleteIsCountedOnceWhateverAnotherDoesMeanwhile(t *testing.T) {
	var name string
	request := func(r *rig.Rig) ops.Request {
		name = r.Machines(pool)[0]
		return deletejob.Request{Machines: []string{name}}
	}
	stays := func(r *rig.Rig) bool {
		return r.World.Pool(pool).InAzure == 3 && slices.Contains(r.Machines(pool), name)
	}
	t.Run("the same delete", func(t *testing.T) {
		eachStop(t, []string{"vms"}, 6, request, func(t *testing.T, r *rig.Rig, id string) {
			if b := r.Operator("b"); stays(b) {
				b.Succeed(request(b))
			}
			r.Expect(r.Resume(id), ops.StateSucceeded)
			expectSizeAndGoal(t, r, 2)
		})
	})
	for verb, end := range map[string]func(*rig.Rig, string) ops.Status{"resume": (*rig.Rig).Resume, "cancel": (*rig.Rig).Cancel} {
		t.Run("a scale, then "+verb, func(t *testing.T) {
			eachStop(t, []string{"scaleset"}, 6, request, func(t *testing.T, r *rig.Rig, id string) {
				b, want := r.Operator("b"), 5
				if stays(b) && verb == "resume" {
					want = 4
				}
				b.Succeed(scaleTo(5))
				end(r, id)
				expectSizeAndGoal(t, r, want)
			})
		})
	}
}

func TestAScaleInStopsWhenAnOutsiderRemovesAMachine(t *testing.T) {
	eachKind(t, growingKinds, fleet{}, func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(scaleTo(2))
		names := slices.DeleteFunc(r.Machines(pool), func(name string) bool { return name == plan.Targets[0].Name })
		before := len(r.Writes())
		id := r.StartPlan(plan)
		r.Until("the job has begun to drain", func() bool {
			return slices.ContainsFunc(r.Writes()[before:], func(write string) bool { return strings.Contains(write, "/nodes/") })
		})
		rig.Must(t, r.World.RemoveVM(names[0]))
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, names[0], "job cancel")
		r.Expect(r.Cancel(id), ops.StateCancelled)
		if got := len(r.World.VMs(pool)); got != 2 {
			t.Errorf("the pool has %d VMs, want 2", got)
		}
	})
}

func TestAScaleOutFailsIfThePoolEndsAtAnotherSize(t *testing.T) {
	eachKind(t, growingKinds, fleet{}, func(t *testing.T, r *rig.Rig) {
		name := r.Machines(pool)[0]
		id := r.Start(scaleTo(5))
		r.Until("a machine is being made", func() bool { return r.World.Pool(pool).InAzure > 3 })
		rig.Must(t, r.World.RemoveVM(name))
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, name, "not 5")
		r.Expect(r.Cancel(id), ops.StateCancelled)
	})
}

func TestAnInterruptedGrowKeepsALaterCountThatEqualsTheOldOne(t *testing.T) {
	const scenario = "clusters: [{name: prod, context: lab, pools: [{name: apps, kind: scaleset, count: 3, size: Standard_D4s_v5}]}]"
	rig.Run(t, scenario, func(t *testing.T, r *rig.Rig) {
		id := r.Start(resize.ScaleRequest{Pool: "apps", To: new(5)})
		r.Until("the count is raised", func() bool { return r.World.Pool("apps").InAzure == 5 })
		r.Crash()
		time.Sleep(10 * time.Minute)
		r.Operator("bob").Succeed(resize.ScaleRequest{Pool: "apps", To: new(3)})
		r.Expect(r.Cancel(id), ops.StateCancelled)
		if pool := r.Pool("apps"); pool.Desired != 3 || pool.Count != 3 {
			t.Errorf("the pool has %d machines of %d desired", pool.Count, pool.Desired)
		}
	})
}
