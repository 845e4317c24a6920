package ops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	// goneTimeout bounds the two reads of CheckExists, each of which may be queued.
	goneTimeout = time.Minute
	// longestGoneCheck keeps the checks during an outage within a scale set's 10 lists a minute.
	longestGoneCheck = 30 * time.Second
)

// errNothingToUndo is Lock's answer to a cancel in a pool that the job has not changed. UntilGone takes it for success.
var errNothingToUndo = errors.New("the job has changed nothing in this pool")

// GoneError says that Azure, asked directly, no longer has a job's pool or cluster.
type GoneError struct {
	Subject string // such as "pool prod/apps"
	Code    string // Azure's
	cluster bool
}

func (e *GoneError) Error() string {
	return fmt.Sprintf("%s no longer exists in Azure (%s); cancel this job to end it", e.Subject, e.Code)
}

// CheckExists returns a *GoneError if Azure says that the pool or its cluster does not exist, and
// nil for any other answer or none. For a pool with no name it asks only about the cluster.
func (e *Env) CheckExists(ctx context.Context, pool model.PoolRef) error {
	if e.Cloud == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, goneTimeout)
	defer cancel()
	if id := pool.Cluster.ID; id != "" {
		if _, err := e.Cloud.ReadCluster(ctx, id); ProvesGone(err) {
			return &GoneError{Subject: "cluster " + pool.Cluster.Name, Code: model.FaultOf(err).Code, cluster: true}
		}
	}
	if pool.Name != "" {
		if _, err := e.Cloud.ReadPool(ctx, pool); ProvesGone(err) {
			return &GoneError{Subject: "pool " + pool.String(), Code: model.FaultOf(err).Code}
		}
	}
	return nil
}

// ProvesGone reports whether a failed read shows that the resource does not exist. It accepts only ARM's
// own NotFound codes. A gateway's 404 has no code, and a login to the wrong tenant gets SubscriptionNotFound.
func ProvesGone(err error) bool {
	fault := model.FaultOf(err)
	return fault != nil && fault.Class == model.FaultNotFound && strings.HasSuffix(fault.Code, "NotFound") && fault.Code != "SubscriptionNotFound"
}

// UntilGone runs this scope's work on a pool, or on a cluster if the pool has no name, and ends
// it if that is deleted. The work then fails with a *GoneError, and a cancel succeeds, after
// calling clearPool if only the pool is gone. So does the cancel of a scope that has changed nothing.
func (j *Job) UntilGone(ctx context.Context, pool model.PoolRef, work, clearPool func(context.Context) error) error {
	undoing := j.Cancelling()
	workCtx, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop(nil)
	watching.Go(func() { j.run.protect(func() { stop(j.awaitGone(workCtx, pool)) }) })
	err := work(workCtx)
	switch {
	case errors.Is(err, errNothingToUndo) && undoing:
		j.Logf("nothing was changed in pool %s, so there is nothing to undo", pool)
		return nil
	case err == nil || ctx.Err() != nil:
		return err
	}
	cause := context.Cause(workCtx)
	if stop(nil); cause == nil {
		cause = j.CheckExists(ctx, pool)
	}
	gone, isGone := errors.AsType[*GoneError](cause)
	switch {
	case !isGone:
		return err
	case !undoing:
		return gone
	}
	j.Logf("%s no longer exists in Azure (%s), so there is no machine to restore", gone.Subject, gone.Code)
	if gone.cluster {
		return nil
	}
	if err := clearPool(ctx); err != nil && ctx.Err() == nil {
		j.Logf("cordons, taints or annotations may be left on the Nodes of pool %s; `fleettui uncordon --abandoned` lifts them: %v", pool, err)
	}
	return context.Cause(ctx)
}

// awaitGone asks Azure whether the pool exists during an outage, since the API server of a deleted cluster never answers again.
func (j *Job) awaitGone(ctx context.Context, pool model.PoolRef) error {
	for wait := time.Second; Sleep(ctx, wait) == nil; {
		if !j.run.recentOutage() {
			wait = time.Second
			continue
		}
		if err := j.CheckExists(ctx, pool); err != nil {
			return err
		}
		wait = min(4*wait, longestGoneCheck)
	}
	return nil
}
