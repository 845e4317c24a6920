package grow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// raise is a write of a higher count, from before it is sent until its operation has ended.
type raise struct {
	Request   int             `json:"request"`
	By        int             `json:"by"`
	To        int             `json:"to"`
	Accepted  bool            `json:"accepted,omitempty"`
	Operation model.Operation `json:"operation,omitempty"`
	Ended     time.Time       `json:"ended,omitzero"`
	Fault     *model.Fault    `json:"fault,omitempty"`
}

const (
	raiseFact    ops.Fact[raise] = "grow/raise"
	currentRaise string          = "current"
	// knownFact lists, by request, the machines that were there before it and not before an earlier one.
	knownFact ops.Fact[[]string] = "grow/known"

	actionRaise ops.Action = "raise-count"
)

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

func counterOf(pool model.PoolRef, seen *nodepool.Observation) counter {
	if agent := seen.State.Agent; agent != nil && pool.Kind.Has(model.RolledByAKS) {
		return counter{agent.Count, agent.State, agent.ETag}
	}
	if set := seen.State.ScaleSet; set != nil {
		return counter{set.Capacity, set.State, set.ETag}
	}
	return counter{}
}

// obstacle says why a count must not be written on the strength of this read.
func (m *Provisioner) obstacle(seen *nodepool.Observation, now counter) string {
	live := 0
	for _, vm := range seen.State.VMs {
		if vm.State == model.StateDeleting {
			return "for the pool's deletes to end"
		}
		live++
	}
	switch {
	case !model.Settled(now.state):
		return "for the pool's operation to end: " + now.state
	case now.count < live:
		return fmt.Sprintf("for the pool's count (%d) to agree with its %d machines", now.count, live)
	}
	return ""
}

// raise asks the owner for the wanted machines. The count comes from a fresh
// read and goes with its ETag, so that adding never lowers it.
func (m *Provisioner) raise(ctx context.Context, seen *nodepool.Observation) error {
	wanted := m.inStage(Wanted)
	if m.raising() || m.minimumTooHigh() || len(wanted) == 0 || time.Now().Before(m.busyUntil) || m.job.Frozen() {
		return nil
	}
	now := counterOf(m.order.Pool, seen)
	if obstacle := m.obstacle(seen, now); obstacle != "" {
		for _, slot := range wanted {
			slot.waitsOn = obstacle
		}
		return nil
	}
	if m.order.Pool.Kind.Has(model.RolledByAKS) && now.state != model.StateSucceeded && !m.order.ResumeFailed {
		return m.halt(&model.Fault{Class: model.FaultInvalid, Code: "Pool" + now.state,
			Message: nodepool.CutShort(now.state), Remedy: "plan again with --resume-failed-upgrade"})
	}
	m.requests++
	r := raise{Request: m.requests, By: len(wanted), To: now.count + len(wanted)}
	var present []string
	for _, machine := range m.newcomers(seen) {
		present = append(present, instance(machine.Ref()))
	}
	if len(m.unmatched()) == 0 {
		if err := knownFact.Set(m.job, strconv.Itoa(r.Request), present); err != nil {
			return err
		}
	}
	if err := raiseFact.Set(m.job, currentRaise, r); err != nil {
		return err
	}
	for _, slot := range wanted {
		slot.Stage, slot.Request, slot.Requested, slot.Offering = Requested, r.Request, time.Now(), m.order.Choices[0].in("")
	}
	if err := m.save(wanted...); err != nil {
		return err
	}
	change := model.PoolChange{ETag: now.etag, Count: &r.To}
	if m.order.RaiseMinimum {
		change = model.PoolChange{ETag: now.etag, Min: &r.To}
		if err := m.noteMinimum(seen.State.Agent.Min, r.To); err != nil {
			return err
		}
	}
	intent := ops.Intent{Action: actionRaise, Target: m.raiseName(r), Detail: fmt.Sprintf("(from %d to %d)", now.count, r.To)}
	_, err := m.job.Do(ctx, intent, func(ctx context.Context) (model.Receipt, error) {
		return m.job.Cloud.ChangePool(ctx, m.order.Pool, change)
	})
	m.watch.Refresh()
	if model.FaultOf(err) == nil {
		return err
	}
	return nil // followRaise reads the answer from the journal, as it would after a crash
}

// raising reports whether a higher count has been written, or may have been, and its operation has not ended.
func (m *Provisioner) raising() bool {
	_, raising := raiseFact.Get(m.job, currentRaise)
	return raising
}

func (m *Provisioner) raiseName(r raise) string {
	return fmt.Sprintf("%s#%d", m.order.Pool.Name, r.Request)
}

func (m *Provisioner) slotsOf(r raise) []*Slot {
	return slices.DeleteFunc(slices.Clone(m.slots), func(s *Slot) bool { return s.Request != r.Request || !s.underWay() })
}

// followRaise learns what came of the count that was written, and gives the machines that landed to slots.
func (m *Provisioner) followRaise(ctx context.Context, seen *nodepool.Observation) error {
	r, raising := raiseFact.Get(m.job, currentRaise)
	if raising && !r.Accepted {
		err := m.resolveRaise(r, seen)
		if r, _ = raiseFact.Get(m.job, currentRaise); err != nil || !r.Accepted {
			return err
		}
		return m.match(seen) // at once: after a long absence, a slot with no machine would time out in this pass
	}
	if err := m.match(seen); err != nil || !raising {
		return err
	}
	switch {
	case r.Ended.IsZero():
		return m.pollRaise(ctx, r, seen)
	case !seen.Read.After(r.Ended):
		return nil
	}
	for _, slot := range m.slotsOf(r) {
		if r.Fault != nil && slot.Machine.ID == "" {
			m.matchLost(slot, seen)
			if err := m.fail(slot, phaseProvision, r.Fault); err != nil {
				return err
			}
		}
	}
	return raiseFact.Clear(m.job, currentRaise)
}

// resolveRaise settles whether the write was taken.
func (m *Provisioner) resolveRaise(r raise, seen *nodepool.Observation) error {
	slots := m.slotsOf(r)
	write, sent := m.job.Written(actionRaise, m.raiseName(r))
	var fault *model.Fault
	if write.Outcome != nil {
		r.Operation, fault = write.Outcome.Operation, write.Outcome.Fault
	}
	taken := write.Accepted()
	if !sent && len(slots) > 0 && len(m.job.Controls(ops.VerbResume))+len(m.job.Controls(ops.VerbCancel)) > 0 {
		// The journal may have lost the write. Machines that came just after its slots were requested show that.
		landed := m.landed(seen)
		write.Time = slots[0].Requested
		taken = len(landed) >= r.By && landed[0].Created.Sub(write.Time).Abs() < landsWithin
	}
	if sent && write.Unclear() {
		if !seen.Read.After(write.Time) {
			return nil
		}
		count := counterOf(m.order.Pool, seen).count
		if agent := seen.State.Agent; m.order.RaiseMinimum && agent != nil {
			count = agent.Min
		}
		// An eviction lowers the count again, and then only a Node shows that it had risen.
		taken = count >= r.To || len(m.newcomers(seen))+len(m.unlisted(write.Time, seen)) >= r.By
		taken = taken && !m.raisedByAnother(write.Time, seen)
		// A count that rose later would look like someone else's doing, and be added to.
		if !taken && (mayArrive(fault, write.Time, seen) || len(slots) > 0 && !unanswered(slots[0], seen)) {
			for _, slot := range slots {
				slot.waitsOn = "for Azure to say whether it took the count"
			}
			return nil
		}
	}
	for _, slot := range slots {
		var err error
		switch {
		case taken:
			m.countStarted(slot)
			slot.Stage, slot.Requested = Accepted, write.Time
		case slot.Dropping:
			slot.Stage = Dropped
		case fault == nil:
			slot.Stage = Wanted
		case fault.Class == model.FaultBusy || fault.Class == model.FaultThrottled || fault.Class == model.FaultLogin:
			slot.Stage, slot.waitsOn, m.busyUntil = Wanted, "for the pool: "+fault.Error(), time.Now().Add(busyWait)
		case fault.Unclear() && slot.Sends+1 < mostSends:
			slot.Stage, slot.Sends = Wanted, slot.Sends+1
		case fault.Class == model.FaultConflict && slot.Sends+1 < mostSends:
			slot.Stage, slot.waitsOn, m.busyUntil = Wanted, "to try again after "+fault.Error(), time.Now().Add(unclearWait<<slot.Sends)
			slot.Sends++
		default:
			err = m.fail(slot, phaseRequest, fault)
		}
		if err = cmp.Or(err, m.save(slot)); err != nil {
			return err
		}
	}
	m.job.Wake()
	if r.Accepted = taken; taken {
		return raiseFact.Set(m.job, currentRaise, r)
	}
	return raiseFact.Clear(m.job, currentRaise)
}

// pollRaise asks after the operation once for each read of the pool.
func (m *Provisioner) pollRaise(ctx context.Context, r raise, seen *nodepool.Observation) error {
	if !seen.Read.After(m.polled) {
		return nil
	}
	m.polled = seen.Read
	var state model.OperationState
	var err error
	if r.Operation != "" {
		state, err = m.job.Cloud.Poll(ctx, r.Operation)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.Operation == "" || err != nil { // the pool's own state tells as much, without the cause
		now := counterOf(m.order.Pool, seen).state
		// A failure is worth a few more polls, for its cause.
		patient := r.Operation != "" && now != model.StateSucceeded && m.failedPolls < mostSends
		if model.Settled(now) {
			m.failedPolls++
		}
		if state.Done = model.Settled(now) && !patient; now != model.StateSucceeded {
			state.Fault = &model.Fault{Class: model.FaultInvalid, Code: "Pool" + now, Message: "the operation that adds the machines ended as " + now}
		}
	}
	if !state.Done {
		if len(m.slotsOf(r)) == 0 { // no step is left to say why the job goes on
			m.job.Hold(string(actionRaise), ops.Hold{Reason: "waits for the operation that added the machines to end"})
		}
		return nil
	}
	m.job.Release(string(actionRaise))
	m.failedPolls = 0
	r.Ended, r.Fault = time.Now(), state.Fault
	m.watch.Refresh()
	return raiseFact.Set(m.job, currentRaise, r)
}
