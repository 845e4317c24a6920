package resize_test

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

var (
	aksKinds       = []string{"aks-scaleset", "aks-vms", "aks-machines"}
	declaredSubnet = regexp.MustCompile(`subnet: \S+`)
)

// eachAKSKind gives the cluster a system pool, as every real one has, and leaves the subnet out of the config.
func eachAKSKind(t *testing.T, cluster string, test func(*testing.T, *rig.Rig)) {
	f := fleet{cluster: "  - {name: system, system: true, count: 1}\n    " + cluster}
	eachKind(t, aksKinds, f, func(t *testing.T, r *rig.Rig) {
		if line := declaredSubnet.FindString(r.ConfigYAML()); line != "" {
			r.EditConfig(line, "")
		}
		test(t, r)
	})
}

func TestAPodSubnetBoundsGrowthInBlocks(t *testing.T) {
	eachAKSKind(t, "network: pod-subnet\n    subnets: [{name: nodes, free: 10}, {name: pods, free: 40}]", func(t *testing.T, r *rig.Rig) {
		r.Refused(create(3, grow.Options{}), "2 of 3", "/pods: 40 free, 16 for each machine")
		var fits []int
		for _, room := range diagnose.Rooms(r.Load()) {
			if room.Kind == diagnose.RoomSubnet {
				fits = append(fits, room.Fits())
			}
		}
		slices.Sort(fits)
		rig.Says(t, fmt.Sprint("the subnets fit ", fits), "the subnets fit [2 10]")
		r.Succeed(create(2, grow.Options{}))
		rig.Says(t, fmt.Sprint(r.Pool(pool).Ready, " ready"), "5 ready")
	})
}

func TestTheNodeSubnetIsFoundWhoeverMadeIt(t *testing.T) {
	for _, managed := range []bool{true, false} {
		t.Run(fmt.Sprint("managed=", managed), func(t *testing.T) {
			eachAKSKind(t, fmt.Sprintf("managedVNet: %t\n    subnets: [{name: nodes, free: 2}]", managed), func(t *testing.T, r *rig.Rig) {
				r.Refused(create(3, grow.Options{}), "2 of 3", "2 free, 1 for each machine")
				r.Succeed(create(2, grow.Options{}))
				rig.Says(t, fmt.Sprint(r.Pool(pool).Ready, " ready"), "5 ready")
			})
		})
	}
}

func TestAFlexibleScaleSetGrowsAndShrinks(t *testing.T) {
	rig.Run(t, fleet{kind: "scaleset", pool: "flexible: true"}.String(), func(t *testing.T, r *rig.Rig) {
		r.Succeed(create(3, grow.Options{}))
		expectSize(t, r, 6)
		r.Succeed(resize.ScaleRequest{Pool: pool, To: new(4)})
		expectSize(t, r, 4)
	})
}
