package migrate_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/migrate"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

const (
	d2, d4, d8 = "Standard_D2s_v5", "Standard_D4s_v5", "Standard_D8s_v5"
	web        = `{name: web, replicas: 8, cpu: 500m, nodeSelector: {tier: apps}, startDelay: 2s, budget: {maxUnavailable: "2"}}`
)

// world is a scenario with the cluster prod, whose pool apps has the label tier=apps.
func world(pool, workloads string, more ...string) string {
	if !strings.Contains(pool, "size:") {
		pool += ", size: " + d4
	}
	if !strings.Contains(pool, "kind:") {
		pool += ", kind: aks-scaleset"
	}
	return fmt.Sprintf("clusters:\n- name: prod\n  context: lab\n  pools:\n  - {name: apps, labels: {tier: apps}, %s}\n  workloads: [%s]\n%s\n", pool, workloads, strings.Join(more, "\n"))
}

func moveTo(size, surge string) migrate.Request {
	return migrate.Request{Pool: "apps", To: "next", Size: size, Rollout: rollout.Options{MaxSurge: surge}}
}

func nodes(t testing.TB, r *rig.Rig) []corev1.Node {
	t.Helper()
	list, err := r.World.Client("prod").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	rig.Must(t, err)
	return list.Items
}

func exists(r *rig.Rig, pool string) bool { return r.World.Exists(r.World.Pool(pool).AgentPoolID) }

// expectOnly checks that one pool is left, with that many machines and Nodes, no mark, and no pod without a node.
func expectOnly(t testing.TB, r *rig.Rig, pool string, count int) {
	t.Helper()
	other := map[string]string{"apps": "next", "next": "apps"}[pool]
	if truth := r.World.Pool(pool); !exists(r, pool) || exists(r, other) || truth.InAzure != count || truth.Count != count || len(nodes(t, r)) != count {
		t.Errorf("%s has %d machines and a count of %d, there are %d Nodes, and %s exists: %t; want %d", pool, truth.InAzure, truth.Count, len(nodes(t, r)), other, exists(r, other), count)
	}
	expectNoMarks(t, r)
	pods, err := r.World.Client("prod").CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
	rig.Must(t, err)
	for _, pod := range pods.Items {
		if pod.Spec.NodeName == "" {
			t.Errorf("pod %s has no node", pod.Name)
		}
	}
}

func expectNoMarks(t testing.TB, r *rig.Rig) {
	t.Helper()
	for _, node := range nodes(t, r) {
		if node.Spec.Unschedulable || slices.ContainsFunc(model.AllMarks, func(mark model.Mark) bool { return node.Annotations[string(mark)] != "" }) ||
			slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == string(model.MarkSteer) }) {
			t.Errorf("Node %s keeps a mark: %+v %v", node.Name, node.Spec, node.Annotations)
		}
	}
}

func expectLimits(t testing.TB, r *rig.Rig, pool, want string) {
	t.Helper()
	got := "off"
	if spec := r.World.Pool(pool).Spec; spec.Autoscaled {
		got = fmt.Sprintf("%d to %d", spec.Min, spec.Max)
	}
	if got != want {
		t.Errorf("the autoscaler of %s is %s, want %s", pool, got, want)
	}
}

// extremes are the most that both pools have had in Azure, and the fewest vCPUs that had a Node.
type extremes struct {
	mu                           sync.Mutex
	machines, vCPUs, fewestVCPUs int
}

func watchBoth(r *rig.Rig) *extremes {
	e := &extremes{fewestVCPUs: 1 << 30}
	r.World.Observe(func(truth arm.Truth) {
		e.mu.Lock()
		defer e.mu.Unlock()
		vms, all, serving := append(truth.VMs("apps"), truth.VMs("next")...), 0, 0
		for _, vm := range vms {
			cores := int(vm.Size[len("Standard_D")] - '0')
			if all += cores; vm.Joined && vm.State != "Deleting" {
				serving += cores
			}
		}
		e.machines, e.vCPUs, e.fewestVCPUs = max(e.machines, len(vms)), max(e.vCPUs, all), min(e.fewestVCPUs, serving)
	})
	return e
}

func (e *extremes) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return fmt.Sprintf("at most %d machines and %d vCPUs, at least %d vCPUs", e.machines, e.vCPUs, e.fewestVCPUs)
}

// evictions counts the pods that the job has asked to evict. A pod that moves twice has two names.
func evictions(r *rig.Rig) (count int) {
	seen := map[string]bool{}
	for _, write := range r.Writes() {
		if strings.HasSuffix(write, "/eviction") && !seen[write] {
			seen[write], count = true, count+1
		}
	}
	return count
}

// untilDeleted returns once the job has deleted that many old machines, of so many.
func untilDeleted(r *rig.Rig, id string, deleted, of int) {
	r.WaitFor(id, "old machines are deleted", func(ops.Status) bool { return r.World.Pool("apps").InAzure <= of-deleted })
}

func waitForStep(r *rig.Rig, id, text string) {
	r.WaitFor(id, "a step shows "+text, func(status ops.Status) bool {
		return slices.ContainsFunc(status.Progress.Steps, func(step ops.Step) bool { return strings.Contains(step.Stage+" "+step.Detail, text) })
	})
}

func pause(r *rig.Rig, id string) {
	r.Send(id, ops.Control{Verb: ops.VerbPause})
	r.WaitFor(id, "it pauses", func(status ops.Status) bool { return status.State == ops.StatePaused })
}
