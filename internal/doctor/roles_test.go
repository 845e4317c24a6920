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

func TestARoleThatPredatesMendingInPlaceIsOnlyAWarning(t *testing.T) {
	const world = `
azure: {notActions: ["*/restart/action", "*/reimage/action", "*/redeploy/action"]}
clusters:
  - {name: prod, context: prod, pools: [{name: apps, count: 1}, {name: edge, kind: vms, count: 1}, {name: ci, kind: scaleset, count: 1}]}
`
	rig.Run(t, world, func(t *testing.T, r *rig.Rig) {
		const warning = "warning Azure roles for prod: to restart, reimage and redeploy "
		lines := faults(t, r, doctor.Subject{Terminal: roomy})
		wantAll(t, lines, warning+"AKS nodes", warning+"in pool edge", warning+"in pool ci",
			"Microsoft.Compute/virtualMachineScaleSets/virtualMachines/reimage/action", "examples/roles/operator.json")
		if len(lines) != 3 {
			t.Errorf("other checks are affected: %q", lines)
		}
	})
}
