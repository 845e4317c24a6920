package graph

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
)

const (
	clusterReadsAtOnce = 16
	// maxHidden bounds the machines lists that stand in for VMs. Each takes two calls of the 60 that AKS allows at once.
	maxHidden = 10
)

// agentPools reads the pools of the AKS clusters in view from AKS, since the graph's copy may stay old for good.
// A subscription takes one list, from a bucket that no job uses.
func (p *Poller) agentPools(pools []*model.Pool) (reads []directRead) {
	bySubscription := map[string]map[model.ID]model.ClusterRef{}
	for _, pool := range pools {
		if id := pool.Cluster.ID; id != "" && (pool.Agent != nil || pool.Kind.Has(model.RolledByAKS)) {
			subscription := strings.ToLower(id.Subscription())
			if bySubscription[subscription] == nil {
				bySubscription[subscription] = map[model.ID]model.ClusterRef{}
			}
			bySubscription[subscription][id.Key()] = pool.Cluster
		}
	}
	for subscription, clusters := range bySubscription {
		reads = append(reads, directRead{name: "the agent pools of subscription " + subscription, every: p.interval(model.FeedPools), read: func(ctx context.Context) error {
			return p.readAgentPools(ctx, subscription, maps.Clone(clusters))
		}})
	}
	return reads
}

// readAgentPools reads singly the clusters that the list lacks, as it may for a login with no role on the subscription.
func (p *Poller) readAgentPools(ctx context.Context, subscription string, unread map[model.ID]model.ClusterRef) error {
	if len(unread) > 1 {
		read := time.Now()
		listed, err := p.client.ListClusters(ctx, subscription)
		if err != nil && ctx.Err() != nil {
			return err
		}
		for _, cluster := range listed {
			if _, wanted := unread[cluster.ID.Key()]; wanted {
				p.sink.SetAgentPools(cluster.ID, cluster.Pools, read)
				delete(unread, cluster.ID.Key())
			}
		}
	}
	var reading errgroup.Group
	reading.SetLimit(clusterReadsAtOnce)
	for _, ref := range unread {
		reading.Go(func() error {
			read := time.Now()
			cluster, err := p.client.ReadCluster(ctx, ref.ID)
			if err == nil {
				p.sink.SetAgentPools(ref.ID, cluster.Pools, read)
			} else if class := model.ClassOf(err); class == model.FaultNotFound || class == model.FaultForbidden {
				return nil // the graph, too, is about to drop it
			}
			return err
		})
	}
	return reading.Wait()
}

// hiddenMachines reads AKS's machines lists for the pools of which the graph shows no VM, as when the login has no
// role on the node resource group. It never fails the feed: without an answer the machines are known by their Nodes.
func (p *Poller) hiddenMachines(pools []*model.Pool) (reads []directRead) {
	for _, pool := range pools {
		if len(reads) == maxHidden || !vmsHidden(pool) {
			continue
		}
		reads = append(reads, directRead{name: "machines of pool " + pool.String(), every: p.interval(model.FeedPools), read: func(ctx context.Context) error {
			read := time.Now()
			if machines, err := p.client.ListHiddenMachines(ctx, pool.PoolRef); err == nil {
				p.sink.SetMachines(pool.PoolRef, machines, read)
			}
			return nil
		}})
	}
	return reads
}

// vmsHidden reports whether the graph has answered, and without any of the VMs that the pool should have.
func vmsHidden(pool *model.Pool) bool {
	switch {
	case !pool.Kind.Has(model.RolledByAKS) || pool.Agent == nil || pool.Agent.Stopped || pool.Set != nil:
		return false
	case len(pool.Machines) == 0:
		return pool.Agent.Count > 0 && !pool.CountUnknown
	}
	return !slices.ContainsFunc(pool.Machines, func(m *model.Machine) bool { return m.VM != nil }) &&
		slices.ContainsFunc(pool.Machines, func(m *model.Machine) bool { return m.Unlisted || m.AKS != nil && m.AKS.VMHidden })
}
