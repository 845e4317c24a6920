package arm

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// Truth reads the world as it is, with no lag and no limits. It is good only during the call that it is passed to.
// Wherever a pool is named, the name is cluster/pool, the pool's own name, or empty for all.
type Truth struct{ c *Cloud }

// VM is a virtual machine or scale set instance.
type VM struct {
	ID, Name, Node string
	Pool           string // As cluster/pool; empty if it is in none.
	Size, Zone     string
	Location       string
	Spot           bool
	State, Power   string // Such as Succeeded and running.
	Image, Version string // The image's version alone, and the kubelet's.
	Outdated       bool   // Its image is not the latest.
	Joined         bool   // Its Node has registered since it last booted.
	Surge          bool   // AKS made it for an upgrade.
	Tags           map[string]string
	Created        time.Time
	BootTime       time.Duration // The time drawn for its last boot.
	Boots          int           // Since the scenario began.
	Actions        Actions
}

// Machine is a machine of a Machines pool.
type Machine struct {
	ID, Name, Node, Pool string
	VM                   string // The ID of its VM; empty if it has none.
	Size, Zone, State    string
	Tags                 map[string]string
}

// Part is a NIC, disk, public IP or VM extension.
type Part struct {
	ID, Name string
	// AttachedTo is the ID of what uses it, if anything does.
	AttachedTo string
	Deleting   bool
	Tags       map[string]string
}

// Pool is a pool of any kind.
type Pool struct {
	// Spec is the scenario's, with later changes to its limits, labels and taints.
	Spec    scenario.Pool
	Cluster string
	// Count is what Azure is asked to hold: an AKS pool's count, or the number that are not being deleted.
	Count int
	// InAzure counts every VM and machine, whether it is creating, failed or deleting.
	InAzure int
	// State is the agent pool's or the scale set's provisioning state.
	State                       string
	Image, LatestImage, Version string
	// UpgradeSettings are those in force, so an unset drain time-out reads as AKS's default.
	UpgradeSettings UpgradeSettings

	ResourceGroup, SubnetID, ScaleSetID, AgentPoolID, ImageID string
	FreeAddresses                                             int
}

// Observe calls a function after every change, before any other change can happen.
// The function must be quick, and must not call the Cloud's own methods.
func (c *Cloud) Observe(observe func(Truth)) {
	c.update(func() { c.observers = append(c.observers, observe) })
}

// Caller is, within Observe, the User-Agent of the request that made the change.
// It is empty for what Azure does in its own time, and for the Cloud's own methods.
func (t Truth) Caller() string { return t.c.caller }

// VMs returns a pool's VMs, oldest first; for the empty name, all VMs in the order of their IDs.
func (t Truth) VMs(pool string) []VM {
	var found []*virtualMachine
	if pool == "" {
		found = append(all[*virtualMachine](t.c, typeVM, ""), all[*virtualMachine](t.c, typeInstance, "")...)
	} else if p := t.c.pool(pool); p != nil {
		found = p.vms
	}
	vms := make([]VM, len(found))
	for i, vm := range found {
		vms[i] = VM{
			ID: vm.ID, Name: vm.Name, Node: vm.node, Pool: vm.pool.fullName(), Size: vm.offer.size.name, Zone: vm.zone(),
			Location: vm.Location, Spot: vm.offer.spot, State: vm.Properties.ProvisioningState, Power: vm.power,
			Image: vm.imageVersion(), Version: vm.kubelet.version, Outdated: vm.pool != nil && vm.imageVersion() != vm.pool.image.latest(),
			Joined: vm.joined, Surge: vm.surge, Tags: maps.Clone(vm.Tags), Created: vm.created, BootTime: vm.bootTime,
			Boots: vm.boots, Actions: vm.actions,
		}
	}
	return vms
}

// Machines returns the machines of Machines pools, oldest first.
func (t Truth) Machines(pool string) []Machine {
	var machines []Machine
	for _, p := range t.c.pools {
		if p.agent == nil || !p.named(pool) {
			continue
		}
		for _, m := range p.agent.machines {
			entry := Machine{
				ID: m.ID, Name: m.Name, Node: m.Properties.Kubernetes.NodeName, Pool: p.fullName(), Size: m.Properties.Hardware.VMSize,
				Zone: m.zone(), State: m.Properties.ProvisioningState, Tags: maps.Clone(m.Properties.Tags),
			}
			if m.vm != nil && !m.vm.gone {
				entry.VM = m.vm.ID
			}
			machines = append(machines, entry)
		}
	}
	return machines
}

func parts[T resource](c *Cloud, resourceType string, user func(T) *reference) []Part {
	var list []Part
	for _, r := range all[T](c, resourceType, "") {
		part := Part{ID: r.head().ID, Name: r.head().Name, Tags: maps.Clone(r.head().Tags)}
		if ref := user(r); ref != nil {
			part.AttachedTo = ref.ID
		}
		switch r := any(r).(type) {
		case *networkInterface:
			part.Deleting = r.Properties.ProvisioningState == stateDeleting
		case *disk:
			part.Deleting = r.Properties.ProvisioningState == stateDeleting
		case *publicIP:
			part.Deleting = r.Properties.ProvisioningState == stateDeleting
		}
		list = append(list, part)
	}
	return list
}

// NICs returns all NICs but those inside Uniform scale sets.
func (t Truth) NICs() []Part {
	return parts(t.c, typeNIC, func(n *networkInterface) *reference {
		return cmp.Or(n.Properties.VirtualMachine, n.Properties.PrivateEndpoint)
	})
}

// Disks returns all managed disks.
func (t Truth) Disks() []Part {
	return parts(t.c, typeDisk, func(d *disk) *reference { return &reference{d.ManagedBy} })
}

// PublicIPs returns all public IP addresses.
func (t Truth) PublicIPs() []Part {
	return parts(t.c, typePublicIP, func(ip *publicIP) *reference {
		return cmp.Or(ip.Properties.IPConfiguration, ip.Properties.NATGateway)
	})
}

// Extensions returns all VM extensions.
func (t Truth) Extensions() []Part {
	return parts(t.c, typeExtension, func(e *generic) *reference { return &reference{parent(e.ID, 2)} })
}

// Exists reports whether there is a resource with that ID.
func (t Truth) Exists(id string) bool { return find[resource](t.c, id) != nil }

// Pool returns the first pool that the name covers, or the zero Pool.
func (t Truth) Pool(name string) Pool {
	p := t.c.pool(name)
	if p == nil {
		return Pool{}
	}
	truth := Pool{
		Spec: p.Pool, Cluster: p.cluster.Name, Count: len(p.live()), InAzure: len(p.vms),
		Image: p.imageVersion, LatestImage: p.image.latest(), Version: p.version,
		ResourceGroup: p.group, SubnetID: p.subnet.id, ImageID: p.image.id, FreeAddresses: p.subnet.limit() - p.subnet.used,
	}
	if p.set != nil {
		truth.ScaleSetID, truth.State = p.set.ID, p.set.state()
		_, truth.Image, _ = t.c.resolveImage(p.set.Properties.VirtualMachineProfile.StorageProfile.ImageReference)
	}
	if p.agent != nil {
		truth.AgentPoolID, truth.State = p.agent.ID, p.agent.Properties.ProvisioningState
	}
	if p.rolledByAKS() {
		truth.Count, truth.UpgradeSettings = p.agent.count(), *p.agent.Properties.UpgradeSettings
		truth.UpgradeSettings.DrainTimeoutInMinutes = p.drainMinutes()
	}
	if p.Kind == scenario.AKSMachines {
		truth.InAzure = len(p.agent.machines)
		truth.Count = len(slices.DeleteFunc(slices.Clone(p.agent.machines), func(m *machine) bool { return m.Properties.ProvisioningState == stateDeleting }))
	}
	return truth
}

func (c *Cloud) pool(name string) *pool {
	if i := slices.IndexFunc(c.pools, func(p *pool) bool { return p.named(name) }); i >= 0 {
		return c.pools[i]
	}
	return nil
}

// VMs is Truth.VMs, now.
func (c *Cloud) VMs(pool string) []VM { return locked(c, func() []VM { return Truth{c}.VMs(pool) }) }

// Machines is Truth.Machines, now.
func (c *Cloud) Machines(pool string) []Machine {
	return locked(c, func() []Machine { return Truth{c}.Machines(pool) })
}

// NICs is Truth.NICs, now.
func (c *Cloud) NICs() []Part { return locked(c, Truth{c}.NICs) }

// Disks is Truth.Disks, now.
func (c *Cloud) Disks() []Part { return locked(c, Truth{c}.Disks) }

// PublicIPs is Truth.PublicIPs, now.
func (c *Cloud) PublicIPs() []Part { return locked(c, Truth{c}.PublicIPs) }

// Extensions is Truth.Extensions, now.
func (c *Cloud) Extensions() []Part { return locked(c, Truth{c}.Extensions) }

// Exists is Truth.Exists, now.
func (c *Cloud) Exists(id string) bool { return locked(c, func() bool { return Truth{c}.Exists(id) }) }

// Pool is Truth.Pool, now.
func (c *Cloud) Pool(name string) Pool { return locked(c, func() Pool { return Truth{c}.Pool(name) }) }

// BootTimes returns every boot time drawn for a pool so far, in order. They depend on the seed and the pool's name alone.
func (c *Cloud) BootTimes(pool string) (drawn []time.Duration) {
	c.update(func() {
		if p := c.pool(pool); p != nil {
			drawn = slices.Clone(p.bootTimes)
		}
	})
	return drawn
}

// SubnetID returns the ID of a subnet of one of the scenario's clusters.
func (c *Cloud) SubnetID(clusterName, subnetName string) string {
	cl := c.cluster(clusterName)
	spec, _ := cl.Subnet(subnetName)
	return cl.subnetID(spec)
}
