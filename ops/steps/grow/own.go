package grow

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// Own lists the machines that the job has made, or may have: those of its slots, those with
// its tag, and those that have appeared for slots that have none yet.
func (p *Provisioner) Own(seen *nodepool.Observation) []model.MachineRef {
	var own []model.MachineRef
	machineOf := p.supplier.locate(seen)
	for _, slot := range p.slots {
		if machine := machineOf(slot); machine != nil {
			own = append(own, machine.Ref())
		}
	}
	for _, machine := range seen.Machines {
		if p.supplier.tagged(machine) {
			own = append(own, machine.Ref())
		}
	}
	for _, machine := range p.supplier.unassigned(seen) {
		own = append(own, machine.Ref())
	}
	return own
}

// Lost names the machines that became Ready, and that someone has removed since.
func (p *Provisioner) Lost(seen *nodepool.Observation) (names []string) {
	machineOf := p.supplier.locate(seen)
	for _, slot := range p.inStage(Ready) {
		if machine := machineOf(slot); machine == nil || machine.Phase == model.PhaseDeleting {
			names = append(names, slot.Machine.Name)
		}
	}
	return names
}

// Unrecorded lists the machines with the job's tag that no slot has, as after the journal has lost
// its last lines. Those in the baseline, which may be nil, are from an earlier part of the job.
func (p *Provisioner) Unrecorded(seen *nodepool.Observation, baseline *nodepool.Baseline) []*model.Machine {
	machineOf := p.supplier.locate(seen)
	recorded := map[*model.Machine]bool{}
	for _, slot := range p.slots {
		recorded[machineOf(slot)] = true
	}
	return slices.DeleteFunc(slices.Clone(seen.Machines), func(machine *model.Machine) bool {
		return !p.supplier.tagged(machine) || recorded[machine] || machine.Phase == model.PhaseDeleting ||
			baseline != nil && slices.ContainsFunc(baseline.Members, func(member nodepool.Member) bool { return member.Name == machine.Name })
	})
}

// Adopt gives machines from Unrecorded to the slots that have not asked for one yet.
func (p *Provisioner) Adopt(machines []*model.Machine) error {
	wanted := p.inStage(Wanted)
	for i, machine := range machines[:min(len(machines), len(wanted))] {
		p.job.Logf("%s has this job's tag and is not in its journal; the job takes it as its own", machine.Name)
		p.requests++
		slot := wanted[i]
		slot.Stage, slot.Name, slot.Machine = Accepted, resourceName(machine), machine.Ref()
		slot.Request, slot.Requested = p.requests, time.Now()
		slot.Offering = model.Offering{Size: machine.Size, Region: machine.Region, Zone: machine.Zone, Spot: machine.Spot}
		if err := p.save(slot); err != nil {
			return err
		}
	}
	return nil
}

// MayHaveLost names the machines that a raised count may have made without the journal recording it.
func (p *Provisioner) MayHaveLost(seen *nodepool.Observation) []string {
	if count, ok := p.supplier.(*countSupplier); ok {
		return count.mayHaveLost(seen)
	}
	return nil // a named machine has the job's tag, and Unrecorded finds it
}
