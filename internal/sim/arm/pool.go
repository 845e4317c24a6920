package arm

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// podBlock is how many addresses a node takes from a pod subnet.
const podBlock = 16

// pool is a group of machines of any kind.
type pool struct {
	scenario.Pool
	cluster   *cluster
	group     string // The resource group of its VMs.
	subnet    *subnet
	podSubnet *subnet // Nil unless pods have one of their own.
	image     *imageDefinition
	suffix    string // The eight digits in the names that AKS gives.

	// What a new member gets.
	size         size
	imageVersion string
	version      string

	vms    []*virtualMachine // Oldest first.
	set    *scaleSet         // Set for the two scale set kinds.
	agent  *agentPool        // Set if AKS knows it as an agent pool.
	serial int

	names, boots *rand.Rand
	bootTimes    []time.Duration
}

func (p *pool) fullName() string {
	if p == nil {
		return ""
	}
	return p.cluster.Name + "/" + p.Name
}

// named reports whether a name, which is cluster/pool, a pool's own name or empty for any, covers the pool.
func (p *pool) named(name string) bool {
	return name == "" || p != nil && (name == p.Name || name == p.fullName())
}

func (p *pool) runsAKSImage() bool { return p.Kind.AKS() || p.Kind == scenario.Karpenter }

// live returns the VMs that are not being deleted.
func (p *pool) live() []*virtualMachine {
	return slices.DeleteFunc(slices.Clone(p.vms), (*virtualMachine).deleting)
}

func (p *pool) addressesPerNode(maxPods int) int {
	if p.cluster.Network == scenario.NodeSubnet && p.runsAKSImage() {
		return 1 + maxPods
	}
	return 1
}

// checkAddresses reports why count more nodes in that subnet would not get their addresses.
func (p *pool) checkAddresses(nodes *subnet, maxPods, count int) *failure {
	if f := nodes.checkRoom(count * p.addressesPerNode(maxPods)); f != nil || p.podSubnet == nil {
		return f
	}
	return p.podSubnet.checkRoom(count * podBlock)
}

// statedSubnets returns the IDs of the node and pod subnets, as far as AKS tells them.
func (p *pool) statedSubnets() (nodes, pods string) {
	if !p.cluster.ManagedVNet {
		nodes = p.subnet.id
	}
	if p.podSubnet != nil {
		pods = p.podSubnet.id
	}
	return nodes, pods
}

func (p *pool) offering(s size, zone string) offering {
	return offering{subscription: p.Subscription, location: p.Location, zone: zone, size: s, spot: p.Spot}
}

// recount marks the resources that show how many VMs a pool has.
func (c *Cloud) recount(p *pool) {
	if p != nil && p.set != nil {
		c.touch(p.set)
	}
}

func (c *Cloud) drawBootTime(p *pool) time.Duration {
	if p == nil {
		return c.scn.Azure.CreateLatency
	}
	median := cmp.Or(p.Boot.Median, c.scn.Azure.CreateLatency)
	drawn := time.Duration(float64(median) * math.Exp(p.Boot.Sigma*p.boots.NormFloat64()))
	p.bootTimes = append(p.bootTimes, drawn)
	return drawn
}

// pickZone chooses the emptiest of a pool's zones, preferring those with stock, as a scale set does.
func (c *Cloud) pickZone(p *pool, s size) string {
	if len(p.Zones) == 0 {
		return ""
	}
	load := map[string]int{}
	for _, vm := range p.live() {
		load[vm.zone()]++
	}
	for _, zone := range p.Zones {
		if o := p.offering(s, zone); c.outOfStock(o) != nil || c.restricted(o) {
			load[zone] += len(p.vms) + 1
		}
	}
	return slices.MinFunc(p.Zones, func(a, b string) int { return cmp.Compare(load[a], load[b]) })
}

// checkRoom reports why count more members of that size cannot be asked for.
func (c *Cloud) checkRoom(p *pool, s size, count int) *failure {
	return cmp.Or(c.checkOffering(p.offering(s, c.pickZone(p, s)), count), p.checkAddresses(p.subnet, p.MaxPods, count))
}
