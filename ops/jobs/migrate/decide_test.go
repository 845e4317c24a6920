package migrate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// Machines come and go in any order, with any ratio of sizes. The move must end, and keep its bounds throughout.
func TestDecideEndsWithinItsBounds(t *testing.T) {
	for seed := range uint64(3000) {
		dice := rand.New(rand.NewPCG(seed, 0))
		c := capacity{Olds: 1 + dice.IntN(12)}.weighted(1+dice.IntN(9), 1+dice.IntN(9))
		if c.News = c.inNew(c.Olds); dice.IntN(4) == 0 {
			c = c.withCount(1 + dice.IntN(12))
		}
		surge := dice.IntN(4)
		unavailable := min(max(dice.IntN(3)-1, 1-surge, 0), c.Olds)
		s := state{
			sourceWeight: c.OldWeight, targetWeight: c.NewWeight, limit: c.limit(surge, unavailable), full: c.Olds * c.OldWeight, floor: (c.Olds - unavailable) * c.OldWeight,
			sourceInAzure: c.Olds, sourceServing: c.Olds, goal: c.News, canary: dice.IntN(3), draining: math.MaxInt32,
		}
		for i := range c.Olds {
			s.sources = append(s.sources, pace.Old{Name: fmt.Sprint(i)})
		}
		for d := decide(s); !d.done; d = decide(s) {
			s.targetComing, s.targetInAzure = s.targetComing+d.create, s.targetInAzure+d.create
			for _, chosen := range d.Retire {
				s.sources[slices.IndexFunc(s.sources, func(old pace.Old) bool { return old.Name == chosen.Name })] = retirement{}.paced()
				s.sourceServing--
			}
			leaving := slices.IndexFunc(s.sources, func(old pace.Old) bool { return old.Stage == pace.Leaving })
			switch {
			case s.sourceInAzure*c.OldWeight+s.targetInAzure*c.NewWeight > s.limit, s.sourceServing*c.OldWeight+s.targetPassed*c.NewWeight < s.floor:
				t.Fatalf("seed %d: out of bounds: %+v", seed, s)
			case s.targetComing > 0 && (leaving < 0 || dice.IntN(2) == 0):
				s.targetComing, s.targetPassed = s.targetComing-1, s.targetPassed+1
			case leaving >= 0:
				s.sources[leaving], s.sourceInAzure, s.canary = pace.Old{Stage: pace.Gone}, s.sourceInAzure-1, s.canary*dice.IntN(2)
			default:
				t.Fatalf("seed %d: stuck: %+v", seed, s)
			}
		}
		if s.sourceInAzure != 0 || s.targetPassed != c.News {
			t.Fatalf("seed %d: it ends with %+v", seed, s)
		}
	}
}
