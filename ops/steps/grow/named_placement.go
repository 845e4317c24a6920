package grow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// longestProbePause is the time between tries at an offering that is set aside.
const longestProbePause = time.Minute

type place struct{ region, zone string }

// spread counts a pool's machines by zone.
type spread map[place]int

func (n named) spread(seen *nodepool.Observation, machines map[string]*model.Machine) spread {
	counts, ours := spread{}, map[*model.Machine]bool{}
	for _, slot := range n.slots {
		ours[machines[slot.Name]] = true
		if slot.Stage.reached(Requested) {
			counts[place{slot.Offering.Region, slot.Offering.Zone}]++
		}
	}
	for _, machine := range seen.Machines {
		if !ours[machine] && machine.InAzure() && machine.Phase != model.PhaseDeleting && machine.Phase != model.PhaseFailed {
			region := regionName(machine.Region)
			if !n.spec.Pool.Kind.Has(model.StandaloneVMs) {
				region = n.spec.Choices[0].Region
			}
			counts[place{region, machine.Zone}]++
		}
	}
	return counts
}

// pick chooses among the offerings that are open: the first priority and region
// that has any, there the emptiest zone, and there the first size. So a zone that
// lacks one size keeps its share through the next.
func pick(choices []Choice, request MachineRequest, counts spread, open func(Choice, string) bool) (model.Offering, bool) {
	var best model.Offering
	found := false
	for _, choice := range choices {
		if found && (choice.Spot != best.Spot || choice.Region != best.Region) {
			break
		}
		if request.Region != "" && regionName(request.Region) != choice.Region {
			continue
		}
		zones := choice.Zones
		if request.Zone != "" {
			zones = []string{request.Zone}
		}
		for _, zone := range zones {
			if !open(choice, zone) {
				continue
			}
			emptier := counts[place{choice.Region, zone}] < counts[place{best.Region, best.Zone}]
			if !found || emptier || zone == best.Zone && strings.EqualFold(choice.Size, request.Size) {
				best, found = choice.in(zone), true
			}
		}
	}
	return best, found
}

// choose finds a slot its next offering. If there is none, the fault says why,
// or is nil while --keep-trying lasts or a clean-up may yet make room.
func (n named) choose(slot *Slot, counts spread, used usage) (model.Offering, bool, *model.Fault) {
	request := slot.MachineRequest
	// A pool that has left a zone or a region does not go back to it for a replacement.
	if !slices.ContainsFunc(n.spec.Choices, func(c Choice) bool { return c.Region == regionName(request.Region) }) {
		request.Region = ""
	}
	if !slices.Contains(n.spec.Template.Zones, request.Zone) && len(n.spec.Template.Zones) > 0 {
		request.Zone = ""
	}
	offered := func(choice Choice, zone string) bool {
		return slices.Contains(choice.Zones, zone) || choice.Zones[0] == ""
	}
	fault := &model.Fault{Class: model.FaultCapacity, Code: "NoOffering", Message: "none of the pool's sizes is offered in zone " + request.Zone}
	var lack *model.Fault // of an offering that would do but for that
	offering, found := pick(n.spec.Choices, request, counts, func(choice Choice, zone string) bool {
		if !offered(choice, zone) {
			return false
		}
		aside, isAside := n.spec.asideFor(n.aside, choice, zone)
		closed := n.closed[choice.Region]
		if closed != nil {
			fault = closed
		} else if isAside {
			fault = asideFault(aside, choice, zone)
		} else if short := used.lack(choice); short != nil {
			lack = short
		} else {
			return true
		}
		return false
	})
	if found {
		return offering, true, nil
	}
	if lack != nil && len(n.inStage(Cleaning)) > 0 {
		slot.waitsOn = "for failed machines to be removed, which frees their quota and addresses"
		return offering, false, nil
	}
	if !n.keepsTrying() {
		return offering, false, cmp.Or(slot.Fault, lack, fault)
	}
	offering, found = pick(n.spec.Choices, request, counts, func(choice Choice, zone string) bool {
		return offered(choice, zone) && used.lack(choice) == nil && n.mayProbe(choice.in(zone))
	})
	if found {
		n.probed[offering] = time.Now()
	}
	slot.waitsOn = fmt.Sprintf("for stock, until %s", n.tryingEnds().Local().Format(time.TimeOnly))
	return offering, found, nil
}

// mayProbe allows one machine at a time at an offering that is set aside, with a pause between tries.
func (n named) mayProbe(offering model.Offering) bool {
	if time.Since(n.probed[offering]) < min(longestProbePause, n.spec.KeepTrying/10) {
		return false
	}
	return !slices.ContainsFunc(n.slots, func(s *Slot) bool {
		return s.Offering == offering && (s.Stage == Requested || s.Stage == Accepted || s.Stage == Cleaning)
	})
}
