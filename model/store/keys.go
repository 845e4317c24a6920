package store

import (
	"slices"
	"strconv"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// keyMemory is the last join's machines, from which the next takes its keys.
type keyMemory struct {
	machines  []*model.Machine
	positions []position
	byNode    map[string]int
	byPart    map[string]int // made when a machine is not found by its Node
	taken     []bool
	keys      map[string]bool // made when a new key is needed
}

func (v *clusterState) recall() *keyMemory {
	if v.cluster == nil {
		return &keyMemory{}
	}
	return &keyMemory{machines: v.cluster.Machines, positions: v.positions, byNode: v.byNode, taken: make([]bool, len(v.positions))}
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

func (k *keyMemory) find(r *join.Row) (int, bool) {
	if r.Node != nil {
		if i, found := k.byNode[r.Node.Name]; found && !k.taken[i] {
			return i, true
		}
	}
	if k.byPart == nil {
		k.byPart = make(map[string]int, len(k.machines))
		for i, m := range k.machines {
			for _, name := range partNames(m, k.positions[i].VMKey) {
				if name != "" {
					k.byPart[name] = i
				}
			}
		}
	}
	for _, name := range partNames(&r.Machine, r.VMKey) {
		if i, found := k.byPart[name]; found && !k.taken[i] {
			return i, true
		}
	}
	return 0, false
}

// keep gives the row the key that its machine had, if it is not new. It
// returns that machine if nothing about it has changed.
func (k *keyMemory) keep(r *join.Row) *model.Machine {
	i, found := k.find(r)
	if !found {
		return nil
	}
	old := k.machines[i]
	k.taken[i], r.Key = true, old.Key
	if old.VM == r.VM && old.AKS == r.AKS && old.Node == r.Node && old.NIC == r.NIC && old.Claim == r.Claim && old.HealthUnknown == r.HealthUnknown &&
		old.Cluster == r.Cluster && old.Pool == r.Pool && old.Kind == r.Kind && old.Phase == r.Phase && old.ID == r.ID &&
		old.Ambiguous == r.Ambiguous && slices.Equal(old.Unmatched, r.Unmatched) &&
		old.Unlisted == r.Unlisted && old.Load == r.Load && old.LoadKnown == r.LoadKnown && slices.Equal(old.Drift, r.Drift) &&
		old.DriftUnknown == r.DriftUnknown && slices.Equal(old.Health, r.Health) && old.Meter == r.Meter && old.Cost == r.Cost {
		return old
	}
	return nil
}

// newKey is a key that no kept machine has. Call it after every keep.
func (k *keyMemory) newKey(r *join.Row) string {
	if k.keys == nil {
		k.keys = map[string]bool{}
		for i, m := range k.machines {
			if k.taken[i] {
				k.keys[m.Key] = true
			}
		}
	}
	fresh := r.FreshKey(r.Cluster)
	key := fresh
	for n := 2; k.keys[key]; n++ {
		key = fresh + "#" + strconv.Itoa(n)
	}
	k.keys[key] = true
	return key
}
