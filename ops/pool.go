package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
)

// ReadGoal reads a pool's goal record, and outwaits what Retry does.
func (j *Job) ReadGoal(ctx context.Context, cluster Records, pool model.PoolRef) (*model.GoalRecord, error) {
	record, err := Retry(ctx, j, func(ctx context.Context) (*model.GoalRecord, error) { return cluster.ReadGoal(ctx, pool.Name) })
	if err != nil {
		return nil, fmt.Errorf("reading the goal record of pool %s: %w", pool, err)
	}
	return record, nil
}

// ObserveWatched joins a direct read of the pool to the watched Nodes. The caller keeps the cluster watched.
func (j *Job) ObserveWatched(ctx context.Context, cluster Cluster, pool model.PoolRef) (*Observation, error) {
	return Retry(ctx, j, func(ctx context.Context) (*Observation, error) {
		seen, claims, err := j.readPool(ctx, cluster, pool)
		if err != nil {
			return nil, err
		}
		if err := j.join(ctx, &seen, pool, cluster.CachedNodes(), claims, model.Goal{}); err != nil {
			return nil, err
		}
		return &seen, nil
	})
}

// DoAndWait is DoIdempotent and then Await, for a write to a resource that others write to as well. It waits
// up to limit for an operation that is in the way, and tries a few times after any other conflict.
func (j *Job) DoAndWait(ctx context.Context, intent Intent, limit time.Duration, write WriteFunc) error {
	const mostConflicts, longestWait = 5, 30 * time.Second
	cause := string(intent.Action) + " " + intent.Target
	defer j.Release(cause)
	began, conflicts := time.Now(), 0
	for wait := time.Second; ; wait = min(2*wait, longestWait) {
		receipt, err := j.DoIdempotent(ctx, intent, write)
		switch class := model.ClassOf(err); {
		case err == nil:
			j.Release(cause)
			return j.Await(ctx, receipt.Operation)
		case class == model.FaultConflict && conflicts < mostConflicts:
			conflicts++
		case class != model.FaultBusy || time.Since(began) >= limit:
			return err
		}
		j.Hold(cause, Hold{Reason: fmt.Sprintf("%s is tried again after: %v", cause, err), Until: time.Now().Add(wait)})
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
}
