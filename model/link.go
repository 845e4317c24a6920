package model

import "strings"

// keyed is a part with the Key of the VM that it is or names, which may be "".
type keyed[T any] struct {
	key   ID
	value *T
}

func keyNode(node *Node) keyed[Node] { return keyed[Node]{ProviderVM(node.ProviderID).Key(), node} }

func keyNodes(nodes []*Node) []keyed[Node] {
	keys := make([]keyed[Node], len(nodes))
	for i, node := range nodes {
		keys[i] = keyNode(node)
	}
	return keys
}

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
	nicOf  func(*row) *NIC // nil if no NICs are known
}

// row is a machine while it is being joined.
type row struct {
	Machine
	linkage
}

// linkage is what the join knows of a machine that the Machine does not hold.
type linkage struct {
	vmKey    ID
	listedIn string // the agent pool whose machines list has it
	shadowed bool   // its Node names a VM that another Node has taken
	outlived bool   // its Node names an ID that a later VM has taken
	weighed  bool   // more than its Node's providerID decided the match, or its failure
	nodeSet  ID     // the scale set of a Node with no VM and no ID
}

// linker gathers parts into rows.
type linker struct {
	rows  []row
	byVM  map[ID]int
	nicOf func(*row) *NIC
}

// link puts together the parts that are one machine. The VM's ID decides, and
// other evidence serves only where a part names no known VM.
func (p parts) link() []row {
	size := max(len(p.vms), len(p.nodes), len(p.listed))
	l := linker{rows: make([]row, 0, size+size/16), byVM: make(map[ID]int, size), nicOf: p.nicOf}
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
		l.rows = append(l.rows, row{Machine: Machine{ID: id}, linkage: linkage{vmKey: key}})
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
	for _, r := range l.matchNodes(l.seatByID(nodes)) {
		if i, found := l.byVM[r.vmKey]; found {
			l.seat(i, r.Node)
			l.rows[i].Ambiguous, l.rows[i].weighed = l.rows[i].Ambiguous || r.Ambiguous, true
		} else {
			*l.at(r.vmKey, r.ID) = r
		}
	}
	l.placeByHostName()
}

// seatByID seats the Nodes whose providerID names a known VM, and returns the others.
func (l *linker) seatByID(nodes []keyed[Node]) (others []keyed[Node]) {
	for _, node := range nodes {
		i, found := l.byVM[node.key]
		switch {
		case !found:
			others = append(others, node)
		case !outlived(node.value, l.rows[i].VM):
			l.seat(i, node.value)
		case node.value.Ready(): // its kubelet may be the new VM's, with a status yet to be posted
			l.seat(i, node.value)
			l.rows[i].weighed = true
		default:
			l.rows = append(l.rows, row{Machine: Machine{Node: node.value}, linkage: linkage{outlived: true, weighed: true, nodeSet: l.rows[i].scaleSet()}})
		}
	}
	return others
}

// seat gives a row its Node. Of two Nodes that name one VM the later is its
// own, and the earlier gets a row to itself.
func (l *linker) seat(i int, node *Node) {
	if earlier := l.rows[i].Node; earlier != nil {
		if laterNode(earlier, node) {
			earlier, node = node, earlier
		}
		l.rows = append(l.rows, row{Machine: Machine{Node: earlier}, linkage: linkage{shadowed: true}})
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
