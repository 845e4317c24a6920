package migrate

import (
	"math"

	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// state is all that a move's next steps rest on. The source is the pool that shrinks, and the target the one that grows.
type state struct {
	sourceWeight, targetWeight int
	// limit is the most weight that both pools may have in Azure. full is the weight that should serve, and floor the least that must.
	limit, full, floor int

	// sources lists the source's machines that have begun to leave, and those that wait, in the order in which they go.
	sources []pace.Old
	// free counts the first of those that wait, which serve nothing and so need no cover.
	free          int
	sourceInAzure int
	sourceServing int // those that wait or stay, but for the free ones

	goal          int // how many machines the target is to have
	targetInAzure int // with the requests that may yet make one
	targetComing  int // on their way to passing
	targetPassed  int
	clearing      int // failed ones on their way out

	canary   int // 0 once it is proven
	draining int
	slack    map[string]int
	closed   bool
}

// decision is what to do next.
type decision struct {
	pace.Decision
	// covered counts the first of Retire, whose pods have room in the target already.
	covered int
	create  int
	done    bool
}

// decide keeps the weight in Azure within the limit, and takes none out of service below the floor.
// The capacity that has passed is the allowance within which pace picks the machines to drain.
func decide(s state) decision {
	serving := s.sourceServing*s.sourceWeight + s.targetPassed*s.targetWeight
	spare := func(floor int) int {
		if s.targetPassed >= s.goal {
			return math.MaxInt32
		}
		return s.free + max(serving-floor, 0)/s.sourceWeight
	}
	d := decision{covered: spare(s.full), Decision: pace.Decide(pace.State{
		Supply: pace.ByOwner, Olds: s.sources, Allowance: spare(s.floor), Slack: s.slack, Closed: s.closed,
		Counts: pace.Counts{Unavailable: math.MaxInt32, Draining: s.draining, Canary: s.canary},
	})}

	have := s.targetPassed + s.targetComing
	room := (s.limit - s.sourceInAzure*s.sourceWeight - s.targetInAzure*s.targetWeight) / s.targetWeight
	d.create = min(s.goal-have, room)
	if s.canary > 0 {
		// Beyond the canaries, only as many come as the next drain needs.
		most := s.canary - have
		if s.targetComing == 0 && len(d.Retire) == 0 && !s.proving() {
			most = max(most, 1, ceilDiv(s.full+s.sourceWeight-serving, s.targetWeight))
		}
		d.create = min(d.create, most)
	}
	if d.create < 0 || s.closed && serving >= s.full {
		d.create = 0
	}
	d.done = d.Done && s.targetComing+s.clearing == 0 && (have >= s.goal || room <= 0 && s.sourceServing > 0)
	return d
}

// proving reports whether a machine is being drained onto the capacity that has passed.
func (s state) proving() bool {
	for _, old := range s.sources {
		if old.Stage == pace.Leaving && old.Draining && old.Cover != "" {
			return true
		}
	}
	return false
}
