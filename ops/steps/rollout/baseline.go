package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// Check takes the pool's Lease and refuses a rollout whose plan no longer holds. Run does
// so too: Check is for a caller that has writes of its own to make first.
func Check(ctx context.Context, job *ops.Job, spec Spec) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r, _, err := open(ctx, job, spec, false)
	if err == nil {
		r.close()
	}
	return err
}

// baseline is what the plan saw. An older journal has the members, and not the goal record.
func (s *Spec) baseline() *nodepool.Baseline {
	if s.Baseline != nil {
		return s.Baseline
	}
	baseline := &nodepool.Baseline{}
	for _, ref := range slices.Concat(s.Olds, s.Adopted) {
		if ref.UID != "" || ref.AKSName != "" {
			baseline.Members = append(baseline.Members, nodepool.Member{Name: ref.Name, UID: ref.UID})
		}
	}
	for _, name := range s.Others {
		baseline.Members = append(baseline.Members, nodepool.Member{Name: name})
	}
	return baseline
}

// changed says what others have done that alters the plan, or "". resized means that
// the pool's size is now theirs, which a cancel must leave as it is.
func (r *runner) changed(ctx context.Context, seen *nodepool.Observation) (what string, resized bool, err error) {
	if r.spec.Supply == pace.ByOwner { // its size is its owner's business
		return "", false, nil
	}
	pool, baseline := r.spec.Pool, r.spec.baseline()
	record, err := nodepool.ReadGoal(ctx, r.job, r.cluster, pool)
	if err != nil {
		return "", false, err
	}
	if r.spec.Autoscaled {
		r.provisioner.TakeOverLimits(record, seen.State.Agent)
	}
	r.onRecord = record.Rollout != nil && record.Rollout.Job == r.job.ID()
	change := baseline.Compare(seen, r.own(seen))
	for _, going := range r.retirements {
		if going.Lost && going.Stage == stageDone && change.Net > 0 { // someone else replaced it
			change.Net--
		}
	}
	members := r.describeChange(change, seen)
	if isSuperseded(r.job, record) {
		if what = "a later job has resized or rolled it"; len(change.Added)+len(change.Removed) > 0 {
			what += ": " + members
		}
		return what, true, nil
	}
	if what := baseline.Recounted(record, r.spec.Desired); what != "" && (r.spec.Baseline != nil || change.Net != 0) {
		return what, true, nil
	}
	if what := baseline.Redirected(pool, record, r.spec.Goal); what != "" && r.spec.Baseline != nil && record.Upgrade != r.job.ID() {
		return what, false, nil
	}
	if what := baseline.Remodelled(seen, r.spec.Goal.Image); what != "" && !r.undoing {
		return what, false, nil
	}
	_, declared := model.DesiredOf(pool, model.PoolState{}, record)
	_, begun := begunFact.Get(r.job, "")
	switch agent := seen.State.Agent; {
	case r.spec.Autoscaled && agent != nil && !agent.Autoscaled:
		return "someone else turned its autoscaler off", false, nil
	case r.spec.Autoscaled: // its size is the autoscaler's business
	case change.Net > 0 && len(baseline.Members)+change.Net > r.spec.Desired:
		return members, false, nil
	case change.Net >= 0:
	case declared && (begun || !pool.Kind.Has(model.GrowsByCount)), begun && agent != nil && agent.Spot:
		// A machine was lost, which asks for no smaller pool: the rollout makes up for it.
	default:
		return members, true, nil
	}
	return "", false, nil
}

func (r *runner) describeChange(change nodepool.Change, seen *nodepool.Observation) string {
	return fmt.Sprintf("%s; it has %s, and the plan was for %d", change, model.Count(len(seen.Members()), "machine"), r.spec.Desired)
}

// checkScaledIn stops a running rollout that would undo someone else's scale-in. That shows only where AKS keeps
// the count and nothing else lowers it. A machine that the rollout was already emptying may go by anyone's hand.
func (r *runner) checkScaledIn(seen *nodepool.Observation) error {
	agent := seen.State.Agent
	if r.undoing || r.spec.Supply != pace.ByCount || r.spec.Autoscaled || agent == nil || agent.Spot || agent.Count > len(seen.Members()) {
		return nil
	}
	own := r.provisioner.Own(seen)
	for _, going := range r.retirements {
		own = append(own, going.Machine)
	}
	if change := r.spec.baseline().Compare(seen, own); change.Net < 0 {
		return r.job.PoolChanged(r.spec.Pool, r.describeChange(change, seen))
	}
	return nil
}

// checkSurgeInUse stops a cancel that would remove a new machine with pods, once an old one that it
// was to give way to takes none: someone may have finished the move by hand. The user is told once, and decides.
func (r *runner) checkSurgeInUse(v *poolState, decision pace.Decision) error {
	if !r.undoing || len(decision.Trim) == 0 || surgeInUseFact.Has(r.job, "") {
		return nil
	}
	var closed, inUse []string
	for _, name := range r.spec.Open {
		// A cordon that this job holds is about to be lifted.
		if old := v.olds[name]; old != nil && r.retirements[name].Stage == "" &&
			(!old.Node.Ready() || old.Cordoned() && !old.Node.HeldBy(r.job.ID(), model.MarkCordon)) {
			closed = append(closed, name)
		}
	}
	for _, key := range decision.Trim {
		if spare := v.news[key].machine; serving(spare) && slices.ContainsFunc(r.cluster.CachedPodsOn(spare.Node.Name), r.drainer.Consent.Moves) {
			inUse = append(inUse, spare.Name)
		}
	}
	if len(closed) == 0 || len(inUse) == 0 {
		return nil
	}
	return errors.Join(surgeInUseFact.Set(r.job, "", true), ops.Refuse(r.spec.Pool.Subject(),
		fmt.Sprintf("the cancel would delete %s, which runs pods, and keep %s, which has since been cordoned or is not Ready", model.List(inUse, 3), model.List(closed, 3)),
		"put the old machine back in service or remove it with fleettui delete, then cancel again; a second cancel goes ahead either way"))
}

// own lists the machines that the rollout has made, and those that it has begun to remove.
func (r *runner) own(seen *nodepool.Observation) []model.MachineRef {
	own := r.provisioner.Own(seen)
	for _, going := range r.retirements {
		if going.Stage == stageDone || r.remover.Committed(going.Machine) {
			own = append(own, going.Machine)
		}
	}
	return own
}

// adoptUnrecorded takes the machines that have the job's tag, and that its journal lacks, as new machines.
func (r *runner) adoptUnrecorded(seen *nodepool.Observation) error {
	if r.provisioner == nil {
		return nil
	}
	machines := r.provisioner.Unrecorded(seen, r.spec.baseline())
	wanted := slices.DeleteFunc(r.provisioner.Slots(), func(slot grow.Slot) bool { return slot.Stage != grow.Wanted })
	for range len(machines) - len(wanted) {
		if err := r.provisioner.Want(grow.MachineRequest{Key: keySeparator + strconv.Itoa(len(r.provisioner.Slots())+1)}); err != nil {
			return err
		}
	}
	return r.provisioner.Adopt(machines)
}

// unknownMachines names what a cancel leaves above the pool's count, in a journal that shows signs of lost lines.
func (r *runner) unknownMachines(seen *nodepool.Observation) []string {
	if !r.undoing || !ops.LostWrites.Has(r.job, "") || r.provisioner == nil || len(seen.Members()) <= r.spec.Desired {
		return nil
	}
	return r.spec.baseline().Compare(seen, r.own(seen)).Added
}
