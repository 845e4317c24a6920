package resize_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

func TestConfigsThatNameAScaleSetDifferentlyShareItsLease(t *testing.T) {
	rig.Run(t, fleet{kind: "scaleset", top: "mishaps: [{kind: joins-late, delay: 2m}]"}.String(), func(t *testing.T, r *rig.Rig) {
		bob, set := r.Operator("bob"), r.World.Pool(pool).ScaleSetID
		bob.EditConfig("name: apps", "name: workers")
		bob.EditConfig(set, strings.ToUpper(set))
		request := resize.CreateRequest{Pool: "workers", Count: 1}
		early := bob.Plan(request)
		id := r.Start(create(1, grow.Options{}))
		time.Sleep(30 * time.Second)
		bob.Refused(request, "its Lease is held by job "+id)
		rig.Says(t, bob.Expect(bob.Wait(bob.StartPlan(early)), ops.StateFailed).Error, "its Lease is held by job "+id)
		r.Expect(r.Wait(id), ops.StateSucceeded)
		bob.Succeed(request)
		expectSize(t, r, 5)
	})
}
