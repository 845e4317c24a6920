package pace_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// scene is a pool of three healthy old machines, a to c, in zones 1 to 3.
type scene struct{ pace.State }

func newScene() *scene {
	s := &scene{pace.State{
		Counts: pace.Counts{Desired: 3, Surge: 1, Draining: 9}, Supply: pace.ByName, Occupied: 3, Fill: true, Allowance: 9,
	}}
	for i, name := range []string{"a", "b", "c"} {
		s.Olds = append(s.Olds, pace.Old{Name: name, Zone: fmt.Sprint(i + 1), Available: true})
	}
	return s
}

func (s *scene) old(name string) *pace.Old { return &s.Olds[name[0]-'a'] }

func (s *scene) add(key, askedFor, zone string, passed bool) {
	s.News = append(s.News, pace.New{Key: key, For: askedFor, Zone: zone, Passed: passed})
	s.Occupied++
}

func (s *scene) drain(name, cover string) {
	old := s.old(name)
	old.Stage, old.Draining, old.Cover = pace.Leaving, true, cover
}

func (s *scene) gone(name, cover string) {
	s.old(name).Stage, s.old(name).Cover = pace.Gone, cover
	s.Occupied--
}

func (s *scene) replace(names ...string) {
	for _, name := range names {
		s.add(name+"'", name, s.old(name).Zone, true)
		s.gone(name, name+"'")
	}
}

// keepLast turns the last old machine into one that stays.
func (s *scene) keepLast(available bool) {
	last := s.Olds[len(s.Olds)-1]
	s.Olds, s.Others = s.Olds[:len(s.Olds)-1], s.Others+1
	if s.Serving == nil {
		s.Serving = map[string]int{}
	}
	if available {
		s.Serving[last.Zone]++
	}
}

func steps(d pace.Decision) string {
	var words []string
	for _, request := range d.Create {
		words = append(words, "create "+request.For+"@"+request.Zone)
	}
	for _, retirement := range d.Retire {
		words = append(words, strings.TrimSuffix("retire "+retirement.Name+" for "+retirement.Cover, " for "))
	}
	for _, key := range d.Trim {
		words = append(words, "trim "+key)
	}
	for _, name := range d.Strand {
		words = append(words, "strand "+name)
	}
	if d.Done {
		words = append(words, "done")
	}
	return strings.Join(words, ", ")
}

func TestDecide(t *testing.T) {
	for _, c := range []struct {
		name  string
		setUp func(*scene)
		want  string
		waits string // machine:reason
	}{
		{"the surge starts in the old machines' zones", func(s *scene) { s.Surge = 2 }, "create a@1, create b@2", ""},
		{"no drain before the replacement passes", func(s *scene) { s.add("n", "a", "1", false) }, "", "a:replacement"},
		{"a slot that passes drains at once, whatever its neighbour does", func(s *scene) {
			s.Surge = 2
			s.add("n", "a", "1", false)
			s.add("m", "b", "2", true)
		}, "retire b for m", "a:replacement"},
		{"a slot refills the moment it frees", func(s *scene) {
			s.Surge = 2
			s.add("n", "a", "1", false)
			s.replace("b")
		}, "create c@3", ""},
		{"a machine that is being deleted still counts", func(s *scene) {
			s.add("n", "a", "1", true)
			s.old("a").Stage, s.old("a").Cover = pace.Leaving, "n"
		}, "", "b:turn"},
		{"a failed machine still counts", func(s *scene) { s.Occupied, s.Clearing = 4, 1 }, "", ""},
		{"surge and unavailable are both used", func(s *scene) { s.Unavailable = 1 }, "create a@1, retire a", ""},
		{"with no surge the old machine goes first", func(s *scene) { s.Surge, s.Unavailable = 0, 2 }, "retire a, retire b", ""},
		{"and is then made up in its zone", func(s *scene) { s.Surge, s.Unavailable = 0, 1; s.gone("b", "") }, "create b@2", ""},
		{"an unready machine goes without waiting", func(s *scene) { s.old("a").Available = false }, "create a@1, retire a", ""},
		{"the canary goes alone", func(s *scene) { s.Surge, s.Unavailable, s.Canary = 3, 1, 1 }, "create a@1", "b:canary"},
		{"with no surge one machine makes room for the canary", func(s *scene) { s.Surge, s.Unavailable, s.Canary = 0, 3, 1 }, "retire a", "b:canary"},
		{"the window opens once the canary has passed", func(s *scene) {
			s.Surge, s.Canary, s.Proven = 3, 1, 1
			s.add("n", "a", "1", true)
		}, "create b@2, create c@3, retire a for n", ""},
		{"more canaries than slots take turns", func(s *scene) {
			s.Canary, s.Proven = 2, 1
			s.add("n", "a", "1", true)
		}, "retire a for n", ""},
		{"a replacement that vanished holds the next drain", func(s *scene) {
			s.Surge = 2
			s.gone("a", "lost")
			s.add("m", "b", "2", true)
		}, "create a@1, create c@3", "b:availability"},
		{"drains are limited", func(s *scene) {
			s.Surge, s.Draining = 2, 1
			s.add("n", "a", "1", true)
			s.add("m", "b", "2", true)
		}, "retire a for n", "b:drain slot"},
		{"two replicas without a budget are not displaced together", func(s *scene) {
			s.Surge = 2
			s.add("n", "a", "1", true)
			s.add("m", "b", "2", true)
			s.old("a").Pods, s.old("b").Pods = map[string]int{"web": 1}, map[string]int{"web": 1}
		}, "retire a for n", "b:workload"},
		{"a large workload has slack", func(s *scene) {
			s.Surge, s.Slack = 2, map[string]int{"web": 2}
			s.add("n", "a", "1", true)
			s.add("m", "b", "2", true)
			s.old("a").Pods, s.old("b").Pods = map[string]int{"web": 1}, map[string]int{"web": 1}
		}, "retire a for n, retire b for m", ""},
		{"a count lands where it will, and replaces the machine there", func(s *scene) {
			s.Supply = pace.ByCount
			s.add("n", "a", "3", true)
		}, "retire c for n", ""},
		{"a tied machine takes no stand-in from another zone", func(s *scene) {
			s.Supply, s.old("a").Tied = pace.ByCount, true
			s.keepLast(true)
			s.keepLast(true)
			s.add("n", "a", "3", true)
		}, "strand a", ""},
		{"but asks again while there is surge to spare", func(s *scene) {
			s.Supply, s.Surge, s.old("a").Tied = pace.ByCount, 2, true
			s.keepLast(true)
			s.keepLast(true)
			s.add("n", "a", "3", true)
		}, "create a@", ""},
		{"a tied machine does not spend the unavailable bound", func(s *scene) { s.Unavailable, s.old("a").Tied = 1, true }, "create a@1, retire b", ""},
		{"a zone with no capacity strands a tied machine", func(s *scene) {
			s.OutOfStock, s.old("a").Tied = map[string]bool{"1": true}, true
		}, "create b@2, strand a", ""},
		{"and moves one that is not tied", func(s *scene) { s.OutOfStock = map[string]bool{"1": true} }, "create a@", ""},
		{"a skipped machine's replacement serves another", func(s *scene) {
			s.keepLast(true)
			s.add("n", "c", "3", true)
		}, "retire a for n", ""},
		{"or is given back", func(s *scene) {
			s.keepLast(true)
			s.replace("a", "b")
			s.add("n", "c", "3", true)
		}, "trim n", ""},
		{"a pool that is too large shrinks", func(s *scene) { s.Desired = 2 }, "retire a", ""},
		{"a pool that is too small is made up", func(s *scene) { s.Desired = 4; s.replace("a", "b", "c") }, "create @", ""},
		{"but not by a cancel", func(s *scene) { s.Desired, s.Fill = 4, false; s.replace("a", "b", "c") }, "done", ""},
		{"another machine's outage holds the last drain", func(s *scene) {
			s.keepLast(false)
			s.replace("a")
			s.add("m", "b", "2", true)
		}, "", "b:availability"},
		{"nothing starts outside the window", func(s *scene) { s.Closed, s.Unavailable = true, 1 }, "", "a:window"},
		{"what has started is finished outside it", func(s *scene) {
			s.Closed, s.Surge, s.Unavailable = true, 2, 1
			s.gone("a", "")
			s.add("m", "b", "2", true)
		}, "create a@1, retire b for m", "c:window"},
		{"recreate empties the pool first", func(s *scene) {
			s.Recreate, s.Surge, s.Unavailable = true, 0, 3
			s.gone("a", "")
		}, "retire b, retire c", ""},
		{"an owner's pool goes at the user's pace", func(s *scene) {
			s.Supply, s.Unavailable = pace.ByOwner, 2
			s.drain("a", "")
		}, "retire b", "c:turn"},
		{"within the owner's allowance and marks", func(s *scene) {
			s.Supply, s.Unavailable, s.Allowance, s.old("a").Held = pace.ByOwner, 3, 1, true
		}, "retire b", "c:owner"},
		{"not done while displaced pods are awaited", func(s *scene) { s.replace("a", "b", "c"); s.old("c").Draining = true }, "", ""},
		{"done", func(s *scene) { s.replace("a", "b", "c") }, "done", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene()
			c.setUp(s)
			decision := pace.Decide(s.State)
			if got := steps(decision); got != c.want {
				t.Errorf("decided %q, want %q", got, c.want)
			}
			if name, reason, asked := strings.Cut(c.waits, ":"); asked && string(decision.Waits[name]) != reason {
				t.Errorf("%s waits for %q, want %q", name, decision.Waits[name], reason)
			}
		})
	}
}
