package aksroll

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// send sends a write once. follow learns its fate from the journal, as it would after a crash.
func (r *runner) send(ctx context.Context, action ops.Action, detail string, write ops.WriteFunc) error {
	if r.job.Frozen() {
		return nil // the read that decided it will be stale once the freeze ends
	}
	r.state.Writes++
	r.state.Pending, r.ended, r.fault = action, time.Time{}, nil
	if err := r.save(); err != nil {
		return err
	}
	_, err := r.job.DoChecked(ctx, ops.Intent{Action: action, Target: r.target(), Detail: detail}, write)
	r.retryAt = time.Now()
	r.watch.Refresh()
	if model.FaultOf(err) != nil || errors.Is(err, ops.ErrWaited) {
		return nil
	}
	return err
}

// follow reports whether the pending write is over, by a read that began after its end.
func (r *runner) follow(ctx context.Context, seen *nodepool.Observation) (bool, error) {
	write, sent := r.job.Written(r.state.Pending, r.target())
	switch {
	case !sent || !write.Accepted() && !write.Unclear():
		return true, nil
	case write.Unclear() && !model.Settled(seen.State.Agent.State):
		return false, nil
	case write.Unclear():
		return seen.Read.Sub(write.Time) >= showsWithin, nil
	case !r.ended.IsZero():
		return !seen.Read.Before(r.ended) && model.Settled(seen.State.Agent.State), nil
	case !seen.Read.After(r.polled):
		return false, nil
	}
	r.polled = seen.Read
	state, err := r.job.Poll(ctx, write.Outcome.Operation)
	if err != nil && model.FaultOf(err) == nil {
		return false, err
	}
	if err != nil || state.Done { // without the operation, the pool's own state tells all but the cause
		r.ended, r.fault = time.Now(), state.Fault
		r.watch.Refresh()
	}
	return false, nil
}

// conclude takes the result of the pending write.
func (r *runner) conclude(seen *nodepool.Observation) error {
	action, state := r.state.Pending, seen.State.Agent.State
	write, sent := r.job.Written(action, r.target())
	r.state.Pending = ""
	var err error
	switch {
	case !sent:
	case state != model.StateSucceeded && (write.Accepted() || write.Unclear()):
		r.state.ConsentUsed, r.state.Halted = true, time.Now()
		err = r.failure(seen)
	case write.Accepted():
		r.state.ConsentUsed, r.state.Halted, r.state.Rolled = true, time.Time{}, time.Time{}
		if action == actionStart {
			r.state.Rolled = time.Now()
		}
	case write.Unclear():
		if r.sends[action]++; r.sends[action] >= mostSends {
			err = fmt.Errorf("%s on pool %s went unanswered %d times", action, r.spec.Pool, mostSends)
		}
	case write.Outcome.Fault.Class == model.FaultThrottled || write.Outcome.Fault.Class == model.FaultLogin:
		// The wait is over, and the write is decided afresh.
	case write.Outcome.Fault.Class == model.FaultBusy:
		r.retryAt = time.Now().Add(busyPause)
		r.job.Hold(holdBusy, ops.Hold{Reason: fmt.Sprintf("AKS is busy: %v", write.Outcome.Fault), Until: r.retryAt})
	case write.Outcome.Fault.Class == model.FaultConflict && r.sends[action] < mostSends:
		r.sends[action]++
		r.retryAt = time.Now().Add(showsWithin)
	default:
		err = fmt.Errorf("AKS refused %s on pool %s: %w", action, r.spec.Pool, write.Outcome.Fault)
	}
	return errors.Join(err, r.save())
}
