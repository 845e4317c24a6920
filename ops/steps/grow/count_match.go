package grow

import (
	"cmp"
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

func (c *countSupplier) locate(seen *nodepool.Observation) func(*Slot) *model.Machine {
	machines := make(map[string]*model.Machine, len(seen.Machines))
	for _, machine := range seen.Machines {
		if machine.VM != nil || vmHidden(machine) {
			for _, name := range c.identities(machine.Ref()) {
				machines[name] = machine
			}
		}
	}
	delete(machines, "")
	return func(slot *Slot) *model.Machine {
		for _, name := range aliases(slot.Machine) {
			if machine := machines[name]; machine != nil {
				return machine
			}
		}
		return nil
	}
}

// tagged goes by the Node, since an instance has no tags: a rollout shields its new Nodes, and steers pods away from the old ones only.
func (c *countSupplier) tagged(machine *model.Machine) bool {
	node := machine.Node
	return node != nil && node.HeldBy(c.job.ID(), model.MarkShield) && !node.HeldBy(c.job.ID(), model.MarkSteer)
}

func (c *countSupplier) unassigned(seen *nodepool.Observation) []*model.Machine {
	landed := c.landed(seen)
	return landed[:min(len(landed), len(c.unmatched()))]
}

// newcomers lists the machines that no raise found there and that no slot has.
func (c *countSupplier) newcomers(seen *nodepool.Observation) []*model.Machine {
	known := map[string]bool{}
	for _, list := range knownFact.All(c.job) {
		for _, identity := range list {
			known[identity] = true
		}
	}
	for _, slot := range c.slots {
		for _, name := range c.identities(slot.Machine) {
			known[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(seen.Machines), func(machine *model.Machine) bool {
		return machine.VM == nil && !vmHidden(machine) || machine.VM != nil && machine.VM.State == model.StateDeleting ||
			slices.ContainsFunc(aliases(machine.Ref()), func(name string) bool { return known[name] })
	})
}

// unmatched lists the slots whose raise may have been taken and that have no machine yet.
func (c *countSupplier) unmatched() []*Slot {
	return slices.DeleteFunc(slices.Clone(c.slots), func(s *Slot) bool { return !s.underWay() || s.Machine.ID != "" })
}

// match gives each newcomer to a slot: first those that asked for its zone, then any.
func (c *countSupplier) match(seen *nodepool.Observation) error {
	slots := c.unmatched()
	if len(slots) == 0 {
		return nil
	}
	landed := c.unassigned(seen)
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
			if err := c.save(slot); err != nil {
				return err
			}
		}
	}
	return nil
}

// landed lists the newcomers, oldest first: whoever raised the count later gets the later machines.
func (c *countSupplier) landed(seen *nodepool.Observation) []*model.Machine {
	landed := c.newcomers(seen)
	slices.SortStableFunc(landed, func(a, b *model.Machine) int { return a.Created.Compare(b.Created) })
	return landed
}

// raisedByAnother reports whether a count that has risen since an unclear write is someone
// else's doing: the job was away, and every new machine came long after its write.
func (c *countSupplier) raisedByAnother(sent time.Time, seen *nodepool.Observation) bool {
	late, landed := sent.Add(landsWithin), c.landed(seen)
	return !c.spec.RaiseMinimum && c.job.Began().After(late) && len(landed) > 0 && landed[0].Created.After(late)
}

// mayHaveLost names the machines that came just after a job began whose journal, at
// a resume, has no write. They carry no tag, so nothing else shows whose they are.
func (c *countSupplier) mayHaveLost(seen *nodepool.Observation) (names []string) {
	if c.job.Touched() || len(c.job.Controls(ops.VerbResume)) == 0 || c.raising() {
		return nil
	}
	began := c.job.Started().Truncate(time.Second)
	for _, machine := range c.newcomers(seen) {
		if !machine.Created.Before(began) && machine.Created.Sub(began) < landsWithin {
			names = append(names, machine.Name)
		}
	}
	return names
}

// unlisted lists the Nodes that have joined since a request, whose VM the read lacks, and that no slot has.
func (c *countSupplier) unlisted(since time.Time, seen *nodepool.Observation) []*model.Machine {
	return slices.DeleteFunc(slices.Clone(seen.Machines), func(machine *model.Machine) bool {
		return machine.InAzure() || machine.Node == nil || machine.ID == "" || machine.Node.Created.Before(since.Truncate(time.Second)) ||
			slices.ContainsFunc(c.slots, func(slot *Slot) bool { return slot.Machine.ID.Is(machine.ID) })
	})
}

// matchLost gives a slot the Node of a machine that joined, and was gone before any list showed it.
func (c *countSupplier) matchLost(slot *Slot, seen *nodepool.Observation) bool {
	for _, machine := range c.unlisted(slot.Requested, seen) {
		if seen.Read.Sub(machine.Node.Created) > listLag {
			slot.Machine = model.MachineRef{Name: machine.Name, ID: machine.ID, Zone: machine.Zone}
			return true
		}
	}
	return false
}

// takenBack reports whether a slot's machine came and went unseen, with no Node: the count that was raised has none to come.
func (c *countSupplier) takenBack(slot *Slot, seen *nodepool.Observation) bool {
	return !c.spec.Surge && !c.spec.RaiseMinimum && seen.Read.Sub(slot.Requested) > listLag && Idle(c.spec.Pool, seen) &&
		Size(c.spec.Pool, seen) <= len(seen.Members()) && len(c.unlisted(slot.Requested, seen)) == 0
}

// instance identifies a machine of a counted pool, whose IDs are reused.
func instance(ref model.MachineRef) string { return cmp.Or(ref.UID, string(ref.ID.Key())) }

// identities are what a machine is remembered by. A login may lose or gain the sight of an AKS pool's VMs,
// and so of their UIDs, in mid-job, and the pool's old machines must not then look new.
func (c *countSupplier) identities(ref model.MachineRef) []string {
	if ref.UID != "" && ref.ID != "" && c.spec.Pool.Kind.Has(model.RolledByAKS) {
		return []string{ref.UID, byID + string(ref.ID.Key())}
	}
	return []string{instance(ref)}
}

// byID starts an identity that matches only a machine whose UID is unknown.
const byID = "id:"

// aliases are the identities that a machine matches.
func aliases(ref model.MachineRef) []string {
	id := string(ref.ID.Key())
	if ref.UID == "" {
		return []string{id, byID + id}
	}
	return []string{ref.UID, id}
}

func vmHidden(machine *model.Machine) bool { return machine.AKS != nil && machine.AKS.VMHidden }
