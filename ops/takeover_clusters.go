package ops

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

// pointerLimit is how long a take-over waits for a cluster to say whether it has the job.
const pointerLimit = 20 * time.Second

// bindClusters finds each of a job's clusters among those in view, by the record that the job has in it. So the names of
// contexts do not matter, and someone who may write in one cluster cannot name another.
func (e *Engine) bindClusters(ctx context.Context, plan *Plan, job *sharedJob) (bound []model.ClusterRef) {
	stored := job.status.Plan
	holding := map[string][]model.ClusterRef{job.record.Cluster: {job.cluster}}
	if len(stored.Clusters) > 1 {
		for name, refs := range e.findPointers(ctx, job) {
			holding[name] = append(holding[name], refs...)
		}
	}
	for _, ref := range stored.Clusters {
		candidates := slices.DeleteFunc(slices.Clone(holding[ref.Name]), func(mine model.ClusterRef) bool {
			return ref.ID != "" && (mine.ID != "" || stored.UsesAzure) && !ref.ID.Is(mine.ID)
		})
		switch {
		case ref.Name == "" || slices.ContainsFunc(bound, func(other model.ClusterRef) bool { return other.Name == ref.Name }):
			plan.Block("job "+job.record.ID, "its journal is corrupt: its clusters lack distinct names", "")
		case len(candidates) > 0:
			mine := candidates[max(slices.IndexFunc(candidates, func(c model.ClusterRef) bool { return c.Server == ref.Server }), 0)]
			plan.AddCluster(mine)
			mine.Name = ref.Name // the job's facts and tags go by it
			bound = append(bound, mine)
		case len(holding[ref.Name]) > 0:
			plan.Block("cluster "+holding[ref.Name][0].Name, "the job names "+showText(string(ref.ID))+", and Azure does not show that to be this cluster",
				"if the job is genuine, check your login, --subscription and --no-azure")
		default:
			plan.Block("cluster "+showText(ref.Name), "the job names it, and no cluster in view holds the job's record for it",
				"bring it into view with --context or the config; if it has no such record, only the job's own operator can go on")
		}
	}
	if len(stored.AzureOnly) > 0 {
		plan.Block("job "+job.record.ID, "it changes a cluster through Azure alone, so nothing there ties that cluster to it", "only its own operator can go on")
	}
	if home, shared := stored.home(); !plan.Refused() && (!shared || home.Name != job.record.Cluster || home != stored.Clusters[0]) {
		plan.Block("job "+job.record.ID, "its journal is corrupt: it is not in the job's first cluster", "")
	}
	return bound
}

// findPointers lists the clusters in view that point to the job, by the job's names for them.
func (e *Engine) findPointers(ctx context.Context, job *sharedJob) map[string][]model.ClusterRef {
	ctx, cancel := context.WithTimeout(ctx, pointerLimit)
	defer cancel()
	clusters := e.env.Fleet.Snapshot().Clusters
	pointers := make([]*model.SharedJob, len(clusters))
	var asking sync.WaitGroup
	for i, cluster := range clusters {
		if records, _, _ := e.env.records(cluster.ClusterRef); records != nil {
			asking.Go(func() { pointers[i], _ = records.ReadJob(ctx, job.record.ID) }) // one that is not read is not tied to the job
		}
	}
	asking.Wait()
	found := map[string][]model.ClusterRef{}
	for i, pointer := range pointers {
		if pointer != nil && pointer.Home != nil && pointer.Header == job.record.Header {
			found[pointer.Cluster] = append(found[pointer.Cluster], clusters[i].ClusterRef)
		}
	}
	return found
}
