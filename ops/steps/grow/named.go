package grow

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// mostRequests bounds the requests of one pass, so that failures are seen between passes.
const mostRequests = 32

// named is what the suppliers share that pick each machine's name, size and zone.
type named struct {
	*Provisioner
	longestName int
}

// byName indexes the machines in Azure by the name that was asked for.
func byName(seen *nodepool.Observation) map[string]*model.Machine {
	machines := make(map[string]*model.Machine, len(seen.Machines))
	for _, machine := range seen.Machines {
		if machine.AKS != nil || machine.VM != nil {
			machines[resourceName(machine)] = machine
		}
	}
	delete(machines, "")
	return machines
}

// resourceName is the name of the AKS machine, or else of the VM, in lower case.
func resourceName(machine *model.Machine) string {
	if machine.AKS != nil {
		return strings.ToLower(machine.AKS.Name)
	}
	return strings.ToLower(machine.ID.Name())
}

func (named) locate(seen *nodepool.Observation) func(*Slot) *model.Machine {
	machines := byName(seen)
	return func(slot *Slot) *model.Machine { return machines[slot.Name] }
}

func (n named) tagged(machine *model.Machine) bool {
	return machine.Tags().Get(model.TagJob) == n.job.ID()
}

func (named) unassigned(*nodepool.Observation) []*model.Machine { return nil }

func (named) picksOffering() bool { return true }

func (n named) observe(_ context.Context, seen *nodepool.Observation) error {
	machines := byName(seen)
	return n.dropOvertaken(seen, slices.DeleteFunc(slices.Clone(n.slots), func(s *Slot) bool {
		return s.Stage != Wanted && (s.Stage != Requested || machines[s.Name] != nil)
	}))
}

// tags are the template's, and those that say which job made the machine from which template.
func (n named) tags() model.Tags {
	tags := model.ApplyTags(nil, n.spec.Template.Tags)
	tags[model.TagJob], tags[model.TagTemplate] = n.job.ID(), n.spec.Template.Hash()
	return tags
}

// requestWanted names and places what slow start allows of the wanted slots. withRoom finds a request that
// a slot may share, or nil. send gets the slots of each request, and must save them before it asks Azure.
func (n named) requestWanted(seen *nodepool.Observation, withRoom func([]*batch, *Slot) *batch, send func([]*Slot) error) error {
	wanted := n.inStage(Wanted)
	requests, single := n.allowance()
	if len(wanted) == 0 || requests <= 0 || !n.mayRequest() {
		return nil
	}
	var err error
	if n.aside, err = nodepool.SetAside(n.job.Env); err != nil {
		return err
	}
	machines := byName(seen)
	counts, used := n.spread(seen, machines), n.used()
	n.starved = false
	var batches []*batch
	for _, slot := range wanted {
		offering, found, fault := n.choose(slot, counts, used)
		if fault != nil {
			slot.Stage, slot.Fault = Failed, fault
			if err := n.save(slot); err != nil {
				return err
			}
		}
		if !found {
			n.starved = n.starved || fault == nil
			continue
		}
		drafted := *slot
		drafted.Offering, drafted.Name = offering, n.freeName(slot, machines)
		into := withRoom(batches, &drafted)
		if into == nil && len(batches) == requests || into != nil && single {
			break
		}
		if into == nil {
			n.requests++
			into = &batch{request: n.requests}
			batches = append(batches, into)
		}
		*slot = drafted
		slot.Request, slot.Sends = into.request, 0
		into.slots = append(into.slots, slot)
		machines[slot.Name] = nil // the name is taken
		counts[place{offering.Region, offering.Zone}]++
		used.add(n.spec.choiceOf(offering))
	}
	for _, b := range batches {
		if slots := n.markRequested(b.slots); len(slots) > 0 {
			if err := send(slots); err != nil {
				return err
			}
		}
	}
	return nil
}

// batch is the slots of one request.
type batch struct {
	request int
	slots   []*Slot
	full    bool
}

// markRequested returns those of the slots that are still to be asked for. An earlier
// request may have halted the rest, or found their offering out of stock.
func (n named) markRequested(slots []*Slot) (marked []*Slot) {
	for _, slot := range slots {
		_, aside := n.spec.asideFor(n.aside, n.spec.choiceOf(slot.Offering), slot.Offering.Zone)
		if slot.Stage != Wanted || aside && !n.keepsTrying() || time.Now().Before(n.busyUntil) {
			slot.Name = ""
			continue
		}
		slot.Stage, slot.Requested, slot.waitsOn = Requested, time.Now(), "for Azure to accept it"
		n.countStarted(slot)
		marked = append(marked, slot)
	}
	return marked
}

// allowance is how many requests may go out now, and whether each must be for a single machine.
// One machine must become Ready first. Then each request that succeeds frees its
// own place and adds another, so their number doubles.
func (n named) allowance() (requests int, single bool) {
	if !n.spec.SlowStart {
		return mostRequests, false
	}
	succeeded, proven, underWay := map[int]bool{}, false, 0
	for _, slot := range n.slots {
		if slot.Stage.reached(Requested) {
			succeeded[slot.Request] = succeeded[slot.Request] || slot.Stage.reached(Running)
			proven = proven || slot.Stage == Ready
			underWay++
		}
	}
	if !proven {
		return 1 - underWay, true
	}
	requests = 1
	for _, ok := range succeeded {
		if ok {
			requests++
		} else {
			requests--
		}
	}
	return min(requests, mostRequests), false
}
