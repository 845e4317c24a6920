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

	found := parts{claims: keyClaims(claims)}
	for _, vm := range state.VMs {
		found.vms = append(found.vms, keyed[VM]{vm.ID.Key(), vm})
	}
	for _, machine := range state.Machines {
		found.listed = append(found.listed, listedMachine{keyed[AKSMachine]{machine.VM.Key(), machine}, pool.Name})
	}
	for _, node := range nodes {
		found.nodes = append(found.nodes, keyNode(node))
	}

	read := state.listsAllOf(pool)
	drift := drifter{kind: pool.Kind, goal: goal}
	var machines []*Machine
	for _, r := range found.link() {
		if !holds(pool, &r, known.placeOf(&r)) {
			continue
		}
		r.Key, r.Cluster, r.Pool, r.Kind = r.freshKey(pool.Cluster.Name), pool.Cluster.Name, pool.Name, pool.Kind
		r.describe()
		r.Phase, _ = r.phase(certainty{nodes: true, direct: true, vmGone: read && !r.shadowed}, now)
		r.Drift = drift.of(&r.Machine)
		machines = append(machines, new(r.Machine))
	}
	slices.SortFunc(machines, compareMachines)
	return machines
}

// listsAllOf reports whether a machine of the pool that the state lacks is not in Azure.
func (s PoolState) listsAllOf(pool PoolRef) bool {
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

// keyed is a part with the Key of the VM that it is or names, which may be "".
type keyed[T any] struct {
	key   ID
	value *T
}

func keyNode(node *Node) keyed[Node] { return keyed[Node]{ProviderVM(node.ProviderID).Key(), node} }

func keyClaims(claims []*NodeClaim) []keyed[NodeClaim] {
	keys := make([]keyed[NodeClaim], len(claims))
	for i, claim := range claims {
		keys[i] = keyed[NodeClaim]{ProviderVM(claim.ProviderID).Key(), claim}
	}
	return keys
}

type listedMachine struct {
	keyed[AKSMachine]
	pool string
}

// parts is what the sources hold of one cluster's machines.
type parts struct {
	vms    []keyed[VM]
	listed []listedMachine
	nodes  []keyed[Node]
	claims []keyed[NodeClaim]
}

// row is a machine while it is being joined.
type row struct {
	Machine
	vmKey    ID
	listedIn string // the agent pool whose machines list has it
	shadowed bool   // its Node names a VM that a later Node has taken
}

// linker gathers parts into rows.
type linker struct {
	rows []row
	byVM map[ID]int
}

// link puts together the parts that are one machine. The VM's ID decides, and
// names serve only where a part has no ID yet.
func (p parts) link() []row {
	size := max(len(p.vms), len(p.nodes), len(p.listed))
	l := linker{rows: make([]row, 0, size+size/16), byVM: make(map[ID]int, size)}
	for _, vm := range p.vms {
		r := l.at(vm.key, vm.value.ID)
		r.VM = vm.value
	}
	l.linkListed(p.listed)
	l.linkNodes(p.nodes)
	l.linkClaims(p.claims)
	return l.rows
}

// at is the row of a VM, added if it is new. It is valid until the next row is added.
func (l *linker) at(key, id ID) *row {
	i, found := l.byVM[key]
	if !found {
		i = len(l.rows)
		l.rows = append(l.rows, row{Machine: Machine{ID: id}, vmKey: key})
		if key != "" {
			l.byVM[key] = i
		}
	}
	return &l.rows[i]
}

// index maps the names that a function gives to their rows.
func (l *linker) index(names func(*row) []string) map[string]int {
	byName := map[string]int{}
	for i := range l.rows {
		for _, name := range names(&l.rows[i]) {
			if name != "" {
				byName[strings.ToLower(name)] = i
			}
		}
	}
	return byName
}

func findByName(byName map[string]int, names ...string) (int, bool) {
	for _, name := range names {
		if i, found := byName[strings.ToLower(name)]; found {
			return i, true
		}
	}
	return 0, false
}

func (l *linker) linkListed(listed []listedMachine) {
	var byName map[string]int
	for _, machine := range listed {
		if machine.key == "" && byName == nil {
			byName = l.index(func(r *row) []string {
				if match := aksName.FindStringSubmatch(r.ID.Name()); match != nil && match[2] != "" {
					return []string{match[1] + "/" + match[2]}
				}
				return nil
			})
		}
		var r *row
		if machine.key == "" {
			if i, found := byName[strings.ToLower(machine.pool+"/"+machine.value.Name)]; found && l.rows[i].AKS == nil {
				r = &l.rows[i]
			}
		}
		if r == nil {
			r = l.at(machine.key, machine.value.VM)
		}
		r.AKS, r.listedIn = machine.value, machine.pool
	}
}

func (l *linker) linkNodes(nodes []keyed[Node]) {
	var unmatched []keyed[Node]
	for _, node := range nodes {
		if i, found := l.byVM[node.key]; found {
			l.seat(i, node.value)
		} else {
			unmatched = append(unmatched, node)
		}
	}
	if len(unmatched) == 0 {
		return
	}
	byName := l.index(func(r *row) []string {
		if r.Node != nil {
			return nil
		}
		return []string{r.name(), r.ID.Name()}
	})
	for _, node := range unmatched {
		i, found := l.byVM[node.key]
		if !found {
			i, found = byName[strings.ToLower(node.value.Name)]
			// A Node that names some other machine is not this one, whatever it is called.
			found = found && l.rows[i].Node == nil && (node.value.ProviderID == "" || l.rows[i].vmKey == "")
		}
		if !found {
			l.at(node.key, ProviderVM(node.value.ProviderID)).Node = node.value
			continue
		}
		if r := &l.rows[i]; r.vmKey == "" && node.key != "" {
			r.vmKey, r.ID, l.byVM[node.key] = node.key, ProviderVM(node.value.ProviderID), i
		}
		l.seat(i, node.value)
	}
}

// seat gives a row its Node. Of two Nodes that name one VM the later is its
// own, and the earlier gets a row to itself.
func (l *linker) seat(i int, node *Node) {
	if earlier := l.rows[i].Node; earlier != nil {
		if cmp.Or(earlier.Created.Compare(node.Created), strings.Compare(earlier.Name, node.Name)) > 0 {
			earlier, node = node, earlier
		}
		l.rows = append(l.rows, row{Machine: Machine{Node: earlier}, shadowed: true})
	}
	l.rows[i].Node = node
}

func (l *linker) linkClaims(claims []keyed[NodeClaim]) {
	var byName map[string]int
	for _, entry := range claims {
		claim := entry.value
		i, found := l.byVM[entry.key]
		if !found && byName == nil {
			byName = l.index(func(r *row) []string {
				if r.AKS != nil {
					return []string{r.name(), r.ID.Name(), string(r.AKS.ID)}
				}
				return []string{r.name(), r.ID.Name()}
			})
		}
		if !found {
			i, found = findByName(byName, string(claim.AKSMachine), claim.NodeName, "aks-"+claim.Name)
		}
		switch {
		case !found:
			l.at(entry.key, ProviderVM(claim.ProviderID)).Claim = claim
		case l.rows[i].Claim == nil:
			l.rows[i].Claim = claim
		default:
			l.at("", "").Claim = claim
		}
	}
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
	return ""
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
	if r.Version = cmp.Or(node.Version, aks.Version); r.Version == "" {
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
