package sweep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

const (
	// checkTrusted is how long a delete may wait for its rate limit before the target is checked again.
	checkTrusted = 15 * time.Second
	// reservation is how long Azure holds a NIC for a VM whose create failed.
	reservation         = 180 * time.Second
	reservationPatience = 15 * time.Minute
	deletePatience      = 30 * time.Minute
	maxSetbacks         = 8
)

// tries is what a target's deletes have met so far.
type tries struct {
	Sent     bool      `json:"sent,omitempty"`    // a delete may have taken effect
	Reserved time.Time `json:"reserved,omitzero"` // when Azure first said so
	Waits    int       `json:"waits,omitempty"`   // for the reservation
	Next     time.Time `json:"next,omitzero"`     // when the latest of them ends
}

// triesSoFar keeps a reservation's countdown across restarts.
const triesSoFar ops.Fact[tries] = "tries"

// deletion takes one target to its outcome. Every delete follows a check of its own.
type deletion struct {
	target
	sweeper *sweeper
	siteRun *siteRun

	tries    tries
	setbacks int
	freed    time.Time // when its holder ended
	reason   string    // of the last verdict
	result   *result
}

func (d *deletion) run(ctx context.Context) (result, error) {
	d.tries, _ = triesSoFar.Get(d.sweeper.job, d.sweeper.pass.key(d.ID))
	d.awaitHolder(ctx)
	for d.result == nil && ctx.Err() == nil {
		err := d.advance(ctx)
		if fault := model.FaultOf(err); fault != nil && ctx.Err() == nil {
			d.end(outcomeFailed, err.Error())
		} else if err != nil && !errors.Is(err, ops.ErrWaited) {
			return result{}, err
		}
	}
	if d.result == nil {
		return result{}, context.Cause(ctx)
	}
	return *d.result, nil
}

// awaitHolder waits for the outcome of the target that holds this one. If a resume
// will try the holder again, this one shares its outcome, and so is tried again too.
func (d *deletion) awaitHolder(ctx context.Context) {
	ended := d.sweeper.ended[d.After]
	if ended == nil {
		return
	}
	d.show(ops.StepPending, "waiting", "for "+d.After.Name()+" to go first", time.Time{})
	select {
	case <-ended:
	case <-ctx.Done():
		return
	}
	d.freed = time.Now()
	if holder, _ := results.Get(d.sweeper.job, d.sweeper.pass.key(d.After)); !holder.settled() {
		d.end(holder.Outcome, "it is held by "+holder.Name+", which could not be deleted")
	}
}

func (d *deletion) end(outcome outcome, reason string) {
	d.result = &result{target: d.target, Outcome: outcome, Reason: reason}
}

func (d *deletion) show(state ops.StepState, stage, detail string, until time.Time) {
	d.siteRun.job.Step(ops.Step{Target: d.label(), Key: string(d.ID), State: state, Stage: stage, Detail: detail, Until: until})
}

func (d *deletion) remember() error {
	return triesSoFar.Set(d.sweeper.job, d.sweeper.pass.key(d.ID), d.tries)
}

// advance makes one try, and sets the result if it was the last.
func (d *deletion) advance(ctx context.Context) error {
	if !d.tries.Reserved.IsZero() && time.Now().Before(d.tries.Next) {
		d.show(ops.StepActive, "reserved", "Azure holds it for a VM that failed; tried again meanwhile", later(d.tries.Reserved.Add(reservation), d.tries.Next))
		if err := ops.Sleep(ctx, time.Until(d.tries.Next)); err != nil {
			return err
		}
	}
	receipt, going, err := d.checkAndSend(ctx)
	if err == nil && going {
		err = d.awaitGone(ctx, receipt)
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		return d.react(ctx, refused.fault)
	}
	return err
}

// refusal is a fault of the delete itself, and not of a read around it.
type refusal struct{ fault *model.Fault }

func (r *refusal) Error() string { return r.fault.Error() }

// checkAndSend reports whether Azure is now deleting the target.
func (d *deletion) checkAndSend(ctx context.Context) (receipt model.Receipt, going bool, err error) {
	select {
	case d.siteRun.turns <- struct{}{}:
		defer func() { <-d.siteRun.turns }()
	case <-ctx.Done():
		return receipt, false, context.Cause(ctx)
	}
	if why, barred := d.sweeper.barred.Load(groupOf(d.ID).Key()); barred {
		d.end(outcomeBarred, why.(string))
		return receipt, false, nil
	}
	if err := d.siteRun.job.AwaitUnfrozen(ctx); err != nil {
		return receipt, false, err
	}

	d.show(ops.StepActive, "checking", "", time.Time{})
	now, skip, err := d.recheck(ctx)
	switch {
	case errors.Is(err, errCleared) && d.tries.Sent:
		d.end(outcomeDeleted, d.reason)
	case errors.Is(err, errCleared):
		d.end(outcomeGone, "it was already gone")
	case err != nil:
		return receipt, false, err
	case now.Resource().State == model.StateDeleting:
		return receipt, true, nil
	case now.Node != nil && now.Node.Deleting && d.tries.Sent:
		d.end(outcomeDeleted, d.reason)
	case skip != "":
		d.sweeper.job.Logf("skipped %s: %s", d.label(), skip)
		d.end(outcomeSkipped, skip)
	default:
		return d.send(ctx, now)
	}
	return receipt, false, nil
}

// send deletes the target as it has just been read. It reports whether Azure is still at it.
func (d *deletion) send(ctx context.Context, now orphan.Candidate) (receipt model.Receipt, going bool, err error) {
	var pass gate.Pass
	limit := checkTrusted
	if now.VM != nil {
		asked := time.Now()
		if pass, err = d.askGate(ctx, now.VM); err != nil || d.result != nil {
			return receipt, false, err
		}
		limit += 2 * time.Since(asked) // the delete asks the gate again, and its cluster may be slow
	}
	earlier := d.tries.Sent
	d.tries.Sent = true
	if err := d.remember(); err != nil {
		return receipt, false, err
	}
	d.show(ops.StepActive, "deleting", "", time.Time{})
	intent := ops.Intent{Action: ops.Action("delete-" + d.Kind), Target: string(d.ID), Detail: d.reason}
	receipt, err = d.siteRun.job.DoChecked(ctx, intent, func(ctx context.Context) (model.Receipt, error) { return d.delete(ctx, now, pass, limit) })
	fault := model.FaultOf(err)
	if errors.Is(err, ops.ErrWaited) || fault != nil && !fault.Unclear() {
		d.tries.Sent = earlier // this one took no effect
		if err := d.remember(); err != nil {
			return receipt, false, err
		}
	}
	switch {
	case fault != nil:
		return receipt, false, &refusal{fault}
	case ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded):
		return receipt, false, ops.ErrWaited
	case err == nil && receipt.Operation == "":
		d.end(outcomeDeleted, d.reason)
		return receipt, false, nil
	}
	return receipt, err == nil, err
}

// delete gives Azure the limit. A Node's delete waits for no rate limit, and takes as long as its server does.
func (d *deletion) delete(ctx context.Context, now orphan.Candidate, pass gate.Pass, limit time.Duration) (model.Receipt, error) {
	if now.VM == nil && now.Node != nil {
		cluster, err := d.siteRun.job.Cluster(d.siteRun.site.Cluster)
		if err != nil {
			return model.Receipt{}, err
		}
		return model.Receipt{}, cluster.DeleteNode(ctx, d.Name, now.Node.UID)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if now.VM != nil {
		return d.siteRun.job.Cloud.DeleteVM(ctx, pass)
	}
	return d.siteRun.job.Cloud.Delete(ctx, d.ID, now.Resource().ETag)
}

// awaitGone follows a delete in the list of its group, which all of the group's targets share.
func (d *deletion) awaitGone(ctx context.Context, receipt model.Receipt) error {
	d.show(ops.StepActive, "deleting", "", time.Time{})
	for began := time.Now(); time.Since(began) < deletePatience; {
		listed, err := d.sweeper.listings.of(listKeyOf(d.ID)).after(ctx, time.Now())
		if err != nil {
			return err
		}
		now, found := listed.byKey[d.ID.Key()]
		if !found && receipt.Operation != "" {
			d.end(outcomeDeleted, d.reason)
			return nil
		}
		if !found || now.Resource().State != model.StateDeleting {
			if receipt.Operation == "" {
				return ops.Sleep(ctx, time.Second) // another delete has ended, and the next check says how
			}
			err := d.siteRun.job.Await(ctx, receipt.Operation)
			if fault := model.FaultOf(err); fault != nil && !gone(err) {
				return &refusal{fault}
			}
			return d.setback(ctx, &model.Fault{Message: "Azure reports it deleted, and still lists it"})
		}
		if err := ops.Sleep(ctx, min(time.Since(began)/4, 10*time.Second)); err != nil {
			return err
		}
	}
	d.end(outcomeFailed, "Azure is still deleting it after "+model.Short(deletePatience))
	return nil
}

// react decides what follows a delete that Azure or the cluster refused.
func (d *deletion) react(ctx context.Context, fault *model.Fault) error {
	switch fault.Class {
	case model.FaultReserved:
		return d.awaitReservation(fault)
	case model.FaultInUse:
		d.end(outcomeSkipped, "Azure says that it is in use: "+fault.Message)
	case model.FaultLocked:
		locks, _ := d.siteRun.job.Cloud.Locks(ctx, groupOf(d.ID)) // unread, the lock is taken to cover the group
		if !slices.ContainsFunc(locks, func(lock model.Lock) bool { return lock.Scope.Is(d.ID) }) {
			d.sweeper.barred.Store(groupOf(d.ID).Key(), "resource group "+d.ID.Group()+" refuses deletes ("+fault.Code+"); "+fault.Remedy)
		}
		d.end(outcomeBarred, fault.Error())
	case model.FaultConflict, model.FaultBusy, model.FaultTransient, model.FaultUnreachable, model.FaultThrottled, model.FaultLogin:
		return d.setback(ctx, fault)
	default:
		d.end(outcomeFailed, fault.Error())
	}
	return nil
}

func (d *deletion) setback(ctx context.Context, fault *model.Fault) error {
	if d.setbacks++; d.setbacks == maxSetbacks {
		d.end(outcomeFailed, fault.Error())
		return nil
	}
	wait := max(fault.RetryAfter, time.Second<<d.setbacks/4)
	d.show(ops.StepActive, "retrying", fault.Error(), time.Now().Add(wait))
	return ops.Sleep(ctx, wait)
}

// awaitReservation backs off, since the reservation may have begun long before
// we met it, and tries again at the latest when it must have ended.
func (d *deletion) awaitReservation(fault *model.Fault) error {
	now := time.Now()
	if d.tries.Reserved.IsZero() {
		d.tries.Reserved = now
	}
	if now.Sub(d.tries.Reserved) > reservationPatience {
		d.tries = tries{}
		d.end(outcomeFailed, "still reserved after "+model.Short(reservationPatience)+", so something keeps trying to use it: "+fault.Message)
		return d.remember()
	}
	d.tries.Next = now.Add(min(2*time.Second<<min(d.tries.Waits, 5), time.Minute))
	if end := d.tries.Reserved.Add(reservation); now.Before(end) && end.Before(d.tries.Next) {
		d.tries.Next = end
	}
	d.tries.Waits++
	return d.remember()
}
