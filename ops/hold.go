package ops

import (
	"context"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// retryCause starts the cause of each hold that a retry loop sets.
const retryCause = "retry "

// Hold shows that the job waits on something, until Release is called with the
// same cause or the attempt ends. A frozen hold stops the writes of this scope,
// or of all scopes if this is the job's own.
func (j *Job) Hold(cause string, hold Hold) {
	hold.Reason = model.Clean(hold.Reason)
	key, b := holdKey{j.scope, cause}, j.run.board
	var old Hold
	b.edit(func() bool {
		old, b.holds[key] = b.holds[key], hold
		return old != hold
	})
	if hold.Frozen && !old.Frozen {
		j.Logf("frozen: %s", hold.Reason)
	}
}

// Release ends a hold.
func (j *Job) Release(cause string) {
	key, b := holdKey{j.scope, cause}, j.run.board
	var old Hold
	b.edit(func() bool {
		var held bool
		old, held = b.holds[key]
		delete(b.holds, key)
		return held
	})
	if old.Frozen {
		j.Logf("no longer frozen by: %s", old.Reason)
		j.run.wake.signal()
	}
}

// Frozen reports whether this scope's writes are held back. Deadlines should not run meanwhile.
func (j *Job) Frozen() bool { return j.frozen(false) }

// frozen can leave out the freezes of retry loops; see thawed.
func (j *Job) frozen(exceptRetries bool) bool {
	b := j.run.board
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, hold := range b.holds {
		if hold.Frozen && j.within(key.scope) && (!exceptRetries || !strings.HasPrefix(key.cause, retryCause)) {
			return true
		}
	}
	return false
}

// Thawed returns once this scope may write.
func (j *Job) Thawed(ctx context.Context) error { return j.thawed(ctx, false) }

// thawed lets a call that is being retried pass the freezes of retry loops:
// only by trying again can it find that they are over.
func (j *Job) thawed(ctx context.Context, retrying bool) error {
	for {
		woken := j.Woken()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !j.frozen(retrying) && j.leasesFresh() {
			return nil
		}
		select {
		case <-ctx.Done():
		case <-woken:
		}
	}
}
