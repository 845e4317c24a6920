package upgrade

import (
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// unknowns lists what --all could not read. The job goes on without it, and cannot then succeed.
func unknowns(snapshot *model.Snapshot, drafts []*draft, plan *ops.Plan) []unknown {
	var list []unknown
	checkClusterList(snapshot, plan)
	for _, d := range drafts {
		if d.unread != nil {
			list = append(list, unknown{Cluster: d.pool.Cluster.Name, Pool: d.pool.String(), Reason: d.unread.Error()})
		}
	}
	for _, cluster := range snapshot.Clusters {
		if source := cluster.Source(model.FeedNodes); cluster.Context != "" && len(cluster.Pools) == 0 && source.State != model.SourceLive {
			list = append(list, unknown{Cluster: cluster.Name, Reason: fmt.Sprintf("its Nodes are %s: %s", source.State, source.Error)})
		}
	}
	report := plan.Warn
	if !slices.ContainsFunc(drafts, func(d *draft) bool { return !d.idle() }) {
		report = plan.Block
	}
	for _, u := range list {
		report(u.name(), "unknown, so it is not upgraded and does not count as done: "+u.Reason, "")
	}
	return list
}

func checkClusterList(snapshot *model.Snapshot, plan *ops.Plan) {
	for _, source := range snapshot.Sources {
		if source.Context == "" && source.Feed == model.FeedClusters && source.State != model.SourceLive {
			plan.Block("", fmt.Sprintf("the list of clusters is %s, so --all cannot tell what it covers: %s", source.State, source.Error), "name the pools or the clusters")
		}
	}
}

func (u unknown) name() string {
	if u.Pool == "" {
		return "cluster " + u.Cluster
	}
	return "pool " + u.Pool
}

// checkUnknown fails the job for what the plan could not read, unless that now shows as up to date.
func (r *runner) checkUnknown() error {
	defer r.show()
	snapshot := r.job.Fleet.Snapshot()
	var names []string
	for _, u := range r.spec.Unknown {
		cluster := snapshot.Cluster(u.Cluster)
		lags := func(pool *model.Pool) bool {
			if version := r.spec.Version; version != "" {
				return cluster.AKS == nil || behind(cluster.AKS.Version, version) || behind(pool.OldestVersion(), version)
			}
			return (u.Pool == "" || pool.String() == u.Pool) && (pool.Outdated > 0 || pool.Follows && pool.Latest == "")
		}
		if cluster != nil && cluster.Source(model.FeedNodes).State == model.SourceLive && !slices.ContainsFunc(cluster.Pools, lags) {
			r.states[u.name()] = "up to date"
		} else {
			names = append(names, u.name())
		}
	}
	if len(names) > 0 {
		return fmt.Errorf("not known to be done, because it could not be read for the plan: %s; upgrade it once it answers", model.List(names, 5))
	}
	return nil
}
