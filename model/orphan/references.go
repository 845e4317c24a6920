package orphan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// References gathers who still wants a cluster's machines and their parts.
type References struct {
	asked []string
	// A key is a resource's ID.Key, a public address, a machine's lower-cased name, or what aksMachineKey gives.
	on    map[string][]reference
	nodes []join.Keyed[model.Node]
	jobs  map[string]string // what keeps each job alive, in words
	// JournalsUnreadable means that some job on this machine cannot be asked.
	JournalsUnreadable bool
	// Managed means that the management cluster's Machines are among the claims.
	Managed bool
}

type reference struct {
	words string
	kinds []model.OrphanKind
}

var (
	claimsVM    = []model.OrphanKind{model.OrphanVM}
	claimsAzure = []model.OrphanKind{model.OrphanVM, model.OrphanNIC, model.OrphanDisk, model.OrphanIP}
)

// NewReferences returns Claims with nobody asked yet.
func NewReferences() *References {
	return &References{on: map[string][]reference{}, jobs: map[string]string{}}
}

func (c *References) add(words string, kinds []model.OrphanKind, keys ...string) {
	for _, key := range keys {
		key = strings.ToLower(key)
		if key != "" {
			c.on[key] = append(c.on[key], reference{words, kinds})
		}
	}
}

// AddNodes adds the cluster's Nodes. One that is not Ready may have outlived
// its VM, so it does not keep that VM's parts.
func (c *References) AddNodes(nodes []*model.Node) {
	c.asked = append(c.asked, model.Count(len(nodes), "Node"))
	for _, node := range nodes {
		kinds := claimsVM
		if node.Ready() {
			kinds = claimsAzure
		}
		c.add("Node "+node.Name, kinds, node.Name, join.ShortHost(node.Name), join.ShortHost(node.Hostname), model.ProviderName(node.ProviderID))
		for _, volume := range node.Attached { // kubernetes.io/csi/DRIVER^HANDLE
			_, handle, _ := strings.Cut(volume, "^")
			c.add("Node "+node.Name, kinds, handleKeys(handle)...)
		}
	}
	c.nodes = append(c.nodes, join.KeyNodes(nodes)...)
}

// handleKeys are the keys of what a volume's handle refers to, however it is spelled.
func handleKeys(handle string) []string {
	if handle == "" {
		return nil
	}
	id := string(model.ResourceIn(handle).Key())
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
func (c *References) AddNodeClaims(claims []*model.NodeClaim) {
	c.asked = append(c.asked, model.Count(len(claims), "NodeClaim"))
	for _, nc := range claims {
		c.add("NodeClaim "+nc.Name, model.OrphanKinds, nc.Name, "aks-"+nc.Name, nc.NodeName, model.ProviderName(nc.ProviderID),
			aksMachineKey(nc.AKSMachine.Parent().Name(), nc.AKSMachine.Name()))
	}
}

// AddVolumes adds the cluster's persistent volumes, whose disks may have no tags.
func (c *References) AddVolumes(volumes []*model.Volume) {
	c.asked = append(c.asked, model.Count(len(volumes), "persistent volume"))
	for _, volume := range volumes {
		c.add("persistent volume "+volume.Name, model.OrphanKinds, handleKeys(volume.Handle)...)
	}
}

// AddManagedMachines adds the Machines of Cluster API or Gardener.
func (c *References) AddManagedMachines(context string, machines []model.ManagedMachine) {
	c.asked, c.Managed = append(c.asked, model.Count(len(machines), "Machine")+" in context "+context), true
	for _, machine := range machines {
		c.add("Machine "+machine.Name+" in context "+context, model.OrphanKinds, machine.Name, model.ProviderName(machine.ProviderID),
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
func (c *References) AddServices(services []model.Service) {
	c.asked = append(c.asked, model.Count(len(services), "Service"))
	for _, service := range services {
		c.add("Service "+service.Name, []model.OrphanKind{model.OrphanIP}, service.PublicIPs...)
	}
}

// AddAKSMachines adds the machines of a Machines-mode pool, which keep their parts even when they have failed.
func (c *References) AddAKSMachines(pool string, machines []*model.AKSMachine) {
	c.asked = append(c.asked, model.Count(len(machines), "AKS machine")+" in pool "+pool)
	for _, machine := range machines {
		c.add("AKS machine "+machine.Name, claimsAzure, model.ProviderName(string(machine.VM)), machine.NodeName, aksMachineKey(pool, machine.Name))
	}
}

// AddLeases adds the jobs that any operator is running in the cluster.
func (c *References) AddLeases(leases []model.Lease, now time.Time) {
	c.asked = append(c.asked, "jobs here and elsewhere")
	for _, lease := range leases {
		if lease.Live(now) {
			c.jobs[lease.Job] = "job " + lease.Job + ", run by " + lease.Operator + ","
		}
	}
}

// AddJob adds a job on this machine that is running or can be resumed.
func (c *References) AddJob(id, state string, resources []model.ID) {
	c.jobs[id] = "job " + id + " (" + state + ")"
	for _, resource := range resources {
		c.add(c.jobs[id], model.OrphanKinds, string(resource))
	}
}

// HasNode reports whether a Node stands for the VM.
func (c *References) HasNode(vm *model.VM) bool {
	return c.nodeOf(vm) != ""
}

// nodeOf names the Node that matches the VM, or is "".
func (c *References) nodeOf(vm *model.VM) string {
	if node, _ := join.NodeAmong(vm, c.nodes); node != nil {
		return "Node " + node.Name
	}
	return ""
}

// On names who claims the suspect, or is "".
func (c *References) On(suspect Candidate) string {
	resource := suspect.Resource()
	keys := append(machineNames(resource.Name), string(resource.ID), resource.Name, resource.ID.Name())
	if match := join.AKSName.FindStringSubmatch(machineName(resource.Name)); match != nil {
		keys = append(keys, aksMachineKey(match[1], match[2]))
	}
	switch {
	case suspect.VM != nil:
		if node := c.nodeOf(suspect.VM); node != "" {
			return node
		}
		keys = append(keys, suspect.VM.ComputerName, join.ShortHost(suspect.VM.ComputerName))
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
	if job := resource.Tags.Get(model.TagJob); job != "" {
		return c.jobs[job]
	}
	return ""
}

// userOf names the VM that cites a part or is named like it, other than the one that is going.
func userOf(part model.Resource, vms []*model.VM, going model.ID) string {
	names := machineNames(part.Name)
	for _, vm := range vms {
		if !vm.ID.Is(going) && (model.ContainsFold(names, vm.Name) || vm.Cites(part.ID)) {
			return "VM " + cmp.Or(vm.Name, vm.ID.Name())
		}
	}
	return ""
}
