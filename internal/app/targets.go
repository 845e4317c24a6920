package app

import (
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/syncjob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

// targets are the names in a request.
type targets struct {
	machines  []string
	pools     []string
	nodesOnly bool // the job can do without Azure
}

func targetsOf(request ops.Request) targets {
	switch r := request.(type) {
	case cordon.Request:
		return targets{machines: r.Machines, nodesOnly: true}
	case cordon.UncordonRequest:
		return targets{machines: r.Machines, nodesOnly: true}
	case drainjob.Request:
		return targets{machines: r.Machines, nodesOnly: true}
	case deletejob.Request:
		return targets{machines: r.Machines}
	case upgrade.ReplaceRequest:
		return targets{machines: r.Machines}
	case resize.CreateRequest:
		return targets{pools: []string{r.Pool}}
	case resize.ScaleRequest:
		return targets{pools: []string{r.Pool}}
	case repair.Request:
		return targets{pools: []string{r.Pool}}
	case syncjob.Request:
		return targets{pools: []string{r.Pool}}
	case upgrade.Request:
		return targets{pools: r.Pools}
	}
	return targets{}
}

// mayHold reports whether one of the names could be in the cluster.
func (t targets) mayHold(cluster *model.Cluster) bool {
	alone := &model.Snapshot{Clusters: []*model.Cluster{cluster}}
	return slices.ContainsFunc(slices.Concat(t.machines, t.pools), func(name string) bool {
		at := strings.LastIndexByte(name, '/')
		if at < 0 || name[0] == '/' {
			return true
		}
		_, err := alone.FindCluster(name[:at])
		return err == nil
	})
}

// find gives the pools that the names lead to, and whether every name led to one.
func (t targets) find(snapshot *model.Snapshot) (pools []*model.Pool, all bool) {
	all = true
	note := func(pool *model.Pool, err error) {
		if all = all && err == nil; pool != nil && !slices.Contains(pools, pool) {
			pools = append(pools, pool)
		}
	}
	for _, name := range t.pools {
		note(snapshot.FindPool(name))
	}
	for _, name := range t.machines {
		_, pool, err := snapshot.FindMachine(name)
		note(pool, err)
	}
	return pools, all
}

// ready reports whether every name is found, in a cluster that has answered or has failed to.
func (t targets) ready(snapshot *model.Snapshot) bool {
	pools, all := t.find(snapshot)
	return all && !slices.ContainsFunc(pools, func(pool *model.Pool) bool {
		return !answered(snapshot.Cluster(pool.Cluster.Name), model.MachineFeeds)
	})
}

// poolsToRead is the targets' pools. While a name is unknown, it may be one that only AKS's machines lists give.
func (t targets) poolsToRead(snapshot *model.Snapshot) []*model.Pool {
	pools, all := t.find(snapshot)
	if all && t.nodesOnly {
		return nil
	}
	for _, cluster := range snapshot.Clusters {
		for _, pool := range cluster.Pools {
			if !all && len(t.machines) > 0 && pool.Kind.Has(model.MachineResources) && t.mayHold(cluster) && !slices.Contains(pools, pool) {
				pools = append(pools, pool)
			}
		}
	}
	return pools
}
