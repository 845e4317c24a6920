package grow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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

// raising reports whether a higher count has been written, or may have been, and its operation has not ended.
func (c *countSupplier) raising() bool {
	_, raising := raiseFact.Get(c.job, currentRaise)
	return raising
}

func (c *countSupplier) raiseName(r raise) string {
	return fmt.Sprintf("%s#%d", c.spec.Pool.Name, r.Request)
}

func (c *countSupplier) slotsOf(r raise) []*Slot {
	return slices.DeleteFunc(slices.Clone(c.slots), func(s *Slot) bool { return s.Request != r.Request || !s.underWay() })
}

// followRaise learns what came of the count that was written, and gives the machines that landed to slots.
func (c *countSupplier) followRaise(ctx context.Context, seen *nodepool.Observation) error {
	r, raising := raiseFact.Get(c.job, currentRaise)
	if raising && !r.Accepted {
		err := c.resolveRaise(r, seen)
		if r, _ = raiseFact.Get(c.job, currentRaise); err != nil || !r.Accepted {
			return err
		}
		return c.match(seen) // at once: after a long absence, a slot with no machine would time out in this pass
	}
	if err := c.match(seen); err != nil || !raising {
		return err
	}
	switch {
	case r.Ended.IsZero():
		return c.pollRaise(ctx, r, seen)
	case !seen.Read.After(r.Ended):
		return nil
	}
	for _, slot := range c.slotsOf(r) {
		if r.Fault != nil && slot.Machine.ID == "" {
			c.matchLost(slot, seen)
			if err := c.fail(slot, phaseProvision, r.Fault); err != nil {
				return err
			}
		}
	}
	return raiseFact.Clear(c.job, currentRaise)
}

// resolveRaise settles whether the write was taken.
func (c *countSupplier) resolveRaise(r raise, seen *nodepool.Observation) error {
	slots := c.slotsOf(r)
	write, sent := c.job.Written(actionRaise, c.raiseName(r))
	var fault *model.Fault
	if write.Outcome != nil {
		r.Operation, fault = write.Outcome.Operation, write.Outcome.Fault
	}
	taken := write.Accepted()
	if !sent && len(slots) > 0 && len(c.job.Controls(ops.VerbResume))+len(c.job.Controls(ops.VerbCancel)) > 0 {
		// The journal may have lost the write. Machines that came just after its slots were requested show that.
		landed := c.landed(seen)
		write.Time = slots[0].Requested
		taken = len(landed) >= r.By && landed[0].Created.Sub(write.Time).Abs() < landsWithin
	}
	if sent && write.Unclear() {
		if !seen.Read.After(write.Time) {
			return nil
		}
		count := counterOf(c.spec.Pool, seen).count
		if agent := seen.State.Agent; c.spec.RaiseMinimum && agent != nil {
			count = agent.Min
		}
		// An eviction lowers the count again, and then only a Node shows that it had risen.
		taken = count >= r.To || len(c.newcomers(seen))+len(c.unlisted(write.Time, seen)) >= r.By
		taken = taken && !c.raisedByAnother(write.Time, seen)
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
			c.countStarted(slot)
			slot.Stage, slot.Requested = Accepted, write.Time
		case slot.Dropping:
			slot.Stage = Dropped
		case fault == nil:
			slot.Stage = Wanted
		case fault.Class == model.FaultBusy || fault.Class == model.FaultThrottled || fault.Class == model.FaultLogin:
			slot.Stage, slot.waitsOn, c.busyUntil = Wanted, "for the pool: "+fault.Error(), time.Now().Add(busyWait)
		case fault.Unclear() && slot.Sends+1 < mostSends:
			slot.Stage, slot.Sends = Wanted, slot.Sends+1
		case fault.Class == model.FaultConflict && slot.Sends+1 < mostSends:
			slot.Stage, slot.waitsOn, c.busyUntil = Wanted, "to try again after "+fault.Error(), time.Now().Add(unclearWait<<slot.Sends)
			slot.Sends++
		default:
			err = c.fail(slot, phaseRequest, fault)
		}
		if err = cmp.Or(err, c.save(slot)); err != nil {
			return err
		}
	}
	// The job sees the slots that are wanted again before they are requested: a cancel drops them.
	if soon := time.Now().Add(time.Millisecond); !taken && c.busyUntil.Before(soon) {
		c.busyUntil = soon
	}
	c.job.Wake()
	if r.Accepted = taken; taken {
		return raiseFact.Set(c.job, currentRaise, r)
	}
	return raiseFact.Clear(c.job, currentRaise)
}

// pollLater has the operation followed by its own polls, which spares a scale set's lists.
func (c *countSupplier) pollLater() {
	const quickest, slowest = 500 * time.Millisecond, 5 * time.Second // within an operation's 15 polls a minute
	c.pollAt = time.Now().Add(min(max(time.Since(c.raised)/4, quickest), slowest))
	c.watch.FollowOperation(c.pollAt)
}

// pollRaise asks after the operation when its poll is due, and once for each read of the pool.
func (c *countSupplier) pollRaise(ctx context.Context, r raise, seen *nodepool.Observation) error {
	fresh := seen.Read.After(c.polled)
	if !fresh && (c.pollAt.IsZero() || time.Now().Before(c.pollAt)) {
		return nil
	}
	if fresh {
		c.polled = seen.Read
	}
	c.pollAt = time.Time{}
	c.watch.FollowOperation(c.pollAt)
	var state model.OperationState
	var err error
	if r.Operation != "" {
		state, err = c.job.Cloud.Poll(ctx, r.Operation)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.Operation != "" && err == nil && !state.Done && seen.State.ScaleSet != nil {
		c.pollLater()
	}
	if err != nil && !fresh {
		c.watch.Refresh()
		return nil
	}
	if r.Operation == "" || err != nil { // the pool's own state tells as much, without the cause
		now := counterOf(c.spec.Pool, seen).state
		// A failure is worth a few more polls, for its cause.
		patient := r.Operation != "" && now != model.StateSucceeded && c.failedPolls < mostSends
		if model.Settled(now) {
			c.failedPolls++
		}
		if state.Done = model.Settled(now) && !patient; now != model.StateSucceeded {
			state.Fault = &model.Fault{Class: model.FaultInvalid, Code: "Pool" + now, Message: "the operation that adds the machines ended as " + now}
		}
	}
	if !state.Done {
		if len(c.slotsOf(r)) == 0 { // no step is left to say why the job goes on
			c.job.Hold(string(actionRaise), ops.Hold{Reason: "waits for the operation that added the machines to end"})
		}
		return nil
	}
	c.job.Release(string(actionRaise))
	c.failedPolls = 0
	r.Ended, r.Fault = time.Now(), state.Fault
	c.watch.Refresh()
	return raiseFact.Set(c.job, currentRaise, r)
}
