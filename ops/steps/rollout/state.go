package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// poolState is one observation, read in the light of the journal.
type poolState struct {
	pace.State
	seen   *nodepool.Observation
	byName map[string]*model.Machine

	olds      map[string]*model.Machine // by frozen name, of those that are still there
	oldOf     map[*model.Machine]string
	news      map[string]newMachine // by key
	ours      map[*model.Machine]bool
	outsiders []string // machines that neither the plan nor the job accounts for
	unlisted  int      // new machines that are wanted or requested, and not yet matched to one in Azure
	unmatched int      // those of them that have been requested
	allowance allowance
}

// newMachine is a new machine that the rollout counts on.
type newMachine struct {
	machine *model.Machine // nil until Azure lists it
	making  bool           // the Provisioner is not yet done with it
	stage   string
	detail  string
}

// keySeparator splits a request's key into the name of the machine that it is for, and a number.
const keySeparator = "#"

func (v *poolState) find(ref model.MachineRef) *model.Machine {
	if machine := v.byName[ref.Name]; machine != nil && ref.Is(machine) {
		return machine
	}
	if ref == (model.MachineRef{}) {
		return nil
	}
	return v.seen.Find(ref)
}

// read builds the state to decide from. On the way it judges the new machines and notes which old ones have gone.
func (r *runner) read(ctx context.Context, seen *nodepool.Observation) (*poolState, error) {
	v := &poolState{
		State: pace.State{
			Counts: r.spec.counts(r.bounds), Supply: r.spec.Supply, Serving: map[string]int{}, Occupied: seen.InAzure(),
			OutOfStock: r.outOfStock, Slack: r.pods.slack, Fill: !r.undoing,
		},
		seen: seen, byName: make(map[string]*model.Machine, len(seen.Machines)), olds: map[string]*model.Machine{},
		oldOf: map[*model.Machine]string{}, news: map[string]newMachine{}, ours: map[*model.Machine]bool{},
	}
	for _, machine := range seen.Machines {
		v.byName[machine.Name] = machine
	}
	if err := r.readOlds(ctx, v); err != nil {
		return nil, err
	}
	if err := r.readNews(ctx, v); err != nil {
		return nil, err
	}
	v.Occupied += r.nodesToRemove(v)
	staying := 0
	for _, machine := range seen.Machines {
		if v.ours[machine] || !machine.InAzure() {
			continue
		}
		if _, old := v.oldOf[machine]; !old && !r.others[machine.Name] {
			if v.unmatched > 0 { // it is likely ours, and must not count as available before it has passed
				v.unmatched--
				continue
			}
			v.outsiders = append(v.outsiders, machine.Name)
		}
		if machine.Phase != model.PhaseDeleting {
			v.Others++
			if _, old := v.oldOf[machine]; !old {
				staying++
			}
		}
		if serving(machine) {
			v.Serving[machine.Zone]++
		}
	}
	if replacements := len(v.outsiders); r.spec.Supply != pace.ByOwner {
		// A machine that someone else replaced must not hold one of this job's as its replacement.
		v.Olds = slices.DeleteFunc(v.Olds, func(old pace.Old) bool {
			going := r.retirements[old.Name]
			if !going.Lost || going.Stage != stageDone {
				return false
			}
			if replacements--; replacements >= 0 {
				staying--
			}
			return replacements >= 0
		})
	}
	if r.spec.Autoscaled {
		r.followAutoscaler(v, staying)
	}
	if r.superseded {
		v.Desired = v.Others + len(v.News)
	}
	if r.undoing {
		v.Canary = 0
	} else {
		v.Closed = Closed(r.job, r.spec.Windows)
	}
	if r.spec.Supply != pace.ByOwner {
		v.Proven = len(r.passed)
		return v, nil
	}
	var err error
	v.allowance, err = r.allowance(ctx, v)
	v.Allowance = v.allowance.machines
	return v, err
}

// nodesToRemove counts the machines that the rollout has deleted in Azure, and whose Nodes it has yet to remove. They keep their place in the surge until then.
func (r *runner) nodesToRemove(v *poolState) (count int) {
	for _, going := range r.retirements {
		if going.Stage != stageDeleting || going.Machine.UID == "" {
			continue
		}
		if machine := v.find(going.Machine); machine == nil || !machine.InAzure() {
			count++
		}
	}
	return count
}

func (r *runner) readOlds(ctx context.Context, v *poolState) error {
	for _, ref := range r.spec.Olds {
		going, started := r.retirements[ref.Name]
		machine := v.byName[ref.Name]
		if going.Stage != stageDone || machine != nil {
			machine = v.find(ref)
		}
		if machine != nil {
			v.olds[ref.Name], v.oldOf[machine] = machine, ref.Name
			if machine.Phase != model.PhaseDeleting {
				r.stillborn[ref.Name] = machine.Phase == model.PhaseFailed && machine.Node == nil
			}
		} else if !started {
			going, started = retirement{Machine: ref, Stage: stageDone, Down: true, Lost: true, Remade: r.remade(ref)}, true
			if !going.Remade {
				r.job.Logf("%s has gone by itself", ref.Name)
			}
			if err := r.record(ref.Name, going); err != nil {
				return err
			}
		}
		old := pace.Old{Name: ref.Name, Zone: ref.Zone, Cover: going.Cover, Pods: going.Pods}
		switch {
		case r.undoing && going.Stage == stageDone && slices.Contains(r.spec.OldSurge, ref.Name):
			v.ours[machine] = true // it was beyond the pool's count, so a cancel keeps no new machine in its place
			continue
		case started:
			old.Stage, old.Draining = going.progress()
			if old.Stage == pace.Gone && !old.Draining {
				v.Proven++
			}
		case r.leaves(ref) || r.spec.spares(ref.Name, machine):
			continue
		default:
			pods, err := r.pods.of(ctx, machine.Node)
			if err != nil {
				return err
			}
			// Another job's drain can be cancelled, so it does not make the machine free to take.
			old.Available = serving(machine) || machine.Phase == model.PhaseDraining
			old.Tied, old.Pods = pods.tiedBy != "" && ref.Zone != "", pods.unguarded
			if r.spec.Pool.Kind.Has(model.NodePoolRules) {
				old.Held, old.Exempt = r.heldByKarpenter(machine) || r.spec.awaitsVerdict(ref.Name, machine), !old.Available
			}
		}
		v.Olds, v.ours[machine] = append(v.Olds, old), true
	}
	// A machine that has failed since the plan moves to the front.
	up := slices.DeleteFunc(slices.Clone(v.Olds), func(old pace.Old) bool { return !old.Available })
	v.Olds = append(slices.DeleteFunc(v.Olds, func(old pace.Old) bool { return old.Available }), up...)
	return nil
}

// remade reports whether an old machine that has vanished went by the rollout's request
// for a new one. AKS makes a pool's failed machines afresh at any write to it.
func (r *runner) remade(ref model.MachineRef) bool {
	return r.stillborn[ref.Name] && r.spec.Pool.Kind.Has(model.RolledByAKS) && r.provisioner != nil &&
		slices.ContainsFunc(r.provisioner.Slots(), func(slot grow.Slot) bool { return !slot.Requested.IsZero() })
}

// leaves reports whether an old machine that has not begun to go is to stay.
func (r *runner) leaves(ref model.MachineRef) bool {
	return r.undoing || r.left[ref.Name] != "" || r.skipped[ref.Name]
}

func (r *runner) readNews(ctx context.Context, v *poolState) error {
	for _, ref := range r.spec.Adopted {
		if err := r.readNew(ctx, v, pace.New{Key: ref.Name}, ref); err != nil {
			return err
		}
	}
	if r.provisioner == nil {
		return nil
	}
	v.Occupied += r.provisioner.Unseen(v.seen)
	for _, slot := range r.provisioner.Slots() {
		askedFor, _, _ := strings.Cut(slot.Key, keySeparator)
		entry := pace.New{Key: slot.Key, For: askedFor, Zone: cmp.Or(slot.Machine.Zone, slot.Offering.Zone, slot.Zone)}
		if !slot.Over() && slot.Machine.ID == "" {
			v.unlisted++
			if slot.Stage != grow.Wanted && v.find(slot.Machine) == nil {
				v.unmatched++
			}
		}
		switch {
		case slot.Stage == grow.Ready:
			if err := r.readNew(ctx, v, entry, slot.Machine); err != nil {
				return err
			}
		case slot.Stage == grow.Failed:
			r.noteFailed(slot)
		case slot.Over():
		case slot.Dropping:
			v.ours[v.find(slot.Machine)] = true
			v.Clearing++
		default:
			machine, step := v.find(slot.Machine), r.provisioner.Step(slot)
			stage := "creating"
			if slot.Stage == grow.Running || slot.Stage == grow.Joined {
				stage = "joining"
			}
			name := cmp.Or(slot.Machine.Name, slot.Name, "its replacement")
			v.ours[machine], v.News = true, append(v.News, entry)
			v.news[slot.Key] = newMachine{machine: machine, making: true, stage: stage, detail: name + " " + cmp.Or(step.Detail, "is "+step.Stage)}
		}
	}
	return nil
}

// readNew reads a new machine that has been made.
func (r *runner) readNew(ctx context.Context, v *poolState, entry pace.New, ref model.MachineRef) error {
	going, leaving := r.retirements[entry.Key]
	if going.Stage == stageDone {
		if listed := v.byName[ref.Name]; listed != nil && ref.Is(listed) { // by a read from before its removal
			v.ours[listed] = true
		}
		return nil
	}
	machine := v.find(ref)
	v.ours[machine] = true
	switch {
	case leaving:
		v.Clearing++
		return nil
	case r.superseded && machine != nil && machine.InAzure() && machine.Phase != model.PhaseDeleting:
		// It is part of a size that someone else chose, and nothing would take its place.
		entry.Zone, entry.Passed = machine.Zone, true
		v.News, v.news[entry.Key] = append(v.News, entry), newMachine{machine: machine}
		return nil
	case machine == nil || Dead(machine) || machine.Phase == model.PhaseDeleting || machine.Phase == model.PhaseStopped:
		r.job.Logf("new machine %s was lost, and another takes its place", ref.Name)
		v.Clearing++
		if machine != nil {
			ref = machine.Ref()
		}
		return r.record(entry.Key, retirement{Machine: ref, Stage: stageDraining, New: true})
	}
	waitsFor, overdue, err := r.checkReadiness(ctx, entry.Key, machine)
	if err != nil {
		return err
	}
	if overdue {
		what := fmt.Sprintf("after %s, new machine %s still waited %s", model.Short(r.bounds.JoinTimeout), machine.Name, waitsFor)
		if r.passed[entry.Key] {
			what = fmt.Sprintf("new machine %s passed its checks, and then went NotReady", machine.Name)
		} else if r.downInCancel(entry.Key, machine) {
			what = fmt.Sprintf("new machine %s joined, and then went NotReady", machine.Name)
		}
		if r.passed[entry.Key] && r.undoing || r.downInCancel(entry.Key, machine) { // no count of failures may stop the cancel from removing it
			r.job.Logf("failure: %s", what)
		} else {
			r.noteFailure(what, true)
		}
		v.Clearing++
		return r.record(entry.Key, retirement{Machine: machine.Ref(), Stage: stageDraining, New: true})
	}
	entry.Zone, entry.Passed = machine.Zone, waitsFor == ""
	v.News = append(v.News, entry)
	v.news[entry.Key] = newMachine{machine: machine, stage: "checking", detail: machine.Name + " waits " + waitsFor}
	return nil
}
