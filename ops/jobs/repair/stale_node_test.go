package repair_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/resize"
)

func TestRepairDoesNotMakeUpForALostVMPastThePoolsCount(t *testing.T) {
	rig.Run(t, fleet("kind: vms, count: 3"), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.RemoveVM(r.World.VMs("apps")[0].ID))
		r.Succeed(resize.ScaleRequest{Pool: "apps", To: new(2)})
		r.Succeed(repair.Request{Pool: "apps"})
		healthy(t, r, 2)
	})
}

func TestRepairRefusesANodeWhoseVMIsUnknown(t *testing.T) {
	const pool = `kind: scaleset, count: 3, nodes: {providerID: none, name: "node-{random}", systemUUID: none, address: none}`
	rig.Run(t, fleet(pool), func(t *testing.T, r *rig.Rig) {
		down := halt(t, r, 1, time.Hour)[0]
		r.Refused(repair.Request{Pool: "apps"}, down.Node, "its machine is unknown")
	})
}
