package grow

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// reach is how far a failure is taken to extend.
type reach int

const (
	thatZone reach = iota
	allZones       // every zone if the attempt was zonal, else the zoneless offering
	everywhere
)

// ruleFor says what a fault rules out, and for how long. A zero time rules out nothing.
func ruleFor(offering model.Offering, fault *model.Fault) (extent reach, bothPriorities bool, period time.Duration) {
	says := func(text string) bool { return strings.Contains(fault.Message, text) }
	switch {
	case fault.Class == model.FaultQuota && says("Total Regional Cores"), !noRoom(fault), fault.Class == model.FaultSubnetFull:
		return thatZone, false, 0
	case fault.Class == model.FaultQuota && (says("LowPriorityCores") || says("Current Limit: 0")):
		return everywhere, false, time.Hour
	case fault.Class == model.FaultQuota:
		return everywhere, false, 10 * time.Minute
	case fault.Code == "SkuNotAvailable" && offering.Spot:
		return allZones, false, time.Hour
	case fault.Code == "SkuNotAvailable":
		return allZones, false, 23 * time.Hour
	case fault.Code == "ZonalAllocationFailed":
		return thatZone, true, time.Hour
	case fault.Code == "AllocationFailed":
		return allZones, true, time.Hour
	case fault.Code == "OverconstrainedAllocationRequest":
		return allZones, false, time.Hour
	case fault.Code == "VMSizeNotSupported" || says("is not supported for subscription"):
		return everywhere, true, 23 * time.Hour
	}
	return thatZone, false, time.Hour
}

// setAside lists what a fault at an offering rules out.
func (s *Spec) setAside(offering model.Offering, fault *model.Fault, now time.Time) []model.SetAside {
	extent, bothPriorities, period := ruleFor(offering, fault)
	if period == 0 {
		return nil
	}
	choice := s.choiceOf(offering)
	entry := model.SetAside{
		Offering: offering, Family: choice.Family, VCPUs: choice.VCPUs,
		Subscription: strings.ToLower(Subscription(s.Pool)), Code: fault.Code, Quota: fault.Class == model.FaultQuota, Until: now.Add(period),
	}
	if fault.Class == model.FaultQuota && strings.Contains(fault.Message, "LowPriorityCores") {
		entry.Size, entry.Family, entry.VCPUs = model.Any, "", 0
	}
	zones, priorities := []string{offering.Zone}, []bool{offering.Spot}
	switch {
	case extent == everywhere:
		zones = []string{model.Any, ""}
	case extent == allZones && offering.Zone != "":
		zones = []string{model.Any}
	}
	if bothPriorities {
		priorities = []bool{false, true}
	}
	var entries []model.SetAside
	for _, entry.Zone = range zones {
		for _, entry.Spot = range priorities {
			entries = append(entries, entry)
		}
	}
	return entries
}

// covers reports whether an entry rules out the choice in a zone.
func (s *Spec) covers(entry model.SetAside, choice Choice, zone string) bool {
	size := entry.Size == model.Any || strings.EqualFold(entry.Size, choice.Size) ||
		entry.Family != "" && strings.EqualFold(entry.Family, choice.Family) && choice.VCPUs >= entry.VCPUs
	return size && entry.Spot == choice.Spot && entry.Region == choice.Region &&
		(entry.Zone == zone || entry.Zone == model.Any && zone != "") && strings.EqualFold(entry.Subscription, Subscription(s.Pool))
}

func (s *Spec) asideFor(list []model.SetAside, choice Choice, zone string) (model.SetAside, bool) {
	if at := slices.IndexFunc(list, func(entry model.SetAside) bool { return s.covers(entry, choice, zone) }); at >= 0 {
		return list[at], true
	}
	return model.SetAside{}, false
}

// asideFault says why an offering is not tried. Quota is a region's, so it names no zone.
func asideFault(aside model.SetAside, choice Choice, zone string) *model.Fault {
	if aside.Quota {
		return &model.Fault{Class: model.FaultQuota, Code: aside.Code, Message: Describe(choice.in("")) + " ran out of quota lately and is set aside"}
	}
	return &model.Fault{Class: model.FaultCapacity, Code: aside.Code, Message: Describe(choice.in(zone)) + " failed lately and is set aside"}
}

// learn keeps this job and others from an offering that has failed.
func (p *Provisioner) learn(offering model.Offering, fault *model.Fault) error {
	if !noRoom(fault) {
		return nil
	}
	p.probed[offering] = time.Now()
	entries := p.spec.setAside(offering, fault, time.Now())
	if len(entries) == 0 {
		p.closed[offering.Region] = fault
		return nil
	}
	if _, known := p.spec.asideFor(p.aside, p.spec.choiceOf(offering), offering.Zone); known {
		return nil
	}
	p.aside = append(p.aside, entries...)
	return nodepool.PutAside(p.job.Env, entries...)
}

// lift takes an offering back when --keep-trying has found stock there.
func (p *Provisioner) lift(offering model.Offering) error {
	if !p.keepsTrying() {
		return nil
	}
	delete(p.closed, offering.Region)
	var lifted []model.SetAside
	p.aside = slices.DeleteFunc(p.aside, func(entry model.SetAside) bool {
		covers := p.spec.covers(entry, p.spec.choiceOf(offering), offering.Zone)
		if covers {
			entry.Until = time.Now()
			lifted = append(lifted, entry)
		}
		return covers
	})
	if len(lifted) == 0 {
		return nil
	}
	return nodepool.PutAside(p.job.Env, lifted...)
}

// keepTryingFact holds, under keepTryingKey, when --keep-trying runs out.
const (
	keepTryingFact ops.Fact[time.Time] = "grow/hunt"
	keepTryingKey  string              = "ends"
)

func (p *Provisioner) keepsTrying() bool {
	return p.spec.KeepTrying > 0 && time.Now().Before(p.tryingEnds())
}

func (p *Provisioner) tryingEnds() time.Time {
	ends, started := keepTryingFact.Get(p.job, keepTryingKey)
	if !started {
		ends = time.Now().Add(p.spec.KeepTrying)
		_ = keepTryingFact.Set(p.job, keepTryingKey, ends) // a journal that fails stops the next write
	}
	return ends
}
