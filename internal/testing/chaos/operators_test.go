package chaos

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/judge"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
)

var (
	operatorSeeds = flag.Int("operator-seeds", 60, "how many seeds TestTwoOperators runs")
	firstSeed     = flag.Int("first-seed", 1, "the seed at which TestTwoOperators starts")
	stopAtFailure = flag.Bool("stop-at-failure", false, "start no seed of TestTwoOperators once one has failed")
	migrations    = flag.Bool("migrations", false, "add migrate to every seed of TestTwoOperators, and not to every eighth")
	showJobs      = flag.Bool("show-jobs", false, "add each job's plan and log to the history of a failing seed")
)

const (
	steps    = 12
	mostJobs = 4
	// leaseLapse is longer than a Lease lasts.
	leaseLapse = 50 * time.Second
	// cancelLimit is how long a cancel may take. It allows for the time-outs of drains and joins, one after another.
	cancelLimit  = 8 * time.Minute
	cancelRounds = 4
)

// shift is one seed: two operators and some outsiders at work on one cluster.
// One goroutine takes the steps and makes every draw; each command has a goroutine of its own.
type shift struct {
	*dice
	t          *testing.T
	rig        *rig.Rig
	judge      *judge.Judge
	pools      []string
	counts     *counts
	kinds      []jobKind
	folders    map[string]string // each operator's state directory
	made       int               // objects that outsiders have named
	lastKilled string
	deleted    []string                          // pools
	limits     map[string]model.AutoscalerLimits // of the autoscaled pools, as people last set them

	systemClosed bool

	commands sync.WaitGroup
	jobs     []*job
}

// action is something that an operator or an outsider may do. It reports whether there was anything to do it to.
type action struct {
	name   string
	weight int
	do     func(*shift) bool
}

// TestTwoOperators draws a fleet and a series of actions from each seed, and leaves the verdict to the simulator.
// Goroutines interleave freely and job IDs are random, so a seed may need -count to fail again.
func TestTwoOperators(t *testing.T) {
	var failed atomic.Bool
	met := &counts{of: map[string]int{}}
	t.Cleanup(func() {
		fmt.Printf("two operators: %s\n", met)
		if met.of["seeds"] >= 20 && met.of["succeeded"] < met.of["seeds"]/2 {
			t.Error("too few jobs succeeded for the seeds to show anything")
		}
	})
	next := atomic.Int64{}
	for range *operatorSeeds {
		// Parallel subtests start in no fixed order, so each takes the lowest seed that is left.
		t.Run("seed", func(t *testing.T) {
			t.Parallel()
			if *stopAtFailure && failed.Load() {
				return
			}
			seed := *firstSeed + int(next.Add(1)) - 1
			defer func() {
				if t.Failed() {
					failed.Store(true)
					t.Logf("repeat it with: go test ./internal/testing/chaos -run TestTwoOperators -count 5 -args -first-seed %d -operator-seeds 1 -show-jobs", seed)
				}
			}()
			runShift(t, seed, met, extraKinds(seed)...)
		})
	}
}

// extraKinds are the kinds of job that a seed has beside those that it draws.
func extraKinds(seed int) []jobKind {
	switch {
	case seed%8 == 3 || *migrations:
		return []jobKind{migrateKind, migrateKind}
	case seed%4 == 0:
		return []jobKind{mendKind}
	case seed%4 == 2:
		return []jobKind{clusterKind, clusterKind}
	}
	return nil
}

// runShift adds the kinds of job that the seed draws to those given.
func runShift(t *testing.T, seed int, met *counts, kinds ...jobKind) {
	d := &dice{rand: rand.New(rand.NewPCG(uint64(seed), 1))}
	from := poolKinds
	if len(kinds) > 0 && kinds[0].pools != nil {
		from = kinds[0].pools
	}
	fleet := drawFleet(seed, d, from)
	rig.Run(t, fleet.scenario, func(t *testing.T, r *rig.Rig) {
		s := &shift{
			dice: d, t: t, rig: r, judge: judge.New(r.World, cluster, fleet.pools...), pools: fleet.pools, counts: met, kinds: kinds,
			folders: map[string]string{"A": t.TempDir(), "B": t.TempDir()},
		}
		defer s.killAll()
		s.noteLimits()
		s.work()
		s.windUp()
		met.add("seeds")
		if violation, history := s.judge.Verdict(); violation != nil {
			t.Errorf("seed %d breaks %s\n%s\n%s%s", seed, violation, fleet.summary, strings.Join(history, "\n"), s.details())
		}
	})
}

// work takes the steps. A seed uses only a few of the jobs and actions, which then meet each other far more often.
func (s *shift) work() {
	for range 1 + s.below(3) {
		s.kinds = append(s.kinds, weighted(s.dice, jobKinds, func(k jobKind) int { return k.weight }))
	}
	actions := slices.Concat([]action{{"start", 4, (*shift).startJob}, resume}, some(s.dice, operatorActions, 1+s.below(4)), some(s.dice, outsiderActions, s.below(4)))
	for step := 0; step < steps && !s.broken(); step++ {
		for range 3 {
			if a := weighted(s.dice, actions, func(a action) int { return a.weight }); a.do(s) {
				s.counts.add(a.name)
				break
			}
		}
		time.Sleep(s.upTo(pick(s.dice, 2*time.Second, 6*time.Second, 6*time.Second, 20*time.Second)))
	}
	if s.percent(70) {
		s.await(90*time.Second, func() bool { return !slices.ContainsFunc(s.allJobs(), (*job).active) })
	}
}

// windUp takes the outsiders' obstacles away, cancels every job, and has the judge look at what is left.
func (s *shift) windUp() {
	if s.broken() {
		return
	}
	s.judge.Notef("the outsiders take their pods and volumes away, and every job is cancelled")
	s.removeObstacles()
	s.await(3*time.Minute, func() bool { return !slices.ContainsFunc(s.allJobs(), (*job).preoccupied) })
	for round := range cancelRounds {
		open := s.jobsThat((*job).open)
		if round > 0 && len(open) > 0 {
			time.Sleep(leaseLapse) // A dead process may have held the pool.
			s.setProviderIDs()
			s.removeWorkloads()
			s.reopenSystem()
		}
		// A job that has a process holds its pool, so it goes first.
		slices.SortStableFunc(open, func(a, b *job) int { return len(b.runners()) - len(a.runners()) })
		for _, j := range open {
			if s.broken() {
				return
			}
			done := s.send(j, ops.VerbCancel)
			if !s.await(cancelLimit, func() bool { return done.Load() && len(j.runners()) == 0 }) {
				s.judge.Failf(judge.Cleanup, "the cancel of %s has not ended after %s", j.name, cancelLimit)
			}
		}
	}
	for _, j := range s.jobsThat((*job).open) {
		s.judge.Failf(judge.Cleanup, "%s is not over after %d cancels", j.name, cancelRounds)
	}
	if len(s.jobsThat((*job).journalLost)) > 0 && !s.broken() {
		s.killAll()
		time.Sleep(leaseLapse)
		for _, j := range s.jobsThat((*job).journalLost) {
			s.cancelFromTheCluster(j)
		}
		j := s.launch("A", cordon.UncordonRequest{Abandoned: true}, judge.Ask{}, 0)
		s.await(cancelLimit, func() bool { return !j.active() })
	}
	time.Sleep(10 * time.Second) // Deletes that Azure has accepted run their course.
	s.judge.CheckClean()
	s.checkLimits()
}

func (s *shift) broken() bool {
	violation, _ := s.judge.Verdict()
	return violation != nil
}

// await reports whether done came true in time. It gives up at a violation.
func (s *shift) await(limit time.Duration, done func() bool) bool {
	ctx, cancel := context.WithTimeout(s.t.Context(), limit)
	defer cancel()
	for !done() {
		if s.broken() || ops.Sleep(ctx, time.Second+time.Nanosecond) != nil {
			return false
		}
	}
	return true
}

// upTo draws to the nanosecond, so that a step hardly ever falls in the same instant as a job's.
func (s *shift) upTo(limit time.Duration) time.Duration {
	return time.Duration(1 + s.below(int(limit)))
}

func weighted[T any](d *dice, from []T, weight func(T) int) T {
	var deck []T
	for _, item := range from {
		deck = append(deck, slices.Repeat([]T{item}, weight(item))...)
	}
	return pick(d, deck...)
}

// some draws n different items.
func some[T any](d *dice, from []T, n int) (drawn []T) {
	left := slices.Clone(from)
	for range min(n, len(left)) {
		at := d.below(len(left))
		drawn, left = append(drawn, left[at]), slices.Delete(left, at, at+1)
	}
	return drawn
}

// counts says what the seeds did, so that a run that tests nothing shows.
type counts struct {
	mu sync.Mutex
	of map[string]int
}

func (c *counts) add(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.of[what]++
}

func (c *counts) String() string {
	var parts []string
	for _, what := range slices.Sorted(maps.Keys(c.of)) {
		parts = append(parts, fmt.Sprintf("%s %d", what, c.of[what]))
	}
	return strings.Join(parts, ", ")
}
