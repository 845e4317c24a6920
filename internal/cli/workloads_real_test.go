//go:build e2e && unix

package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model/pending"
	"github.com/fleettui/fleettui/ops/workload"
)

// A cause is given only for words that fleettui knows, so each one here shows that it knows the real scheduler's.
func TestE2EPendingCausesFollowTheRealScheduler(t *testing.T) {
	r := rig.Real(t, crowdedFleet)
	want := map[string][2]string{
		"web": {"Insufficient cpu", "autoscaler-backoff-stock"}, "capped": {"Insufficient cpu", "pool-at-maximum"}, "costly": {"Insufficient cpu", "quota"},
		"tight": {"Insufficient cpu", "subnet-full"}, "kafka": {"node affinity", "disk-zone"},
	}
	var groups []pending.Group
	defer func() { t.Logf("the last groups were %+v", groups) }()
	r.Until("every pending pod has its reason and cause", func() bool {
		groups = rig.Decode[struct{ Items []pending.Group }](r.Exec("get", "pending", "-ojson").Exits(exitDone)).Items
		return len(groups) == len(want) && !slices.ContainsFunc(groups, func(g pending.Group) bool {
			return !strings.Contains(g.Reason, want[g.Name][0]) || strings.Contains(g.Reason, "preemption") || g.Cause == nil || g.Cause.Name != want[g.Name][1]
		})
	})
	r.Until("kafka-1 holds its budget", func() bool {
		budgets := rig.Decode[struct{ Items []workload.Budget }](r.Exec("get", "budgets", "-ojson").Exits(exitDone)).Items
		return slices.ContainsFunc(budgets, func(b workload.Budget) bool { return b.Name == "kafka" && slices.Equal(b.HeldBy, []string{"kafka-1"}) })
	})
}
