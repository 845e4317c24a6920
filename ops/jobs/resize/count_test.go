package resize_test

import (
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

func expectGoal(t *testing.T, r *rig.Rig, want int) {
	t.Helper()
	r.Restart()
	if got := r.Pool(pool).Desired; got != want {
		t.Errorf("the pool's desired count is %d, want %d", got, want)
	}
}

func TestEndingAFailedJobLaterKeepsTheCountThatAnotherHasSet(t *testing.T) {
	oneFails := fleet{kind: "vms", top: `mishaps: [{kind: fails, skip: 1, times: 1}]`}
	oneStays := fleet{kind: "vms", top: `faults: [{method: DELETE, path: /virtualMachines/, status: 403, code: AuthorizationFailed, skip: 1, times: 1}]`}
	add, shrink := create(2, grow.Options{}), resize.ScaleRequest{Pool: pool, To: new(1)}
	for name, tc := range map[string]struct {
		fleet   fleet
		request ops.Request
		end     func(*rig.Rig, string) ops.Status
		want    int
	}{
		"cancel a create":   {oneFails, add, (*rig.Rig).Cancel, 6},
		"resume a create":   {oneFails, add, (*rig.Rig).Resume, 7},
		"cancel a scale-in": {oneStays, shrink, (*rig.Rig).Cancel, 6},
		"resume a scale-in": {oneStays, shrink, (*rig.Rig).Resume, 6},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, tc.fleet.String(), func(t *testing.T, r *rig.Rig) {
				old := r.Expect(r.Do(tc.request), ops.StateFailed)
				r.Succeed(resize.ScaleRequest{Pool: pool, To: new(6)})
				tc.end(r, old.ID)
				expectSize(t, r, tc.want)
				expectGoal(t, r, tc.want)
			})
		})
	}
}
