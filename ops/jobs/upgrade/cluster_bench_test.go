package upgrade_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

// BenchmarkTargetFleetUpgrade takes ten clusters in one subscription up two minor versions, in virtual time
// and under ARM's request limits. The critical path is, for each stage, the longest that AKS itself was at work
// on one cluster. The same fleet with an auto-upgrade channel has the whole cluster upgraded at each hop.
func BenchmarkTargetFleetUpgrade(b *testing.B) {
	for b.Loop() {
		took, path, reimages := upgradeFleet(b, "none")
		_, _, wholeReimages := upgradeFleet(b, "patch")
		over := 100 * (took.Seconds()/path.Seconds() - 1)
		b.ReportMetric(took.Seconds(), "virtual-s")
		b.ReportMetric(path.Seconds(), "critical-path-s")
		b.ReportMetric(over, "%-over")
		b.ReportMetric(float64(reimages), "reimages")
		b.ReportMetric(float64(wholeReimages), "whole-cluster-reimages")
		if over > 5 {
			b.Errorf("the upgrade took %s, and its critical path is %s", took, path)
		}
	}
}

func upgradeFleet(b *testing.B, channel string) (took, path time.Duration, reimages int) {
	const pool = "boot: {median: 120s, sigma: 0.3}"
	fleet := "seed: 1\nazure: {controlPlaneLatency: 8m, deleteLatency: 30s}\nclusters:\n"
	for i := range 10 {
		fleet += fmt.Sprintf(`- {name: c%d, context: c%[1]d, version: "1.32", upgradeChannel: %s, pools: [`+
			"{name: system, system: true, count: 3, %s}, {name: apps, count: 10, %[3]s}, {name: batch, count: 5, %[3]s}]}\n", i, channel, pool)
	}
	rig.Bench(b, fleet, func(t *testing.T, r *rig.Rig) {
		r.Patience = 24 * time.Hour
		status := r.Succeed(upgrade.Request{All: true, Version: "1.34", Stages: "1,3,rest"})
		took = status.Changed.Sub(status.Started)
		var longest [3]time.Duration
		for i, stage := range []int{0, 1, 1, 1, 2, 2, 2, 2, 2, 2} {
			name := fmt.Sprint("c", i)
			expectVersions(t, r, name, "1.34.3 system=1.34.3 apps=1.34.3 batch=1.34.3")
			truth := r.World.ControlPlane(name)
			longest[stage], reimages = max(longest[stage], truth.Busy), reimages+truth.Reimages
		}
		path = longest[0] + longest[1] + longest[2]
		requests := r.World.Requests()
		if at := slices.IndexFunc(requests, func(q arm.Request) bool { return q.Status == http.StatusTooManyRequests }); at >= 0 {
			t.Errorf("ARM throttled %s %s", requests[at].Method, requests[at].Path)
		}
	})
	return took, path, reimages
}
