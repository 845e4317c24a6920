package ops

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/mirror"
)

// JournalAccess is what it takes to keep a job's journal in a cluster. A job runs without it.
var JournalAccess = Access{Action: "share jobs", Role: "operator", Permissions: Allow("", "configmaps", "get", "create", "update")}

// checkSharing warns if nobody could take the job over, and of colleagues' jobs that stopped part-way through its pools.
func (e *Engine) checkSharing(ctx context.Context, plan *Plan) {
	const problem = "nobody can take this job over, since "
	home, _ := plan.home()
	parts := make([]Plan, len(plan.Clusters))
	var asking sync.WaitGroup
	for i, ref := range plan.Clusters {
		part, subject := &parts[i], "cluster "+ref.Name
		if ref.Context == "" || slices.Contains(plan.AzureOnly, ref) {
			part.Unshared = ref == home
			part.Notef("Nobody can take this job over, since it does not reach the API server of %s.", ref.Name)
		} else if records, cluster, _ := e.env.records(ref); records != nil {
			asking.Go(func() {
				var trial errgroup.Group
				trial.Go(func() error { return e.tryJournal(ctx, ref) })
				missing, _ := MissingAccess(ctx, cluster, JournalAccess) // if that cannot be asked, the job's log tells
				if err := trial.Wait(); len(missing) > 0 {
					part.Unshared = ref == home
					part.Warn(subject, problem+"you may not write its journal there", missing[0].Remedy)
				} else if refusesJournal(err) {
					part.Unshared = ref == home
					part.Warn(subject, problem+"its journal is refused there: "+err.Error(), "")
				} else {
					e.warnOfUnfinished(ctx, part, plan.Locks, ref, records)
				}
			})
		}
	}
	asking.Wait()
	for i := range parts {
		plan.Merge(&parts[i])
	}
}

func (e *Engine) warnOfUnfinished(ctx context.Context, plan *Plan, locks []model.PoolRef, ref model.ClusterRef, records mirror.Records) {
	if !slices.ContainsFunc(locks, func(pool model.PoolRef) bool { return pool.Cluster == ref }) {
		return
	}
	jobs, _ := records.ListJobs(ctx) // the Lease and the baseline guard the pool either way
	for _, pool := range locks {
		for _, job := range jobs {
			theirs := pool
			theirs.Cluster.Name = job.Cluster
			if pool.Cluster == ref && !job.Ended && job.State != string(StateFailed) && mirror.ValidID(job.ID) && slices.Contains(job.Pools, theirs.String()) {
				plan.Warn("pool "+pool.String(), fmt.Sprintf("job %s (%.80s), run by %.80s, has not finished with it", job.ID, job.Title, job.Operator),
					fmt.Sprintf("to take that job over instead, run: fleettui job resume %s, or: fleettui job cancel %[1]s", job.ID))
			}
		}
	}
}

// tryJournal is a dry run of a journal's write. Unlike an access review, it meets admission policies and quotas.
func (e *Engine) tryJournal(ctx context.Context, ref model.ClusterRef) error {
	records, _, err := e.env.records(ref)
	if records != nil {
		ctx, cancel := context.WithTimeout(ctx, pointerLimit)
		defer cancel()
		_, err = records.JournalNamespace(ctx)
	}
	return err
}

// refusesJournal is narrower than mirror.Closed, since a webhook may reject dry runs alone as invalid.
func refusesJournal(err error) bool {
	class := model.ClassOf(err)
	return class == model.FaultForbidden || class == model.FaultDenied
}
