package grow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// fail ends a slot's attempt. What Azure holds of it is cleaned up.
func (p *Provisioner) fail(slot *Slot, phase string, fault *model.Fault) error {
	p.job.Logf("%s (%s) failed: %v", slot.label(), Describe(slot.Offering), fault)
	if p.job.Metrics != nil {
		p.job.Metrics.CreateFailed(p.spec.Pool, slot.Offering, phase, cmp.Or(fault.Code, string(fault.Class)))
	}
	slot.Fault = fault
	slot.Past = append(slot.Past, Attempt{Offering: slot.Offering, Reached: slot.Stage, Cause: causeOf(fault)})
	if err := p.learn(slot.Offering, fault); err != nil {
		return err
	}
	// Until one machine is Ready the template is in doubt, and a bad one should fail once.
	if p.spec.SlowStart && !noRoom(fault) && len(p.inStage(Ready)) == 0 {
		if err := p.halt(fault); err != nil {
			return err
		}
	}
	p.job.Wake()
	if slot.Machine == (model.MachineRef{}) {
		return p.conclude(slot)
	}
	slot.Stage = Cleaning
	if p.spec.SlowStart && noRoom(fault) && p.supplier.picksOffering() && !slot.Dropping {
		return p.moveOn(slot)
	}
	return p.save(slot)
}

// movedOn is in the key of each slot that moveOn makes.
const movedOn = "/failed-"

// moveOn hands a failed machine to a slot of its own, so that its request goes on to the next offering while it is
// removed. A rollout does not, since the failed machine counts against its surge.
func (p *Provisioner) moveOn(slot *Slot) error {
	failed := *slot
	failed.Key, failed.Index, failed.Past, failed.Dropping = fmt.Sprint(slot.Key, movedOn, len(slot.Past)), len(p.slots), nil, true
	if p.byKey[failed.Key] == nil {
		p.slots, p.byKey[failed.Key] = append(p.slots, &failed), &failed
		if err := p.save(&failed); err != nil {
			return err
		}
	}
	slot.reset()
	slot.Fault = failed.Fault
	return p.save(slot)
}

// cleanUpWaits reports whether requests go first. AKS takes one operation on a pool at a time, so a delete would hold them up.
func (p *Provisioner) cleanUpWaits(slot *Slot) bool {
	return p.spec.SlowStart && slot.Dropping && p.spec.Pool.Kind.Has(model.MachineResources) && !p.starved && !p.tasks.Has(cleanTask(slot)) &&
		slices.ContainsFunc(p.slots, func(s *Slot) bool { return s.Stage == Wanted })
}

// causeOf names a fault's cause for a tally. Azure's code for quota is also that of many other refusals.
func causeOf(fault *model.Fault) string {
	if fault.Class == model.FaultQuota {
		return "quota"
	}
	return cmp.Or(fault.Code, string(fault.Class))
}

// FailedRequests counts by cause every request that failed, those that then moved on too, or is "".
func (p *Provisioner) FailedRequests() string {
	counts := map[string]int{}
	for _, slot := range p.slots {
		for _, attempt := range slot.Past {
			counts[cmp.Or(attempt.Cause, "other")]++
		}
	}
	causes := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(causes, func(a, b string) int { return counts[b] - counts[a] })
	for i, cause := range causes {
		causes[i] = fmt.Sprintf("%d %s", counts[cause], cause)
	}
	return strings.Join(causes, ", ")
}

// halt fails the slots that have not been requested, for a fault that they would meet too.
func (p *Provisioner) halt(fault *model.Fault) error {
	wanted := p.inStage(Wanted)
	for _, slot := range wanted {
		slot.Stage, slot.Fault = Failed, fault
	}
	return p.save(wanted...)
}

// keepIfWorking calls off the clean-up that an earlier attempt began, if the machine has become
// fit for pods. While the job was stopped, another may have come to count on it.
func (p *Provisioner) keepIfWorking(ctx context.Context, slot *Slot, machine *model.Machine, seen *nodepool.Observation) error {
	if machine == nil || p.lacks(slot, machine.Node) != "" || strings.Contains(slot.Key, movedOn) {
		return nil
	}
	joined := slot.Machine
	joined.Node, joined.NodeUID = machine.Node.Name, machine.Node.UID
	for _, ref := range []model.MachineRef{slot.Machine, joined} { // clean may have known it as either
		if kept, err := p.remover.CallOff(ctx, seen, ref); !kept || err != nil {
			return err
		}
	}
	if machine.Node.HeldBy(p.job.ID(), model.MarkTerminating) {
		if err := p.remover.Release(ctx, machine.Ref()); err != nil {
			return err
		}
	}
	p.job.Logf("%s has become Ready since its clean-up began", slot.label())
	slot.Stage, slot.Fault = Joined, nil
	return p.save(slot)
}

func cleanTask(slot *Slot) string { return "clean " + slot.Key }

// clean removes a slot's machine, and concludes the attempt once it is gone.
func (p *Provisioner) clean(slot *Slot) error {
	ref := slot.Machine
	slot.waitsOn = "for its machine to be removed"
	if p.cleanUpWaits(slot) {
		return nil
	}
	done, err := p.tasks.Drive(cleanTask(slot), func(ctx context.Context) error {
		// It may have joined since it was judged, and then it is drained first.
		node, err := p.drainer.NodeNamed(ctx, ref.Name)
		if err != nil {
			return err
		}
		// A machine known only by its ID is, with a Node, taken for one that has lost its VM, so ARM must say that it has.
		known := ref.UID != "" || ref.AKSName != ""
		if node != nil && !known {
			_, err := ops.Retry(ctx, p.job, func(ctx context.Context) (*model.VM, error) { return p.job.Cloud.ReadVM(ctx, ref.ID) })
			if known = model.ClassOf(err) == model.FaultNotFound; err != nil && !known {
				return err
			}
		}
		if node != nil && known && ref.ID.Is(cmp.Or(model.ProviderVM(node.ProviderID), ref.ID)) {
			ref.Node, ref.NodeUID = node.Name, node.UID
		}
		return p.remover.Machine(ctx, ref)
	})
	if err != nil {
		return fmt.Errorf("cleaning up %s: %w", slot.label(), err)
	}
	if !done {
		return nil
	}
	p.watch.Refresh()
	return p.conclude(slot)
}

// conclude decides what follows an attempt that has no machine in Azure.
func (p *Provisioner) conclude(slot *Slot) error {
	if err := p.supplier.release(slot, true); err != nil {
		return err
	}
	switch fault := slot.Fault; {
	case slot.Dropping:
		slot.Stage = Dropped
	case noRoom(fault) && p.supplier.picksOffering():
		slot.reset()
		slot.Fault = fault
	default:
		slot.Stage = Failed
	}
	slot.waitsOn = ""
	return p.save(slot)
}

// Failures puts the faults of the slots that failed into words, the commonest first.
func (p *Provisioner) Failures() []string {
	type tally struct {
		first *model.Fault
		count int
	}
	var tallies []*tally
	for _, slot := range p.slots {
		if slot.Fault == nil || slot.Dropping || slot.Stage != Failed && slot.Stage != Cleaning {
			continue
		}
		at := slices.IndexFunc(tallies, func(t *tally) bool { return causeOf(t.first) == causeOf(slot.Fault) })
		if at < 0 {
			at, tallies = len(tallies), append(tallies, &tally{first: slot.Fault})
		}
		tallies[at].count++
	}
	slices.SortStableFunc(tallies, func(a, b *tally) int { return b.count - a.count })
	var texts []string
	for _, t := range tallies {
		texts = append(texts, fmt.Sprintf("%d not made: %v", t.count, t.first))
	}
	return texts
}
