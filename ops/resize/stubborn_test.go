package resize_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/rig"
	"github.com/fleettui/fleettui/ops"
)

// endsWithin fails a job that is still at work after the limit.
func endsWithin(t *testing.T, r *rig.Rig, id string, limit time.Duration) ops.Status {
	t.Helper()
	began := time.Now()
	status := r.WaitFor(id, "it ends", func(s ops.Status) bool { return !s.Owned || time.Since(began) > limit })
	if status.Owned {
		t.Fatalf("the job still runs after %s:\n%s", limit, rig.JobText(status))
	}
	return status
}

func TestCreateEndsThoughItsOperationCannotBePolled(t *testing.T) {
	broken := `faults: [{method: GET, path: /operations/, status: 500, code: InternalServerError}]`
	eachKind(t, []string{"aks-scaleset", "scaleset"}, fleet{top: broken}, func(t *testing.T, r *rig.Rig) {
		r.Expect(endsWithin(t, r, r.Start(create(1, ops.GrowOptions{})), 3*time.Minute), ops.StateSucceeded)
		expectSize(t, r, 4)
	})
}

func TestCountThatIsAlwaysRefusedEndsTheJob(t *testing.T) {
	refusal := `faults: [{path: "(agentPools|ScaleSets)/[^/]*$", method: PUT, status: 409, code: OperationNotAllowed, message: not today},
  {method: PATCH, status: 409, code: OperationNotAllowed, message: not today}]`
	eachKind(t, []string{"aks-scaleset", "scaleset"}, fleet{top: refusal}, func(t *testing.T, r *rig.Rig) {
		status := endsWithin(t, r, r.Start(create(1, ops.GrowOptions{})), 3*time.Minute)
		expectText(t, r.Expect(status, ops.StateFailed).Error, "not today")
		expectSize(t, r, 3)
	})
}

func TestVMWhoseEveryReplyIsLostIsNotLeaked(t *testing.T) {
	lost := `faults: [{method: PUT, path: /virtualMachines/, status: 500, code: InternalServerError, loseReply: true}]`
	rig.Run(t, fleet{kind: "vms", top: lost}.String(), func(t *testing.T, r *rig.Rig) {
		r.Expect(endsWithin(t, r, r.Start(create(1, ops.GrowOptions{})), 3*time.Minute), ops.StateSucceeded)
		expectSize(t, r, 4)
	})
}

func TestTimeToJoinStartsWhenAzureAccepts(t *testing.T) {
	throttle := `faults: [{method: PUT, path: "/machines/|agentPools/[^/]*$", status: 429, code: Throttled, retryAfter: 2m, times: 1},
  {method: PATCH, status: 429, code: Throttled, retryAfter: 2m, times: 1}]`
	eachKind(t, []string{"aks-machines", "aks-scaleset"}, fleet{top: throttle}, func(t *testing.T, r *rig.Rig) {
		r.Succeed(create(1, ops.GrowOptions{JoinTimeout: time.Minute}))
		expectSize(t, r, 4)
	})
}

func TestTimeToJoinStartsAfreshAfterAnOutage(t *testing.T) {
	late := `mishaps: [{kind: joins-late, delay: 150s}]`
	rig.Run(t, fleet{kind: "aks-machines", top: late}.String(), func(t *testing.T, r *rig.Rig) {
		id := r.Start(create(1, ops.GrowOptions{JoinTimeout: time.Minute}))
		r.Until("the VM exists", func() bool { return len(r.World.VMs(pool)) == 4 })
		r.World.BreakAPIServer("prod")
		time.Sleep(2 * time.Minute)
		r.World.MendAPIServer("prod")
		r.Expect(r.Wait(id), ops.StateSucceeded)
		expectSize(t, r, 4)
	})
}
