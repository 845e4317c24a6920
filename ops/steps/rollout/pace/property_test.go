package pace_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// world plays Azure and the cluster. What is under way ends in an order that
// the test draws, which stands for every mix of latencies.
type world struct {
	pace.State
	t       *rapid.T
	pending []func()
	mishaps int
	made    int
}

func (w *world) zone() string { return fmt.Sprint(rapid.IntRange(1, 3).Draw(w.t, "zone")) }

func (w *world) old(name string) *pace.Old {
	return &w.Olds[slices.IndexFunc(w.Olds, func(o pace.Old) bool { return o.Name == name })]
}

func (w *world) mishap() bool {
	struck := w.mishaps > 0 && rapid.IntRange(0, 3).Draw(w.t, "mishap") == 0
	if struck {
		w.mishaps--
	}
	return struck
}

func (w *world) discard(key string) {
	w.News = slices.DeleteFunc(w.News, func(n pace.New) bool { return n.Key == key })
	w.Clearing++
	w.pending = append(w.pending, func() { w.Clearing--; w.Occupied-- })
}

func (w *world) keep(name string) {
	if old := w.old(name); old.Available {
		w.Serving[old.Zone]++
	}
	w.Others++
	w.Olds = slices.DeleteFunc(w.Olds, func(o pace.Old) bool { return o.Name == name })
}

func (w *world) create(request pace.MachineRequest) {
	w.made++
	w.Occupied++
	key := fmt.Sprint("new", w.made)
	w.News = append(w.News, pace.New{Key: key, For: request.For, Zone: request.Zone})
	w.pending = append(w.pending, func() {
		at := slices.IndexFunc(w.News, func(n pace.New) bool { return n.Key == key })
		switch {
		case at < 0:
		case w.mishap():
			if request.Zone != "" && rapid.Bool().Draw(w.t, "stock-out") {
				w.OutOfStock[request.Zone] = true
			}
			w.discard(key)
		default:
			if request.Zone == "" {
				w.News[at].Zone = w.zone()
			}
			w.News[at].Passed = true
			w.Proven++
		}
	})
}

func (w *world) retire(retirement pace.Retirement) {
	name := retirement.Name
	old := w.old(name)
	old.Stage, old.Draining, old.Cover = pace.Leaving, true, retirement.Cover
	if old.Available && w.Available() < w.Desired-w.Unavailable {
		w.t.Fatalf("retiring %s leaves %d available", name, w.Available())
	}
	if old.Tied && w.Surge > 0 && w.Serving[old.Zone] == 0 &&
		!slices.ContainsFunc(w.News, func(n pace.New) bool { return n.Passed && n.Zone == old.Zone }) {
		w.t.Fatalf("%s is drained with nowhere in its zone for its pods", name)
	}
	w.pending = append(w.pending, func() {
		if w.old(name).Available && w.mishap() { // its drain is blocked, and it is skipped
			w.keep(name)
			return
		}
		w.old(name).Draining = false
		w.pending = append(w.pending, func() { w.old(name).Stage = pace.Gone; w.Occupied-- })
	})
}

func drawWorld(t *rapid.T) *world {
	size := rapid.IntRange(1, 30).Draw(t, "size")
	w := &world{t: t, mishaps: rapid.IntRange(0, 5).Draw(t, "mishaps"), State: pace.State{
		Counts: pace.Counts{
			Desired: max(size+rapid.IntRange(-2, 2).Draw(t, "off by"), 1), Surge: rapid.IntRange(0, 6).Draw(t, "surge"),
			Unavailable: rapid.IntRange(0, 4).Draw(t, "unavailable"), Draining: rapid.IntRange(1, 8).Draw(t, "draining"),
			Canary: rapid.IntRange(0, 3).Draw(t, "canary"),
		},
		Supply:   rapid.SampledFrom([]pace.Supply{pace.ByName, pace.ByCount}).Draw(t, "supply"),
		Occupied: size, Fill: true, OutOfStock: map[string]bool{}, Serving: map[string]int{},
	}}
	if w.Surge == 0 {
		w.Unavailable = max(w.Unavailable, 1)
	}
	for i := range size {
		old := pace.Old{Name: fmt.Sprint("old", i), Zone: w.zone(), Available: true}
		switch rapid.IntRange(0, 7).Draw(t, "sort") {
		case 0:
			w.Others++
			w.Serving[old.Zone]++
			continue
		case 1:
			old.Available = false
		case 2:
			old.Tied = true
		case 3:
			old.Pods = map[string]int{"web": 1}
		}
		w.Olds = append(w.Olds, old)
	}
	return w
}

func TestNoRolloutBreaksABoundAndEachEnds(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "6", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		for range 1000 {
			decision := pace.Decide(w.State)
			if decision.Done {
				// Old machines that stay can hold a pool that started too large above its count.
				if w.Occupied < w.Desired || w.Occupied > w.Desired && len(w.Olds) == 0 && len(w.News) > 0 {
					t.Fatalf("ended with %d machines, want %d", w.Occupied, w.Desired)
				}
				return
			}
			w.take(decision)
			if len(w.pending) == 0 {
				if len(decision.Strand) == 0 {
					t.Fatalf("stuck: %+v in %+v", decision, w.State)
				}
				continue
			}
			at := rapid.IntRange(0, len(w.pending)-1).Draw(t, "next")
			next := w.pending[at]
			w.pending = slices.Delete(w.pending, at, at+1)
			next()
		}
		t.Fatal("the rollout does not end")
	})
}

func (w *world) take(decision pace.Decision) {
	for _, request := range decision.Create {
		w.create(request)
		if w.Occupied > w.Desired+w.Surge {
			w.t.Fatalf("%d machines in Azure", w.Occupied)
		}
	}
	for _, retirement := range decision.Retire {
		w.retire(retirement)
	}
	for _, key := range decision.Trim {
		w.discard(key)
	}
	for _, name := range decision.Strand {
		w.old(name).Available = true // whether it recovers is not the rollout's doing
		w.keep(name)
	}
	draining := 0
	for _, old := range w.Olds {
		if old.Draining {
			draining++
		}
	}
	if draining > w.Draining {
		w.t.Fatalf("%d drains at once", draining)
	}
}
