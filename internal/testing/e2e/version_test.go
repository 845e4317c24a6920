//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
)

// The real API server runs one version throughout, the target. It is stopped while AKS makes the last hop, as AKS replaces its own.
func TestE2EAClusterUpgradeOutlivesItsAPIServer(t *testing.T) {
	w := start(t, `
azure: {createLatency: 300ms, deleteLatency: 100ms, controlPlaneLatency: 2s, limits: none}
clusters:
  - name: prod
    context: lab
    version: "1.32"
    pools:
      - {name: apps, kind: aks-machines, count: 1}
      - {name: system, kind: aks-scaleset, system: true, count: 1}
    workloads:
      - {name: web, replicas: 2, pool: apps, budget: {maxUnavailable: "1"}}
`)
	const clusterPUT, poolWrite = "^PUT .*/managedClusters/prod$", "^(PUT|POST) .*/agentPools/"
	args := []string{"upgrade", "prod", "--kubernetes-version=1.34", "--min-ready=0s"}
	if plan := w.as(operator, append(args, "--dry-run")...).Exits(0, "hop 2 of 2").Stdout; strings.Contains(plan, "not checked") {
		t.Errorf("the shipped roles do not allow every check:\n%s", plan)
	}
	w.expectLogged("generateUpgradeInsights", 0)

	wait := rig.Launch(t, w.command(operator, append(args, "--yes")...))
	w.Until("the last hop is under way", func() bool { return w.logged(clusterPUT) == 2 })
	w.ControlPlane.StopAPIServer()
	w.WaitFor(w.job().ID, "it waits for the API server", func(status ops.Status) bool {
		return len(status.Progress.Holds) > 0 && slices.ContainsFunc(status.Progress.Steps, func(step ops.Step) bool { return step.Stage == "verifying" })
	})
	w.expectLogged(poolWrite, 0)
	rig.Must(t, w.ControlPlane.StartAPIServer(t.Context()))
	wait().Exits(0)

	w.expectLogged(clusterPUT, 2)
	for _, pool := range []string{"apps", "system"} {
		w.expectSettled(pool, 1)
		if version := w.nodes(pool)[0].Status.NodeInfo.KubeletVersion; version != "v1.34.3" {
			t.Errorf("pool %s runs %s", pool, version)
		}
	}
}
