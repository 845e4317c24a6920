package sweep_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

// BenchmarkTargetSweep250NICs times a sweep in virtual time, from its plan to its end.
func BenchmarkTargetSweep250NICs(b *testing.B) {
	const (
		count   = 250
		latency = 500 * time.Millisecond
		// ARM takes 200 deletes at once and 10 a second after that, and the last one must then finish.
		least  = (count-200)*time.Second/10 + latency
		target = 1.2
	)
	var took time.Duration
	var requests []arm.Request
	for b.Loop() {
		rig.Bench(b, prod("count: 3", "{count: 250}", "azure: {deleteLatency: "+latency.String()+"}"), func(t *testing.T, r *rig.Rig) {
			began := time.Now()
			took = r.Succeed(sweep.Request{}).Changed.Sub(began)
			requests = r.World.Requests()
			equal(t, "NICs left", len(looseNICs(r)), 0)
		})
	}
	ratio := took.Seconds() / least.Seconds()
	b.ReportMetric(took.Seconds(), "virtual-s")
	b.ReportMetric(ratio, "x-least")
	b.ReportMetric(float64(len(requests)), "requests")
	if ratio > target {
		b.Errorf("%d NICs took %s, %.2f times the least that the limits allow (%s); the target is %.1f", count, took, ratio, least, target)
	}
	if slices.ContainsFunc(requests, func(r arm.Request) bool { return r.Status == http.StatusTooManyRequests }) {
		b.Error("the sweep drew a 429")
	}
}
