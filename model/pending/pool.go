package pending

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/cause"
	"github.com/fleettui/fleettui/model/diagnose"
)

// obstacleOf is what keeps a pool from adding a node, or nil if nothing is known to.
func (e explainer) obstacleOf(pool *model.Pool, groups []model.NodeGroup) *Cause {
	if pool.Agent != nil && pool.Agent.Stopped {
		return newCause("pool-stopped", "Pool "+pool.Name+" is stopped", "start it with `az aks nodepool start`")
	}
	if most, reached := atMaximum(pool, groups); reached {
		return newCause("pool-at-maximum", fmt.Sprintf("Pool %s is at its maximum of %s", pool.Name, model.Count(most, "node")), "raise the autoscaler's maximum for it")
	}
	// A pool of several sizes grows as long as one of them can.
	mayGrow := slices.ContainsFunc(groups, func(g model.NodeGroup) bool { return g.ScaleUp != model.ScaleUpBackoff && !full(g) })
	if backoff := cause.OfBackoff(e.Cluster, pool, e.Now); backoff != nil && !mayGrow {
		c := newCause(backoff.Name, backoff.Text, backoff.Advice)
		if remedy := diagnose.BackoffRemedy(e.Fleet, pool, backoff); remedy.Action != diagnose.ActionInspect {
			c.Fix = &remedy
		}
		return c
	}
	if len(groups) > 0 && !slices.ContainsFunc(groups, func(g model.NodeGroup) bool { return g.ScaleUp != model.ScaleUpUnhealthy }) {
		return newCause("pool-unhealthy", "The autoscaler will not grow pool "+pool.Name+" while so many of its nodes are unready", "see why with `fleettui describe "+pool.String()+"`")
	}
	if room := diagnose.FullSubnet(e.rooms, e.Cluster, pool); room != nil && len(pool.Subnets) <= 1 {
		c := newCause("subnet-full", fmt.Sprintf("Subnet %s is too full for another node of pool %s, with %d of %d addresses in use", room.Name, pool.Name, room.Used, room.Limit),
			"free addresses in it; `fleettui get orphans` lists any leaked NICs")
		if c.Fix = new(diagnose.SeeCapacity(diagnose.RoomSubnet)); room.Leaked > 0 {
			c.Fix = new(room.Sweep())
		}
		return c
	}
	return e.quotaSpent(pool)
}

func full(g model.NodeGroup) bool {
	target, targetKnown := g.Target.Get()
	most, mostKnown := g.Max.Get()
	return targetKnown && mostKnown && target >= most
}

// atMaximum goes by the autoscaler, else by AKS.
func atMaximum(pool *model.Pool, groups []model.NodeGroup) (most int, reached bool) {
	if len(groups) == 0 {
		agent := pool.Agent
		if agent == nil || !agent.Autoscaled {
			return 0, false
		}
		return agent.Max, agent.Max > 0 && agent.Count >= agent.Max
	}
	for _, g := range groups {
		if !full(g) {
			return 0, false
		}
		limit, _ := g.Max.Get()
		most += limit
	}
	return most, true
}

func regionOf(pool *model.Pool) model.Region {
	return model.Region{Subscription: strings.ToLower(pool.Group.Subscription()), Location: strings.ToLower(pool.Location)}
}

func (e Evidence) quotasIn(region model.Region) []model.Quota {
	return slices.DeleteFunc(slices.Clone(e.Fleet.Capacity.Quotas), func(q model.Quota) bool {
		return !strings.EqualFold(q.Subscription, region.Subscription) || !strings.EqualFold(q.Location, region.Location)
	})
}

// TightRegions are those where a quota may be too low for a pool's next node. Only their sizes are worth reading.
func (e Evidence) TightRegions() (regions []model.Region) {
	for _, pool := range e.Cluster.Pools {
		region, cores := regionOf(pool), 0
		for _, next := range nextNodes(pool) {
			cores = max(cores, 2*int(next.Allocatable.MilliCPU/1000+1)) // Allocatable is less than the size has
		}
		tight := func(q model.Quota) bool { return q.Used > 0 && q.Limit-q.Used < cores || pool.Count == 0 }
		if !slices.Contains(regions, region) && slices.ContainsFunc(e.quotasIn(region), tight) {
			regions = append(regions, region)
		}
	}
	return regions
}

// quotaSpent judges a pool whose next node has one known size.
func (e explainer) quotaSpent(pool *model.Pool) *Cause {
	var name string
	var spot bool
	switch {
	case pool.Set != nil:
		name, spot = pool.Set.Size, pool.Set.Spot
	case pool.Agent != nil && !pool.Kind.Has(model.NodeClaims):
		name, spot = pool.Agent.Size, pool.Agent.Spot
	}
	sizes := e.Sizes[regionOf(pool)]
	at := slices.IndexFunc(sizes, func(s model.Size) bool { return strings.EqualFold(s.Name, name) })
	if at < 0 {
		return nil
	}
	size, drawsOn := sizes[at], []string{sizes[at].Family, model.QuotaRegional}
	if spot {
		drawsOn = []string{model.QuotaSpot}
	}
	for _, q := range e.quotasIn(regionOf(pool)) {
		if model.ContainsFold(drawsOn, q.Name) && q.Limit-q.Used < size.VCPUs {
			c := newCause("quota", fmt.Sprintf("Quota %s in %s has %d of %d vCPUs in use, and a node of pool %s takes %d", q.Name, q.Location, q.Used, q.Limit, pool.Name, size.VCPUs),
				"ask Azure for more vCPU quota, or free some")
			c.Fix = new(diagnose.SeeCapacity(diagnose.RoomQuota))
			return c
		}
	}
	return nil
}
