package model

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// JoinPool joins a direct read of a pool to the whole cluster's Nodes and
// claims, and returns the pool's own machines by name, with their phases and
// their drift from goal. Nodes with no VM are among them.
//
// An empty state means that Azure was not read, so no machine is NoVM, unless
// the pool is of kind vms, where it means that there are no VMs. Keys are
// unique within the result; to follow a machine across reads, use its Ref.
func JoinPool(pool PoolRef, state PoolState, nodes []*Node, claims []*NodeClaim, goal Goal, now time.Time) []*Machine {
	known := owners{agents: map[string]place{}, scaleSet: func(id ID) *ScaleSet {
		if state.ScaleSet != nil && state.ScaleSet.ID.Is(id) {
			return state.ScaleSet
		}
		return nil
	}}
	own := poolKey{pool.Name, pool.Kind}
	switch {
	case pool.Kind.RolledByAKS() || pool.Kind == KindAKSMachines || pool.Kind == KindForeign && state.Agent != nil:
		known.agents[pool.Name] = place{own, pool.Owner, true}
	case pool.Spec != nil:
		known.specs = []PoolSpec{*pool.Spec}
	case pool.Kind == KindScaleSet:
		known.specs = []PoolSpec{{Name: pool.Name, Kind: pool.Kind, ScaleSet: pool.ScaleSet}}
	}

	found := parts{claims: keyClaims(claims), nodes: keyNodes(nodes)}
	for _, vm := range state.VMs {
		found.vms = append(found.vms, keyed[VM]{vm.ID.Key(), vm})
	}
	for _, machine := range state.Machines {
		found.listed = append(found.listed, listedMachine{keyed[AKSMachine]{machine.VM.Key(), machine}, pool.Name})
	}

	read := listsAllOf(state, pool)
	drift := drifter{kind: pool.Kind, goal: goal}
	var machines []*Machine
	for _, r := range found.link() {
		if !holds(pool, &r, known.placeOf(&r)) {
			continue
		}
		r.Key, r.Cluster, r.Pool, r.Kind = r.freshKey(pool.Cluster.Name), pool.Cluster.Name, pool.Name, pool.Kind
		r.describe()
		r.Phase, _ = r.phase(certainty{nodes: true, direct: true, vmGone: read && r.mayLackVM()}, now)
		r.Drift = drift.of(&r.Machine)
		machines = append(machines, new(r.Machine))
	}
	slices.SortFunc(machines, compareMachines)
	return machines
}

// listsAllOf reports whether a machine of the pool that the state lacks is not in Azure.
func listsAllOf(s PoolState, pool PoolRef) bool {
	return pool.Kind == KindVMs || pool.Kind != KindForeign && (s.Agent != nil || s.ScaleSet != nil || s.VMs != nil || s.Machines != nil)
}

// holds reports whether a row of a direct read is the pool's. What Azure lists
// in a pool is its own, unless another controller has marked it.
func holds(pool PoolRef, r *row, at place) bool {
	switch {
	case at.name == pool.Name && at.kind == pool.Kind:
		return true
	case !r.InAzure():
		return pool.Kind != KindForeign && at.owner == OwnerUnknown && pool.ScaleSet.Is(r.scaleSet())
	case pool.Kind == KindKarpenter || pool.Kind == KindForeign:
		return false
	}
	return at.kind != KindKarpenter && at.owner != OwnerClusterAPI && at.owner != OwnerGardener
}

func compareMachines(a, b *Machine) int {
	if order := strings.Compare(a.Name, b.Name); order != 0 {
		return order
	}
	return strings.Compare(a.Key, b.Key)
}

// name is the Node's name, else the best guess at it.
func (r *row) name() string {
	switch {
	case r.Node != nil:
		return r.Node.Name
	case r.AKS != nil && r.AKS.NodeName != "":
		return r.AKS.NodeName
	case r.VM != nil && r.VM.ComputerName != "":
		return strings.ToLower(r.VM.ComputerName)
	case r.AKS != nil:
		return r.AKS.Name
	case r.VM != nil:
		return strings.ToLower(cmp.Or(r.VM.Name, r.ID.Name()))
	}
	return cmp.Or(r.Claim.NodeName, r.Claim.Name)
}

// scaleSet is the scale set that the machine is in, or "".
func (r *row) scaleSet() ID {
	switch {
	case r.VM != nil && r.VM.ScaleSet != "":
		return r.VM.ScaleSet
	case isInstance(r.vmKey):
		return r.ID.Parent()
	}
	return r.nodeSet
}

// mayLackVM reports whether finding no VM for the Node can mean that it has none, and not only that the match failed.
func (r *row) mayLackVM() bool {
	return !r.shadowed && !r.Ambiguous && (r.vmKey != "" || !r.Node.Ready())
}

// isInstance reports whether a VM's Key is that of an instance in a Uniform scale set.
func isInstance(key ID) bool {
	owner := string(key.Parent())
	return strings.HasSuffix(owner[:max(strings.LastIndexByte(owner, '/'), 0)], "/virtualmachinescalesets")
}

// freshKey is a key from the part that a machine is likely to have had longest.
func (r *row) freshKey(cluster string) string {
	switch {
	case r.Claim != nil:
		return cluster + "/claim/" + r.Claim.Name
	case r.AKS != nil && (r.AKS.State != "" || r.vmKey == ""):
		return cluster + "/machine/" + r.listedIn + "/" + r.AKS.Name
	case r.vmKey != "":
		return cluster + string(r.vmKey)
	}
	return cluster + "/node/" + r.Node.Name
}

var (
	noVM    VM
	noAKS   AKSMachine
	noNode  Node
	noClaim NodeClaim
)

// describe fills the fields that come from the best part that has them.
func (r *row) describe() {
	vm, aks, node, claim := cmp.Or(r.VM, &noVM), cmp.Or(r.AKS, &noAKS), cmp.Or(r.Node, &noNode), cmp.Or(r.Claim, &noClaim)
	labels := node.Labels
	r.Name = r.name()
	r.Size = cmp.Or(vm.Size, aks.Size, labels["node.kubernetes.io/instance-type"])
	r.Region = cmp.Or(vm.Location, labels["topology.kubernetes.io/region"])
	r.Zone = cmp.Or(vm.Zone, aks.Zone, ZoneOfLabel(labels["topology.kubernetes.io/zone"]))
	r.Spot = vm.Spot || aks.Spot || labels["kubernetes.azure.com/priority"] == "spot" ||
		labels["kubernetes.azure.com/scalesetpriority"] == "spot" || labels["karpenter.sh/capacity-type"] == "spot"
	// After a reimage the Node has the news before the graph does.
	r.Image = cmp.Or(aks.Image, Image(labels[LabelImage]), vm.Image, claim.Image)
	r.Version = cmp.Or(node.Version, aks.Version)
	if r.Version == "" {
		r.Version = vm.Tags.Get(TagVersion)
	}
	r.Created = cmp.Or(aks.Created, vm.Created, claim.Created, node.Created)
}

// ZoneOfLabel is the zone in a Node's zone label: "2" for eastus2-2. A bare
// number is a fault domain, which is no zone. Other clouds' zones stay whole.
func ZoneOfLabel(label string) string {
	at := strings.LastIndexByte(label, '-')
	switch last := label[at+1:]; {
	case strings.Trim(last, "0123456789") != "":
		return label
	case at < 0:
		return ""
	default:
		return last
	}
}
