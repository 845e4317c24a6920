package grow

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// landsWithin is how soon the machines of a raised count are taken to appear. It is less than
// a Lease lasts, so machines that another job asked for after this one died come later.
const landsWithin = 40 * time.Second

// Idle reports whether the owner of a counted pool has no operation under way.
func Idle(pool model.PoolRef, seen *nodepool.Observation) bool {
	return model.Settled(counterOf(pool, seen).state)
}

// tagged reports whether the machine bears the job's ID. An instance has no tags, but a
// rollout shields its new Nodes, and steers pods away from the old ones only.
func (m *Provisioner) tagged(machine *model.Machine) bool {
	if node := machine.Node; m.order.Pool.Kind.Has(model.GrowsByCount) {
		return node != nil && node.HeldBy(m.job.ID(), model.MarkShield) && !node.HeldBy(m.job.ID(), model.MarkSteer)
	}
	return machine.Tags().Get(model.TagJob) == m.job.ID()
}

// Own lists the machines that the job has made, or may have: those of its slots, those with
// its tag, and in a counted pool those that have landed for slots that have none yet.
func (m *Provisioner) Own(seen *nodepool.Observation) []model.MachineRef {
	var own []model.MachineRef
	machines := m.index(seen)
	for _, slot := range m.slots {
		if machine := machines[m.identityOf(slot)]; machine != nil {
			own = append(own, machine.Ref())
		}
	}
	for _, machine := range seen.Machines {
		if m.tagged(machine) {
			own = append(own, machine.Ref())
		}
	}
	if m.order.Pool.Kind.Has(model.GrowsByCount) {
		landed := m.landed(seen)
		for _, machine := range landed[:min(len(landed), len(m.unmatched()))] {
			own = append(own, machine.Ref())
		}
	}
	return own
}

// Lost names the machines that became Ready, and that someone has removed since.
func (m *Provisioner) Lost(seen *nodepool.Observation) (names []string) {
	machines := m.index(seen)
	for _, slot := range m.inStage(Ready) {
		if machine := machines[m.identityOf(slot)]; machine == nil || machine.Phase == model.PhaseDeleting {
			names = append(names, slot.Machine.Name)
		}
	}
	return names
}

// Unrecorded lists the machines with the job's tag that no slot has, as after the journal has lost
// its last lines. Those in the baseline, which may be nil, are from an earlier part of the job.
func (m *Provisioner) Unrecorded(seen *nodepool.Observation, baseline *nodepool.Baseline) []*model.Machine {
	machines := m.index(seen)
	recorded := map[*model.Machine]bool{}
	for _, slot := range m.slots {
		recorded[machines[m.identityOf(slot)]] = true
	}
	return slices.DeleteFunc(slices.Clone(seen.Machines), func(machine *model.Machine) bool {
		return !m.tagged(machine) || recorded[machine] || machine.Phase == model.PhaseDeleting ||
			baseline != nil && slices.ContainsFunc(baseline.Members, func(member nodepool.Member) bool { return member.Name == machine.Name })
	})
}

// Adopt gives machines from Unrecorded to the slots that have not asked for one yet.
func (m *Provisioner) Adopt(machines []*model.Machine) error {
	wanted := m.inStage(Wanted)
	for i, machine := range machines[:min(len(machines), len(wanted))] {
		name := machine.ID.Name()
		if machine.AKS != nil {
			name = machine.AKS.Name
		}
		m.job.Logf("%s has this job's tag and is not in its journal; the job takes it as its own", machine.Name)
		m.requests++
		slot := wanted[i]
		slot.Stage, slot.Name, slot.Machine = Accepted, strings.ToLower(name), machine.Ref()
		slot.Request, slot.Requested = m.requests, time.Now()
		slot.Offering = model.Offering{Size: machine.Size, Region: machine.Region, Zone: machine.Zone, Spot: machine.Spot}
		if err := m.save(slot); err != nil {
			return err
		}
	}
	return nil
}

// landed lists the newcomers, oldest first: whoever raised the count later gets the later machines.
func (m *Provisioner) landed(seen *nodepool.Observation) []*model.Machine {
	landed := m.newcomers(seen)
	slices.SortStableFunc(landed, func(a, b *model.Machine) int { return a.Created.Compare(b.Created) })
	return landed
}

// raisedByAnother reports whether a count that has risen since an unclear write is someone
// else's doing: the job was away, and every new machine came long after its write.
func (m *Provisioner) raisedByAnother(sent time.Time, seen *nodepool.Observation) bool {
	late, landed := sent.Add(landsWithin), m.landed(seen)
	return !m.order.RaiseMinimum && m.job.Began().After(late) && len(landed) > 0 && landed[0].Created.After(late)
}

// dropOvertaken gives up the slots that Azure has no machine for, once Overtaken says so.
func (m *Provisioner) dropOvertaken(seen *nodepool.Observation, machines map[string]*model.Machine) error {
	counted := m.order.Pool.Kind.Has(model.GrowsByCount)
	unasked := slices.DeleteFunc(slices.Clone(m.slots), func(s *Slot) bool {
		return s.Stage != Wanted && (counted || s.Stage != Requested || machines[s.Name] != nil)
	})
	// While its own writes are under way, a pool's count says nothing about others'.
	if m.Overtaken == nil || len(unasked) == 0 || counted && (m.raising() || m.obstacle(seen, counterOf(m.order.Pool, seen)) != "") || !m.Overtaken(seen) {
		return nil
	}
	for _, slot := range unasked {
		if err := m.Drop(slot.Key); err != nil {
			return err
		}
	}
	return nil
}

// MayHaveLost names the machines that came to a counted pool just after a job began whose journal,
// at a resume, has no write. They carry no tag, so nothing else shows whose they are.
func (m *Provisioner) MayHaveLost(seen *nodepool.Observation) (names []string) {
	if !m.order.Pool.Kind.Has(model.GrowsByCount) || m.job.Touched() || len(m.job.Controls(ops.VerbResume)) == 0 || m.raising() {
		return nil
	}
	began := m.job.Started().Truncate(time.Second)
	for _, machine := range m.newcomers(seen) {
		if !machine.Created.Before(began) && machine.Created.Sub(began) < landsWithin {
			names = append(names, machine.Name)
		}
	}
	return names
}
