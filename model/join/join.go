// Package join puts VMs, AKS machines, Nodes and NodeClaims together into machines,
// and decides the pool, phase and drift of each.
package join

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Pool joins a direct read of a pool to the whole cluster's Nodes and
// NodeClaims, and returns the pool's own machines by name, with their phases and
// their drift from goal. Nodes with no VM are among them.
//
// An empty state means that Azure was not read, so no machine is NoVM, unless
// the pool is of kind vms, where it means that there are no VMs. Keys are
// unique within the result; to follow a machine across reads, use its Ref.
func Pool(pool model.PoolRef, state model.PoolState, nodes []*model.Node, claims []*model.NodeClaim, goal model.Goal, now time.Time) []*model.Machine {
	known := Owners{Agents: map[string]Place{}, ScaleSet: func(id model.ID) *model.ScaleSet {
		if state.ScaleSet != nil && state.ScaleSet.ID.Is(id) {
			return state.ScaleSet
		}
		return nil
	}}
	own := PoolKey{pool.Name, pool.Kind}
	switch {
	case pool.Kind.Has(model.MadeByAKS) || !pool.Kind.Has(model.Listable) && state.Agent != nil:
		known.Agents[pool.Name] = Place{own, pool.Owner, true}
	case pool.Spec != nil:
		known.Specs = []model.PoolSpec{*pool.Spec}
	case pool.Kind.Has(model.ScaleSetModel):
		known.Specs = []model.PoolSpec{{Name: pool.Name, Kind: pool.Kind, ScaleSet: pool.ScaleSet}}
	}

	found := Parts{Claims: model.Map(claims, KeyClaim), Nodes: model.Map(nodes, KeyNode)}
	for _, vm := range state.VMs {
		found.VMs = append(found.VMs, Keyed[model.VM]{vm.ID.Key(), vm})
	}
	for _, machine := range state.Machines {
		found.Listed = append(found.Listed, ListedMachine{Keyed[model.AKSMachine]{machine.VM.Key(), machine}, pool.Name})
	}

	read := ListsAllOf(state, pool)
	drift := Drifter{Kind: pool.Kind, Goal: goal}
	var machines []*model.Machine
	for _, r := range found.Link() {
		if !holds(pool, &r, known.PlaceOf(&r)) {
			continue
		}
		r.Key, r.Cluster, r.Pool, r.Kind = r.FreshKey(pool.Cluster.Name), pool.Cluster.Name, pool.Name, pool.Kind
		r.Describe()
		r.Phase, _ = r.DecidePhase(Certainty{Nodes: true, direct: true, VMGone: read && r.MayLackVM()}, now)
		r.Drift = drift.Of(&r.Machine)
		machines = append(machines, new(r.Machine))
	}
	slices.SortFunc(machines, CompareMachines)
	return machines
}

// ListsAllOf reports whether a machine of the pool that the state lacks is not in Azure.
func ListsAllOf(s model.PoolState, pool model.PoolRef) bool {
	return pool.Kind.Has(model.StandaloneVMs) || pool.Kind.Has(model.Listable) && (s.Agent != nil || s.ScaleSet != nil || s.VMs != nil || s.Machines != nil)
}

// holds reports whether a row of a direct read is the pool's. What Azure lists
// in a pool is its own, unless another controller has labelled or tagged it.
func holds(pool model.PoolRef, r *Row, at Place) bool {
	switch {
	case at.Name == pool.Name && at.Kind == pool.Kind:
		return true
	case !r.InAzure():
		return pool.Kind.Has(model.Listable) && at.Owner == model.OwnerUnknown && pool.ScaleSet.Is(r.ScaleSetID())
	case pool.Kind.Has(model.NodeClaims) || !pool.Kind.Has(model.Listable):
		return false
	}
	return !at.Kind.Has(model.NodeClaims) && at.Owner != model.OwnerClusterAPI && at.Owner != model.OwnerGardener
}

// CompareMachines orders machines by name, and then by key.
func CompareMachines(a, b *model.Machine) int {
	if order := strings.Compare(a.Name, b.Name); order != 0 {
		return order
	}
	return strings.Compare(a.Key, b.Key)
}

// guessName is the Node's name, else the best guess at it.
func (r *Row) guessName() string {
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

// ScaleSetID is the scale set that the machine is in, or "".
func (r *Row) ScaleSetID() model.ID {
	switch {
	case r.VM != nil && r.VM.ScaleSet != "":
		return r.VM.ScaleSet
	case IsInstance(r.VMKey):
		return r.ID.Parent()
	}
	return r.nodeSet
}

// MayLackVM reports whether finding no VM for the Node can mean that it has none, and not only that the match failed.
func (r *Row) MayLackVM() bool {
	return !r.Shadowed && !r.Ambiguous && (r.VMKey != "" || !r.Node.Ready())
}

// IsInstance reports whether a VM's Key is that of an instance in a Uniform scale set.
func IsInstance(key model.ID) bool {
	owner := string(key.Parent())
	return strings.HasSuffix(owner[:max(strings.LastIndexByte(owner, '/'), 0)], "/virtualmachinescalesets")
}

// FreshKey is a key from the part that a machine is likely to have had longest.
func (r *Row) FreshKey(cluster string) string {
	switch {
	case r.Claim != nil:
		return cluster + "/claim/" + r.Claim.Name
	case r.AKS != nil && (r.AKS.State != "" || r.VMKey == ""):
		return cluster + "/machine/" + r.listedIn + "/" + r.AKS.Name
	case r.VMKey != "":
		return cluster + string(r.VMKey)
	}
	return cluster + "/node/" + r.Node.Name
}

var (
	noVM    model.VM
	noAKS   model.AKSMachine
	noNode  model.Node
	noClaim model.NodeClaim
)

// Describe fills the fields that come from the best part that has them.
func (r *Row) Describe() {
	vm, aks, node, claim := cmp.Or(r.VM, &noVM), cmp.Or(r.AKS, &noAKS), cmp.Or(r.Node, &noNode), cmp.Or(r.Claim, &noClaim)
	labels := node.Labels
	r.Name = r.guessName()
	r.Size = cmp.Or(vm.Size, aks.Size, labels["node.kubernetes.io/instance-type"])
	r.Region = cmp.Or(vm.Location, labels["topology.kubernetes.io/region"])
	r.Zone = cmp.Or(vm.Zone, aks.Zone, ZoneOfLabel(labels["topology.kubernetes.io/zone"]))
	r.Spot = vm.Spot || aks.Spot || labels["kubernetes.azure.com/priority"] == "spot" ||
		labels["kubernetes.azure.com/scalesetpriority"] == "spot" || labels["karpenter.sh/capacity-type"] == "spot"
	// After a reimage the Node has the news before the graph does.
	r.Image = cmp.Or(aks.Image, model.Image(labels[model.LabelImage]), vm.Image, claim.Image)
	r.Version = cmp.Or(node.Version, aks.Version)
	if r.Version == "" {
		r.Version = vm.Tags.Get(model.TagVersion)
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
