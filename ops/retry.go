package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	// FreezeAfter is how long a server may be unreachable before the job freezes.
	FreezeAfter = 30 * time.Second

	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 10 * time.Second
	// loginRetry keeps a job that needs a login from running the login's command many times a second.
	loginRetry     = 3 * time.Second
	transientTries = 9 // about 45 s of server errors in a row
	slowAnswer     = 10 * time.Second
	longestPoll    = 10 * time.Second
	// readPatience lets a read of several requests go on from the one that was throttled. Begun again
	// after a back-off, it would spend each token of a shared bucket on its first request, and never end.
	readPatience = 8 * time.Second
)

// Retry repeats a read until it has an answer, showing what the job waits on.
// It waits out throttling, an expired login and a server that is down, and gives
// up on a server that keeps answering with errors.
func Retry[T any](ctx context.Context, job *Job, read func(context.Context) (T, error)) (value T, err error) {
	err = job.retry(ctx, true, func() error {
		value, err = read(model.WithPatience(ctx, readPatience))
		return err
	})
	return value, err
}

// RetryBriefly is Retry for a plan, where a user is waiting: it makes three tries within seconds.
func RetryBriefly[T any](ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	const tries, longestWait = 3, 5 * time.Second
	for try := 1; ; try++ {
		value, err := read(ctx)
		fault := model.FaultOf(err)
		if fault == nil || try == tries || fault.RetryAfter > longestWait ||
			fault.Class != model.FaultTransient && fault.Class != model.FaultThrottled {
			return value, err
		}
		if err := Sleep(ctx, max(fault.RetryAfter, time.Duration(try)*firstBackoff)); err != nil {
			return value, err
		}
	}
}

// retry calls try until its fault is not one to wait out, and shows each wait as a hold.
// Unless the call is repeatable, it waits out only faults that prove that nothing was done.
func (j *Job) retry(ctx context.Context, repeatable bool, try func() error) error {
	cause, began, backoff, transients := "", time.Now(), firstBackoff, 0
	for {
		err := j.showIfSlow(try)
		fault := model.FaultOf(err)
		if fault == nil || ctx.Err() != nil {
			return err
		}
		if fault.Class == model.FaultUnreachable {
			j.run.noteOutage()
		}
		wait := max(backoff, fault.RetryAfter)
		if fault.Class == model.FaultLogin {
			wait = max(wait, loginRetry)
		}
		hold := Hold{Reason: fault.Error(), Until: time.Now().Add(wait)}
		switch {
		case fault.Class == model.FaultThrottled:
			hold.Reason = "throttled: " + hold.Reason
		case fault.Class == model.FaultLogin:
			hold.Reason, hold.Frozen = "login needed: "+hold.Reason, true
		case fault.Class == model.FaultForbidden && j.run.recentOutage():
		case repeatable && fault.Class == model.FaultUnreachable:
			hold.Frozen = time.Since(began) >= FreezeAfter
		case repeatable && fault.Class == model.FaultTransient && transients < transientTries:
			transients++
		default:
			return err
		}
		if cause == "" {
			cause = retryCause + Token(8)
			defer j.Release(cause)
		}
		j.Hold(cause, hold)
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
		backoff = min(2*backoff, longestBackoff)
	}
}

// showIfSlow shows a hold if a call is slow, sooner during a cancel, so that the user need not wait for its time-out to learn why.
func (j *Job) showIfSlow(call func() error) error {
	slow := slowAnswer
	if j.Cancelling() {
		slow = QuickAnswer
	}
	cause, shown := "slow "+Token(8), make(chan struct{})
	timer := time.AfterFunc(slow, func() {
		defer close(shown)
		j.Hold(cause, Hold{Reason: "Azure, the API server or a login has not answered yet"})
	})
	defer func() {
		if !timer.Stop() {
			<-shown
			j.Release(cause)
		}
	}()
	return call()
}

// Poll asks how an Azure operation stands, with Retry.
func (j *Job) Poll(ctx context.Context, operation model.Operation) (model.OperationState, error) {
	return Retry(ctx, j, func(ctx context.Context) (model.OperationState, error) { return j.Cloud.Poll(ctx, operation) })
}

// Await follows an Azure operation to its end, and returns the fault that it ended with.
func (j *Job) Await(ctx context.Context, operation model.Operation) error {
	for wait := 2 * firstBackoff; operation != ""; wait = min(wait*3/2, longestPoll) {
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
		state, err := j.Poll(ctx, operation)
		switch {
		case err != nil:
			return fmt.Errorf("following the operation: %w", err)
		case state.Fault != nil:
			return state.Fault
		case state.Done:
			return nil
		}
	}
	return nil
}

// Sleep waits for d, or for ctx to end.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-timer.C:
		return nil
	}
}
