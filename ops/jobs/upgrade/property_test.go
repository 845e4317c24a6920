package upgrade_test

import (
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

var rollouts = flag.Int("rollouts", 8, "how many random rollouts to run through the simulator")

// rolloutCase is a pool with its troubles, and the bounds to roll it within.
type rolloutCase struct {
	world                     string
	count, surge, unavailable int
	canary                    int
	crashAt                   int
}

var trials = rapid.Custom(func(t *rapid.T) rolloutCase {
	c := rolloutCase{
		count: rapid.IntRange(1, 6).Draw(t, "count"), surge: rapid.IntRange(0, 3).Draw(t, "surge"),
		unavailable: rapid.IntRange(0, 2).Draw(t, "unavailable"), canary: rapid.IntRange(0, 2).Draw(t, "canary"),
		crashAt: rapid.IntRange(0, 40).Draw(t, "crash at"),
	}
	if c.surge == 0 {
		c.unavailable = max(c.unavailable, 1)
	}
	some := func(label string, choices ...string) string {
		var chosen []string
		for _, choice := range choices {
			if rapid.Bool().Draw(t, label) {
				chosen = append(chosen, fmt.Sprintf("{%s, skip: %d, times: %d}", choice, rapid.IntRange(0, 4).Draw(t, "skip"), rapid.IntRange(1, 2).Draw(t, "times")))
			}
		}
		return label + ": [" + strings.Join(chosen, ", ") + "]"
	}
	pool := outdatedPool(rapid.SampledFrom(declaredKinds).Draw(t, "kind"), c.count)
	c.world = world(fmt.Sprintf("%s, boot: {median: %ds, sigma: 0.6}", pool, rapid.IntRange(1, 8).Draw(t, "boot")),
		"  workloads: [{name: web, pool: apps, replicas: 1}]",
		fmt.Sprintf("azure: {deleteLatency: %ds, nicReservation: 5s}", rapid.IntRange(1, 6).Draw(t, "delete")),
		fmt.Sprint("seed: ", rapid.IntRange(1, 1000).Draw(t, "seed")),
		some("mishaps", "kind: fails", "kind: never-joins", "kind: fails-but-joins, delay: 2s", "kind: delete-hangs, delay: 20s", "kind: batch-crashed"),
		some("faults", "method: PUT, status: 504, loseReply: true", "method: PATCH, loseReply: true", "method: PUT, status: 500",
			"method: DELETE, status: 429, retryAfter: 3s", "method: POST, path: delete, loseReply: true"))
	return c
})

// Package pace tries thousands of rollouts against a model. This tries a few through the whole job.
func TestRandomRolloutsKeepTheirBoundsAndEnd(t *testing.T) {
	for seed := range *rollouts {
		c := trials.Example(seed + 1)
		t.Run(strconv.Itoa(seed+1), func(t *testing.T) {
			t.Logf("%+v", c)
			rig.Run(t, c.world, func(t *testing.T, r *rig.Rig) {
				seen := watch(t, r)
				r.CrashAt(c.crashAt, []rig.Moment{rig.Before, rig.After}[seed%2])
				status := r.Do(upgradeApps(rollout.Options{
					MaxSurge: strconv.Itoa(c.surge), MaxUnavailable: strconv.Itoa(c.unavailable), Canary: &c.canary, JoinTimeout: time.Minute,
				}))
				// Each failed canary stops the job, and the troubles are few.
				for range 12 {
					if status.State != ops.StateSucceeded {
						status = r.Resume(status.ID)
					}
				}
				r.Expect(status, ops.StateSucceeded)
				seen.expectBounds(t, c.count+c.surge, c.count-c.unavailable)
				if proven := seen.worst().proven; proven < c.count-c.unavailable {
					t.Errorf("a cordon left only %d nodes that had passed", proven)
				}
				if expectPool(t, r, c.count, 0); t.Failed() {
					t.Log(rig.JobText(status))
				}
			})
		})
	}
}
