package ops

import (
	"context"
	"fmt"
	"time"
)

// CheckShared says why a colleague could not take a job over from its cluster, if so.
func (e *Engine) CheckShared(ctx context.Context, id string) error {
	job, err := e.reread(ctx, id)
	if local, localErr := e.status(id); err == nil && localErr == nil && len(job.status.Transitions) < len(local.Transitions) {
		return fmt.Errorf("cluster %s has only an earlier part of its journal", job.cluster.Name)
	}
	return err
}

// freeLeases releases those that an ended run of the job has left.
func (r *run) freeLeases(ctx context.Context) error {
	for _, ref := range r.plan.Clusters {
		cluster, err := r.root.Cluster(ref)
		if err != nil {
			continue
		}
		leases, err := cluster.ListLeases(ctx)
		for _, left := range leases {
			if err == nil && left.Job == r.id && left.Live(time.Now()) {
				if left, err = r.acquire(ctx, cluster, r.root.newLease(left.Name)); err == nil {
					err = cluster.ReleaseLease(ctx, left)
				}
			}
		}
		if err != nil {
			return fmt.Errorf("freeing its Leases in cluster %s: %w", ref.Name, err)
		}
	}
	return nil
}
