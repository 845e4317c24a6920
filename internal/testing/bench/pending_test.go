//go:build bench && linux

package bench

import (
	"fmt"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
)

// TestTargetPending measures what the pending view keeps in memory, in a cluster of 150,000 pods of which 10,000 have no node.
// The API server is another process, so the heap is fleettui's alone.
func TestTargetPending(t *testing.T) {
	const nodes, waiting, limit = 5000, 10_000, 10e6
	cp := startCluster(t, nodes, func(index int, pod *corev1.Pod) {
		if index < waiting {
			unschedule(pod, index/replicasPerApp, nodes)
		} else {
			strip(pod)
		}
	})
	kubeconfig, err := kube.LoadConfig(cp.Kubeconfig(controlplane.Admin))
	check(t, err)
	a, err := app.New(app.Options{Config: config.Default(), Kubeconfig: kubeconfig, StateDir: t.TempDir(), NoAzure: true})
	check(t, err)
	defer a.Close()
	_, err = a.Load(t.Context(), model.PendingFeeds...)
	check(t, err)
	fleet := a.Store.Snapshot()
	if len(fleet.Clusters) != 1 || len(fleet.Clusters[0].Machines) != nodes {
		t.Fatalf("the %d nodes were not all read: %v", nodes, fleet.Sources)
	}

	before := liveHeap()
	answer := a.Workloads().Pending(t.Context(), fleet, fleet.Clusters)
	added := liveHeap() - before
	runtime.KeepAlive(fleet)
	found := 0
	for _, group := range answer.Rows {
		found += group.Count
	}
	fmt.Printf("pending: %d of %d pods in %d groups add %.1f MB to a heap of %.1f MB\n", found, nodes*podsPerNode, len(answer.Rows), added/1e6, before/1e6)
	if found != waiting || added > limit {
		t.Errorf("want %d pods in under %.0f MB; the sources are %v", waiting, limit/1e6, answer.Sources)
	}
}

// strip spares the API server most of a running pod's bytes. The view does not ask for these pods.
func strip(pod *corev1.Pod) {
	container := pod.Spec.Containers[0]
	pod.ManagedFields, pod.Status = nil, corev1.PodStatus{Phase: corev1.PodRunning}
	pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, Containers: []corev1.Container{{Name: container.Name, Image: container.Image}}}
}

// unschedule makes a pod one that the scheduler has turned down. Each workload has its own selector and message, so that none are shared.
func unschedule(pod *corev1.Pod, workload, nodes int) {
	pod.Spec.NodeName, pod.Spec.NodeSelector = "", map[string]string{"team": fmt.Sprint("t", workload)}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: pod.Status.QOSClass, Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: pod.CreationTimestamp,
		Message: fmt.Sprintf("0/%d nodes are available: %d Insufficient cpu, %d node(s) didn't match Pod's node affinity/selector. "+
			"preemption: 0/%[1]d nodes are available: %[2]d No preemption victims found for incoming pod, %[3]d Preemption is not helpful for scheduling.",
			nodes, workload+1, nodes-workload-1),
	}}}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only moves sync.Pool's buffers aside
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
