package grow

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// newcomers lists the machines that no raise found there and that no slot has.
func (m *Provisioner) newcomers(seen *nodepool.Observation) []*model.Machine {
	known := map[string]bool{}
	for _, list := range knownFact.All(m.job) {
		for _, identity := range list {
			known[identity] = true
		}
	}
	for _, slot := range m.slots {
		known[instance(slot.Machine)] = true
	}
	return slices.DeleteFunc(slices.Clone(seen.Machines), func(machine *model.Machine) bool {
		return machine.VM == nil || machine.VM.State == model.StateDeleting || known[instance(machine.Ref())]
	})
}

// unmatched lists the slots whose raise may have been taken and that have no machine yet.
func (m *Provisioner) unmatched() []*Slot {
	return slices.DeleteFunc(slices.Clone(m.slots), func(s *Slot) bool { return !s.underWay() || s.Machine.ID != "" })
}

// match gives each newcomer to a slot: first those that wished for its zone, then any.
func (m *Provisioner) match(seen *nodepool.Observation) error {
	slots := m.unmatched()
	if len(slots) == 0 {
		return nil
	}
	landed := m.landed(seen)
	landed = landed[:min(len(landed), len(slots))]
	for _, sameZone := range []bool{true, false} {
		for _, slot := range slots {
			at := slices.IndexFunc(landed, func(machine *model.Machine) bool { return !sameZone || machine.Zone == slot.Zone })
			if slot.Machine.ID != "" || at < 0 {
				continue
			}
			machine := landed[at]
			landed = slices.Delete(landed, at, at+1)
			slot.Machine, slot.Offering.Zone = machine.Ref(), machine.Zone
			if !strings.EqualFold(machine.Size, slot.Offering.Size) {
				slot.Offering.Size = cmp.Or(machine.Size, slot.Offering.Size)
			}
			if err := m.save(slot); err != nil {
				return err
			}
		}
	}
	return nil
}

// unlisted lists the Nodes that have joined since a request, whose VM the read lacks, and that no slot has.
func (m *Provisioner) unlisted(since time.Time, seen *nodepool.Observation) []*model.Machine {
	return slices.DeleteFunc(slices.Clone(seen.Machines), func(machine *model.Machine) bool {
		return machine.InAzure() || machine.Node == nil || machine.ID == "" || machine.Node.Created.Before(since.Truncate(time.Second)) ||
			slices.ContainsFunc(m.slots, func(slot *Slot) bool { return slot.Machine.ID.Is(machine.ID) })
	})
}

// matchLost gives a slot the Node of a machine that joined, and was gone before any list showed it.
func (m *Provisioner) matchLost(slot *Slot, seen *nodepool.Observation) bool {
	for _, machine := range m.unlisted(slot.Requested, seen) {
		if seen.Read.Sub(machine.Node.Created) > listLag {
			slot.Machine = model.MachineRef{Name: machine.Name, ID: machine.ID, Zone: machine.Zone}
			return true
		}
	}
	return false
}

// index finds the machines in Azure by what a slot knows of them.
func (m *Provisioner) index(seen *nodepool.Observation) map[string]*model.Machine {
	machines := make(map[string]*model.Machine, len(seen.Machines))
	for _, machine := range seen.Machines {
		switch {
		case m.order.Pool.Kind.Has(model.GrowsByCount) && machine.VM != nil:
			machines[instance(machine.Ref())] = machine
		case m.order.Pool.Kind.Has(model.GrowsByCount):
		case machine.AKS != nil:
			machines[strings.ToLower(machine.AKS.Name)] = machine
		case machine.VM != nil:
			machines[strings.ToLower(machine.ID.Name())] = machine
		}
	}
	delete(machines, "")
	return machines
}

func (m *Provisioner) identityOf(slot *Slot) string {
	if m.order.Pool.Kind.Has(model.GrowsByCount) {
		return instance(slot.Machine)
	}
	return slot.Name
}

// instance identifies a machine of a counted pool, whose IDs are reused.
func instance(ref model.MachineRef) string { return cmp.Or(ref.UID, string(ref.ID.Key())) }
