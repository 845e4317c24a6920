package app

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
)

const concurrentCounts = 16

// CountPodsFirst shows the loads of some machines while the list of all their cluster's pods is still
// under way. A machine whose pods cannot be read keeps its ?, and the list's source says why.
func (a *App) CountPodsFirst(ctx context.Context, machines []*model.Machine) {
	snapshot := a.Store.Snapshot()
	var reads errgroup.Group
	reads.SetLimit(concurrentCounts)
	for _, m := range machines {
		view := snapshot.Cluster(m.Cluster)
		if view == nil || view.Context == "" || m.Node == nil {
			continue
		}
		reads.Go(func() error {
			cluster, err := a.connect(view.ClusterRef)
			if err != nil {
				return err
			}
			pods, err := cluster.FindPods(ctx, model.PodQuery{Node: m.Node.Name, FromWatchCache: true})
			if err == nil {
				a.Store.SetEarlyLoad(view.Context, m.Node.Name, model.LoadOf(pods))
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil && ctx.Err() == nil {
		a.options.Log.Warn("the pods of a row on screen were not counted", "error", err)
	}
}
