package ops

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model"
)

// RecordCount makes count the goal of a declared pool, for every operator. Other pools have their owner's count.
func (j *Job) RecordCount(ctx context.Context, cluster Records, pool model.PoolRef, count int) error {
	if pool.Spec == nil {
		return nil
	}
	return j.EditGoal(ctx, cluster, pool.Name, fmt.Sprintf("(count %d)", count), func(record *model.GoalRecord) {
		record.Count, record.Rollout = &model.Override[int]{Value: count, Config: pool.Spec.Count}, nil
	})
}

// Resize is how far a job has changed the size of a pool.
type Resize struct {
	Before int // the declared count when the job was planned
	By     int // the machines added so far, or removed if negative
	Count  int // the count that follows from the plan
}

// resized is what a job has last recorded of a pool's count.
type resized struct {
	By      int  `json:"by"`
	Count   int  `json:"count"`
	Pending bool `json:"pending,omitempty"`
	// Overtaken says that another job has set the count since the plan.
	Overtaken bool `json:"overtaken,omitempty"`
}

const resizedFact Fact[resized] = "resized"

// RecordResize records the count of a declared pool after a job has added or removed machines.
// A job may be resumed or cancelled long after others have set the count. It then moves their
// count by what it has changed since, and does not put back the one that it planned.
func (j *Job) RecordResize(ctx context.Context, cluster Records, pool model.PoolRef, resize Resize) error {
	if pool.Spec == nil {
		return nil
	}
	last, found := resizedFact.Get(j, pool.Name)
	if !found {
		last.Count = resize.Before
	}
	if err := j.flushResize(ctx, cluster, pool, last); err != nil || last.By == resize.By {
		return err
	}
	record, err := j.ReadGoal(ctx, cluster, pool)
	if err != nil {
		return err
	}
	now, _ := model.DesiredOf(pool, model.PoolState{}, record)
	next := resized{By: resize.By, Count: resize.Count, Pending: true, Overtaken: last.Overtaken || now != last.Count}
	if next.Overtaken {
		next.Count = max(now+resize.By-last.By, 0)
	}
	if err := resizedFact.Set(j, pool.Name, next); err != nil {
		return err
	}
	return j.flushResize(ctx, cluster, pool, next)
}

func (j *Job) flushResize(ctx context.Context, cluster Records, pool model.PoolRef, state resized) error {
	if !state.Pending {
		return nil
	}
	if err := j.RecordCount(ctx, cluster, pool, state.Count); err != nil {
		return fmt.Errorf("recording the count of pool %s: %w", pool, err)
	}
	state.Pending = false
	return resizedFact.Set(j, pool.Name, state)
}
