package resize_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
)

func TestAResumeLongAfterAnUnansweredRaiseFindsItsMachine(t *testing.T) {
	rig.Run(t, `clusters: [{name: prod, context: lab, pools: [{name: apps, kind: scaleset, count: 1}]}]`, func(t *testing.T, r *rig.Rig) {
		create := resize.CreateRequest{Pool: "apps", Count: 1}
		r.Succeed(create)
		r.CrashAt(1+slices.IndexFunc(r.Writes(), func(write string) bool { return strings.Contains(write, "/virtualMachineScaleSets/") }), rig.After)
		id := r.Expect(r.Do(create), ops.StateInterrupted).ID
		time.Sleep(time.Hour)
		if status := r.Expect(r.Resume(id), ops.StateSucceeded); r.World.Pool("apps").InAzure != 3 {
			t.Errorf("the pool has %d machines, not 3:\n%s", r.World.Pool("apps").InAzure, rig.JobText(status))
		}
	})
}
