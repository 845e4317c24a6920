package orphan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// References gathers what still refers to a cluster's machines and their parts.
type References struct {
	asked []string
	// A key is a resource's ID.Key, a public address, a machine's lower-cased name, or what aksMachineKey gives.
	on    map[string][]reference
	nodes []join.Keyed[model.Node]
	jobs  map[string]string // what keeps each job alive, in words
	// JournalsUnreadable means that some job on this machine cannot be asked.
	JournalsUnreadable bool
	// Managed means that the management cluster's Machines have been asked.
	Managed bool
}

type reference struct {
	words string
	kinds []model.OrphanKind
}

var (
	keepsVM    = []model.OrphanKind{model.OrphanVM}
	keepsAzure = []model.OrphanKind{model.OrphanVM, model.OrphanNIC, model.OrphanDisk, model.OrphanIP}
)

// NewReferences returns References with nobody asked yet.
func NewReferences() *References {
	return &References{on: map[string][]reference{}, jobs: map[string]string{}}
}

func (r *References) add(words string, kinds []model.OrphanKind, keys ...string) {
	for _, key := range keys {
		key = strings.ToLower(key)
		if key != "" {
			r.on[key] = append(r.on[key], reference{words, kinds})
		}
	}
}

// AddNodes adds the cluster's Nodes. One that is not Ready may have outlived
// its VM, so it does not keep that VM's parts.
func (r *References) AddNodes(nodes []*model.Node) {
	r.asked = append(r.asked, model.Count(len(nodes), "Node"))
	for _, node := range nodes {
		kinds := keepsVM
		if node.Ready() {
			kinds = keepsAzure
		}
		r.add("Node "+node.Name, kinds, node.Name, join.ShortHost(node.Name), join.ShortHost(node.Hostname), model.ProviderName(node.ProviderID))
		for _, volume := range node.Attached { // kubernetes.io/csi/DRIVER^HANDLE
			_, handle, _ := strings.Cut(volume, "^")
			r.add("Node "+node.Name, kinds, handleKeys(handle)...)
		}
	}
	r.nodes = append(r.nodes, model.Map(nodes, join.KeyNode)...)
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

// AddNodeClaims adds Karpenter's NodeClaims, which name a VM before it exists.
func (r *References) AddNodeClaims(claims []*model.NodeClaim) {
	r.asked = append(r.asked, model.Count(len(claims), "NodeClaim"))
	for _, nc := range claims {
		r.add("NodeClaim "+nc.Name, model.OrphanKinds, nc.Name, "aks-"+nc.Name, nc.NodeName, model.ProviderName(nc.ProviderID),
			aksMachineKey(nc.AKSMachine.Parent().Name(), nc.AKSMachine.Name()))
	}
}

// AddVolumes adds the cluster's persistent volumes, whose disks may have no tags.
func (r *References) AddVolumes(volumes []*model.Volume) {
	r.asked = append(r.asked, model.Count(len(volumes), "persistent volume"))
	for _, volume := range volumes {
		r.add("persistent volume "+volume.Name, model.OrphanKinds, handleKeys(volume.Handle)...)
	}
}

// AddManagedMachines adds the Machines of Cluster API or Gardener.
func (r *References) AddManagedMachines(context string, machines []model.ManagedMachine) {
	r.asked, r.Managed = append(r.asked, model.Count(len(machines), "Machine")+" in context "+context), true
	for _, machine := range machines {
		r.add("Machine "+machine.Name+" in context "+context, model.OrphanKinds, machine.Name, model.ProviderName(machine.ProviderID),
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
func (r *References) AddServices(services []model.Service) {
	r.asked = append(r.asked, model.Count(len(services), "Service"))
	for _, service := range services {
		r.add("Service "+service.Name, []model.OrphanKind{model.OrphanIP}, service.PublicIPs...)
	}
}

// AddAKSMachines adds the machines of a Machines-mode pool, which keep their parts even when they have failed.
func (r *References) AddAKSMachines(pool string, machines []*model.AKSMachine) {
	r.asked = append(r.asked, model.Count(len(machines), "AKS machine")+" in pool "+pool)
	for _, machine := range machines {
		r.add("AKS machine "+machine.Name, keepsAzure, model.ProviderName(string(machine.VM)), machine.NodeName, aksMachineKey(pool, machine.Name))
	}
}

// AddLeases adds the jobs that any operator is running in the cluster.
func (r *References) AddLeases(leases []model.Lease, now time.Time) {
	r.asked = append(r.asked, "jobs here and elsewhere")
	for _, lease := range leases {
		if lease.Live(now) {
			r.jobs[lease.Job] = "job " + lease.Job + ", run by " + lease.Operator + ","
		}
	}
}

// AddJob adds a job on this machine that is running or can be resumed.
func (r *References) AddJob(id, state string, resources []model.ID) {
	r.jobs[id] = "job " + id + " (" + state + ")"
	for _, resource := range resources {
		r.add(r.jobs[id], model.OrphanKinds, string(resource))
	}
}

// HasNode reports whether a Node stands for the VM.
func (r *References) HasNode(vm *model.VM) bool {
	node, _ := join.NodeAmong(vm, r.nodes)
	return node != nil
}

// On names who refers to the candidate, or is "".
func (r *References) On(candidate Candidate) string {
	resource := candidate.Resource()
	keys := append(machineNames(resource.Name), string(resource.ID), resource.Name, resource.ID.Name())
	if match := join.AKSName.FindStringSubmatch(machineName(resource.Name)); match != nil {
		keys = append(keys, aksMachineKey(match[1], match[2]))
	}
	switch {
	case candidate.VM != nil:
		if node, _ := join.NodeAmong(candidate.VM, r.nodes); node != nil {
			return "Node " + node.Name
		}
		keys = append(keys, candidate.VM.ComputerName, join.ShortHost(candidate.VM.ComputerName))
	case candidate.IP != nil:
		keys = append(keys, candidate.IP.Address)
	}
	keys = append(keys, resource.Tags.Get("karpenter.azure.com_aksmachine_nodeclaim"))
	for _, key := range keys {
		for _, ref := range r.on[strings.ToLower(key)] {
			if slices.Contains(ref.kinds, candidate.Kind()) {
				return ref.words
			}
		}
	}
	if job := resource.Tags.Get(model.TagJob); job != "" {
		return r.jobs[job]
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
