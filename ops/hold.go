package ops

import (
	"context"
	"fmt"
	"strings"
	"time"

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

// worthShowing is the shortest wait that gets a hold of its own.
const worthShowing = 2 * time.Second

// Wait is Sleep, with the reason and a countdown in the job's pane.
func (j *Job) Wait(ctx context.Context, d time.Duration, reason string) error {
	defer j.showWait(reason, time.Now().Add(d))()
	return Sleep(ctx, d)
}

// showWait is a model.WaitNotice.
func (j *Job) showWait(reason string, until time.Time) (over func()) {
	if time.Until(until) < worthShowing {
		return func() {}
	}
	cause := "wait " + Token(8)
	j.Hold(cause, Hold{Reason: reason, Until: until})
	return func() { j.Release(cause) }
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

// frozen can leave out the freezes of retry loops; see awaitUnfrozen.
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

// AwaitUnfrozen returns once this scope may write.
func (j *Job) AwaitUnfrozen(ctx context.Context) error { return j.awaitUnfrozen(ctx, false) }

// awaitUnfrozen lets a call that is being retried pass the freezes of retry loops:
// only by trying again can it find that they are over.
func (j *Job) awaitUnfrozen(ctx context.Context, retrying bool) error {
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

const pingEvery = 5 * time.Second

// Bind connects to a cluster and, until ctx ends, freezes this scope whenever
// the API server has not answered for FreezeAfter, the login has expired, or the job's watch is down.
func (j *Job) Bind(ctx context.Context, ref model.ClusterRef) (Cluster, error) {
	cluster, err := j.Cluster(ref)
	if err != nil {
		return nil, err
	}
	j.run.helpers.Go(func() {
		j.run.protect(func() { j.monitorCluster(ctx, ref.Name, cluster) })
	})
	return cluster, nil
}

func (j *Job) monitorCluster(ctx context.Context, name string, cluster Cluster) {
	cause := "cluster " + name + " " + Token(8)
	defer j.Release(cause)
	answered := time.Now()
	for Sleep(ctx, pingEvery) == nil {
		err := cluster.Ping(ctx) // it has its own time limit, which tells a slow server from a dead one
		if model.ClassOf(err) == model.FaultUnreachable {
			j.run.noteOutage()
		}
		switch class := model.ClassOf(err); {
		case ctx.Err() != nil:
		case err == nil || class == model.FaultForbidden || class == model.FaultThrottled:
			answered = time.Now()
			if fault := cluster.WatchFault(); fault != nil {
				j.Hold(cause, Hold{Frozen: true, Reason: fmt.Sprintf("the watch of cluster %s is down, and the job goes on when it is back: %v", name, fault)})
			} else {
				j.Release(cause)
			}
		case class == model.FaultLogin:
			j.Hold(cause, Hold{Frozen: true, Reason: fmt.Sprintf("login needed for cluster %s: %v", name, err)})
		case time.Since(answered) >= FreezeAfter:
			j.Hold(cause, Hold{Frozen: true, Reason: fmt.Sprintf("the API server of %s is unreachable; the job goes on when it answers", name)})
		}
	}
}

func (r *run) noteOutage() { r.outage.Store(new(time.Now())) }

// recentOutage reports whether a server failed to answer within FreezeAfter. An API server
// that has just restarted forbids everything until it has loaded its RBAC roles.
func (r *run) recentOutage() bool {
	outage := r.outage.Load()
	return outage != nil && time.Since(*outage) < FreezeAfter
}
