package nodepool

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// ReadGoal reads a pool's goal record, with ops.Retry.
func ReadGoal(ctx context.Context, job *ops.Job, cluster ops.Records, pool model.PoolRef) (*model.GoalRecord, error) {
	record, err := ops.Retry(ctx, job, func(ctx context.Context) (*model.GoalRecord, error) { return cluster.ReadGoal(ctx, pool.Name) })
	if err != nil {
		return nil, fmt.Errorf("reading fleettui's record of pool %s: %w", pool, err)
	}
	return record, nil
}

// RecordCount makes count the goal of a declared pool, for every operator. Other pools have their owner's count.
func RecordCount(ctx context.Context, job *ops.Job, cluster ops.Records, pool model.PoolRef, count int) error {
	return recordCount(ctx, job, cluster, pool, resized{Count: count})
}

func recordCount(ctx context.Context, job *ops.Job, cluster ops.Records, pool model.PoolRef, state resized) error {
	if pool.Spec == nil {
		return nil
	}
	return EditGoal(ctx, job, cluster, pool.Name, fmt.Sprintf("(count %d)", state.Count), func(record *model.GoalRecord) {
		record.Count = &model.Override[int]{Value: state.Count, Config: pool.Spec.Count}
		switch {
		case state.KeepRollout:
		case state.By == 0 && !state.Overtaken:
			record.Rollout = state.Superseded
		default:
			record.Rollout = nil
		}
	})
}

// Resize is how far a job has changed the size of a pool.
type Resize struct {
	Before int // the declared count when the job was planned
	By     int // the machines that the job itself has added so far, or removed if negative
	Count  int // the count that follows from the plan
	Size   int // the machines that the pool has after that, by a direct read
	// Overtaken says that others have done some of the plan's work, so that Count does not follow.
	Overtaken bool
	// Baseline, if set, reveals that another job has written the record since, even with the same count.
	Baseline *Baseline
}

// resized is what a job has last recorded of a pool's count.
type resized struct {
	By      int  `json:"by"`
	Count   int  `json:"count"`
	Pending bool `json:"pending,omitempty"`
	// WasBy is By from before a pending write.
	WasBy int `json:"wasBy,omitempty"`
	// Overtaken says that another job has set the count since the plan.
	Overtaken bool `json:"overtaken,omitempty"`
	// KeepRollout says that an unfinished rollout already goes by this count, and still has its surge to take back.
	KeepRollout bool `json:"keepRollout,omitempty"`
	// Superseded is the unfinished rollout that the job found. It gets its surge back if the resize comes to nothing.
	Superseded *model.RolloutRecord `json:"superseded,omitempty"`
}

const resizedFact ops.Fact[resized] = "resized"

// Resized reports whether the job has begun to record a new count for the pool.
func Resized(job *ops.Job, pool model.PoolRef) bool {
	_, found := resizedFact.Get(job, pool.Name)
	return found
}

// RecordResize records the count of a declared pool after a job has added or removed machines.
// A job may be resumed or cancelled long after others have set the count. It then moves their
// count by what it has changed since, but never past the pool's size: their count may already
// allow for those machines.
func RecordResize(ctx context.Context, job *ops.Job, cluster ops.Records, pool model.PoolRef, resize Resize) error {
	last, found := resizedFact.Get(job, pool.Name)
	if last.By == resize.By && !last.Pending {
		return nil
	}
	if pool.Spec == nil {
		return supersedeRollout(ctx, job, cluster, pool)
	}
	record, err := ReadGoal(ctx, job, cluster, pool)
	if err != nil {
		return err
	}
	now, known := model.DesiredOf(pool, model.PoolState{}, record)
	switch ours := record.Job == job.ID(); {
	case !found:
		last.Count, last.Overtaken = resize.Before, resize.Baseline != nil && !ours && record.Job != resize.Baseline.Writer
	case last.Pending && ours:
		if err := flushResize(ctx, job, cluster, pool, last); err != nil {
			return err
		}
		now = last.Count
	case last.Pending: // it never arrived, or another job has written since
		last = resized{By: last.WasBy, Count: resize.Before, Overtaken: last.Overtaken || last.WasBy != 0}
		if err := resizedFact.Set(job, pool.Name, last); err != nil {
			return err
		}
	case !ours && last.By != 0:
		last.Overtaken = true
	}
	if last.By == resize.By {
		return nil
	}
	next := resized{By: resize.By, WasBy: last.By, Count: resize.Count, Pending: true, Overtaken: last.Overtaken || resize.Overtaken || now != last.Count}
	switch {
	case next.Overtaken && known:
		next.Count = min(max(now+resize.By-last.By, min(now, resize.Size)), max(now, resize.Size))
	case next.Overtaken:
		next.Count = resize.Size
	}
	next.Superseded = cmp.Or(record.Rollout, last.Superseded)
	next.KeepRollout = next.Overtaken && record.Rollout != nil && record.Rollout.Desired == next.Count && resize.Size > next.Count
	if err := resizedFact.Set(job, pool.Name, next); err != nil {
		return err
	}
	return flushResize(ctx, job, cluster, pool, next)
}

func flushResize(ctx context.Context, job *ops.Job, cluster ops.Records, pool model.PoolRef, state resized) error {
	if err := recordCount(ctx, job, cluster, pool, state); err != nil {
		return fmt.Errorf("recording the count of pool %s: %w", pool, err)
	}
	state.Pending, state.WasBy = false, 0
	return resizedFact.Set(job, pool.Name, state)
}

// supersedeRollout tells an unfinished rollout of an AKS pool that its size is now a later job's,
// as RecordCount does in a declared pool. A user who may not see the goal record can still resize.
func supersedeRollout(ctx context.Context, job *ops.Job, cluster ops.Records, pool model.PoolRef) error {
	if !pool.Kind.Has(model.RolledByAKS) {
		return nil
	}
	record, err := ReadGoal(ctx, job, cluster, pool)
	if err == nil && record.Rollout != nil && record.Rollout.Most > 0 {
		err = EditGoal(ctx, job, cluster, pool.Name, "(the pool was resized)", func(record *model.GoalRecord) {
			if rollout := record.Rollout; rollout != nil && rollout.Settings != nil {
				record.Rollout = &model.RolloutRecord{Job: job.ID(), Settings: rollout.Settings}
			} else {
				record.Rollout = nil
			}
		})
	}
	if model.ClassOf(err) == model.FaultForbidden {
		return nil
	}
	return err
}

// EditGoal is the journalled form of Cluster.EditGoal. The edit must be harmless to repeat.
func EditGoal(ctx context.Context, job *ops.Job, cluster ops.Records, pool, detail string, edit func(*model.GoalRecord)) error {
	_, err := job.DoIdempotent(ctx, ops.Intent{Action: "record-goal", Target: pool, Detail: detail}, ops.Plain(func(ctx context.Context) error {
		return cluster.EditGoal(ctx, pool, func(record *model.GoalRecord) {
			edit(record)
			record.Job = job.ID()
		})
	}))
	return err
}
