package model

import (
	"cmp"
	"strings"
)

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
