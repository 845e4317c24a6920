//go:build e2e

package e2e

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
)

const poolToMigrate = `
azure: {createLatency: 300ms, deleteLatency: 100ms, limits: none}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: apps, kind: aks-scaleset, system: true, count: 4, size: Standard_D4s_v5, autoscaled: true, min: 4, max: 8, labels: {tier: apps}}
    workloads:
      - {name: web, replicas: 8, cpu: "1", nodeSelector: {tier: apps}, startDelay: 300ms, budget: {maxUnavailable: "1"}}
      - {name: agent, kind: daemonset}
`

// extremes are the worst that the API server has shown of a cluster.
type extremes struct {
	samples, nodes, vCPUs         int
	fewestSchedulable, fewestPods int // vCPUs of Nodes that are Ready and not cordoned; Ready pods of web
}

// sample reads the Nodes and pods from the API server until the function that it returns is called.
func (w world) sample() (stop func() extremes) {
	ctx, cancel := context.WithCancel(w.t.Context())
	core, seen := w.ControlPlane.Client().CoreV1(), extremes{fewestSchedulable: 1 << 30, fewestPods: 1 << 30}
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			nodes, nodesErr := core.Nodes().List(ctx, metav1.ListOptions{})
			pods, podsErr := core.Pods("").List(ctx, metav1.ListOptions{LabelSelector: "app=web"})
			if nodesErr != nil || podsErr != nil {
				continue
			}
			all, schedulable, ready := 0, 0, 0
			for _, node := range nodes.Items {
				cores := int(node.Status.Capacity.Cpu().Value())
				if all += cores; !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
					return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
				}) {
					schedulable += cores
				}
			}
			for _, pod := range pods.Items {
				if isServing(pod) {
					ready++
				}
			}
			seen = extremes{seen.samples + 1, max(seen.nodes, len(nodes.Items)), max(seen.vCPUs, all), min(seen.fewestSchedulable, schedulable), min(seen.fewestPods, ready)}
		}
	})
	return func() extremes {
		cancel()
		sampling.Wait()
		return seen
	}
}

func isServing(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func TestE2EMigrateKeepsItsBoundsUnderABudget(t *testing.T) {
	w := start(t, poolToMigrate)
	w.Until("every replica is Ready", func() bool {
		pods, err := w.ControlPlane.Client().CoreV1().Pods("").List(t.Context(), metav1.ListOptions{LabelSelector: "app=web"})
		return err == nil && len(slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !isServing(pod) })) == 8
	})
	stop := w.sample()
	defer stop()
	w.as(operator, "migrate", "apps", "--to=next", "--size=Standard_D8s_v5", "--max-surge=2", "--min-ready=200ms", "--yes").
		Exits(0, "at most 5 machines and 24 vCPUs in both pools")
	seen := stop()
	t.Logf("%+v", seen)
	if seen.samples < 20 || seen.nodes != 5 || seen.vCPUs != 24 || seen.fewestSchedulable != 16 || seen.fewestPods != 7 {
		t.Errorf("the API server showed %+v", seen)
	}

	evicted := map[string]bool{}
	for _, write := range slices.DeleteFunc(w.writes(), func(write controlplane.Write) bool { return write.Subresource != "eviction" }) {
		evicted[write.Name] = true
	}
	if len(evicted) != 8 {
		t.Errorf("8 pods were to move once each, and these were evicted: %v", evicted)
	}
	w.expectSettled("next", 2)
	w.expectSettled("apps", 0)
	w.expectLogged("^DELETE .*/agentPools/apps$", 1)
	w.expectLogged("^(PUT|PATCH|DELETE|POST) .*/Microsoft.Compute/", 0)
	if next := w.World.Pool("next").Spec; !next.System || !next.Autoscaled || next.Min != 2 || next.Max != 4 {
		t.Errorf("the new pool is %+v", next)
	}
}
