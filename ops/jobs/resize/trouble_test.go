package resize_test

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
	"github.com/fleettui/fleettui/ops/steps/grow"
)

func TestNoCountIsWrittenWhileReadsAreThrottled(t *testing.T) {
	eachKind(t, countedKinds, fleet{}, func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(create(2, grow.Options{}))
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: "GET", Path: "agentPools|ScaleSets", Status: 429, Code: "Throttled", RetryAfter: time.Minute}))
		r.Refused(create(2, grow.Options{}), "hrottl")
		id := r.StartPlan(plan)
		time.Sleep(10 * time.Minute)
		if count := r.World.Pool(pool).Count; count != 3 {
			t.Fatalf("the count became %d", count)
		}
		r.World.ClearFaults()
		r.Expect(r.Wait(id), ops.StateSucceeded)
		expectSize(t, r, 5)
	})
}

func TestAddNeverLowersACountThatSomeoneRaisesMeanwhile(t *testing.T) {
	slowWrite := `faults: [{path: "(agentPools|ScaleSets)/[^/]*$", method: PUT, delay: 20s, times: 1}, {method: PATCH, delay: 20s, times: 1}]`
	eachKind(t, countedKinds, fleet{top: slowWrite}, func(t *testing.T, r *rig.Rig) {
		id := r.Start(create(2, grow.Options{}))
		time.Sleep(10 * time.Second)
		rig.Must(t, r.World.ScalePool(pool, 8))
		r.Expect(r.Wait(id), ops.StateSucceeded)
		expectSize(t, r, 10)
	})
}

func TestBusyPoolNamesTheOperationInTheWay(t *testing.T) {
	rig.Run(t, fleet{kind: "aks-scaleset"}.String(), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.ScalePool(pool, 4))
		r.Refused(create(1, grow.Options{}), "busy", "Scaling")
	})
}

func TestFailedAllocationInACountedPoolIsCleanedUp(t *testing.T) {
	eachKind(t, countedKinds, fleet{top: `stockouts: [{left: 1}]`}, func(t *testing.T, r *rig.Rig) {
		rig.Says(t, r.Expect(r.Do(create(3, grow.Options{})), ops.StateFailed).Error, "1 of 3", "AllocationFailed")
		expectSize(t, r, 4)
	})
}

func TestThrottledBucketGetsNoCallUntilRetryAfter(t *testing.T) {
	const wait = 5 * time.Minute
	throttle := `faults: [{method: PUT, path: /machines/, status: 429, code: Throttled, retryAfter: 5m, times: 1}]`
	rig.Run(t, fleet{kind: "aks-machines", top: throttle}.String(), func(t *testing.T, r *rig.Rig) {
		id := r.Start(create(2, grow.Options{}))
		hold := r.WaitFor(id, "it shows the wait", func(s ops.Status) bool { return len(s.Progress.Holds) > 0 }).Progress.Holds[0]
		refused := createRequests(r)[0].Time
		if !strings.Contains(hold.Reason, "throttled") || hold.Until.Sub(refused) != wait {
			t.Errorf("the hold is %+v", hold)
		}
		r.Load() // a view reads the same bucket
		r.Expect(r.Wait(id), ops.StateSucceeded)
		for _, request := range r.World.Requests() {
			if since := request.Time.Sub(refused); since > 0 && since < wait && strings.Contains(request.Path, "/machines") {
				t.Errorf("%s %s went out %s after the 429", request.Method, request.Path, since)
			}
		}
		expectSize(t, r, 5)
	})
}

func TestUnclearWriteMakesNoDuplicate(t *testing.T) {
	const writes = `path: "/(machines|virtualMachines|agentPools|virtualMachineScaleSets)/[^/]*$"`
	for name, fault := range map[string]string{"lost reply": "loseReply: true", "lost reply as 500": "loseReply: true, status: 500", "503": "status: 503"} {
		t.Run(name, func(t *testing.T) {
			faults := "faults: [{method: PUT, " + writes + ", " + fault + ", times: 2}, {method: PATCH, " + fault + ", times: 2}]"
			eachKind(t, growingKinds, fleet{top: faults}, func(t *testing.T, r *rig.Rig) {
				r.Succeed(create(5, grow.Options{}))
				expectSize(t, r, 8)
			})
		})
	}
}

func TestServerThatAlwaysFailsEndsTheJob(t *testing.T) {
	faults := `faults: [{method: PUT, path: Microsoft.C, status: 500, code: InternalError}, {method: PATCH, status: 500, code: InternalError}]`
	eachKind(t, growingKinds, fleet{top: faults}, func(t *testing.T, r *rig.Rig) {
		rig.Says(t, r.Expect(r.Do(create(5, grow.Options{})), ops.StateFailed).Error, "0 of 5", "InternalError")
		expectSize(t, r, 3)
	})
}

func TestBatchThatPartlyFailsIsNotReplayed(t *testing.T) {
	for _, kind := range []string{"batch-rejected", "batch-crashed"} {
		t.Run(kind, func(t *testing.T) {
			rig.Run(t, fleet{kind: "aks-machines", top: "mishaps: [{kind: " + kind + ", skip: 3, times: 2}]"}.String(), func(t *testing.T, r *rig.Rig) {
				status := r.Do(create(10, grow.Options{}))
				if status.Progress.Done < 8 {
					t.Errorf("machines that started were taken for failed:\n%s", rig.JobText(status))
				}
				expectSize(t, r, 3+status.Progress.Done)
				if booted := len(r.World.BootTimes(pool)); booted != status.Progress.Done {
					t.Errorf("%d machines booted, and %d were kept", booted, status.Progress.Done)
				}
			})
		})
	}
}

func TestSinglePutsServeWhenTheBatchHeaderIsRefused(t *testing.T) {
	refusing := strings.Replace(fleet{kind: "aks-machines"}.String(), "azure: {", "azure: {refuseBatches: true, ", 1)
	rig.Run(t, refusing, func(t *testing.T, r *rig.Rig) {
		rig.Says(t, r.Expect(r.Do(create(4, grow.Options{})), ops.StateFailed).Error, "1 of 4", "singlePuts")
		r.EditConfig("kind: aks-machines", "kind: aks-machines\n        singlePuts: true")
		r.Succeed(create(4, grow.Options{}))
		expectSize(t, r, 8)
	})
}

func TestNICsOfFailedVMsGoOnceTheirReservationEnds(t *testing.T) {
	quota := `faults: [{method: PUT, path: /virtualMachines/, skip: 63, status: 409, code: OperationNotAllowed,
  message: "Operation could not be completed as it results in exceeding approved standardDSv5Family Cores quota."}]`
	endings := map[ops.State]func(*rig.Rig, string) ops.Status{ops.StateFailed: (*rig.Rig).Resume, ops.StateCancelled: (*rig.Rig).Cancel}
	for want, end := range endings {
		rig.Run(t, strings.Replace(fleet{kind: "vms", top: quota}.String(), "nicReservation: 5s", "nicReservation: 180s", 1), func(t *testing.T, r *rig.Rig) {
			leaked := 0
			r.World.Observe(func(truth arm.Truth) { leaked = max(leaked, len(truth.NICs())-len(truth.VMs(pool))) })
			id := r.Start(create(63+50, grow.Options{}))
			r.WaitFor(id, "it waits on reservations", func(s ops.Status) bool {
				return len(s.Progress.Holds) > 0 && strings.Contains(s.Progress.Holds[0].Reason, "NICs") && s.Progress.Done == 63
			})
			r.Crash()
			r.Expect(end(r, id), want)
			if expectSize(t, r, 66); leaked < 30 {
				t.Errorf("at most %d NICs were without a VM, which tests too little", leaked)
			}
		})
	}
}

func TestCreateSurvivesACrashAtEachWrite(t *testing.T) {
	for _, kind := range growingKinds {
		t.Run(kind, func(t *testing.T) {
			f := fleet{kind: kind, pool: "labels: {team: a}"}
			if slices.Contains(namedKinds, kind) {
				f.top = `stockouts: [{zone: "2"}]`
			}
			rig.EachCrash(t, f.brisk(),
				func(*testing.T, *rig.Rig) ops.Request { return create(2, grow.Options{}) },
				func(t *testing.T, r *rig.Rig, _ ops.Status) {
					if expectSize(t, r, 5); r.Pool(pool).Desired != 5 {
						t.Errorf("the desired count is %d", r.Pool(pool).Desired)
					}
				})
		})
	}
}

func TestCommandsWorkJustAfterAnotherProcessHasSpentTheReads(t *testing.T) {
	rig.Run(t, fleet{kind: "aks-machines"}.String(), func(t *testing.T, r *rig.Rig) {
		ref := r.Pool(pool).PoolRef
		spend := func() {
			for range 40 {
				_, _ = r.App.Engine.Env().Cloud.ReadPool(t.Context(), ref) // only its cost matters
			}
			r.Restart()
		}
		spend()
		for _, source := range r.Load().Sources {
			if source.Troubled() {
				t.Errorf("%s is %s: %s", source.Name(), source.State, source.Error)
			}
		}
		spend()
		rig.Must(t, r.Plan(create(1, grow.Options{})).Err())
		if !slices.ContainsFunc(r.World.Requests(), func(request arm.Request) bool { return request.Status == http.StatusTooManyRequests }) {
			t.Error("no read was throttled, which tests nothing")
		}
	})
}

func TestVMThatJoinsAndVanishesBetweenTwoListsLeavesNoNode(t *testing.T) {
	eachKind(t, []string{"vms", "scaleset"}, fleet{}, func(t *testing.T, r *rig.Rig) {
		id := r.Start(create(1, grow.Options{}))
		r.WaitFor(id, "its request is accepted", func(ops.Status) bool { return len(r.World.VMs(pool)) == 4 })
		r.Restart()
		r.Until("it joins", func() bool { return r.World.VMs(pool)[3].Joined })
		rig.Must(t, r.World.RemoveVM(r.World.VMs(pool)[3].ID))
		rig.Says(t, r.Expect(r.Resume(id), ops.StateFailed).Error, "MachineVanished")
		expectSize(t, r, 3)
	})
}

func TestInstanceOfAnUnansweredRaiseThatVanishesLeavesNoNode(t *testing.T) {
	rig.Run(t, fleet{kind: "scaleset", pool: "spot: true"}.String(), func(t *testing.T, r *rig.Rig) {
		r.CrashAt(3, rig.After) // the first two writes take the Leases
		id := r.Expect(r.Do(create(1, grow.Options{})), ops.StateInterrupted).ID
		r.Until("it joins", func() bool { vms := r.World.VMs(pool); return len(vms) == 4 && vms[3].Joined })
		rig.Must(t, r.World.EvictVM(r.World.VMs(pool)[3].ID))
		rig.Says(t, r.Expect(r.Resume(id), ops.StateFailed).Error, "MachineVanished")
		expectSize(t, r, 3)
	})
}

func TestInstanceThatIsEvictedBeforeAnyListShowsItIsNotAwaited(t *testing.T) {
	rig.Run(t, fleet{kind: "scaleset", pool: "spot: true"}.String(), func(t *testing.T, r *rig.Rig) {
		env := r.App.Engine.Env()
		env.Cloud = afterChange{env.Cloud, func() { rig.Must(t, r.World.EvictVM(r.World.VMs(pool)[3].ID)) }}
		status := r.Expect(r.Do(create(1, grow.Options{JoinTimeout: time.Hour})), ops.StateFailed)
		if rig.Says(t, status.Error, "MachineVanished"); status.Changed.Sub(status.Started) > 2*time.Minute {
			t.Errorf("it waited for long:\n%s", rig.JobText(status))
		}
		expectSize(t, r, 3)
	})
}

// afterChange acts between a write to a pool and its answer, which names no operation.
type afterChange struct {
	ops.Cloud
	act func()
}

func (c afterChange) ChangePool(ctx context.Context, pool model.PoolRef, change model.PoolChange) (model.Receipt, error) {
	_, err := c.Cloud.ChangePool(ctx, pool, change)
	c.act()
	return model.Receipt{}, err
}

func TestVMWhoseRepeatedPutIsRefusedLeavesNothing(t *testing.T) {
	faults := `faults: [{method: PUT, path: /virtualMachines/, status: 429, retryAfter: 1m, loseReply: true, times: 1},
  {method: PUT, path: /virtualMachines/, status: 400, code: InvalidResourceReference}]`
	for _, evicted := range []bool{false, true} {
		rig.Run(t, fleet{kind: "vms", top: faults}.String(), func(t *testing.T, r *rig.Rig) {
			id := r.Start(create(1, grow.Options{}))
			r.Until("it joins", func() bool { vms := r.World.VMs(pool); return len(vms) == 4 && vms[3].Joined })
			if evicted {
				rig.Must(t, r.World.RemoveVM(r.World.VMs(pool)[3].ID))
			}
			rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "InvalidResourceReference")
			expectSize(t, r, 3)
		})
	}
}

func TestAPoolThatWouldStartItsStoppedMachinesIsRefused(t *testing.T) {
	rig.Run(t, fleet{kind: "aks-scaleset", pool: "stopped: 1"}.String(), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.Plan(create(1, grow.Options{})).Err())
		alterAgent(r, func(agent *model.AgentPool) { agent.Deallocates = true })
		r.Refused(create(1, grow.Options{}), "Deallocate")
	})
}

// Other tools that share the login's bucket take each token as it comes, so a job that backs off never gets one.
func TestAJobsReadAsksAgainAsSoonAsAShortThrottleEnds(t *testing.T) {
	eachKind(t, countedKinds[:1], fleet{}, func(t *testing.T, r *rig.Rig) {
		const refusals = 7
		plan := r.Plan(create(1, grow.Options{}))
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: "GET", Path: "agentPools/[^/]*$", Status: 429, Code: "Throttled", RetryAfter: time.Second, Times: refusals}))
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		refused := slices.DeleteFunc(r.World.Requests(), func(request arm.Request) bool { return request.Status != http.StatusTooManyRequests })
		if len(refused) != refusals {
			t.Fatalf("%d reads were refused, want %d", len(refused), refusals)
		}
		if took := refused[refusals-1].Time.Sub(refused[0].Time); took > (refusals+1)*time.Second {
			t.Errorf("%d waits of a second took %s", refusals-1, took)
		}
	})
}
