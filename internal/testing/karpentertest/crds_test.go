//go:build e2e

package karpentertest

import (
	"testing"

	"github.com/fleettui/fleettui/internal/sim/karpenter"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

func TestE2EAnUpgradeRunsUnderKarpentersCRDs(t *testing.T) {
	const world = `
azure: {createLatency: 200ms, deleteLatency: 100ms}
clusters:
- name: prod
  context: lab
  pools: [{name: apps, kind: karpenter, count: 2, zones: ["1", "2"], spot: true, outdated: true, disruptionBudget: 50%}]
`
	cp := controlplane.ForTest(t, controlplane.Options{Users: []string{rig.User}})
	InstallCRDs(t, cp.Config(controlplane.Admin))
	r := rig.RealOn(t, cp, world)
	status := r.Succeed(upgrade.Request{Pools: []string{"apps"}})
	rig.Says(t, rig.PlanText(status.Plan), "NodePool budget", "1 node at a time", "ImageDrift")
	for _, vm := range r.World.VMs("apps") {
		if vm.Outdated {
			t.Errorf("%s is still outdated", vm.Name)
		}
	}

	// A budget that the CRD forbids shows that it, and not the simulator's own, is in force.
	nodes, err := kubelet.Start(t.Context(), cp.Client(), kubelet.Options{})
	rig.Must(t, err)
	controller, err := karpenter.Start(t.Context(), cp.Config(controlplane.Admin), nodes)
	rig.Must(t, err)
	rig.Says(t, controller.AddPool(t.Context(), karpenter.Pool{Name: "bad", Budgets: []karpenter.Budget{{Nodes: "many"}}}), "budgets[0].nodes")
}
