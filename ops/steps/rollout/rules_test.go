package rollout

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

func TestSurgeRoundsUpAndUnavailableDown(t *testing.T) {
	for _, c := range []struct {
		share          string
		pool, up, down int
	}{{"10%", 1, 1, 0}, {"10%", 10, 1, 1}, {"10%", 11, 2, 1}, {"25%", 3, 1, 0}, {"0%", 9, 0, 0}, {"100%", 7, 7, 7}, {"3", 100, 3, 3}} {
		if up, down := RoundUp(c.share, c.pool), RoundDown(c.share, c.pool); up != c.up || down != c.down {
			t.Errorf("%s of %d rounds to %d and %d, want %d and %d", c.share, c.pool, up, down, c.up, c.down)
		}
	}
	for _, text := range []string{"%", "-1", "+1", "1.5", "101%", "1 %", "99999999999"} {
		if new(Options).Bind().Setting("max-surge").Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestTheStrictestBudgetInForceLimitsANodePool(t *testing.T) {
	type budgets = []model.DisruptionBudget
	officeHours := model.DisruptionBudget{Nodes: "0", Schedule: "0 9 * * mon-fri", Duration: 8 * time.Hour}
	monday := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name      string
		budgets   budgets
		hour      time.Duration
		limit     int
		scheduled bool
	}{
		{"the default is a tenth, rounded up", nil, 0, 3, false},
		{"the least of several", budgets{{Nodes: "50%"}, {Nodes: "4"}}, 0, 4, false},
		{"another reason's does not apply", budgets{{Nodes: "5"}, {Nodes: "0", Reasons: []string{"Empty"}}}, 0, 5, false},
		{"drift's does", budgets{{Nodes: "5"}, {Nodes: "1", Reasons: []string{"Empty", "Drifted"}}}, 0, 1, false},
		{"before its schedule", budgets{{Nodes: "5"}, officeHours}, 8, 5, false},
		{"at its start", budgets{{Nodes: "5"}, officeHours}, 9, 0, true},
		{"at its end", budgets{{Nodes: "5"}, officeHours}, 17, 5, false},
		{"a schedule that cannot be read holds", budgets{{Nodes: "0", Schedule: "soon", Duration: time.Hour}}, 0, 0, true},
	} {
		limit, scheduled := drain.DisruptionLimit(&model.NodePool{Budgets: c.budgets}, driftReason, 21, monday.Add(c.hour*time.Hour))
		if limit != c.limit || scheduled != c.scheduled {
			t.Errorf("%s: got %d (scheduled: %v), want %d (%v)", c.name, limit, scheduled, c.limit, c.scheduled)
		}
	}
}

func TestOnlyAnAffinityForOneZoneTiesAPod(t *testing.T) {
	in := func(key string, values ...string) labels.Selector {
		return modeltest.AnyOf(key + " in (" + strings.Join(values, ",") + ")")[0]
	}
	const zone = "topology.disk.csi.azure.com/zone"
	for name, c := range map[string]struct {
		terms []labels.Selector
		tied  bool
	}{
		"none":           {nil, false},
		"a zonal disk":   {[]labels.Selector{in(zone, "eastus2-3")}, true},
		"zone-redundant": {[]labels.Selector{in(zone, "eastus2-1"), in(zone, "eastus2-2"), in(zone, "")}, false},
		"another label":  {[]labels.Selector{in("pool", "apps")}, false},
		"or anywhere":    {[]labels.Selector{in(zone, "eastus2-3"), in("pool", "apps")}, false},
	} {
		if got := OneZone(c.terms); got != c.tied {
			t.Errorf("%s: tied is %v", name, got)
		}
	}
}
