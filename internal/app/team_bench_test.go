package app_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// BenchmarkTargetSharedJournal times a job with its journal in the cluster and without, in virtual
// time and under ARM's request limits. Each write of the journal takes a round trip.
func BenchmarkTargetSharedJournal(b *testing.B) {
	const (
		mostSlower, mostWrites = 1.05, 5
		roundTrip              = 50 * time.Millisecond
		world                  = `
seed: 1
azure: {limits: public, deleteLatency: 30s}
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, kind: aks-machines, size: Standard_D4s_v5, zones: ["1", "2", "3"], %s}]
`
	)
	for _, job := range []struct {
		name, pool string
		request    ops.Request
	}{
		{"create1000", "count: 3, boot: {median: 120s, sigma: 0.3}", resize.CreateRequest{Pool: "apps", Count: 1000}},
		{"rollout200", "count: 200, outdated: true, boot: {median: 120s, sigma: 0.6}",
			upgrade.Request{Pools: []string{"apps"}, Rollout: rollout.Options{MaxSurge: "10%", Canary: new(0)}}},
	} {
		b.Run(job.name, func(b *testing.B) {
			var mu sync.Mutex
			var writes []time.Time
			size, took := 0, map[bool]time.Duration{}
			for b.Loop() {
				for _, shared := range []bool{false, true} {
					rig.Bench(b, fmt.Sprintf(world, job.pool), func(t *testing.T, r *rig.Rig) {
						writes = nil
						observe(t, r, func(request *http.Request) {
							if rig.IsJournalWrite(request) {
								mu.Lock()
								writes = append(writes, time.Now())
								mu.Unlock()
								time.Sleep(roundTrip)
							}
						})
						plan := r.Plan(job.request)
						plan.Unshared = !shared
						status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
						if took[shared] = status.Changed.Sub(status.Started); shared {
							size = len(sharedJournal(t, r, status.ID))
						}
					})
				}
			}
			peak := 0
			for first, last := 0, 0; last < len(writes); last++ {
				for writes[last].Sub(writes[first]) >= time.Second {
					first++
				}
				peak = max(peak, last-first+1)
			}
			b.ReportMetric(took[false].Seconds(), "local-s")
			b.ReportMetric(took[true].Seconds(), "shared-s")
			b.ReportMetric(float64(len(writes)), "writes")
			b.ReportMetric(float64(peak), "peak-writes/s")
			b.ReportMetric(float64(size>>10), "journal-KiB")
			if took[true].Seconds() > mostSlower*took[false].Seconds() || peak > mostWrites || len(writes) == 0 {
				b.Errorf("it took %s against %s, with up to %d journal writes in a second", took[true], took[false], peak)
			}
		})
	}
}
