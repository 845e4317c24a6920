package grow

import (
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
)

// The cases are the rules in `fleettui create --help`.
func TestWhatAFailureSetsAside(t *testing.T) {
	d4 := Choice{Size: "D4", Region: "east", Family: "D", VCPUs: 4}
	like := func(change func(*Choice)) Choice { c := d4; change(&c); return c }
	others := []struct {
		name, zone string
		choice     Choice
	}{
		{"itself", "1", d4},
		{"zone", "2", d4},
		{"zoneless", "", d4},
		{"priority", "1", like(func(c *Choice) { c.Spot = true })},
		{"larger", "1", like(func(c *Choice) { c.Size, c.VCPUs = "D8", 8 })},
		{"smaller", "1", like(func(c *Choice) { c.Size, c.VCPUs = "D2", 2 })},
		{"family", "1", like(func(c *Choice) { c.Size, c.Family = "E4", "E" })},
		{"region", "1", like(func(c *Choice) { c.Region = "west" })},
	}
	capacity := func(code string) model.Fault { return model.Fault{Class: model.FaultCapacity, Code: code} }
	quota := func(message string) model.Fault { return model.Fault{Class: model.FaultQuota, Message: message} }
	spec, now := Spec{Choices: []Choice{d4}}, time.Now()
	for _, c := range []struct {
		fault  model.Fault
		covers string
		period time.Duration
	}{
		{capacity("ZonalAllocationFailed"), "itself priority larger", time.Hour},
		{capacity("AllocationFailed"), "itself zone priority larger", time.Hour},
		{capacity("OverconstrainedZonalAllocationRequest"), "itself larger", time.Hour},
		{capacity("OverconstrainedAllocationRequest"), "itself zone larger", time.Hour},
		{capacity("SkuNotAvailable"), "itself zone larger", 23 * time.Hour},
		{capacity("VMSizeNotSupported"), "itself zone zoneless priority larger", 23 * time.Hour},
		{quota("D Cores quota. Current Limit: 8"), "itself zone zoneless larger", 10 * time.Minute},
		{quota("D Cores quota. Current Limit: 0"), "itself zone zoneless larger", time.Hour},
		{quota("LowPriorityCores quota"), "itself zone zoneless larger smaller family", time.Hour},
		{quota("Total Regional Cores quota"), "", 0},
		{model.Fault{Class: model.FaultSubnetFull}, "", 0},
		{model.Fault{Class: model.FaultInvalid}, "", 0},
	} {
		entries := spec.setAside(d4.in("1"), &c.fault, now)
		var covered []string
		for _, other := range others {
			if entry, aside := spec.asideFor(entries, other.choice, other.zone); aside && entry.Until.Sub(now) == c.period {
				covered = append(covered, other.name)
			}
		}
		if got := strings.Join(covered, " "); got != c.covers || c.covers == "" && len(entries) > 0 {
			t.Errorf("%v sets aside %q for %s, want %q: %+v", &c.fault, got, c.period, c.covers, entries)
		}
	}
}
