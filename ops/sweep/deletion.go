package sweep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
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
	Sent     bool      `json:"sent,omitempty"`
	Reserved time.Time `json:"reserved,omitzero"` // when Azure first said so
	Waits    int       `json:"waits,omitempty"`
	Next     time.Time `json:"next,omitzero"`
}

// triesSoFar keeps a reservation's countdown across restarts.
const triesSoFar ops.Fact[tries] = "tries"

// deletion takes one target to its outcome. Every delete follows a check of its own.
type deletion struct {
	target
	sweeper *sweeper
	crew    *crew

	tries    tries
	setbacks int
	freed    time.Time // when its holder ended
	reason   string    // of the last verdict
	result   *result
}

func (d *deletion) run(ctx context.Context) (result, error) {
	d.tries, _ = triesSoFar.Get(d.sweeper.job, d.sweeper.pass.key(d.target))
	if holder := d.sweeper.ended[d.After]; holder != nil {
		d.show(ops.StepPending, "waiting", "for "+d.After.Name()+" to go first", time.Time{})
		select {
		case <-holder:
			d.freed = time.Now()
		case <-ctx.Done():
		}
	}
	for d.result == nil && ctx.Err() == nil {
		err := d.advance(ctx)
		if fault := model.FaultOf(err); fault != nil && ctx.Err() == nil {
			d.end(outcomeFailed, err.Error())
		} else if err != nil && !errors.Is(err, errThawed) {
			return result{}, err
		}
	}
	if d.result == nil {
		return result{}, context.Cause(ctx)
	}
	return *d.result, nil
}

func (d *deletion) end(outcome outcome, reason string) {
	d.result = &result{target: d.target, Outcome: outcome, Reason: reason}
}

func (d *deletion) show(state ops.StepState, stage, detail string, until time.Time) {
	d.crew.job.Step(ops.Step{Target: d.label(), State: state, Stage: stage, Detail: detail, Until: until})
}

func (d *deletion) remember() error {
	return triesSoFar.Set(d.sweeper.job, d.sweeper.pass.key(d.target), d.tries)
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
	case d.crew.turns <- struct{}{}:
		defer func() { <-d.crew.turns }()
	case <-ctx.Done():
		return receipt, false, context.Cause(ctx)
	}
	throttled, barred := d.sweeper.obstacles(d.ID)
	if barred != "" {
		d.end(outcomeBarred, barred)
		return receipt, false, nil
	}
	if time.Now().Before(throttled) {
		d.crew.job.Hold("throttled", ops.Hold{Reason: "throttled: Azure has asked for a pause in deletes", Until: throttled})
		err = ops.Sleep(ctx, time.Until(throttled))
		d.crew.job.Release("throttled")
	}
	if err == nil {
		err = d.crew.job.Thawed(ctx)
	}
	if err != nil {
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

func (d *deletion) send(ctx context.Context, now model.Suspect) (receipt model.Receipt, going bool, err error) {
	if d.crew.job.Frozen() {
		return receipt, false, errThawed // the check would grow old in the wait
	}
	earlier := d.tries.Sent
	d.tries.Sent = true
	if err := d.remember(); err != nil {
		return receipt, false, err
	}
	d.show(ops.StepActive, "deleting", "", time.Time{})
	once, cancel := context.WithTimeout(ctx, checkTrusted)
	defer cancel()
	intent := ops.Intent{Action: ops.Action("delete-" + d.Kind), Target: string(d.ID), Detail: d.reason}
	receipt, err = d.crew.job.Do(once, intent, func(ctx context.Context) (model.Receipt, error) {
		defer cancel() // or Do would send it again after a throttle, on the old check
		if now.Node == nil {
			return d.crew.job.Cloud.Delete(ctx, d.ID, now.Resource().ETag)
		}
		cluster, err := d.crew.job.Cluster(d.crew.site.Cluster)
		if err == nil {
			err = cluster.DeleteNode(ctx, d.Name, now.Node.UID)
		}
		return model.Receipt{}, err
	})
	switch fault := model.FaultOf(err); {
	case fault != nil:
		if !fault.Unclear() {
			d.tries.Sent = earlier
		}
		return receipt, false, &refusal{fault}
	case ctx.Err() == nil && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)):
		return receipt, false, errThawed
	case err == nil && receipt.Operation == "":
		d.end(outcomeDeleted, d.reason)
		return receipt, false, nil
	}
	return receipt, err == nil, err
}

// awaitGone follows a delete in the list of its group, which all of the group's targets share.
func (d *deletion) awaitGone(ctx context.Context, receipt model.Receipt) error {
	d.show(ops.StepActive, "deleting", "", time.Time{})
	for began := time.Now(); time.Since(began) < deletePatience; {
		listed, err := d.sweeper.listings.of(shelfOf(d.ID)).after(ctx, time.Now())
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
			err := d.crew.job.Await(ctx, receipt.Operation)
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
	case model.FaultThrottled:
		d.sweeper.throttle(d.ID, max(fault.RetryAfter, time.Second))
	case model.FaultLogin: // the next check freezes until the login is back
		d.show(ops.StepBlocked, "retrying", "login needed: "+fault.Error(), time.Now().Add(frozenRetry))
		return ops.Sleep(ctx, frozenRetry)
	case model.FaultInUse:
		d.end(outcomeSkipped, "Azure says that it is in use: "+fault.Message)
	case model.FaultLocked:
		locks, _ := d.crew.job.Cloud.Locks(ctx, groupOf(d.ID)) // unread, the lock is taken to cover the group
		if !slices.ContainsFunc(locks, func(lock model.Lock) bool { return lock.Scope.Is(d.ID) }) {
			d.sweeper.bar(d.ID, "resource group "+d.ID.Group()+" refuses deletes ("+fault.Code+"); "+fault.Remedy)
		}
		d.end(outcomeBarred, fault.Error())
	case model.FaultConflict, model.FaultBusy, model.FaultTransient, model.FaultUnreachable:
		return d.setback(ctx, fault)
	default:
		d.end(outcomeFailed, fault.Error())
	}
	return d.remember()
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
