package doctor_test

import (
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/doctor"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

func TestNodesThatMatchNoVMAreNamed(t *testing.T) {
	rig.Run(t, `
clusters:
  - name: prod
    context: prod
    pools: [{name: apps, kind: scaleset, count: 1, nodes: {providerID: none, name: "n-{random}", systemUUID: none, address: none}}]
`, func(t *testing.T, r *rig.Rig) {
		rig.Says(t, strings.Join(faults(t, r, doctor.Subject{}), "\n"),
			"warning pool prod/apps", "Ready Node "+r.World.VMs("apps")[0].Node+" matches no VM", "providerID")
	})
}
