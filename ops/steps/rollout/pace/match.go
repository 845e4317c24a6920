package pace

import "slices"

// pairing says which new machine stands in for which old one.
type pairing struct {
	covers map[string]New
	// uncovered lists the old machines that have none: first those that have left, then those that wait.
	uncovered []Old
	// spare lists the new machines that stand in for none, those that passed first.
	spare []New
}

// Each rule is tried on all that the rules before it left unpaired.
var pairingRules = []func(New, Old) bool{
	func(n New, o Old) bool { return n.Zone == o.Zone && n.For == o.Name },
	func(n New, o Old) bool { return n.Zone == o.Zone },
	func(n New, o Old) bool { return n.Zone != "" && o.anyZone() && n.For == o.Name },
	func(n New, o Old) bool { return n.Zone != "" && o.anyZone() },
	// A machine that has not landed may yet land anywhere.
	func(n New, o Old) bool { return n.Zone == "" && n.For == o.Name && (o.anyZone() || !n.Passed) },
	func(n New, o Old) bool { return n.Zone == "" && (o.anyZone() || !n.Passed) },
}

// anyZone reports whether a replacement in any zone will do.
func (o Old) anyZone() bool { return !o.Tied || o.Stage != Waiting }

func pair(s State) pairing {
	p := pairing{covers: map[string]New{}}
	free := make(map[string]New, len(s.News))
	for _, machine := range s.News {
		free[machine.Key] = machine
	}
	var waiting []Old
	for _, old := range s.Olds {
		switch cover, alive := free[old.Cover]; {
		case old.Stage == Waiting:
			waiting = append(waiting, old)
		case alive:
			p.covers[old.Name] = cover
			delete(free, old.Cover)
		default:
			p.uncovered = append(p.uncovered, old)
		}
	}
	p.uncovered = append(p.uncovered, waiting...)
	for _, passed := range []bool{true, false} {
		for _, machine := range s.News {
			if _, unused := free[machine.Key]; unused && machine.Passed == passed {
				p.spare = append(p.spare, machine)
			}
		}
	}
	for _, fits := range pairingRules {
		p.spare = slices.DeleteFunc(p.spare, func(machine New) bool {
			at := slices.IndexFunc(p.uncovered, func(old Old) bool { return fits(machine, old) })
			if at >= 0 {
				p.covers[p.uncovered[at].Name] = machine
				p.uncovered = slices.Delete(p.uncovered, at, at+1)
			}
			return at >= 0
		})
	}
	return p
}

// excuse takes out of uncovered the old machines that need no replacement, because
// the pool has more than it should. It spares tied machines for as long as it can.
func (p *pairing) excuse(count int) map[string]bool {
	excused := map[string]bool{}
	for _, tied := range []bool{false, true} {
		p.uncovered = slices.DeleteFunc(p.uncovered, func(old Old) bool {
			if len(excused) < count && old.anyZone() != tied {
				excused[old.Name] = true
			}
			return excused[old.Name]
		})
	}
	return excused
}
