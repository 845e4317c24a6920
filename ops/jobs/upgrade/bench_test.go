package upgrade_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// BenchmarkTargetRollout200 times a rollout in virtual time, under ARM's request
// limits. A cycle is what one slot cannot do without: a boot, the time that the
// node must stay Ready, and a delete. Polls, throttling and the job's own delays
// all count against the rollout. The bound is the sum of the cycles over the slots,
// plus the longest cycle. Fixed waves are computed from the same cycles, with no polling delay.
func BenchmarkTargetRollout200(b *testing.B) {
	const (
		count, slots = 200, 20
		deletion     = 30 * time.Second
	)
	for seed := 1; seed <= 10; seed++ {
		b.Run(fmt.Sprint("seed=", seed), func(b *testing.B) {
			scenario := world(outdatedPool(model.KindAKSMachines, count)+", boot: {median: 120s, sigma: 0.6}",
				fmt.Sprint("seed: ", seed), "azure: {deleteLatency: "+deletion.String()+"}")
			var took time.Duration
			var cycles []time.Duration
			for b.Loop() {
				rig.Bench(b, scenario, func(t *testing.T, r *rig.Rig) {
					status := r.Succeed(upgradeApps(rollout.Options{MaxSurge: "10%", Canary: new(0)}))
					took, cycles = status.Changed.Sub(status.Started), nil
					for _, boot := range r.World.BootTimes("apps") {
						cycles = append(cycles, boot+rollout.DefaultMinReady+deletion)
					}
					if expectPool(t, r, count, 0); len(cycles) != count {
						t.Fatalf("%d machines were made", len(cycles))
					}
				})
			}
			var total, waves time.Duration
			for wave := range slices.Chunk(cycles, slots) {
				waves += slices.Max(wave)
			}
			for _, cycle := range cycles {
				total += cycle
			}
			bound := total/slots + slices.Max(cycles)
			b.ReportMetric(took.Seconds(), "virtual-s")
			b.ReportMetric(bound.Seconds(), "bound-s")
			b.ReportMetric(waves.Seconds(), "waves-s")
			if took > bound {
				b.Errorf("the rollout took %s, and its bound is %s", took, bound)
			}
		})
	}
}
