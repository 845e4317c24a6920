package resize_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

var twoFamilies = []string{"Standard_D4s_v5", "Standard_E4s_v5"}

func countSize(r *rig.Rig, size string) (count int) {
	for _, vm := range r.World.VMs(pool) {
		if vm.Size == size {
			count++
		}
	}
	return count
}

func TestACreateAsksForNoMoreOfASizeThanItsQuota(t *testing.T) {
	for kind, count := range map[string]int{"aks-machines": 160, "vms": 30} {
		eachKind(t, []string{kind}, fleet{top: `quotas: [{name: Standard_D4s_v5, free: 80}]`}, func(t *testing.T, r *rig.Rig) {
			status := r.Succeed(create(count, grow.Options{Sizes: twoFamilies}))
			if first := countSize(r, twoFamilies[0]) - 3; first != 20 || strings.Contains(rig.JobText(status), "failed") {
				t.Errorf("%d of the first size, want 20 and no failure:\n%s", first, status.Progress.Summary)
			}
			if done := len(status.Result.Names(ops.Done)); done != count {
				t.Errorf("%d are done, want %d", done, count)
			}
		})
	}
}

func TestACreateThatRunsOutOfQuotaSaysSoWithoutAsking(t *testing.T) {
	top := "quotas: [{name: Standard_E4s_v5, free: 8}]\nstockouts: [{size: Standard_D4s_v5}]"
	eachKind(t, namedKinds, fleet{top: top}, func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(create(5, grow.Options{Sizes: twoFamilies})), ops.StateFailed)
		rig.Says(t, status.Result.Tally(), "2 created")
		rig.Says(t, status.Error, "2 of 5 machines are Ready", "no room for another Standard_E4s_v5")
		if _, causes, _ := strings.Cut(status.Progress.Summary, "failed requests:"); causes == "" || strings.Contains(causes, "quota") {
			t.Errorf("want requests that failed for stock alone: %s", status.Progress.Summary)
		}
		expectSize(t, r, 5)
	})
}

func TestAPartialCreateReportsAgainstTheNumberAskedFor(t *testing.T) {
	eachKind(t, namedKinds[:1], fleet{top: `quotas: [{name: cores, free: 8}]`}, func(t *testing.T, r *rig.Rig) {
		rig.Says(t, r.Succeed(create(9, grow.Options{Partial: true})).Progress.Summary, "2 of 9 Ready, 7 left out")
	})
}

func TestACreateMovesOnWhileItCleansUp(t *testing.T) {
	for _, kind := range namedKinds {
		scenario := strings.Replace(fleet{kind: kind, top: "stockouts: [{size: Standard_D4s_v5}]"}.String(), "deleteLatency: 1s", "deleteLatency: 3m", 1)
		t.Run(kind, func(t *testing.T) {
			rig.Run(t, scenario, func(t *testing.T, r *rig.Rig) {
				id := r.Start(create(3, grow.Options{Sizes: twoFamilies}))
				status := r.WaitFor(id, "the first wait", func(s ops.Status) bool { return len(s.Progress.Holds) > 0 })
				rig.Says(t, status.Progress.Holds[0].Reason, "first machine must be Ready")
				r.WaitFor(id, "the machines", func(s ops.Status) bool { return s.Progress.Done == 3 })
				if took := time.Since(status.Started); took > 2*time.Minute {
					t.Errorf("the machines took %s, so they waited for a delete", took)
				}
				r.Expect(r.Wait(id), ops.StateSucceeded)
				expectSize(t, r, 6)
			})
		})
	}
}
