package pace

import "slices"

// pairing says which new machine stands in for which old one.
type pairing struct {
	covers map[string]New
	// bare lists the old machines that have none: first those that have left, then those that wait.
	bare []Old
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
			p.bare = append(p.bare, old)
		}
	}
	p.bare = append(p.bare, waiting...)
	for _, passed := range []bool{true, false} {
		for _, machine := range s.News {
			if _, unused := free[machine.Key]; unused && machine.Passed == passed {
				p.spare = append(p.spare, machine)
			}
		}
	}
	for _, fits := range pairingRules {
		p.spare = slices.DeleteFunc(p.spare, func(machine New) bool {
			at := slices.IndexFunc(p.bare, func(old Old) bool { return fits(machine, old) })
			if at >= 0 {
				p.covers[p.bare[at].Name] = machine
				p.bare = slices.Delete(p.bare, at, at+1)
			}
			return at >= 0
		})
	}
	return p
}

// excuse takes out of bare the old machines that need no replacement, because
// the pool has more than it should. It spares tied machines for as long as it can.
func (p *pairing) excuse(count int) map[string]bool {
	excused := map[string]bool{}
	for _, tied := range []bool{false, true} {
		p.bare = slices.DeleteFunc(p.bare, func(old Old) bool {
			if len(excused) < count && old.anyZone() != tied {
				excused[old.Name] = true
			}
			return excused[old.Name]
		})
	}
	return excused
}
