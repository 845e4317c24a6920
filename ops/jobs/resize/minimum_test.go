package resize_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

var (
	autoscaledKinds = []string{"aks-scaleset", "aks-vms"}
	raiseByTwo      = create(2, grow.Options{RaiseMinimum: true, JoinTimeout: 30 * time.Second})
)

func autoscaled(trouble string) fleet {
	return fleet{kind: "aks-scaleset", pool: "autoscaled: true, min: 1, max: 9", top: trouble}
}

// keepsMinimum fails the test if the pool's count ever falls below the autoscaler's minimum.
func keepsMinimum(t *testing.T, r *rig.Rig) {
	last := 0
	r.World.Observe(func(truth arm.Truth) {
		now := truth.Pool(pool)
		if now.Count < last && now.Count < now.Spec.Min {
			t.Errorf("the count fell to %d, below the minimum of %d", now.Count, now.Spec.Min)
		}
		last = now.Count
	})
}

func expectMinimum(t *testing.T, r *rig.Rig, size, least int) {
	t.Helper()
	if expectSize(t, r, size); r.World.Pool(pool).Spec.Min != least {
		t.Errorf("the minimum is %d, want %d", r.World.Pool(pool).Spec.Min, least)
	}
}

func TestAutoscaledPoolGrowsByItsMinimum(t *testing.T) {
	eachKind(t, autoscaledKinds, autoscaled(""), func(t *testing.T, r *rig.Rig) {
		r.Succeed(raiseByTwo)
		expectMinimum(t, r, 5, 5)
	})
}

func TestTheMinimumComesDownBeforeAFailedMachineGoes(t *testing.T) {
	eachKind(t, autoscaledKinds, autoscaled(`mishaps: [{kind: never-joins, times: 3}]`), func(t *testing.T, r *rig.Rig) {
		keepsMinimum(t, r)
		status := r.Expect(r.Do(raiseByTwo), ops.StateFailed)
		rig.Says(t, status.Error, "0 of 2")
		expectMinimum(t, r, 3, 1)
		rig.Says(t, r.Expect(r.Resume(status.ID), ops.StateFailed).Error, "1 of 2")
		expectMinimum(t, r, 4, 4)
		r.Expect(r.Resume(status.ID), ops.StateSucceeded)
		expectMinimum(t, r, 5, 5)
	})
}

func TestCancelPutsTheMinimumBackAcrossACrash(t *testing.T) {
	for write := range 3 {
		for _, moment := range []rig.Moment{rig.Before, rig.After} {
			rig.Run(t, autoscaled(`mishaps: [{kind: never-joins}]`).String(), func(t *testing.T, r *rig.Rig) {
				keepsMinimum(t, r)
				id := r.Start(raiseByTwo)
				r.Until("the VMs exist", func() bool { return len(r.World.VMs(pool)) == 5 })
				r.CrashAt(write+1, moment)
				r.Cancel(id)
				if r.Expect(r.Resume(id), ops.StateCancelled); r.Crashes() != 1 {
					t.Errorf("there was no write %d to crash at", write+1)
				}
				expectMinimum(t, r, 3, 1)
			})
		}
	}
}

// setMinimum is someone else's write to the pool.
func setMinimum(t *testing.T, r *rig.Rig, least int) {
	t.Helper()
	settled := func() bool { return model.Settled(r.World.Pool(pool).State) }
	r.Until("the pool is idle", settled)
	_, err := r.App.Engine.Env().Cloud.ChangePool(t.Context(), r.Pool(pool).PoolRef, model.PoolChange{Min: &least})
	rig.Must(t, err)
	r.Until("the write is over", settled)
}

func TestAMinimumThatSomeoneElseHasRaisedStays(t *testing.T) {
	rig.Run(t, autoscaled(`mishaps: [{kind: never-joins, times: 2}]`).String(), func(t *testing.T, r *rig.Rig) {
		keepsMinimum(t, r)
		id := r.Start(raiseByTwo)
		r.Until("the VMs exist", func() bool { return len(r.World.VMs(pool)) == 5 })
		r.Restart()
		setMinimum(t, r, 6)
		rig.Says(t, r.Expect(r.Resume(id), ops.StateFailed).Error, "below its minimum of 6")
		if least := r.World.Pool(pool).Spec.Min; least != 6 {
			t.Errorf("the minimum is %d", least)
		}
	})
}

func TestTheMinimumComesDownAfterAStockOut(t *testing.T) {
	eachKind(t, autoscaledKinds, autoscaled(`stockouts: [{left: 1}]`), func(t *testing.T, r *rig.Rig) {
		keepsMinimum(t, r)
		rig.Says(t, r.Expect(r.Do(raiseByTwo), ops.StateFailed).Error, "1 of 2", "AllocationFailed")
		expectMinimum(t, r, 4, 4)
	})
}

func TestAPoolThatHasFailedMeanwhileIsNotWrittenTo(t *testing.T) {
	rig.Run(t, autoscaled(`mishaps: [{kind: never-joins, times: 1}]`).String(), func(t *testing.T, r *rig.Rig) {
		keepsMinimum(t, r)
		var failed atomic.Bool
		alterAgent(r, func(agent *model.AgentPool) {
			if failed.Load() {
				agent.State = model.StateFailed
			}
		})
		id := r.Start(raiseByTwo)
		r.WaitFor(id, "one is Ready", func(s ops.Status) bool { return s.Progress.Done == 1 })
		failed.Store(true)
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "1 of 2", "JoinTimeout", "minimum stays at 5", "--min-count 4")
		if puts := len(requests(r, "PUT", "/agentPools/")); puts != 1 {
			t.Errorf("%d PUTs, want only the one that raised it", puts)
		}
		failed.Store(false)
		setMinimum(t, r, 4)
		r.Expect(r.Cancel(id), ops.StateCancelled)
		expectMinimum(t, r, 4, 4)
	})
}

func TestAddingNeverLowersTheMinimum(t *testing.T) {
	rig.Run(t, fleet{kind: "aks-scaleset", pool: "autoscaled: true, min: 3, max: 9"}.String(), func(t *testing.T, r *rig.Rig) {
		for _, vm := range r.World.VMs(pool)[:2] {
			rig.Must(t, r.World.RemoveVM(vm.ID))
		}
		r.Refused(create(1, grow.Options{RaiseMinimum: true}), "count of 1 is below the autoscaler's minimum of 3")
	})
}
