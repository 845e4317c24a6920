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
	// A key is a resource's ID.Key, or a machine's lower-cased name.
	on    map[string][]claim
	nodes map[string]bool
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
	return &Claims{on: map[string][]claim{}, nodes: map[string]bool{}, jobs: map[string]string{}}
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
		vm := cmp.Or(ID(node.ProviderID).Name(), node.Name)
		c.nodes[strings.ToLower(node.Name)], c.nodes[strings.ToLower(vm)] = true, true
		c.add("Node "+node.Name, kinds, node.Name, vm)
	}
}

// AddNodeClaims adds Karpenter's claims, which name a VM before it exists.
func (c *Claims) AddNodeClaims(claims []*NodeClaim) {
	c.asked = append(c.asked, Count(len(claims), "NodeClaim"))
	for _, nc := range claims {
		c.add("NodeClaim "+nc.Name, OrphanKinds, nc.Name, "aks-"+nc.Name, nc.NodeName, ID(nc.ProviderID).Name())
	}
}

// AddVolumes adds the cluster's persistent volumes, whose disks may have no tags.
func (c *Claims) AddVolumes(volumes []*Volume) {
	c.asked = append(c.asked, Count(len(volumes), "persistent volume"))
	for _, volume := range volumes {
		c.add("persistent volume "+volume.Name, OrphanKinds, volume.Handle)
	}
}

// AddManagedMachines adds the Machines of Cluster API or Gardener.
func (c *Claims) AddManagedMachines(context string, machines []ManagedMachine) {
	c.asked, c.Managed = append(c.asked, Count(len(machines), "Machine")+" in context "+context), true
	for _, machine := range machines {
		c.add("Machine "+machine.Name+" in context "+context, OrphanKinds, machine.Name, ID(machine.ProviderID).Name())
	}
}

// AddAKSMachines adds the machines of a Machines-mode pool, which keep their parts even when they have failed.
func (c *Claims) AddAKSMachines(pool string, machines []*AKSMachine) {
	c.asked = append(c.asked, Count(len(machines), "AKS machine")+" in pool "+pool)
	for _, machine := range machines {
		c.add("AKS machine "+machine.Name, claimsAzure, machine.VM.Name(), machine.NodeName)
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
	return c.nodes[strings.ToLower(vm.Name)] || c.nodes[strings.ToLower(vm.ComputerName)]
}

// On names who claims the suspect, or is "".
func (c *Claims) On(suspect Suspect) string {
	resource := suspect.Resource()
	keys := []string{string(resource.ID), resource.Name, machineName(resource.Name), resource.ID.Name()}
	if suspect.VM != nil {
		keys = append(keys, suspect.VM.ComputerName)
	}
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
	name := machineName(part.Name)
	for _, vm := range vms {
		if !vm.ID.Is(going) && (strings.EqualFold(vm.Name, name) || vm.OSDisk.Is(part.ID) || slices.ContainsFunc(vm.NICs, part.ID.Is)) {
			return "VM " + cmp.Or(vm.Name, vm.ID.Name())
		}
	}
	return ""
}
