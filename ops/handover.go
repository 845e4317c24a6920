package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
)

// checkHandover refuses to stop a job that nobody else could go on with. inCluster says that its journal has just been read there.
func (e *Engine) checkHandover(ctx context.Context, status Status, inCluster bool) error {
	var why error
	switch home, shared := status.Plan.home(); {
	case !shared:
		why = errors.New("its journal is not in the cluster")
	case len(status.Plan.AzureOnly) > 0:
		why = fmt.Errorf("it does not reach the API server of %s", status.Plan.AzureOnly[0].Name)
	case !inCluster:
		why = cmp.Or(e.checkJournalWrites(ctx, status.Plan.Clusters), e.checkRecord(ctx, home, status))
	}
	if why == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return Refuse("job "+status.ID, "nobody could take it over, so it was left as it is: "+why.Error(),
		fmt.Sprintf("let it finish here or pause it; to free its terminal, press Ctrl-C there and run: fleettui job resume --detach %s", status.ID))
}

func (e *Engine) checkJournalWrites(ctx context.Context, clusters []model.ClusterRef) error {
	for _, ref := range clusters {
		if err := e.tryJournal(ctx, ref); refusesJournal(err) {
			return fmt.Errorf("cluster %s refuses its journal: %w", ref.Name, err)
		}
	}
	return nil
}

// checkRecord gives a runner a moment to write a record that is missing or damaged. Without one, the handover itself writes it.
func (e *Engine) checkRecord(ctx context.Context, home model.ClusterRef, status Status) error {
	ctx, cancel := context.WithTimeout(ctx, pointerLimit)
	defer cancel()
	for began := time.Now(); ; {
		job, err := e.readShared(ctx, home, status.ID)
		switch {
		case err != nil:
			return fmt.Errorf("reading its journal in cluster %s: %w", home.Name, err)
		case job != nil && job.record.Outgrown:
			return job.err
		case !status.Owned || job != nil && job.err == nil:
			return nil
		case time.Since(began) >= leaseGrace || Sleep(ctx, sharedPoll) != nil:
			return fmt.Errorf("cluster %s has no sound journal of it", home.Name)
		}
	}
}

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
