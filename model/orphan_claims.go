package model

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Claims gathers who still wants a cluster's machines and their parts.
type Claims struct {
	asked []string
	// A key is a resource's ID.Key, a public address, a machine's lower-cased name, or what aksMachineKey gives.
	on    map[string][]claim
	nodes []keyed[Node]
	jobs  map[string]string // what keeps each job alive, in words
	// JournalsUnreadable means that some job on this machine cannot be asked.
	JournalsUnreadable bool
	// Managed means that the management cluster's Machines are among the claims.
	Managed bool
}

type claim struct {
	words string
	kinds []OrphanKind
}

var (
	claimsVM    = []OrphanKind{OrphanVM}
	claimsAzure = []OrphanKind{OrphanVM, OrphanNIC, OrphanDisk, OrphanIP}
)

// NewClaims returns Claims with nobody asked yet.
func NewClaims() *Claims {
	return &Claims{on: map[string][]claim{}, jobs: map[string]string{}}
}

func (c *Claims) add(words string, kinds []OrphanKind, keys ...string) {
	for _, key := range keys {
		key = strings.ToLower(key)
		if key != "" {
			c.on[key] = append(c.on[key], claim{words, kinds})
		}
	}
}

// AddNodes adds the cluster's Nodes. One that is not Ready may have outlived
// its VM, so it does not keep that VM's parts.
func (c *Claims) AddNodes(nodes []*Node) {
	c.asked = append(c.asked, Count(len(nodes), "Node"))
	for _, node := range nodes {
		kinds := claimsVM
		if node.Ready() {
			kinds = claimsAzure
		}
		c.add("Node "+node.Name, kinds, node.Name, shortHost(node.Name), shortHost(node.Hostname), providerName(node.ProviderID))
		for _, volume := range node.Attached { // kubernetes.io/csi/DRIVER^HANDLE
			_, handle, _ := strings.Cut(volume, "^")
			c.add("Node "+node.Name, kinds, handleKeys(handle)...)
		}
	}
	c.nodes = append(c.nodes, keyNodes(nodes)...)
}

// handleKeys are the keys of what a volume's handle refers to, however it is spelled.
func handleKeys(handle string) []string {
	if handle == "" {
		return nil
	}
	id := string(resourceIn(handle).Key())
	if at := strings.Index(id, "/subscriptions/"); at >= 0 {
		id = id[at:] // it may be a URL
	}
	id, _, _ = strings.Cut(id, "?")
	return []string{handle, id}
}

// aksMachineKey stands for a machine of a Machines-mode pool, whose VM's name holds both names and a hash.
func aksMachineKey(pool, machine string) string {
	if machine == "" {
		return ""
	}
	return "machine " + pool + "/" + machine
}

// AddNodeClaims adds Karpenter's claims, which name a VM before it exists.
func (c *Claims) AddNodeClaims(claims []*NodeClaim) {
	c.asked = append(c.asked, Count(len(claims), "NodeClaim"))
	for _, nc := range claims {
		c.add("NodeClaim "+nc.Name, OrphanKinds, nc.Name, "aks-"+nc.Name, nc.NodeName, providerName(nc.ProviderID),
			aksMachineKey(nc.AKSMachine.Parent().Name(), nc.AKSMachine.Name()))
	}
}

// AddVolumes adds the cluster's persistent volumes, whose disks may have no tags.
func (c *Claims) AddVolumes(volumes []*Volume) {
	c.asked = append(c.asked, Count(len(volumes), "persistent volume"))
	for _, volume := range volumes {
		c.add("persistent volume "+volume.Name, OrphanKinds, handleKeys(volume.Handle)...)
	}
}

// AddManagedMachines adds the Machines of Cluster API or Gardener.
func (c *Claims) AddManagedMachines(context string, machines []ManagedMachine) {
	c.asked, c.Managed = append(c.asked, Count(len(machines), "Machine")+" in context "+context), true
	for _, machine := range machines {
		c.add("Machine "+machine.Name+" in context "+context, OrphanKinds, machine.Name, providerName(machine.ProviderID),
			machine.Infrastructure, windowsName(machine.Infrastructure), machine.NodeName)
	}
}

// windowsName is how Cluster API shortens the name of a Windows VM.
func windowsName(name string) string {
	const longest = 15
	if len(name) <= longest {
		return name
	}
	return strings.TrimSuffix(name[:9], "-") + "-" + name[len(name)-5:]
}

// AddServices adds the cluster's Services, whose public IPs may be unattached and have no tags.
func (c *Claims) AddServices(services []Service) {
	c.asked = append(c.asked, Count(len(services), "Service"))
	for _, service := range services {
		c.add("Service "+service.Name, []OrphanKind{OrphanIP}, service.PublicIPs...)
	}
}

// AddAKSMachines adds the machines of a Machines-mode pool, which keep their parts even when they have failed.
func (c *Claims) AddAKSMachines(pool string, machines []*AKSMachine) {
	c.asked = append(c.asked, Count(len(machines), "AKS machine")+" in pool "+pool)
	for _, machine := range machines {
		c.add("AKS machine "+machine.Name, claimsAzure, providerName(string(machine.VM)), machine.NodeName, aksMachineKey(pool, machine.Name))
	}
}

// AddLeases adds the jobs that any operator is running in the cluster.
func (c *Claims) AddLeases(leases []Lease, now time.Time) {
	c.asked = append(c.asked, "jobs here and elsewhere")
	for _, lease := range leases {
		if lease.Live(now) {
			c.jobs[lease.Job] = "job " + lease.Job + ", run by " + lease.Operator + ","
		}
	}
}

// AddJob adds a job on this machine that is running or can be resumed.
func (c *Claims) AddJob(id, state string, resources []ID) {
	c.jobs[id] = "job " + id + " (" + state + ")"
	for _, resource := range resources {
		c.add(c.jobs[id], OrphanKinds, string(resource))
	}
}

// HasNode reports whether a Node stands for the VM.
func (c *Claims) HasNode(vm *VM) bool {
	return c.nodeOf(vm) != ""
}

// nodeOf names the Node that matches the VM, or is "".
func (c *Claims) nodeOf(vm *VM) string {
	if node, _ := nodeAmong(vm, c.nodes); node != nil {
		return "Node " + node.Name
	}
	return ""
}

// On names who claims the suspect, or is "".
func (c *Claims) On(suspect Suspect) string {
	resource := suspect.Resource()
	keys := append(machineNames(resource.Name), string(resource.ID), resource.Name, resource.ID.Name())
	if match := aksName.FindStringSubmatch(machineName(resource.Name)); match != nil {
		keys = append(keys, aksMachineKey(match[1], match[2]))
	}
	switch {
	case suspect.VM != nil:
		if node := c.nodeOf(suspect.VM); node != "" {
			return node
		}
		keys = append(keys, suspect.VM.ComputerName, shortHost(suspect.VM.ComputerName))
	case suspect.IP != nil:
		keys = append(keys, suspect.IP.Address)
	}
	keys = append(keys, resource.Tags.Get("karpenter.azure.com_aksmachine_nodeclaim"))
	for _, key := range keys {
		for _, claim := range c.on[strings.ToLower(key)] {
			if slices.Contains(claim.kinds, suspect.Kind()) {
				return claim.words
			}
		}
	}
	if job := resource.Tags.Get(TagJob); job != "" {
		return c.jobs[job]
	}
	return ""
}

// userOf names the VM that cites a part or is named like it, other than the one that is going.
func userOf(part Resource, vms []*VM, going ID) string {
	names := machineNames(part.Name)
	for _, vm := range vms {
		if !vm.ID.Is(going) && (containsFold(names, vm.Name) || vm.cites(part.ID)) {
			return "VM " + cmp.Or(vm.Name, vm.ID.Name())
		}
	}
	return ""
}
