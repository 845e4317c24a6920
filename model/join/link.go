package join

import (
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Keyed is a part with the Key of the VM that it is or names, which may be "".
type Keyed[T any] struct {
	Key   model.ID
	Value *T
}

// KeyNode keys a Node by the VM that its providerID names.
func KeyNode(node *model.Node) Keyed[model.Node] {
	return Keyed[model.Node]{model.ProviderVM(node.ProviderID).Key(), node}
}

// KeyClaim keys a NodeClaim by the VM that its providerID names.
func KeyClaim(claim *model.NodeClaim) Keyed[model.NodeClaim] {
	return Keyed[model.NodeClaim]{model.ProviderVM(claim.ProviderID).Key(), claim}
}

// ListedMachine is an entry of an agent pool's machines list.
type ListedMachine struct {
	Keyed[model.AKSMachine]
	AgentPool string
}

// Parts is what the sources hold of one cluster's machines.
type Parts struct {
	VMs    []Keyed[model.VM]
	Listed []ListedMachine
	Nodes  []Keyed[model.Node]
	Claims []Keyed[model.NodeClaim]
	NICOf  func(*Row) *model.NIC // nil if no NICs are known
	// Spare, if set, is memory for the rows: those of an earlier Link, which nothing uses any more.
	Spare []Row
}

// Row is a machine while it is being joined.
type Row struct {
	model.Machine
	Linkage
}

// Linkage is what the join knows of a machine that the Machine does not hold.
type Linkage struct {
	VMKey    model.ID
	listedIn string   // the agent pool whose machines list has it
	Shadowed bool     // its Node names a VM that another Node has taken
	Outlived bool     // its Node names an ID that a later VM has taken
	Weighed  bool     // more than its Node's providerID decided the match, or its failure
	nodeSet  model.ID // the scale set of a Node with no VM and no ID
}

// linker gathers parts into rows.
type linker struct {
	rows  []Row
	byVM  map[model.ID]int
	nicOf func(*Row) *model.NIC
}

// Link puts together the parts that are one machine. The VM's ID decides, and
// other evidence serves only where a part names no known VM.
func (p Parts) Link() []Row {
	size := max(len(p.VMs), len(p.Nodes), len(p.Listed))
	l := linker{rows: slices.Grow(p.Spare[:0], size+size/16), byVM: make(map[model.ID]int, size), nicOf: p.NICOf}
	for _, vm := range p.VMs {
		l.at(vm.Key, vm.Value.ID).VM = vm.Value
	}
	l.linkListed(p.Listed)
	l.linkNodes(p.Nodes)
	l.linkClaims(p.Claims)
	return l.rows
}

// at is the row of a VM, added if it is new. It is valid until the next row is added.
func (l *linker) at(key, id model.ID) *Row {
	i, found := l.byVM[key]
	if !found {
		i = len(l.rows)
		l.rows = append(l.rows, Row{Machine: model.Machine{ID: id}, Linkage: Linkage{VMKey: key}})
		if key != "" {
			l.byVM[key] = i
		}
	}
	return &l.rows[i]
}

// index maps the names that a function gives to their rows.
func (l *linker) index(names func(*Row) []string) map[string]int {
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

func (l *linker) linkListed(listed []ListedMachine) {
	var byName map[string]int
	for _, machine := range listed {
		if machine.Key == "" && byName == nil {
			byName = l.index(func(r *Row) []string {
				if match := AKSName.FindStringSubmatch(r.ID.Name()); match != nil && match[2] != "" {
					return []string{match[1] + "/" + match[2]}
				}
				return nil
			})
		}
		var r *Row
		if machine.Key == "" {
			if i, found := byName[strings.ToLower(machine.AgentPool+"/"+machine.Value.Name)]; found && l.rows[i].AKS == nil {
				r = &l.rows[i]
			}
		}
		if r == nil {
			r = l.at(machine.Key, machine.Value.VM)
		}
		r.AKS, r.listedIn = machine.Value, machine.AgentPool
	}
}

func (l *linker) linkNodes(nodes []Keyed[model.Node]) {
	for _, r := range l.matchNodes(l.assignByID(nodes)) {
		if i, found := l.byVM[r.VMKey]; found {
			l.assignNode(i, r.Node)
			l.rows[i].Ambiguous, l.rows[i].Weighed = l.rows[i].Ambiguous || r.Ambiguous, true
		} else {
			*l.at(r.VMKey, r.ID) = r
		}
	}
	l.placeByHostName()
}

// assignByID assigns the Nodes whose providerID names a known VM, and returns the others.
func (l *linker) assignByID(nodes []Keyed[model.Node]) (others []Keyed[model.Node]) {
	for _, node := range nodes {
		i, found := l.byVM[node.Key]
		switch {
		case !found:
			others = append(others, node)
		case !outlived(node.Value, l.rows[i].VM):
			l.assignNode(i, node.Value)
		case node.Value.Ready(): // its kubelet may be the new VM's, with a status yet to be posted
			l.assignNode(i, node.Value)
			l.rows[i].Weighed = true
		default:
			l.rows = append(l.rows, Row{Machine: model.Machine{Node: node.Value}, Linkage: Linkage{Outlived: true, Weighed: true, nodeSet: l.rows[i].ScaleSetID()}})
		}
	}
	return others
}

// assignNode gives a row its Node. Of two Nodes that name one VM the later is its
// own, and the earlier gets a row to itself.
func (l *linker) assignNode(i int, node *model.Node) {
	if earlier := l.rows[i].Node; earlier != nil {
		if laterNode(earlier, node) {
			earlier, node = node, earlier
		}
		l.rows = append(l.rows, Row{Machine: model.Machine{Node: earlier}, Linkage: Linkage{Shadowed: true}})
	}
	l.rows[i].Node = node
}

func (l *linker) linkClaims(claims []Keyed[model.NodeClaim]) {
	var byName map[string]int
	for _, entry := range claims {
		claim := entry.Value
		i, found := l.byVM[entry.Key]
		if !found && byName == nil {
			byName = l.index(func(r *Row) []string {
				if r.AKS != nil {
					return []string{r.guessName(), r.ID.Name(), string(r.AKS.ID)}
				}
				return []string{r.guessName(), r.ID.Name()}
			})
		}
		if !found {
			i, found = findByName(byName, string(claim.AKSMachine), claim.NodeName, "aks-"+claim.Name)
		}
		switch {
		case !found:
			l.at(entry.Key, model.ProviderVM(claim.ProviderID)).Claim = claim
		case l.rows[i].Claim == nil:
			l.rows[i].Claim = claim
		default:
			l.at("", "").Claim = claim
		}
	}
}
