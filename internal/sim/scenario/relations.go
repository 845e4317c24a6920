package scenario

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/sim/workload"
)

// The checks here ask whether values fit together, once the defaults are in.

const (
	maxAKSPool  = 1000
	maxMachines = 200_000
	maxSubnets  = 16
)

func (s Scenario) checkRelations(c checker) {
	c.refuseIf(len(s.Clusters)+len(s.Resources) == 0, "", "the scenario is empty; add a cluster under clusters")
	c.refuseIf(s.tooLarge(), "clusters", "there are more than %d machines and leaked NICs; lower the counts", maxMachines)
	distinct(c, "clusters", "name", s.Clusters, func(cl Cluster) string { return cl.Name })
	distinct(c, "clusters", "context", s.Clusters, func(cl Cluster) string { return cl.Context })
	distinct(c, "resources", "id", s.Resources, Document.ID)
	each(c, "clusters", s.Clusters, Cluster.checkRelations)
	s.checkHistory(c)
	each(c, "prices", s.Prices, Document.checkJSON)
}

func (s Scenario) tooLarge() bool {
	total := 0
	add := func(count int) { total += min(count, maxMachines+1) } // so that the sum cannot overflow
	for _, cl := range s.Clusters {
		for _, p := range cl.Pools {
			add(p.Count)
		}
		for _, leak := range cl.LeakedNICs {
			add(leak.Count)
		}
	}
	return total > maxMachines
}

func (cl Cluster) checkRelations(c checker) {
	c.refuseIf(cl.ManagedVNet && cl.SelfManaged, "managedVNet", "a self-managed cluster has no managed virtual network")
	c.refuseIf(cl.Direct && cl.SelfManaged, "direct", "a self-managed cluster has no AKS resource to be reached through")
	c.refuseIf(len(cl.Subnets) > maxSubnets, "subnets", "a cluster can have %d subnets at most", maxSubnets)
	c.refuseIf(cl.Context == "" && !cl.Direct && len(cl.Workloads) > 0, "workloads", "workloads need a Kubernetes API; give the cluster a context")
	distinct(c, "subnets", "name", cl.Subnets, func(s Subnet) string { return s.Name })
	distinct(c, "pools", "name", cl.Pools, func(p Pool) string { return p.Name })
	distinct(c, "workloads", "name", cl.Workloads, func(w workload.Spec) string { return cmp.Or(w.Namespace, "default") + "/" + w.Name })
	each(c, "pools", cl.Pools, cl.checkPool)
	cl.checkAutoscaler(c)
	each(c, "leakedNICs", cl.LeakedNICs, func(l LeakedNICs, c checker) { cl.checkSubnet(l.Subnet, c) })
	each(c, "workloads", cl.Workloads, func(w workload.Spec, c checker) {
		known := w.Pool == "" || slices.ContainsFunc(cl.Pools, func(p Pool) bool { return p.Name == w.Pool })
		c.refuseIf(!known, "pool", "%q is not among the cluster's pools", w.Pool)
	})
}

func (cl Cluster) checkSubnet(name string, c checker) {
	_, found := cl.Subnet(name)
	c.refuseIf(!found, "subnet", "%q is not among the cluster's subnets", name)
}

func (cl Cluster) checkPool(p Pool, c checker) {
	c.refuseIf(p.Owner != "" && p.Kind != Foreign, "owner", "only a foreign pool has an owner")
	c.refuseIf(p.Flexible && p.Kind != ScaleSet, "flexible", "only a scaleset pool can be flexible")
	p.Nodes.check(p.Kind, c.in("nodes"))
	c.refuseIf(p.NotReady+p.Stopped+p.NoNode+p.NoVM > p.Count, "count", "notReady, stopped, noNode and noVM add up to more than count")
	if p.Kind.AKS() || p.Kind == Karpenter || p.Owner == FlexNodes {
		c.refuseIf(cl.SelfManaged, "kind", "a self-managed cluster cannot have a pool of kind %s", p.Kind)
		c.refuseIf(p.Image != "", "image", "a pool of kind %s runs AKS's node image; remove image", p.Kind)
		c.refuseIf(p.Location != cl.Location, "location", "a pool of kind %s lives in its cluster's region", p.Kind)
		c.refuseIf(p.Subscription != cl.Subscription, "subscription", "a pool of kind %s lives in its cluster's subscription", p.Kind)
	}
	c.refuseIf(p.Kind == AKSMachines && !p.Undeclared && (len(p.Name) > 12 || strings.Contains(p.Name, "-")), "name", "an AKS pool's name is up to 12 letters and digits")

	switch scaledByAKS := p.Kind == AKSScaleSet || p.Kind == AKSVMs; {
	case scaledByAKS && p.Count > maxAKSPool:
		c.refuse("count", "an AKS pool holds %d nodes at most", maxAKSPool)
	case p.Autoscaled && !scaledByAKS:
		c.refuse("autoscaled", "only aks-scaleset and aks-vms pools are autoscaled")
	case p.Autoscaled && (p.Count < p.Min || p.Count > p.Max):
		c.refuse("count", "%d is not between min %d and max %d", p.Count, p.Min, p.Max)
	}

	cl.checkSubnet(p.Subnet, c)
	subnet, found := cl.Subnet(p.Subnet)
	c.refuseIf(found && subnet.Location != p.Location, "subnet", "%q is not in %s", p.Subnet, p.Location)
}
