package sweep_test

import (
	"testing"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

func TestASweepOfOneSubnetLeavesTheOthers(t *testing.T) {
	const world = `
clusters:
  - name: prod
    context: lab
    subnets: [{name: nodes}, {name: burst}]
    pools: [{name: karp, kind: karpenter, count: 1}]
    leakedNICs: [{count: 2, origin: karpenter, age: 2h, subnet: nodes}, {count: 3, origin: karpenter, age: 2h, subnet: burst}]
`
	rig.Run(t, world, func(t *testing.T, r *rig.Rig) {
		_, err := r.TryPlan(sweep.Request{Subnet: "bust"})
		rig.Says(t, err, `subnet "bust"`, "/burst", "/nodes")
		_, err = r.TryPlan(sweep.Request{Subnet: "burst", Kinds: allKinds})
		rig.Says(t, err, "only NICs")
		rig.Says(t, r.Succeed(sweep.Request{Subnet: "Burst"}).Progress.Summary, "deleted 3 NICs")
		equal(t, "NICs left to sweep", r.Plan(sweep.Request{}).Deletes, 2)
	})
}

func TestASweepSaysHowManyNodesWillThenFit(t *testing.T) {
	const world = `
clusters:
  - name: prod
    context: lab
    subnets: [{name: nodes, free: 1}]
    pools: [{name: karp, kind: karpenter, count: 1}]
    leakedNICs: [{count: 3, origin: karpenter, age: 2h, subnet: nodes}]
`
	rig.Run(t, world, func(t *testing.T, r *rig.Rig) {
		rig.Says(t, r.Plan(sweep.Request{Subnet: "nodes"}).Summary, "freeing 3 addresses", "/nodes, 4 more nodes will then fit (1 now)")
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: "GET", Path: "/usages", Status: 403}))
		rig.Says(t, r.Plan(sweep.Request{Subnet: "nodes"}).Summary, "will then fit is unknown")
	})
}
