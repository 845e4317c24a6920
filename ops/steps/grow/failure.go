package grow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// fail ends a slot's attempt. What Azure holds of it is cleaned up before the slot moves on.
func (m *Provisioner) fail(slot *Slot, phase string, fault *model.Fault) error {
	m.job.Logf("%s (%s) failed: %v", slot.label(), Describe(slot.Offering), fault)
	if m.job.Metrics != nil {
		m.job.Metrics.CreateFailed(m.order.Pool, slot.Offering, phase, cmp.Or(fault.Code, string(fault.Class)))
	}
	slot.Fault = fault
	slot.Past = append(slot.Past, Attempt{Offering: slot.Offering, Reached: slot.Stage})
	if err := m.learn(slot.Offering, fault); err != nil {
		return err
	}
	// Until one machine is Ready the template is in doubt, and a bad one should fail once.
	if m.order.SlowStart && !noRoom(fault) && len(m.inStage(Ready)) == 0 {
		if err := m.halt(fault); err != nil {
			return err
		}
	}
	m.job.Wake()
	if slot.Machine == (model.MachineRef{}) {
		return m.conclude(slot)
	}
	slot.Stage = Cleaning
	return m.save(slot)
}

// halt fails the slots that have not been requested, for a fault that they would meet too.
func (m *Provisioner) halt(fault *model.Fault) error {
	wanted := m.inStage(Wanted)
	for _, slot := range wanted {
		slot.Stage, slot.Fault = Failed, fault
	}
	return m.save(wanted...)
}

func cleanTask(slot *Slot) string { return "clean " + slot.Key }

// clean removes a slot's machine, and concludes the attempt once it is gone.
func (m *Provisioner) clean(slot *Slot) error {
	ref, task := slot.Machine, cleanTask(slot)
	if m.minimumTooHigh() && !m.tasks.Has(task) {
		slot.waitsOn = "for the autoscaler's minimum to come down"
		return nil
	}
	slot.waitsOn = "for its machine to be removed"
	done, err := m.tasks.Drive(task, func(ctx context.Context) error {
		// It may have joined since it was judged, and then it is drained first.
		node, err := m.readNode(ctx, ref.Name)
		if err != nil {
			return err
		}
		// A machine known only by its ID is, with a Node, taken for one that has lost its VM, so ARM must say that it has.
		known := ref.UID != "" || ref.AKSName != ""
		if node != nil && !known {
			_, err := ops.Retry(ctx, m.job, func(ctx context.Context) (*model.VM, error) { return m.job.Cloud.ReadVM(ctx, ref.ID) })
			if known = model.ClassOf(err) == model.FaultNotFound; err != nil && !known {
				return err
			}
		}
		if node != nil && known && ref.ID.Is(cmp.Or(model.ProviderVM(node.ProviderID), ref.ID)) {
			ref.Node, ref.NodeUID = node.Name, node.UID
		}
		return m.remover.Machine(ctx, ref)
	})
	if err != nil {
		return fmt.Errorf("cleaning up %s: %w", slot.label(), err)
	}
	if !done {
		return nil
	}
	m.watch.Refresh()
	return m.conclude(slot)
}

// conclude decides what follows an attempt that has no machine in Azure.
func (m *Provisioner) conclude(slot *Slot) error {
	if err := m.leave(slot, true); err != nil {
		return err
	}
	switch {
	case slot.Dropping:
		slot.Stage = Dropped
	case noRoom(slot.Fault) && !m.order.Pool.Kind.Has(model.GrowsByCount):
		*slot = Slot{MachineRequest: slot.MachineRequest, Index: slot.Index, Stage: Wanted, Fault: slot.Fault, Past: slot.Past}
	default:
		slot.Stage = Failed
	}
	slot.waitsOn = ""
	return m.save(slot)
}

// Failures puts the faults of the slots that failed into words, the commonest first.
func (m *Provisioner) Failures() []string {
	type tally struct {
		first *model.Fault
		count int
	}
	var tallies []*tally
	for _, slot := range m.slots {
		if slot.Fault == nil || slot.Stage != Failed && slot.Stage != Cleaning {
			continue
		}
		at := slices.IndexFunc(tallies, func(t *tally) bool { return t.first.Code == slot.Fault.Code })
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
