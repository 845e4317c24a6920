package join

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// mostUnmatched bounds Machine.Unmatched, which would otherwise grow with the square of a pool that matches nothing.
const mostUnmatched = 50

// NodeOf finds a VM's Node among all those of a cluster. With none found, it
// lists the Ready Nodes that might still be the VM's. It sees one VM, so it may
// list a Node that Pool matches to another.
func NodeOf(vm *model.VM, nodes []*model.Node) (own *model.Node, unmatched []*model.Node) {
	return NodeAmong(vm, model.Map(nodes, KeyNode))
}

// NodeAmong is NodeOf for a caller that asks about many VMs, and so keys the Nodes once.
func NodeAmong(vm *model.VM, nodes []Keyed[model.Node]) (own *model.Node, unmatched []*model.Node) {
	l := linker{byVM: map[model.ID]int{}}
	l.at(vm.ID.Key(), vm.ID).VM = vm
	l.matchNodes(l.assignByID(nodes))
	return l.rows[0].Node, l.rows[0].Unmatched
}

// candidate is a machine in Azure that has no Ready Node yet.
type candidate struct {
	vmIdentity
	row     int
	matched bool
}

// pairing is a Node and a VM that share a UUID, a host name or an address.
type pairing struct {
	vm         *candidate
	node       *nodeIdentity
	likelihood likelihood
}

// matchNodes assigns, by the other evidence, the Nodes whose providerID names no
// known VM. It returns rows for the rest, and notes which VMs those might be.
func (l *linker) matchNodes(entries []Keyed[model.Node]) []Row {
	var vms []*candidate
	if len(entries) > 0 {
		vms = l.candidates()
	}
	if len(vms) == 0 {
		return model.Map(entries, nodeRow)
	}
	nodes := model.Map(entries, identifyNode)
	pairs := pairUp(vms, nodes)
	assigned := map[*nodeIdentity]bool{}
	for level := uuidAgrees; level >= oneAgrees; level-- {
		for _, p := range unrivalled(pairs, level, assigned) {
			p.vm.matched, assigned[p.node] = true, true
			l.assignByEvidence(p.vm.row, p.node)
		}
	}

	// A Node that names some VM can be another only if they share something, which spares a comparison of all with all.
	paired := map[*nodeIdentity]bool{}
	for _, p := range pairs {
		paired[p.node] = true
	}
	vms = slices.DeleteFunc(vms, func(vm *candidate) bool { return l.rows[vm.row].Node != nil })
	nodes = slices.DeleteFunc(nodes, func(n *nodeIdentity) bool { return assigned[n] })
	slices.SortFunc(nodes, func(a, b *nodeIdentity) int { return strings.Compare(a.node.Name, b.node.Name) })
	rest := make([]Row, 0, len(nodes))
	for _, n := range nodes {
		r := nodeRow(Keyed[model.Node]{n.key, n.node})
		r.Weighed = paired[n] || n.key == "" && !n.notAzure
		if r.Weighed {
			r.Ambiguous = l.noteUnmatched(vms, n)
		}
		rest = append(rest, r)
	}
	return rest
}

func nodeRow(entry Keyed[model.Node]) Row {
	r := Row{Machine: model.Machine{Node: entry.Value}, Linkage: Linkage{VMKey: entry.Key}}
	if entry.Key != "" {
		r.ID = model.ProviderVM(entry.Value.ProviderID)
	}
	return r
}

func (l *linker) candidates() []*candidate {
	var vms []*candidate
	for i := range l.rows {
		if r := &l.rows[i]; r.InAzure() && !r.Node.Ready() {
			if l.nicOf != nil {
				r.NIC = l.nicOf(r)
			}
			vms = append(vms, &candidate{vmIdentity: identifyVM(r), row: i})
		}
	}
	return vms
}

// pairUp lists, once each, the pairs that share something.
func pairUp(vms []*candidate, nodes []*nodeIdentity) []pairing {
	clues := func(i *identity, name string) []string {
		return slices.Concat(i.hosts, i.addresses, []string{i.uuid, name})
	}
	byClue := map[string][]*candidate{}
	for _, vm := range vms {
		for _, clue := range clues(&vm.identity, vm.name) {
			byClue[clue] = append(byClue[clue], vm)
		}
	}
	delete(byClue, "")
	var pairs []pairing
	for _, n := range nodes {
		first := len(pairs)
		for _, clue := range clues(&n.identity, n.key.Name()) {
			for _, vm := range byClue[clue] {
				if !slices.ContainsFunc(pairs[first:], func(p pairing) bool { return p.vm == vm }) {
					pairs = append(pairs, pairing{vm, n, weigh(&vm.vmIdentity, n)})
				}
			}
		}
	}
	return pairs
}

// unrivalled picks the open pairs of one likelihood in which neither side has another as good.
// Of two Nodes a Ready one is the better, and of two with the VM's UUID the later.
func unrivalled(pairs []pairing, level likelihood, assigned map[*nodeIdentity]bool) []pairing {
	better := func(a, b *nodeIdentity) bool {
		if a.ready != b.ready {
			return a.ready
		}
		return level == uuidAgrees && laterNode(a.node, b.node)
	}
	vmsOf, nodesOf := map[*nodeIdentity]int{}, map[*candidate][]*nodeIdentity{}
	var open []pairing
	for _, p := range pairs {
		if p.likelihood >= level && !p.vm.matched && !assigned[p.node] {
			vmsOf[p.node]++
			nodesOf[p.vm] = append(nodesOf[p.vm], p.node)
			open = append(open, p)
		}
	}
	return slices.DeleteFunc(open, func(p pairing) bool {
		return vmsOf[p.node] > 1 || slices.ContainsFunc(nodesOf[p.vm], func(n *nodeIdentity) bool { return n != p.node && !better(p.node, n) })
	})
}

func laterNode(a, b *model.Node) bool {
	return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.Name, b.Name)) > 0
}

// assignByEvidence gives a row a Node. One that names the VM by its ID gives way only to one that is Ready.
func (l *linker) assignByEvidence(i int, n *nodeIdentity) {
	r, own := &l.rows[i], n.node
	if r.VMKey == "" && n.key != "" {
		r.VMKey, r.ID, l.byVM[n.key] = n.key, model.ProviderVM(own.ProviderID), i
	}
	other := r.Node
	if other != nil && !n.ready {
		own, other = other, own
	}
	r.Node, r.Weighed = own, true
	if other != nil {
		l.rows = append(l.rows, Row{Machine: model.Machine{Node: other}, Linkage: Linkage{Shadowed: true, Weighed: true}})
	}
}

// noteUnmatched lists a Ready Node on the running VMs that it might be, and reports whether it might be any VM.
func (l *linker) noteUnmatched(vms []*candidate, n *nodeIdentity) (ambiguous bool) {
	for _, vm := range vms {
		r := &l.rows[vm.row]
		listed := n.ready && len(r.Unmatched) < mostUnmatched && r.mayRunKubelet()
		if (listed || !ambiguous) && weigh(&vm.vmIdentity, n) != ruledOut {
			ambiguous = true
			if listed {
				r.Unmatched = append(r.Unmatched, n.node)
			}
		}
	}
	return ambiguous
}

func (r *Row) mayRunKubelet() bool {
	power := cmp.Or(r.VM, &noVM).Power
	return power != model.PowerStopped && power != model.PowerDeallocated && !cmp.Or(r.AKS, &noAKS).VMGone
}

// placeByHostName finds the scale set of each Node that names no VM and has none, by the prefix of its instances' host names.
func (l *linker) placeByHostName() {
	var sets map[string]model.ID
	for i := range l.rows {
		r := &l.rows[i]
		if r.Node == nil || r.InAzure() || r.VMKey != "" || r.Shadowed || r.Outlived {
			continue
		}
		if sets == nil {
			sets = l.setsByPrefix()
		}
		if n := identifyNode(Keyed[model.Node]{"", r.Node}); !n.notAzure && len(n.hosts) > 0 {
			r.nodeSet = sets[instancePrefix(n.hosts[0])]
		}
	}
}

// setsByPrefix has "" for a prefix that two scale sets share.
func (l *linker) setsByPrefix() map[string]model.ID {
	sets := map[string]model.ID{}
	for i := range l.rows {
		r := &l.rows[i]
		// Where Nodes name their VMs, one that names none is not of the set.
		if r.VM == nil || r.Node != nil && !r.Weighed || r.ScaleSetID() == "" {
			continue
		}
		prefix := instancePrefix(ShortHost(r.VM.ComputerName))
		if known, found := sets[prefix]; !found {
			sets[prefix] = r.ScaleSetID()
		} else if !known.Is(r.ScaleSetID()) {
			sets[prefix] = ""
		}
	}
	delete(sets, "")
	return sets
}

// WhyUnmatched explains that a VM with no known Node might run one of these, which match no VM.
func WhyUnmatched(nodes []*model.Node) string {
	names := model.Map(nodes, func(node *model.Node) string { return node.Name })
	slices.Sort(names)
	if names = slices.Compact(names); len(names) == 1 {
		return "Ready Node " + names[0] + " matches no VM by providerID, system UUID, address or host name, and might run there"
	}
	return "Ready Nodes " + model.List(names, 3) + " match no VM by providerID, system UUID, address or host name, and might run there"
}
