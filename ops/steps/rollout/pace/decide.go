package pace

import (
	"math"
	"slices"
)

// Decide gives the steps to take now. Taking all of them keeps the machines in
// Azure at most Desired + Surge, and takes none out of service below Desired - Unavailable.
func Decide(s State) Decision {
	d := newDecider(s)
	if s.Supply == ByOwner {
		d.retireForOwner()
	} else {
		d.strandOutOfStock()
		d.create()
		d.retire()
		d.trim()
		d.strandStuck()
	}
	owed := s.Supply != ByOwner && d.need > 0 && (s.Fill || len(d.uncovered) > 0)
	d.Done = d.waiting == 0 && d.idle() && !owed
	return d.Decision
}

type decider struct {
	State
	Decision
	pairing

	need      int // machines that the pool lacks once every old one has gone
	available int // as it will be once the steps decided so far are taken
	waiting   int // old machines that have not begun to leave
	leaving   int
	draining  int
	coming    int             // new machines that have not passed
	displaced map[string]int  // pods, by workload
	excused   map[string]bool // old machines that need no replacement
}

func newDecider(s State) *decider {
	d := &decider{
		State: s, pairing: pair(s), need: s.Desired - s.Others - len(s.News), available: s.Available(),
		Decision: Decision{Waits: map[string]Reason{}, Covers: map[string]string{}}, displaced: map[string]int{},
	}
	for name, cover := range d.covers {
		d.Covers[name] = cover.Key
	}
	for _, old := range s.Olds {
		switch old.Stage {
		case Waiting:
			d.waiting++
		case Leaving:
			d.leaving++
		case Gone:
		}
		if old.Draining {
			d.displace(old)
		}
	}
	for _, machine := range s.News {
		if !machine.Passed {
			d.coming++
		}
	}
	d.excused = d.excuse(len(d.uncovered) - len(d.spare) - d.need)
	return d
}

func (d *decider) displace(old Old) {
	d.draining++
	for workload, pods := range old.Pods {
		d.displaced[workload] += pods
	}
}

// idle reports whether nothing is under way, and nothing is about to be.
func (d *decider) idle() bool {
	return d.leaving+d.draining+d.coming+d.Clearing+len(d.Create)+len(d.Retire)+len(d.Trim)+len(d.Strand) == 0
}

// canaries is how many more new machines may be asked for before the canaries have passed.
func (d *decider) canaries() int {
	if d.Proven >= d.Canary || d.coming == 0 && len(d.Create) == 0 && len(d.uncovered) == 0 {
		return math.MaxInt32
	}
	return max(d.Canary-d.Proven-d.coming-len(d.Create), 0)
}

// strandOutOfStock gives up on the tied machines whose zone is out of stock.
func (d *decider) strandOutOfStock() {
	d.uncovered = slices.DeleteFunc(d.uncovered, func(old Old) bool {
		strand := !old.anyZone() && d.OutOfStock[old.Zone]
		if strand {
			d.Strand = append(d.Strand, old.Name)
			d.need--
		}
		return strand
	})
}

func (d *decider) create() {
	if d.Recreate && d.waiting+d.leaving > 0 {
		return
	}
	room := func() bool { return d.Occupied+len(d.Create) < d.Desired+d.Surge && d.canaries() > 0 }
	for _, old := range d.uncovered {
		if !room() || d.Closed && old.Stage == Waiting {
			return
		}
		request := MachineRequest{For: old.Name}
		if d.Supply == ByName && !d.OutOfStock[old.Zone] {
			request.Zone = old.Zone
		}
		d.Create = append(d.Create, request)
	}
	for d.Fill && !d.Closed && len(d.Create) < d.need && room() {
		d.Create = append(d.Create, MachineRequest{})
	}
}

// retire serves the machines whose replacement stands ready before those that would spend the unavailable bound.
func (d *decider) retire() {
	// Until the canaries pass, a machine goes only to make room for one.
	quota := d.canaries() - d.leaving - d.Clearing
	reserved := 0 // replacements that stand ready for a machine that must wait, and are no one else's to spend
	for _, covered := range []bool{true, false} {
		d.available -= reserved
		for _, old := range d.Olds {
			cover := d.covers[old.Name]
			if old.Stage != Waiting || cover.Passed != covered || slices.Contains(d.Strand, old.Name) {
				continue
			}
			if reason := d.obstacle(old, quota); reason != "" {
				d.Waits[old.Name] = reason
				if covered && old.Available {
					reserved++
				}
				continue
			}
			retirement := Retirement{Name: old.Name}
			if covered {
				retirement.Cover = cover.Key
			}
			d.Retire = append(d.Retire, retirement)
			d.displace(old)
			quota--
			if old.Available {
				d.available--
			}
		}
	}
}

// obstacle says why an old machine may not start to leave, or "". quota is how many the canaries still let go.
func (d *decider) obstacle(old Old, quota int) Reason {
	cover, paired := d.covers[old.Name]
	short := old.Available && d.available <= d.Desired-d.Unavailable
	// Tied pods need another node in their zone: the replacement, or with none due, one that stays.
	needsZone := old.Tied && !cover.Passed && (d.excused[old.Name] && !d.serves(old.Zone) || !d.excused[old.Name] && d.Surge > 0)
	switch {
	case paired && !cover.Passed && (short || needsZone || quota <= 0 || d.Closed):
		return ForReplacement
	case d.Closed && !cover.Passed:
		return ForWindow
	case quota <= 0:
		return ForCanary
	case short && (cover.Passed || d.idle()):
		return ForAvailability
	case short || needsZone:
		return ForTurn
	}
	return d.crowded(old)
}

// crowded says why other drains keep this one from starting.
func (d *decider) crowded(old Old) Reason {
	if d.draining >= d.Draining {
		return ForDrainSlot
	}
	for workload, pods := range old.Pods {
		if out := d.displaced[workload]; out > 0 && out+pods > d.Slack[workload] && !d.Recreate {
			return ForWorkload
		}
	}
	return ""
}

// serves reports whether a machine that stays is available in the zone.
func (d *decider) serves(zone string) bool {
	return d.Serving[zone] > 0 || slices.ContainsFunc(d.News, func(n New) bool { return n.Passed && n.Zone == zone })
}

// trim gives back the surge that is left over, starting with what has not passed.
func (d *decider) trim() {
	if d.waiting > 0 {
		return
	}
	for _, machine := range slices.Backward(d.spare) {
		if len(d.Trim) >= -d.need || machine.Passed && d.coming > 0 && d.available <= d.Desired-d.Unavailable {
			return
		}
		d.Trim = append(d.Trim, machine.Key)
		if machine.Passed {
			d.available--
		}
	}
}

// strandStuck gives up on tied machines once the surge is spent on machines in other zones.
func (d *decider) strandStuck() {
	if !d.idle() || d.Closed {
		return
	}
	for _, old := range d.Olds {
		_, paired := d.covers[old.Name]
		if !old.anyZone() && !paired && (len(d.spare) > 0 || d.excused[old.Name] && !d.serves(old.Zone)) {
			d.Strand = append(d.Strand, old.Name)
			delete(d.Waits, old.Name)
		}
	}
}

// retireForOwner paces by what is under way, since no count says how large the pool should be.
func (d *decider) retireForOwner() {
	busy, allowed := 0, d.Allowance
	for _, old := range d.Olds {
		if old.Stage == Leaving || old.Draining {
			busy++
		}
	}
	for _, old := range d.Olds {
		if old.Stage != Waiting {
			continue
		}
		var reason Reason
		switch {
		case d.Closed:
			reason = ForWindow
		case old.Held:
			reason = ForOwner
		case d.Proven < d.Canary && busy >= d.Canary-d.Proven:
			reason = ForCanary
		case busy >= d.Unavailable:
			reason = ForTurn
		case allowed <= 0 && !old.Exempt:
			reason = ForOwner
		default:
			reason = d.crowded(old)
		}
		if reason != "" {
			d.Waits[old.Name] = reason
			continue
		}
		d.Retire = append(d.Retire, Retirement{Name: old.Name})
		d.displace(old)
		if busy++; !old.Exempt {
			allowed--
		}
	}
}
