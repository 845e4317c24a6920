package grow

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// countSupplier raises the pool's count, or its autoscaler's minimum, and gives the machines that then appear to slots.
type countSupplier struct {
	*Provisioner
	polled time.Time // the read for which the owner's operation was last polled
	// raised is when this attempt last wrote a count, and pollAt when the operation is next polled with no read of the pool.
	raised, pollAt time.Time
	// failedPolls counts the polls of that operation that failed after the pool had settled.
	failedPolls int
	// failedLowerings counts the writes of a lower minimum that have failed in a row.
	failedLowerings int
	lowered         time.Time // when the minimum of a surge was seen to be back, or else when the attempt began
}

// counter is a pool's count as its owner has it.
type counter struct {
	count       int
	state, etag string
}

// Size is how many machines the pool has: its owner's count, or else those in Azure that are not being deleted.
func Size(pool model.PoolRef, seen *nodepool.Observation) int {
	if pool.Kind.Has(model.GrowsByCount) {
		return counterOf(pool, seen).count
	}
	size := 0
	for _, machine := range seen.Machines {
		if machine.InAzure() && machine.Phase != model.PhaseDeleting {
			size++
		}
	}
	return size
}

// Idle reports whether the owner of a counted pool has no operation under way.
func Idle(pool model.PoolRef, seen *nodepool.Observation) bool {
	return model.Settled(counterOf(pool, seen).state)
}

func counterOf(pool model.PoolRef, seen *nodepool.Observation) counter {
	if agent := seen.State.Agent; agent != nil && pool.Kind.Has(model.RolledByAKS) {
		return counter{agent.Count, agent.State, agent.ETag}
	}
	if set := seen.State.ScaleSet; set != nil {
		return counter{set.Capacity, set.State, set.ETag}
	}
	return counter{}
}

func (*countSupplier) picksOffering() bool { return false }

func (*countSupplier) release(*Slot, bool) error { return nil }

func (c *countSupplier) settled() bool { return !c.raising() && !c.minimumTooHigh() }

func (c *countSupplier) observe(ctx context.Context, seen *nodepool.Observation) error {
	if err := c.followRaise(ctx, seen); err != nil {
		return err
	}
	lower := c.lowerMinimum
	if c.spec.Surge {
		lower = c.endSurge
	}
	if err := lower(ctx, seen); err != nil {
		return err
	}
	if c.raising() || c.obstacle(seen, counterOf(c.spec.Pool, seen)) != "" {
		return nil // while its own writes are under way, a pool's count says nothing about others'
	}
	return c.dropOvertaken(seen, c.inStage(Wanted))
}

func (c *countSupplier) follow(ctx context.Context, slot *Slot, machine *model.Machine, seen *nodepool.Observation) error {
	switch {
	case slot.Stage == Cleaning && c.minimumTooHigh() && !c.tasks.Has(cleanTask(slot)):
		slot.waitsOn = "for the autoscaler's minimum to come down"
		return nil
	case slot.underWay() && slot.Stage != Requested && machine == nil && slot.Machine.ID == "":
		return c.awaitMachine(slot, seen)
	}
	return c.followSlot(ctx, slot, machine, seen)
}

// awaitMachine follows a slot whose count was taken, and for which no machine has appeared.
func (c *countSupplier) awaitMachine(slot *Slot, seen *nodepool.Observation) error {
	if !c.raising() && (c.matchLost(slot, seen) || c.takenBack(slot, seen)) {
		return c.failVanished(slot)
	}
	if c.withdrawn(seen) {
		if slot.Dropping {
			return c.conclude(slot)
		}
		slot.reset()
		return c.save(slot)
	}
	slot.waitsOn = "for its owner to make it"
	// A slot that is given up claims no machine, and one that came later would stay for good.
	if c.raising() || !c.overdue(slot, c.passBegan) {
		return nil
	}
	if !c.overdue(slot, seen.Read) {
		c.watch.Refresh()
		return nil
	}
	return c.fail(slot, phaseProvision, &model.Fault{Class: model.FaultInvalid, Code: "NeverCreated",
		Message: "no machine appeared within " + model.Short(c.spec.JoinTimeout)})
}

func (c *countSupplier) vanished(slot *Slot) error {
	if !c.raising() {
		return c.failVanished(slot)
	}
	// A scale set that overprovisions takes some of its new instances back.
	slot.Stage, slot.Machine = Accepted, model.MachineRef{}
	return c.save(slot)
}

// obstacle says why a count must not be written on the strength of this read.
func (c *countSupplier) obstacle(seen *nodepool.Observation, now counter) string {
	live := len(seen.State.VMs)
	if seen.State.VMsHidden {
		live = len(seen.State.Machines)
	}
	switch {
	case slices.ContainsFunc(seen.State.VMs, func(vm *model.VM) bool { return vm.State == model.StateDeleting }):
		return "for the pool's deletes to end"
	case !model.Settled(now.state):
		return "for the pool's operation to end: " + now.state
	case now.count < live:
		return fmt.Sprintf("for the pool's count (%d) to agree with its %d machines", now.count, live)
	}
	return ""
}

// request asks the owner for the wanted machines. The count comes from a fresh
// read and goes with its ETag, so that adding never lowers it.
func (c *countSupplier) request(ctx context.Context, seen *nodepool.Observation) error {
	wanted := c.inStage(Wanted)
	if !c.settled() || len(wanted) == 0 || !c.mayRequest() {
		return nil
	}
	if c.spec.Surge && len(c.inStage(Cleaning)) > 0 {
		return nil // a higher minimum would keep their machines from going
	}
	now := counterOf(c.spec.Pool, seen)
	if obstacle := c.obstacle(seen, now); obstacle != "" {
		for _, slot := range wanted {
			slot.waitsOn = obstacle
		}
		return nil
	}
	if c.spec.Pool.Kind.Has(model.RolledByAKS) && now.state != model.StateSucceeded && !c.spec.ResumeFailed {
		return c.halt(&model.Fault{Class: model.FaultInvalid, Code: "Pool" + now.state,
			Message: nodepool.CutShort(now.state), Remedy: "plan again with --resume-failed-upgrade"})
	}
	c.requests++
	r := raise{Request: c.requests, By: len(wanted), To: now.count + len(wanted)}
	var present []string
	for _, machine := range c.newcomers(seen) {
		present = append(present, c.identities(machine.Ref())...)
	}
	if len(c.unmatched()) == 0 {
		if err := knownFact.Set(c.job, strconv.Itoa(r.Request), present); err != nil {
			return err
		}
	}
	if err := raiseFact.Set(c.job, currentRaise, r); err != nil {
		return err
	}
	for _, slot := range wanted {
		slot.Stage, slot.Request, slot.Requested, slot.Offering = Requested, r.Request, time.Now(), c.spec.Choices[0].in("")
	}
	if err := c.save(wanted...); err != nil {
		return err
	}
	change := model.PoolChange{ETag: now.etag, Count: &r.To}
	var err error
	switch {
	case c.spec.Surge:
		change, err = c.surgeTo(ctx, seen.State.Agent, r.To)
	case c.spec.RaiseMinimum:
		change, err = model.PoolChange{ETag: now.etag, Min: &r.To}, c.noteMinimum(seen.State.Agent.Min, r.To)
	}
	if err != nil {
		return err
	}
	intent := ops.Intent{Action: actionRaise, Target: c.raiseName(r), Detail: fmt.Sprintf("(from %d to %d)", now.count, r.To)}
	receipt, err := c.job.Do(ctx, intent, func(ctx context.Context) (model.Receipt, error) {
		return c.job.Cloud.ChangePool(ctx, c.spec.Pool, change)
	})
	c.polled, c.raised = time.Now(), time.Now()
	if receipt.Operation != "" && seen.State.ScaleSet != nil {
		c.pollLater()
		c.job.Wake()
	} else {
		c.watch.Refresh()
	}
	if model.FaultOf(err) == nil {
		return err
	}
	return nil // followRaise reads the answer from the journal, as it would after a crash
}
