//go:build e2e

package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/rig"
	"github.com/fleettui/fleettui/internal/sim/arm"
)

const everyKind = `
azure: {createLatency: 300ms, deleteLatency: 100ms, limits: none}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: apps, kind: aks-machines, count: 2, zones: ["1", "2"], outdated: true}
      - {name: api, kind: aks-scaleset, count: 2, outdated: true}
      - {name: edge, kind: vms, count: 1}
      - {name: burst, kind: karpenter, count: 1, outdated: true}
    leakedNICs:
      - {count: 3, origin: karpenter, age: 2h}
      - {count: 1, origin: private-endpoint, age: 2h}
    workloads:
      - {name: web, replicas: 4, pool: apps, budget: {maxUnavailable: "1"}}
      - {name: agent, kind: daemonset}
`

func TestE2EEveryJobRunsUnderTheShippedRBAC(t *testing.T) {
	shared := start(t, everyKind)
	step := func(name string, test func(world)) { t.Run(name, func(t *testing.T) { test(shared.in(t)) }) }

	step("a viewer sees the fleet and changes nothing", func(w world) {
		type listing struct{ Items []struct{ Phase string } }
		machines := rig.Decode[listing](w.as(viewer, "get", "machines", "-o", "json").Exits(0)).Items
		if len(machines) != 6 || slices.ContainsFunc(machines, func(m struct{ Phase string }) bool { return m.Phase != "Running" }) {
			w.t.Errorf("the machines are %v", machines)
		}
		w.as(viewer, "get", "orphans").Exits(0, "protected")
		w.as(viewer, "drain", w.nodes("apps")[0].Name, "--yes").Exits(3, "pods/eviction")
		w.as(viewer, "create", "apps", "--count=1", "--yes").Exits(3, "leases")
		w.expectLogged("^(PUT|PATCH|DELETE) ", 0)
		w.expectSettled("apps", 2)
	})
	step("drain", func(w world) {
		node := w.nodes("apps")[0].Name
		w.as(operator, "drain", node, "--yes").Exits(0)
		left := w.podsOn(node)
		if !w.nodes("apps")[0].Spec.Unschedulable || len(left) != 1 || left[0].OwnerReferences[0].Kind != "DaemonSet" {
			w.t.Errorf("%s is not cordoned with only its DaemonSet pod: it has %d pods", node, len(left))
		}
		w.as(operator, "uncordon", node, "--yes").Exits(0)
		w.expectSettled("apps", 2)
	})
	step("upgrade", func(w world) {
		old := w.nodes("apps")
		w.as(operator, "upgrade", "apps", "api", "burst", "--max-surge=1", "--yes").Exits(0)
		for _, pool := range []string{"apps", "api"} {
			w.expectSettled(pool, 2)
			w.expectUpToDate(pool)
		}
		if now := w.nodes("apps"); slices.ContainsFunc(old, func(n corev1.Node) bool { return n.UID == now[0].UID || n.UID == now[1].UID }) {
			w.t.Error("an old Node is left")
		}
		w.expectLogged("^POST .*/agentPools/api/upgradeNodeImageVersion$", 1)
		w.expectLogged("^(PUT|PATCH|DELETE) .*/Microsoft.Compute/", 0)
	})
	step("create", func(w world) {
		before := w.logged("^PUT .*/machines/")
		w.as(operator, "create", "apps", "--count=6", "--yes").Exits(0)
		w.expectSettled("apps", 8)
		w.expectLogged("^PUT .*/machines/", before+2)
		w.as(operator, "create", "api", "--count=1", "--yes").Exits(0)
		w.expectSettled("api", 3)
		w.as(operator, "create", "edge", "--count=1", "--yes").Exits(0)
		w.expectSettled("edge", 2)
		tokens, err := w.ControlPlane.Client().CoreV1().Secrets("kube-system").List(w.t.Context(), metav1.ListOptions{})
		if w.check(err); len(tokens.Items) > 0 {
			w.t.Errorf("%d bootstrap tokens are left", len(tokens.Items))
		}
	})
	step("scale and delete", func(w world) {
		w.as(operator, "scale", "apps", "--to=6", "--yes").Exits(0)
		w.expectSettled("apps", 6)
		w.as(operator, "delete", w.nodes("edge")[0].Name, "--yes").Exits(0)
		w.expectSettled("edge", 1)
	})
	step("sweep", func(w world) {
		w.as(operator, "sweep").Exits(3, "--yes")
		w.expectLogged("^DELETE .*/networkInterfaces/", 0)
		w.as(operator, "sweep", "--yes").Exits(0)
		w.expectLogged("^DELETE .*/networkInterfaces/", 3)
		if slices.ContainsFunc(w.World.NICs(), func(nic arm.Part) bool { return nic.AttachedTo == "" }) {
			w.t.Error("a leaked NIC is left")
		}
	})
}
