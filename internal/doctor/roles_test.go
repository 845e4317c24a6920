package doctor_test

import (
	"testing"

	"github.com/fleettui/fleettui/internal/doctor"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

func TestLinkedActionsAndTheNodeGroupAreChecked(t *testing.T) {
	const world = `
azure: {notActions: ["*/subnets/join/action"]}
clusters:
  - {name: prod, context: prod, nodeResourceGroup: MC_prod, noNodeGroupRole: true, pools: [{name: apps, count: 1}]}
`
	rig.Run(t, world, func(t *testing.T, r *rig.Rig) {
		wantAll(t, faults(t, r, doctor.Subject{Terminal: roomy}),
			"the login needs: Microsoft.Network/virtualNetworks/subnets/join/action",
			"lacks Microsoft.Compute/virtualMachineScaleSets/read on MC_prod", `--role "fleettui viewer" --scope /subscriptions/`)
	})
}
