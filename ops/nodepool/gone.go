package nodepool

import (
	"context"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Wrap puts a job's Run or Undo in [Run].
func Wrap[S any](pool func(S) model.PoolRef, work func(context.Context, *ops.Job, S) error) func(context.Context, *ops.Job, S) error {
	return func(ctx context.Context, job *ops.Job, spec S) error {
		return Run(ctx, job, pool(spec), func(ctx context.Context) error { return work(ctx, job, spec) })
	}
}

// Run runs a scope's work on a pool. If the pool or its cluster is deleted, the work fails with an
// *ops.GoneError, and a cancel lifts the marks that are left and succeeds. So does the cancel of a
// scope that has changed nothing, without the pool's Lease.
func Run(ctx context.Context, job *ops.Job, pool model.PoolRef, work func(context.Context) error) error {
	return job.UntilGone(ctx, pool, func(ctx context.Context) error {
		if pool.Name != "" && job.Cancelling() && !job.Touched() {
			noteLostWrites(ctx, job, pool)
		}
		return work(ctx)
	}, func(ctx context.Context) error { return clearRemains(ctx, job, pool) })
}

// clearRemains removes the job's marks from the Nodes of a deleted pool, and its rollout from the goal record.
func clearRemains(ctx context.Context, job *ops.Job, pool model.PoolRef) error {
	if pool.Cluster.Context == "" || job.AzureOnly(pool.Cluster) {
		return nil // the job never reached its Nodes
	}
	cluster, err := job.Cluster(pool.Cluster)
	if err != nil {
		return err
	}
	nodes, err := ops.RetryBriefly(ctx, cluster.ListNodes)
	if err != nil {
		return err
	}
	written := map[string]bool{}
	for _, write := range job.Writes() {
		written[write.Target] = true
	}
	for _, node := range nodes {
		if !written[node.Name] || !slices.ContainsFunc(model.AllMarks, func(mark model.Mark) bool { return node.HeldBy(job.ID(), mark) }) {
			continue
		}
		if err := job.EditNode(ctx, cluster, "unmark", node.Name, node.UID, func(edit *model.NodeEdit) { edit.Unmark(job.ID(), model.AllMarks...) }); err != nil {
			return err
		}
	}
	ours := func(record *model.GoalRecord) bool { return record.Rollout != nil && record.Rollout.Job == job.ID() }
	if record, err := ReadGoal(ctx, job, cluster, pool); err != nil || !ours(record) {
		return err
	}
	return EditGoal(ctx, job, cluster, pool.Name, "(the pool is gone)", func(record *model.GoalRecord) {
		if ours(record) {
			record.Rollout = nil
		}
	})
}

// noteLostWrites checks whether the goal record names this job, whose journal shows no write.
// It asks once, briefly: the cancel of a job that did nothing must not wait for its cluster.
func noteLostWrites(ctx context.Context, job *ops.Job, pool model.PoolRef) {
	cluster, err := job.Cluster(pool.Cluster)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, ops.QuickAnswer)
	defer cancel()
	if record, err := cluster.ReadGoal(ctx, pool.Name); err == nil && record.Job == job.ID() {
		job.Logf("fleettui's record of pool %s shows work of this job that its journal lacks", pool)
		_ = ops.LostWrites.Set(job, "", true) // a journal that failed stops the next write
	}
}
