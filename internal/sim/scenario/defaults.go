package scenario

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const (
	// DefaultSubscription is the subscription of a scenario that names none.
	DefaultSubscription = "11111111-2222-3333-4444-555555555555"
	// DefaultLocation is the region of a cluster that names none.
	DefaultLocation = "eastus2"

	defaultVersion = "1.34.3"
	defaultSize    = "Standard_D4s_v5"
	defaultAge     = 10 * 24 * time.Hour
	defaultLeakAge = 3 * time.Hour
)

// fillDefaults changes none of the slices that it was given.
func (s *Scenario) fillDefaults() {
	s.Subscription = strings.ToLower(cmp.Or(s.Subscription, DefaultSubscription))
	s.Azure.AKSMinute = cmp.Or(s.Azure.AKSMinute, time.Minute)
	s.Azure.Limits = cmp.Or(s.Azure.Limits, PublicLimits)
	s.Azure.PageSize = cmp.Or(s.Azure.PageSize, 1000)
	s.Clusters = slices.Clone(s.Clusters)
	for i := range s.Clusters {
		s.Clusters[i].fillDefaults(s.Subscription)
	}
}

// Region spells a location as Azure does in IDs: "East US 2" is eastus2.
func Region(location string) string {
	return strings.ToLower(strings.ReplaceAll(location, " ", ""))
}

func (c *Cluster) fillDefaults(subscription string) {
	c.Subscription = strings.ToLower(cmp.Or(c.Subscription, subscription))
	c.Location = Region(cmp.Or(c.Location, DefaultLocation))
	c.Version = cmp.Or(strings.TrimPrefix(c.Version, "v"), defaultVersion)
	c.Network = cmp.Or(c.Network, Overlay)

	// AKS names the node resource group after the cluster's own, so either gives the other.
	suffix := "_" + c.Name + "_" + c.Location
	if group, ok := strings.CutSuffix(c.NodeResourceGroup, suffix); ok && c.ResourceGroup == "" {
		c.ResourceGroup = strings.TrimPrefix(group, "MC_")
	}
	c.ResourceGroup = cmp.Or(c.ResourceGroup, "rg-"+c.Name)
	c.NodeResourceGroup = cmp.Or(c.NodeResourceGroup, "MC_"+c.ResourceGroup+suffix)

	c.Subnets = slices.Clone(c.Subnets)
	if len(c.Subnets) == 0 {
		c.Subnets = []Subnet{{}}
	}
	if _, listed := c.Subnet(PodSubnetName); !listed && c.Network == PodSubnet {
		c.Subnets = append(c.Subnets, Subnet{Name: PodSubnetName})
	}
	for i := range c.Subnets {
		subnet := &c.Subnets[i]
		subnet.Name = cmp.Or(subnet.Name, "nodes")
		subnet.Location = Region(cmp.Or(subnet.Location, c.Location))
		subnet.Subscription = strings.ToLower(cmp.Or(subnet.Subscription, c.Subscription))
	}
	c.Pools = slices.Clone(c.Pools)
	for i := range c.Pools {
		c.Pools[i].fillDefaults(c)
	}
	c.LeakedNICs = slices.Clone(c.LeakedNICs)
	for i := range c.LeakedNICs {
		leak := &c.LeakedNICs[i]
		leak.Origin = cmp.Or(leak.Origin, FromKarpenter)
		leak.Pool = cmp.Or(leak.Pool, "default")
		leak.Subnet = cmp.Or(leak.Subnet, c.Subnets[0].Name)
		leak.Age = cmp.Or(leak.Age, defaultLeakAge)
	}
}

func (p *Pool) fillDefaults(c *Cluster) {
	p.Kind = cmp.Or(p.Kind, AKSScaleSet)
	p.Size = cmp.Or(p.Size, defaultSize)
	p.Version = cmp.Or(strings.TrimPrefix(p.Version, "v"), c.Version)
	p.Age = cmp.Or(p.Age, defaultAge)
	if p.Kind == Foreign {
		p.Owner = cmp.Or(p.Owner, ClusterAPI)
	}
	if p.Autoscaled {
		p.Max = cmp.Or(p.Max, min(max(2*p.Count, 1), maxAKSPool))
	}
	if c.Network == NodeSubnet {
		p.MaxPods = cmp.Or(p.MaxPods, 30)
	}
	p.MaxPods = cmp.Or(p.MaxPods, 110)

	named, _ := c.Subnet(p.Subnet)
	p.Location = Region(cmp.Or(p.Location, named.Location, c.Location))
	p.Subscription = strings.ToLower(cmp.Or(p.Subscription, named.Subscription, c.Subscription))
	if p.Subnet != "" {
		return
	}
	for _, subnet := range c.Subnets {
		if subnet.Location == p.Location && subnet.Subscription == p.Subscription {
			p.Subnet = subnet.Name
			return
		}
	}
	p.Subnet = p.Name + "-" + p.Location
	c.Subnets = append(c.Subnets, Subnet{Name: p.Subnet, Location: p.Location, Subscription: p.Subscription})
}

// Subnet finds one of the cluster's subnets by name.
func (c Cluster) Subnet(name string) (Subnet, bool) {
	i := slices.IndexFunc(c.Subnets, func(s Subnet) bool { return s.Name == name })
	if i < 0 {
		return Subnet{}, false
	}
	return c.Subnets[i], true
}
