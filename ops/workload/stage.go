package workload

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops"
)

// stageLimit is how long someone who is about to approve a stage waits for its clusters.
const stageLimit = 10 * time.Second

// Stage reads how the clusters of the stage that a job has just ended are doing. Nodes and pending pods
// come from each API server now, and the other problems from the fleet. What cannot be read is unknown.
func (r *Reader) Stage(ctx context.Context, fleet *model.Snapshot, job ops.Status) []ops.ClusterHealth {
	ctx, cancel := context.WithTimeout(ctx, stageLimit)
	defer cancel()
	refs, problems := job.EndedStage(), diagnose.Problems(fleet)
	all := make([]ops.ClusterHealth, len(refs))
	var reading sync.WaitGroup
	for i, ref := range refs {
		health := &all[i]
		health.Cluster = ref.Name
		// A colleague's job has that colleague's names for its clusters.
		at := slices.IndexFunc(fleet.Clusters, func(c *model.Cluster) bool {
			return ref.ID != "" && ref.ID.Is(c.ID) || ref.Server != "" && model.ServerKey(ref.Server) == model.ServerKey(c.Server) && (ref.ID == "" || c.ID == "")
		})
		if at < 0 {
			health.Unread = "it is not in view"
			continue
		}
		view := fleet.Clusters[at]
		for _, problem := range problems {
			// With Azure unread, a cluster's problems may be missing.
			blind := problem.Kind == diagnose.ProblemSource && problem.Cluster == ""
			if blind || problem.Severity <= diagnose.Warning && slices.Contains(problem.Clusters(), view.Name) {
				health.Problems = append(health.Problems, problem.Subject+": "+problem.What)
			}
		}
		reading.Go(func() {
			if err := r.readHealth(ctx, view.ClusterRef, health); err != nil {
				health.Unread = sourceAfter(view.Context, model.FeedNodes, err).Error
			}
		})
	}
	reading.Wait()
	return all
}

func (r *Reader) readHealth(ctx context.Context, ref model.ClusterRef, health *ops.ClusterHealth) error {
	cluster, err := r.Env.Cluster(ref)
	if err != nil {
		return err
	}
	nodes, err := ops.RetryBriefly(ctx, cluster.ListNodes)
	if err != nil {
		return err
	}
	health.Nodes = model.Known(len(nodes))
	for _, node := range nodes {
		if !node.Ready() {
			health.NotReady = append(health.NotReady, node.Name)
		}
	}
	pods, err := cluster.PendingPods(ctx)
	if err == nil {
		health.Pending = model.Known(len(pods))
	}
	return err
}
