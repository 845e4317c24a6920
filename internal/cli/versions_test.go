package cli

import (
	"slices"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

func TestGetVersions(t *testing.T) {
	const fleet = `
clusters:
  - {name: a-old, version: "1.29", pools: [{name: system, count: 1}]}
  - {name: b-ended, version: "1.32", pools: [{name: system, count: 1}, {name: apps, count: 1, version: "1.29"}]}
  - {name: c-lts, version: "1.32", longTermSupport: true, upgradeChannel: patch, pools: [{name: system, count: 1}]}
  - {name: d-listed, version: "1.34", pools: [{name: system, count: 1}]}
  - {name: e-newest, version: "1.35", pools: [{name: system, count: 1}]}
  - {name: f-future, version: "1.45", pools: [{name: system, count: 1}]}
  - {name: g-announced, version: "1.35", supportEnds: 240h, pools: [{name: system, count: 1}]}
`
	rig.RunAt(t, time.Date(2026, 12, 20, 12, 0, 0, 0, time.UTC), fleet, func(t *testing.T, r *rig.Rig) {
		list := rig.Decode[printedList](fleettui(t, r, "get", "versions", "-ojson").Exits(exitDone))
		for field, want := range map[string][]string{
			"supportEnds": {"null", "2026-03-31", "2027-03-31", "2026-11-30", "2027-03-31", "null", "2026-12-30"},
			"support":     {"ended", "ended", "supported", "overdue", "supported", "null", "ending"},
			"channel":     {"none", "none", "patch", "none", "none", "none", "none"},
		} {
			if got := list.column(field); !slices.Equal(got, want) {
				t.Errorf("%s = %v, want %v", field, got, want)
			}
		}
		available := rig.Decode[struct {
			Items []struct{ Available []string }
		}](fleettui(t, r, "get", "versions", "-ojson")).Items
		if !slices.Equal(available[2].Available, []string{"1.33.5", "1.34.3", "1.35.1"}) || available[4].Available == nil || len(available[4].Available) > 0 {
			t.Errorf("available = %v", available)
		}
		fleettui(t, r, "get", "versions", "-owide").Exits(exitDone, "1.29.15, 1.32.9", "LTS", "the built-in calendar of 2026-12", "Azure")

		problems := rig.Decode[printedList](fleettui(t, r, "get", "problems", "--filter", "kind=version", "-ojson").Exits(exitDone))
		if got, want := problems.column("problem"), []string{
			"Kubernetes 1.29 is out of support",
			"Kubernetes 1.29.15 is 3 minor versions behind the control plane's 1.32.9, and the skew allows 3",
			"support for Kubernetes 1.32 ended on 2026-03-31, by the built-in calendar of 2026-12",
			"support for Kubernetes 1.34 was to end on 2026-11-30, by the built-in calendar of 2026-12; Azure still lists it",
		}; !slices.Equal(got, want) {
			t.Errorf("problems = %q", got)
		}
		time.Sleep(60 * 24 * time.Hour)
		fleettui(t, r, "get", "problems", "--cluster", "e-newest").Exits(exitDone, "support for Kubernetes 1.35 ends on 2027-03-31")

		// What was not read is unknown, and not nothing on offer. It decides the exit code of this list alone.
		rig.Must(t, r.World.AddFault(scenario.Fault{Path: `managedClusters/[^/]+/upgradeProfiles/`, Status: 403, Code: "AuthorizationFailed"}))
		if got := rig.Decode[printedList](fleettui(t, r, "get", "versions", "-ojson").Exits(exitFailed, "azure/versions")).column("available"); got[0] != "null" {
			t.Errorf("available = %v", got)
		}
		fleettui(t, r, "get", "problems").Exits(exitDone, "out of support")
		wantNoWrites(t, r)
	})
}
