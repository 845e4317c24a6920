package store

import (
	"slices"
	"strconv"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// keyMemory is the last join's machines, from which the next takes its keys.
type keyMemory struct {
	machines []*model.Machine
	seats    []slot
	byNode   map[string]int
	byPart   map[string]int // made when a machine is not found by its Node
	taken    []bool
	keys     map[string]bool // made when a new key is needed
}

func (v *clusterState) recall() *keyMemory {
	if v.cluster == nil {
		return &keyMemory{}
	}
	return &keyMemory{machines: v.cluster.Machines, seats: v.seats, byNode: v.byNode, taken: make([]bool, len(v.seats))}
}

// partNames identify a machine by its parts other than the Node.
func partNames(m *model.Machine, vmKey model.ID) [3]string {
	names := [3]string{string(vmKey)}
	if m.AKS != nil {
		names[1] = string(m.AKS.ID)
	}
	if m.Claim != nil {
		names[2] = m.Claim.Name
	}
	return names
}

func (b *keyMemory) find(r *join.Row) (int, bool) {
	if r.Node != nil {
		if i, found := b.byNode[r.Node.Name]; found && !b.taken[i] {
			return i, true
		}
	}
	if b.byPart == nil {
		b.byPart = make(map[string]int, len(b.machines))
		for i, m := range b.machines {
			for _, name := range partNames(m, b.seats[i].VMKey) {
				if name != "" {
					b.byPart[name] = i
				}
			}
		}
	}
	for _, name := range partNames(&r.Machine, r.VMKey) {
		if i, found := b.byPart[name]; found && !b.taken[i] {
			return i, true
		}
	}
	return 0, false
}

// keep gives the row the key that its machine had, if it is not new. It
// returns that machine if nothing about it has changed.
func (b *keyMemory) keep(r *join.Row) *model.Machine {
	i, found := b.find(r)
	if !found {
		return nil
	}
	old := b.machines[i]
	b.taken[i], r.Key = true, old.Key
	if old.VM == r.VM && old.AKS == r.AKS && old.Node == r.Node && old.NIC == r.NIC && old.Claim == r.Claim &&
		old.Cluster == r.Cluster && old.Pool == r.Pool && old.Kind == r.Kind && old.Phase == r.Phase && old.ID == r.ID &&
		old.Ambiguous == r.Ambiguous && slices.Equal(old.Unmatched, r.Unmatched) &&
		old.Unlisted == r.Unlisted && old.Load == r.Load && old.LoadKnown == r.LoadKnown && slices.Equal(old.Drift, r.Drift) {
		return old
	}
	return nil
}

// newKey is a key that no kept machine has. Call it after every keep.
func (b *keyMemory) newKey(r *join.Row) string {
	if b.keys == nil {
		b.keys = map[string]bool{}
		for i, m := range b.machines {
			if b.taken[i] {
				b.keys[m.Key] = true
			}
		}
	}
	fresh := r.FreshKey(r.Cluster)
	key := fresh
	for n := 2; b.keys[key]; n++ {
		key = fresh + "#" + strconv.Itoa(n)
	}
	b.keys[key] = true
	return key
}
