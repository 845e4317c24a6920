package migrate

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/rollout"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// reading is one observation of both pools, read in the light of the journal.
type reading struct {
	state
	waiting  map[string]*model.Machine // the source's machines that have not begun to leave
	kept     []string                  // those that stay
	passed   []*model.Machine          // the target's
	unlisted int                       // requests for which Azure lists no machine yet
	awaited  string                    // what the first machine on its way waits for
}

func (v *mover) read(ctx context.Context, source, target *nodepool.Observation) (*reading, error) {
	s := &reading{waiting: map[string]*model.Machine{}, state: state{
		sourceWeight: v.source.weight, targetWeight: v.target.weight, limit: v.limit(v.bounds), draining: cmp.Or(v.bounds.Draining, math.MaxInt32),
	}}
	originals, err := v.readTarget(ctx, s, target)
	if err != nil {
		return nil, err
	}
	if err := v.readSource(ctx, s, source); err != nil {
		return nil, err
	}
	c := v.Capacity
	olds := c.Olds
	if v.undoing {
		// Others may have resized the old pool meanwhile, so the cancel makes up only for what the job deleted.
		olds = min(olds, originals+v.owed()) + v.grown()
		s.goal, s.limit = olds, s.limit+v.grown()*c.OldWeight
	} else if s.goal, s.closed = c.News, rollout.Closed(v.job, v.Windows); len(s.kept) > 0 {
		s.goal = min(c.News, c.inNew(max(olds-len(s.kept), 0)))
	}
	_, unavailable := v.shares(v.bounds)
	s.full, s.floor, s.slack = olds*c.OldWeight, (olds-unavailable)*c.OldWeight, v.pods.Slack()
	v.holdForZones(s, target.State.Agent.Zones)
	return s, v.judgeCanary(s)
}

// sourceMachines names the machines that are to go: those of the plan, or in a cancel all that the new pool has.
func (v *mover) sourceMachines(seen *nodepool.Observation) []model.MachineRef {
	if !v.undoing {
		return v.Olds
	}
	refs := map[string]model.MachineRef{}
	for _, machine := range seen.Machines {
		refs[machine.Name] = machine.Ref()
	}
	for name, going := range v.retirements {
		if v.source.watch != nil {
			refs[name] = going.Machine
		}
	}
	return slices.SortedFunc(maps.Values(refs), func(a, b model.MachineRef) int { return cmp.Compare(a.Name, b.Name) })
}

func (v *mover) readSource(ctx context.Context, s *reading, seen *nodepool.Observation) error {
	rank, byName := map[string]int{}, map[string]*model.Machine{}
	for _, machine := range seen.Machines {
		byName[machine.Name] = machine
	}
	proven := v.proven()
	for _, ref := range v.sourceMachines(seen) {
		going, started := v.retirements[ref.Name]
		machine := byName[ref.Name]
		if !started && (machine == nil || !ref.Is(machine)) {
			if machine = seen.Find(ref); machine == nil {
				v.job.Logf("%s has gone by itself", ref.Name)
				going, started = retirement{Machine: ref, Stage: stageDone, Lost: true}, true
				if err := v.record(going); err != nil {
					return err
				}
			}
		}
		if started {
			if going.Stage != stageDone && going.Stage != stageRefilling { // it keeps its place in the surge until its Node is gone too
				s.sourceInAzure++
			}
			s.sources = append(s.sources, going.paced())
			continue
		}
		if v.undoing && aheadOfAzure(machine, seen) {
			s.sourceInAzure++
			s.sources = append(s.sources, pace.Old{Name: ref.Name, Held: true})
			continue
		}
		free := !machine.InAzure() || machine.Phase == model.PhaseDeleting || v.undoing && !machine.Node.Ready()
		if machine.InAzure() {
			s.sourceInAzure++
		}
		if !free {
			s.sourceServing++
		}
		if v.stays(ref) {
			s.kept = append(s.kept, ref.Name)
			continue
		}
		old := pace.Old{Name: ref.Name, Zone: machine.Zone}
		if free {
			s.free++
		} else {
			var err error
			if old.Tied, old.Pods, err = v.pods.Pace(ctx, machine.Node); err != nil {
				return err
			}
			rank[ref.Name] = v.rank(machine, old.Tied, proven)
		}
		s.sources, s.waiting[ref.Name] = append(s.sources, old), machine
	}
	slices.SortStableFunc(s.sources, func(a, b pace.Old) int { return rank[a.Name] - rank[b.Name] })
	return nil
}

// aheadOfAzure reports whether a Node with no VM may only have joined since Azure was read.
func aheadOfAzure(machine *model.Machine, seen *nodepool.Observation) bool {
	const clockSkew = 5 * time.Second
	return !machine.InAzure() && machine.Node != nil && (machine.Node.Ready() || machine.Node.Created.After(seen.Read.Add(-clockSkew)))
}

// mayGain reports whether a pool may have, or be about to get, a machine that this read of Azure lacks.
func mayGain(seen *nodepool.Observation) bool {
	agent := seen.State.Agent
	return agent == nil || agent.Count > seen.InAzure() || slices.ContainsFunc(seen.Machines, func(m *model.Machine) bool { return aheadOfAzure(m, seen) })
}

// rank orders the machines that need cover. The canary needs one with pods. Then go those that are down,
// and those tied to a zone as soon as it has room, which saves the rest for when none has.
func (v *mover) rank(machine *model.Machine, tied, proven bool) int {
	switch {
	case !proven && machine.Node.Ready() && v.runsWorkload(machine):
		return 1
	case !machine.Node.Ready():
		return 2
	case tied:
		return 3
	}
	return 4
}

// stays reports whether a machine that has not begun to go is to be left alone. A cancel takes no skips.
func (v *mover) stays(ref model.MachineRef) bool {
	return v.left[ref.Name] != "" || !v.undoing && v.job.Asked(ops.VerbSkip, ref.Name)
}

// holdForZones keeps a machine whose pods are tied to its zone until the target has its capacity in that zone.
func (v *mover) holdForZones(s *reading, zones []string) {
	room := map[string]int{}
	for _, machine := range s.passed {
		room[machine.Zone] += v.target.weight
	}
	some := maps.Clone(room)
	for _, going := range v.retirements {
		if going.Tied {
			room[going.Machine.Zone] -= v.source.weight
		}
	}
	for i := range s.sources {
		switch old := &s.sources[i]; {
		case old.Stage != pace.Waiting || !old.Tied || !slices.Contains(zones, old.Zone):
		case s.targetPassed >= s.goal: // no more will come
			old.Held = some[old.Zone] == 0 && !v.undoing
		default:
			room[old.Zone] -= v.source.weight
			old.Held = room[old.Zone] < 0
		}
	}
}

func (v *mover) proven() bool {
	return v.undoing || v.bounds.Canary == 0 || provenFact.Has(v.job, "")
}

// runsWorkload reports whether a machine has a Ready pod that a drain would move and a controller start again.
func (v *mover) runsWorkload(machine *model.Machine) bool {
	return machine.Node != nil && slices.ContainsFunc(v.cluster.CachedPodsOn(machine.Node.Name), func(pod *model.Pod) bool {
		return isWorkload(pod) && pod.Ready && pod.Owner != nil
	})
}

// judgeCanary passes the canaries once an old machine's pods are all Ready again, and each canary runs
// a workload's pod. Where the old pool has no pod left to prove them with, a Ready Node is enough.
func (v *mover) judgeCanary(s *reading) error {
	if v.proven() {
		return nil
	}
	needed, running, settled, settling := min(v.bounds.Canary, s.goal), 0, false, false
	for _, machine := range s.passed {
		if v.runsWorkload(machine) {
			running++
		}
	}
	for _, going := range v.retirements {
		displaced := going.paced().Draining
		settled, settling = settled || !displaced && !going.Lost, settling || displaced
	}
	switch {
	case settled && !settling && running >= needed:
		v.job.Logf("the canary has passed: moved pods are Ready on %s", model.Count(running, "new machine"))
	case !settling && len(s.passed) >= needed && !slices.ContainsFunc(slices.Collect(maps.Values(s.waiting)), v.runsWorkload):
		v.job.Logf("the canary has passed on its Node alone: the old pool has no pod left to prove it with")
	default:
		s.canary = v.bounds.Canary
		return nil
	}
	v.job.Wake()
	return provenFact.Set(v.job, "", true)
}
