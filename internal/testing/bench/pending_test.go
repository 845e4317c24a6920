//go:build bench && linux

package bench

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
)

// TestTargetPending measures what the pending view keeps in memory, in a cluster of 150,000 pods of which 10,000 have no node.
func TestTargetPending(t *testing.T) {
	const pods, waiting, limit = 150_000, 10_000, 10e6
	var world strings.Builder
	world.WriteString("clusters:\n- name: prod\n  context: lab\n  pools: [{name: apps, kind: aks-scaleset, count: 3}]\n  workloads:\n")
	for i := range (pods - waiting) / 500 {
		fmt.Fprintf(&world, "  - {name: bound-%d, replicas: 500, node: elsewhere-%[1]d}\n", i)
	}
	for i := range waiting / 50 {
		fmt.Fprintf(&world, "  - {name: waiting-workload-%d, replicas: 50, cpu: 64, nodeSelector: {team: t%[1]d}}\n", i)
	}
	rig.Run(t, world.String(), func(t *testing.T, r *rig.Rig) {
		all, err := r.World.Client("prod").CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
		if check(t, err); len(all.Items) != pods {
			t.Fatalf("the cluster has %d pods", len(all.Items))
		}
		_, err = r.App.Load(t.Context(), model.PendingFeeds...)
		check(t, err)
		fleet := r.App.Store.Snapshot()
		synctest.Wait()
		before := liveHeap()
		answer := r.App.Workloads().Pending(t.Context(), fleet, fleet.Clusters)
		added := liveHeap() - before
		found := 0
		for _, group := range answer.Rows {
			found += group.Count
		}
		fmt.Printf("pending: %d of %d pods in %d groups add %.1f MB\n", found, pods, len(answer.Rows), added/1e6)
		if found != waiting || added > limit {
			t.Errorf("want %d pods in under %.0f MB", waiting, limit/1e6)
		}
	})
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only moves sync.Pool's buffers aside
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
