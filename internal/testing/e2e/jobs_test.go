//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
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

// The steps share one world, and each leaves its pools as the next expects them.
func TestE2EEveryJobRunsUnderTheShippedRBAC(t *testing.T) {
	t.Parallel()
	shared := start(t, everyKind)
	for _, step := range []struct {
		name string
		run  func(world)
	}{
		{"a viewer sees the fleet and changes nothing", viewerChangesNothing},
		{"doctor misses no permission", doctorMissesNothing},
		{"cordon", cordon},
		{"drain", drain},
		{"drain without eviction", drainWithoutEviction},
		{"upgrade", upgradeEachKind},
		{"replace", replace},
		{"restart, reimage and redeploy", mendInPlace},
		{"repair", repair},
		{"repair with a watch", watchAndRepair},
		{"sync", syncInPlace},
		{"create", create},
		{"scale and delete", scaleAndDelete},
		{"sweep", sweep},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(shared.in(t)) })
	}
}

func viewerChangesNothing(w world) {
	type listing struct{ Items []struct{ Phase string } }
	machines := rig.Decode[listing](w.as(viewer, "get", "machines", "-o", "json").Exits(0)).Items
	if len(machines) != 6 || slices.ContainsFunc(machines, func(m struct{ Phase string }) bool { return m.Phase != "Running" }) {
		w.t.Errorf("the machines are %v", machines)
	}
	w.as(viewer, "get", "orphans").Exits(0, "protected")
	w.as(viewer, "get", "pending").Exits(0)
	w.as(viewer, "get", "budgets").Exits(0, "web")
	w.as(viewer, "drain", w.nodes("apps")[0].Name, "--yes").Exits(3, "pods/eviction")
	w.as(viewer, "create", "apps", "--count=1", "--yes").Exits(3, "leases")
	w.expectLogged("^(PUT|PATCH|DELETE) ", 0)
	w.expectSettled("apps", 2)
}

func doctorMissesNothing(w world) {
	w.as(viewer, "doctor").Exits(0, "the user needs")
	if report := w.as(operator, "doctor").Exits(0, operator+" at ").Stdout; strings.Contains(report, "the user needs") {
		w.t.Error(report)
	}
}

func cordon(w world) {
	nodes := w.nodes("apps")
	kept, abandoned := nodes[0].Name, nodes[1].Name
	w.as(operator, "cordon", kept, "--yes").Exits(0)
	rig.Must(w.t, w.kubelet().Cordon(w.t.Context(), abandoned, true))
	rig.Must(w.t, w.kubelet().Annotate(w.t.Context(), abandoned, string(model.MarkCordon), "a-job-that-is-gone"))

	w.as(operator, "uncordon", "--abandoned", "--yes").Exits(0)
	if nodes = w.nodes("apps"); !nodes[0].Spec.Unschedulable || nodes[1].Spec.Unschedulable {
		w.t.Errorf("want only %s cordoned, and got %+v and %+v", kept, nodes[0].Spec, nodes[1].Spec)
	}
	w.as(operator, "uncordon", kept, "--yes").Exits(0)
	w.expectSettled("apps", 2)
}

func drain(w world) { emptyANode(w, "eviction") }

func drainWithoutEviction(w world) { emptyANode(w, "", "--disable-eviction") }

// emptyANode drains a node that has pods, and checks in the audit log how they were moved.
func emptyANode(w world, subresource string, flags ...string) {
	node, before := w.nodeWithPods(), len(w.writes())
	w.as(operator, append([]string{"drain", node, "--yes"}, flags...)...).Exits(0)
	left := w.podsOn(node)
	if !w.node(node).Spec.Unschedulable || len(left) != 1 || left[0].OwnerReferences[0].Kind != "DaemonSet" {
		w.t.Errorf("%s is not cordoned with only its DaemonSet pod: it has %d pods", node, len(left))
	}
	moves := slices.DeleteFunc(w.writes()[before:], func(write controlplane.Write) bool { return write.Resource != "pods" })
	if len(moves) == 0 || slices.ContainsFunc(moves, func(write controlplane.Write) bool { return write.Subresource != subresource }) {
		w.t.Errorf("the pods were moved by %+v", moves)
	}
	w.as(operator, "uncordon", node, "--yes").Exits(0)
	w.expectSettled("apps", 2)
}

func upgradeEachKind(w world) {
	old := w.nodes("apps")
	w.as(operator, "upgrade", "apps", "api", "burst", "--max-surge=1", "--yes").Exits(0)
	for _, pool := range []string{"apps", "api"} {
		w.expectSettled(pool, 2)
		w.expectUpToDate(pool)
	}
	w.expectReplaced("apps", old, old[0].Name, old[1].Name)
	w.expectLogged("^POST .*/agentPools/api/upgradeNodeImageVersion$", 1)
	w.expectLogged("^(PUT|PATCH|DELETE) .*/Microsoft.Compute/", 0)
}

func replace(w world) {
	for pool, count := range map[string]int{"apps": 2, "api": 2, "edge": 1} {
		old := w.nodes(pool)
		w.as(operator, "replace", old[0].Name, "--min-ready=0s", "--yes").Exits(0)
		w.expectSettled(pool, count)
		w.expectReplaced(pool, old, old[0].Name)
	}
}

func mendInPlace(w world) {
	live, dead, own := w.nodeWithPods(), w.nodes("api")[0].Name, w.nodes("edge")[0].Name
	rig.Must(w.t, w.kubelet().Halt(w.t.Context(), dead, time.Now().Add(-time.Hour)))
	w.as(operator, "restart", live, "--yes").Exits(3, "--outside-aks")
	w.as(operator, "reimage", own, "--yes").Exits(3, "fleettui replace")
	for action, name := range map[string]string{"restart": live, "reimage": dead, "redeploy": own} {
		before := w.node(name)
		w.as(operator, action, name, "--outside-aks", "--min-ready=0s", "--yes").Exits(0)
		if after := w.node(name); after.UID != before.UID || after.Status.NodeInfo.BootID == before.Status.NodeInfo.BootID {
			w.t.Errorf("after a %s, %s is another Node or has its old boot ID", action, name)
		}
		w.expectLogged("^POST .*/virtualMachines/[^/]+/"+action+"$", 1)
	}
	for pool, count := range map[string]int{"apps": 2, "api": 2, "edge": 1} {
		w.Until("the taints of the outage are gone", func() bool {
			return !slices.ContainsFunc(w.nodes(pool), func(node corev1.Node) bool { return len(node.Spec.Taints) > 0 })
		})
		w.expectSettled(pool, count)
	}
}

func repair(w world) {
	w.as(operator, "repair", "apps", "--yes").Exits(0)
	old, sick := w.nodes("apps"), w.nodeWithPods()
	deadlock := corev1.NodeCondition{Type: "KernelDeadlock", Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(time.Now().Add(-time.Hour))}
	rig.Must(w.t, w.kubelet().SetCondition(w.t.Context(), sick, deadlock))
	w.as(viewer, "repair", "apps", "--yes").Exits(3, "pods/eviction")
	w.as(operator, "repair", "apps", "--min-ready=0s", "--yes").Exits(0, "KernelDeadlock")
	w.expectSettled("apps", 2)
	w.expectReplaced("apps", old, sick)

	// Nothing but the repair removes the Node of a standalone VM that is gone.
	old = w.nodes("edge")
	rig.Must(w.t, w.World.RemoveVM(w.World.VMs("edge")[0].Name))
	w.as(operator, "repair", "edge", "--min-ready=0s", "--yes").Exits(0)
	w.expectSettled("edge", 1)
	w.expectReplaced("edge", old, old[0].Name)
}

func watchAndRepair(w world) {
	old := w.nodes("edge")
	rig.Must(w.t, w.kubelet().Halt(w.t.Context(), old[0].Name, time.Now().Add(-time.Hour)))
	wait := rig.Launch(w.t, w.command(operator, "repair", "edge", "--watch", "--min-ready=0s", "--yes"))
	w.Until("the dead node is replaced", func() bool {
		nodes := w.nodes("edge")
		return len(nodes) == 1 && nodes[0].UID != old[0].UID
	})
	w.as(operator, "job", "cancel", w.job().ID).Exits(0)
	wait().Exits(1, "cancelled")
	w.expectSettled("edge", 1)
	w.expectReplaced("edge", old, old[0].Name)
}

func syncInPlace(w world) {
	const declared = `
        labels: {team: blue}
        annotations: {example.com/owner: ana}
        taints: ["example.com/slow:PreferNoSchedule"]
        tags: {cost: a1}`
	for pool, count := range map[string]int{"apps": 2, "edge": 1} {
		old, line := w.nodes(pool), "- name: "+pool
		rig.Must(w.t, w.kubelet().Label(w.t.Context(), old[0].Name, "theirs", "kept"))
		expect := func(want string) {
			w.t.Helper()
			for _, node := range w.nodes(pool) {
				got := fmt.Sprintf("%q %q %d %q", node.Labels["team"], node.Annotations["example.com/owner"], len(node.Spec.Taints), w.tagsOf(pool, node.Name)["cost"])
				if got != want {
					w.t.Errorf("the label, annotation, taints and tag of %s are %s, want %s", node.Name, got, want)
				}
			}
		}

		w.EditConfig(line, line+declared)
		w.as(viewer, "sync", pool, "--yes").Exits(3, "patch nodes")
		w.as(operator, "sync", pool, "--yes").Exits(0)
		expect(`"blue" "ana" 1 "a1"`)

		w.EditConfig(declared, "")
		w.as(operator, "sync", pool, "--yes").Exits(0)
		expect(`"" "" 0 ""`)
		if w.node(old[0].Name).Labels["theirs"] != "kept" {
			w.t.Error("someone else's label is gone")
		}
		w.expectSettled(pool, count)
		w.expectReplaced(pool, old)
	}
}

func create(w world) {
	before := w.logged("^PUT .*/machines/")
	w.as(operator, "create", "apps", "--count=6", "--yes").Exits(0)
	w.expectSettled("apps", 8)
	w.expectLogged("^PUT .*/machines/", before+2)
	w.as(operator, "create", "api", "--count=1", "--yes").Exits(0)
	w.expectSettled("api", 3)
	w.as(operator, "create", "edge", "--count=1", "--yes").Exits(0)
	w.expectSettled("edge", 2)
	tokens, err := w.ControlPlane.Client().CoreV1().Secrets("kube-system").List(w.t.Context(), metav1.ListOptions{})
	if rig.Must(w.t, err); len(tokens.Items) > 0 {
		w.t.Errorf("%d bootstrap tokens are left", len(tokens.Items))
	}
}

func scaleAndDelete(w world) {
	w.as(operator, "scale", "apps", "--to=6", "--yes").Exits(0)
	w.expectSettled("apps", 6)
	w.as(operator, "delete", w.nodes("edge")[0].Name, "--yes").Exits(0)
	w.expectSettled("edge", 1)
}

func sweep(w world) {
	w.as(operator, "sweep").Exits(3, "--yes")
	w.expectLogged("^DELETE .*/networkInterfaces/", 0)
	w.as(operator, "sweep", "--yes").Exits(0)
	w.expectLogged("^DELETE .*/networkInterfaces/", 3)
	if slices.ContainsFunc(w.World.NICs(), func(nic arm.Part) bool { return nic.AttachedTo == "" }) {
		w.t.Error("a leaked NIC is left")
	}
}
