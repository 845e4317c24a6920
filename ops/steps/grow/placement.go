package grow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// longestHuntPause is the time between tries at an offering that is set aside.
const longestHuntPause = time.Minute

// huntFact holds, under huntKey, when --keep-trying runs out.
const (
	huntFact ops.Fact[time.Time] = "grow/hunt"
	huntKey  string              = "ends"
)

type place struct{ region, zone string }

// spread counts a pool's machines by zone.
type spread map[place]int

func (m *Provisioner) spread(seen *nodepool.Observation, machines map[string]*model.Machine) spread {
	counts, ours := spread{}, map[*model.Machine]bool{}
	for _, slot := range m.slots {
		ours[machines[slot.Name]] = true
		if slot.Stage.reached(Requested) {
			counts[place{slot.Offering.Region, slot.Offering.Zone}]++
		}
	}
	for _, machine := range seen.Machines {
		if !ours[machine] && machine.InAzure() && machine.Phase != model.PhaseDeleting && machine.Phase != model.PhaseFailed {
			region := regionName(machine.Region)
			if !m.order.Pool.Kind.Has(model.StandaloneVMs) {
				region = m.order.Choices[0].Region
			}
			counts[place{region, machine.Zone}]++
		}
	}
	return counts
}

// pick chooses among the offerings that are open: the first priority and region
// that has any, there the emptiest zone, and there the first size. So a zone that
// lacks one size keeps its share through the next.
func pick(choices []Choice, wish MachineRequest, counts spread, open func(Choice, string) bool) (model.Offering, bool) {
	var best model.Offering
	found := false
	for _, choice := range choices {
		if found && (choice.Spot != best.Spot || choice.Region != best.Region) {
			break
		}
		if wish.Region != "" && regionName(wish.Region) != choice.Region {
			continue
		}
		zones := choice.Zones
		if wish.Zone != "" {
			zones = []string{wish.Zone}
		}
		for _, zone := range zones {
			if !open(choice, zone) {
				continue
			}
			emptier := counts[place{choice.Region, zone}] < counts[place{best.Region, best.Zone}]
			if !found || emptier || zone == best.Zone && strings.EqualFold(choice.Size, wish.Size) {
				best, found = choice.in(zone), true
			}
		}
	}
	return best, found
}

// choose finds a slot its next offering. If there is none, the fault says why,
// or is nil while the hunt goes on.
func (m *Provisioner) choose(slot *Slot, counts spread) (model.Offering, bool, *model.Fault) {
	wish := slot.MachineRequest
	// A pool that has left a zone or a region does not go back to it for a replacement.
	if !slices.ContainsFunc(m.order.Choices, func(c Choice) bool { return c.Region == regionName(wish.Region) }) {
		wish.Region = ""
	}
	if !slices.Contains(m.order.Template.Zones, wish.Zone) && len(m.order.Template.Zones) > 0 {
		wish.Zone = ""
	}
	offered := func(choice Choice, zone string) bool {
		return slices.Contains(choice.Zones, zone) || choice.Zones[0] == ""
	}
	fault := &model.Fault{Class: model.FaultCapacity, Code: "NoOffering", Message: "none of the pool's sizes is offered in zone " + wish.Zone}
	offering, found := pick(m.order.Choices, wish, counts, func(choice Choice, zone string) bool {
		if !offered(choice, zone) {
			return false
		}
		aside, isAside := m.order.asideFor(m.aside, choice, zone)
		closed := m.closed[choice.Region]
		if closed != nil {
			fault = closed
		} else if isAside {
			fault = &model.Fault{Class: model.FaultCapacity, Code: aside.Code, Message: Describe(choice.in(zone)) + " failed lately and is set aside"}
		}
		return closed == nil && !isAside
	})
	if found {
		return offering, true, nil
	}
	if !m.hunting() {
		if slot.Fault != nil {
			fault = slot.Fault
		}
		return offering, false, fault
	}
	offering, found = pick(m.order.Choices, wish, counts, func(choice Choice, zone string) bool {
		return offered(choice, zone) && m.mayProbe(choice.in(zone))
	})
	if found {
		m.probed[offering] = time.Now()
	}
	slot.waitsOn = fmt.Sprintf("for stock, until %s", m.huntEnds().Local().Format(time.TimeOnly))
	return offering, found, nil
}

// mayProbe allows one machine at a time at an offering that is set aside, with a pause between tries.
func (m *Provisioner) mayProbe(offering model.Offering) bool {
	if time.Since(m.probed[offering]) < min(longestHuntPause, m.order.KeepTrying/10) {
		return false
	}
	return !slices.ContainsFunc(m.slots, func(s *Slot) bool {
		return s.Offering == offering && (s.Stage == Requested || s.Stage == Accepted || s.Stage == Cleaning)
	})
}

func (m *Provisioner) hunting() bool {
	return m.order.KeepTrying > 0 && time.Now().Before(m.huntEnds())
}

func (m *Provisioner) huntEnds() time.Time {
	ends, started := huntFact.Get(m.job, huntKey)
	if !started {
		ends = time.Now().Add(m.order.KeepTrying)
		_ = huntFact.Set(m.job, huntKey, ends) // a journal that fails stops the next write
	}
	return ends
}
