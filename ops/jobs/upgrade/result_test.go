package upgrade_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// unblock waits for a control to be offered, and sends it.
func unblock(r *rig.Rig, id string, verb ops.Verb) (target string) {
	offers := func(step ops.Step) bool { return step.Offer == verb && step.State == ops.StepBlocked }
	steps := r.WaitFor(id, "an offer", func(s ops.Status) bool { return slices.ContainsFunc(s.Progress.Steps, offers) }).Progress.Steps
	target = steps[slices.IndexFunc(steps, offers)].Target
	r.Send(id, ops.Control{Verb: verb, Target: target})
	return target
}

func TestASkippedNodeIsHeldAndAResumeTakesOnlyIt(t *testing.T) {
	for _, kind := range declaredKinds {
		t.Run(string(kind), func(t *testing.T) {
			rig.Run(t, world(outdatedPool(kind, 3), stuck), func(t *testing.T, r *rig.Rig) {
				id := r.Start(blockedUpgrade(rollout.Options{}))
				skipped := unblock(r, id, ops.VerbSkip)
				r.Expect(r.Wait(id), ops.StateFailed)
				r.Restart()
				status := r.Status(id)
				encoded, err := json.Marshal(status)
				rig.Must(t, err)
				rig.Says(t, string(encoded), `"held":["`+skipped+`"]`, `"notStarted":[]`, `"done":2,"total":3`)
				rig.Says(t, present.State(status)+" "+status.Error, "partly done: 2 upgraded, 1 held", skipped, "skipped on request", "can never pass")
				rig.Says(t, fmt.Sprint(present.Report(status).Rows), skipped, "held skipped on request")

				upgraded := slices.DeleteFunc(r.Machines("apps"), func(name string) bool { return name == skipped })
				r.Send(id, ops.Control{Verb: ops.VerbResume})
				unblock(r, id, ops.VerbBypass)
				rig.Says(t, r.Expect(r.Wait(id), ops.StateSucceeded).Result.Tally(), "3 upgraded")
				expectPool(t, r, 3, 0)
				r.Restart()
				rig.Says(t, fmt.Sprint(r.Machines("apps")), upgraded...)
			})
		})
	}
}

// blindAtTheEnd refuses to read a pool once a job has nothing left to do but that.
type blindAtTheEnd struct {
	ops.Cloud
	over func() bool
}

func (c blindAtTheEnd) ReadPool(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	if _, limited := ctx.Deadline(); limited && c.over() {
		return model.PoolState{}, &model.Fault{Class: model.FaultForbidden, Code: "AuthorizationFailed", Message: "no role"}
	}
	return c.Cloud.ReadPool(ctx, pool)
}

func TestAFinalReadThatFailsIsUnknownAndNotDone(t *testing.T) {
	eachOutdated(t, []model.PoolKind{model.KindAKSMachines, model.KindAKSScaleSet}, 2, func(t *testing.T, r *rig.Rig) {
		env := r.App.Engine.Env()
		env.Cloud = blindAtTheEnd{env.Cloud, func() bool { return outdatedVMs(r, "apps") == 0 }}
		status := r.Expect(r.Do(upgradeApps(rollout.Options{})), ops.StateFailed)
		rig.Says(t, status.Error, "0 upgraded, 2 held", "unknown", "AuthorizationFailed")
		r.Restart()
		rig.Says(t, r.Expect(r.Resume(status.ID), ops.StateSucceeded).Result.Tally(), "2 upgraded")
	})
}

func TestACancelledUpgradeCountsWhatIsUpToDate(t *testing.T) {
	eachOutdated(t, append([]model.PoolKind{model.KindAKSScaleSet}, declaredKinds...), 4, func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgradeApps(rollout.Options{}))
		r.WaitFor(id, "one machine", func(s ops.Status) bool { return s.Progress.Done > 0 })
		status := r.Expect(r.Cancel(id), ops.StateCancelled)
		done := len(status.Result.Names(ops.Done))
		if len(status.Result.Targets) != 4 || done == 0 || done == 4 || status.Progress.Done != done {
			t.Errorf("the bar shows %d, and the result is %+v", status.Progress.Done, status.Result)
		}
		rig.Says(t, status.Progress.Summary, fmt.Sprintf("%d of 4 machines", done))
		names := func(vm string) bool { return slices.Contains(r.Machines("apps"), vm) }
		r.Restart()
		for _, name := range status.Result.Names(ops.NotStarted) {
			if !names(name) {
				t.Errorf("%s is not started, yet it is gone", name)
			}
		}
	})
}

func TestAJobThatLosesItsLeaseStillSaysWhatIsDone(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindAKSMachines, 3), stuck), func(t *testing.T, r *rig.Rig) {
		id := r.Start(blockedUpgrade(rollout.Options{}))
		r.WaitFor(id, "a blocked drain", func(s ops.Status) bool { return s.Progress.Blocked() })
		r.Send(id, ops.Control{Verb: ops.VerbPause})
		time.Sleep(time.Minute)
		writes := len(r.Writes())
		rig.Must(t, r.World.Client("prod").CoordinationV1().Leases("kube-system").Delete(t.Context(), "fleettui-pool-apps", metav1.DeleteOptions{}))
		status := r.WaitFor(id, "the end", func(s ops.Status) bool { return s.State == ops.StateFailed })
		rig.Says(t, status.Error, "lost its Lease")
		if !status.PartlyDone() || len(status.Result.Targets) != 3 || len(status.Result.Names(ops.Held)) != 1 {
			t.Fatalf("the result is %+v", status.Result)
		}
		if late := slices.DeleteFunc(slices.Clone(r.Writes()[writes:]), func(write string) bool { return strings.Contains(write, "leases") }); len(late) > 0 {
			t.Errorf("it wrote %v", late)
		}
	})
}
