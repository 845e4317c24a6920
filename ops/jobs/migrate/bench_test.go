package migrate_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// BenchmarkTargetMigrate200 times a migration in virtual time, under ARM's request limits. A cycle is what one
// slot cannot do without: a boot, the time that the node must stay Ready, its pods' start, and a delete. The
// ideal keeps all 20 slots busy. AKS takes one scale operation on a pool at a time, and each lasts as long
// as its slowest boot, so waves of 20 are the fairer comparison.
func BenchmarkTargetMigrate200(b *testing.B) {
	const (
		count, slots, pods = 200, 20, 600
		start, deletion    = 5 * time.Second, 30 * time.Second
	)
	workload := fmt.Sprintf(`{name: web, replicas: %d, cpu: 1, startDelay: %s, budget: {maxUnavailable: 10%%}}`, pods, start)
	scenario := world(fmt.Sprintf("count: %d, zones: [1, 2, 3], boot: {median: 120s, sigma: 0.6}", count), workload,
		"seed: 1", "azure: {deleteLatency: "+deletion.String()+"}")
	var took time.Duration
	var cycles []time.Duration
	evicted := 0
	for b.Loop() {
		rig.Bench(b, scenario, func(t *testing.T, r *rig.Rig) {
			r.Patience = 12 * time.Hour
			seen := watchBoth(r)
			status := r.Succeed(moveTo("Standard_D4s_v6", "10%"))
			took, cycles, evicted = status.Changed.Sub(status.Started), nil, evictions(r)
			for _, boot := range r.World.BootTimes("next") {
				cycles = append(cycles, boot+rollout.DefaultMinReady+start+deletion)
			}
			expectOnly(t, r, "next", count)
			rig.Says(t, seen, "at most 220 machines and 880 vCPUs, at least 800 vCPUs")
		})
	}
	total, waves := time.Duration(0), cycles[0] // the canary goes alone
	for wave := range slices.Chunk(cycles[1:], slots) {
		waves += slices.Max(wave)
	}
	for _, cycle := range cycles {
		total += cycle
	}
	b.ReportMetric(took.Seconds(), "virtual-s")
	b.ReportMetric((total / slots).Seconds(), "ideal-s")
	b.ReportMetric(waves.Seconds(), "waves-s")
	b.ReportMetric(float64(evicted)/pods, "evictions/pod")
	if evicted != pods || took > waves*5/4 {
		b.Errorf("%d evictions of %d pods in %s, where waves take %s", evicted, pods, took, waves)
	}
}
