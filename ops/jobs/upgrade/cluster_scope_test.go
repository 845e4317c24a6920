package upgrade_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

func TestAllMovesOnlyAControlPlaneThatAPoolWaitsFor(t *testing.T) {
	const fleet = `clusters:
- {name: auto, context: auto, version: "1.33", pools: [{name: nap, kind: karpenter, count: 1}]}
- {name: edge, context: edge, selfManaged: true, version: "1.33", pools: [{name: capi, kind: foreign, count: 1}]}
- {name: prod, context: prod, version: "1.34", pools: [{name: apps, count: 1, outdated: true}]}
`
	all := upgrade.Request{All: true, Version: "1.34"}
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		status := r.Succeed(all)
		rig.Says(t, rig.PlanText(status.Plan), "Roll 1 machine of prod/apps", "fleettui upgrade auto/ --kubernetes-version 1.34")
		expectVersions(t, r, "auto", "1.33.5")
		r.Succeed(upgrade.Request{All: true, Version: "1.34", ControlPlaneOnly: true})
		expectVersions(t, r, "auto", "1.34.3")
	})
	rig.Run(t, strings.Replace(fleet, `"1.34"`, `"1.33"`, 1), func(t *testing.T, r *rig.Rig) {
		rig.Says(t, rig.PlanText(r.Succeed(all).Plan), "fleettui upgrade auto/ --kubernetes-version 1.34")
		expectPUTs(t, r, "prod apps")
	})
}

func TestAllStaysAnUpgradeOfPoolsWhereThatWillDo(t *testing.T) {
	const fleet = `azure: {graphLag: 10m, controlPlaneLatency: 30s}
clusters:
- {name: prod, context: prod, version: "1.33", pools: [{name: apps, count: 1}]}
- {name: edge, context: edge, selfManaged: true, version: "1.34.1", pools: [{name: own, kind: vms, count: 1}]}
`
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		// Resource Graph has yet to see the new control plane, and a node may be a patch ahead of its API server.
		rig.Must(t, r.World.UpgradeControlPlane("prod", "1.34.3"))
		time.Sleep(time.Minute)
		r.Restart()
		rig.Says(t, rig.PlanText(r.Plan(upgrade.Request{All: true, Version: "1.34.3"})), "Roll 2 machines in 2 pools of 2 clusters")
	})
}

func TestAllNeedsNoContextForAClusterThatHasTheVersion(t *testing.T) {
	const fleet = `clusters:
- {name: far, version: "1.34", pools: [{name: web, count: 1}]}
- {name: prod, context: prod, version: "1.33", pools: [{name: apps, count: 1}]}
`
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.Succeed(upgrade.Request{All: true, Version: "1.34"})
		expectPUTs(t, r, "prod apps")
	})
}

func TestAPoolsVersionUpgradeIsFinishedAfterACancel(t *testing.T) {
	for name, again := range map[string]upgrade.Request{
		"cluster": prodTo("1.33"), "pool": {Pools: []string{"apps"}}, "pool and version": {Pools: []string{"apps"}, Version: "1.33"},
	} {
		for reach, context := range map[string]string{"context": "  context: lab\n", "no context": ""} {
			t.Run(name+", "+reach, func(t *testing.T) {
				world := strings.Replace(at132("{name: apps, count: 2, boot: {median: 20s}}"), "  context: lab\n", context, 1)
				rig.Run(t, world, func(t *testing.T, r *rig.Rig) {
					id := r.Start(prodTo("1.33"))
					waitForStep(r, id, "surge")
					r.Expect(r.Cancel(id), ops.StateCancelled)
					request := again
					r.Refused(request, "Canceled", "add --resume-failed-upgrade")
					further := prodTo("1.34")
					further.Rollout.ResumeFailed = true
					r.Refused(further, "fleettui upgrade prod/apps --resume-failed-upgrade")
					request.Rollout.ResumeFailed = true
					r.Succeed(request)
					expectVersions(t, r, "prod", "1.33.5 apps=1.33.5")
				})
			})
		}
	}
}
