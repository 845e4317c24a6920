package azure

import (
	"slices"
	"sync"

	"github.com/fleettui/fleettui/model"
)

// rosters remembers the machines lists of the pools that AKS rolls. Such a list only gives
// AKS's name for each VM, which never changes, and it costs two calls or more of the one
// a second that AKS allows a subscription.
type rosters struct {
	mu     sync.Mutex
	byPool map[model.ID][]*model.AKSMachine
}

func rosterKey(pool model.PoolRef) model.ID { return pool.Cluster.ID.Key() + model.ID("/"+pool.Name) }

func (r *rosters) of(pool model.PoolRef) []*model.AKSMachine {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byPool[rosterKey(pool)]
}

func (r *rosters) set(pool model.PoolRef, machines []*model.AKSMachine) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byPool == nil {
		r.byPool = map[model.ID][]*model.AKSMachine{}
	}
	r.byPool[rosterKey(pool)] = slices.Clone(machines)
}

// machinesOf picks each VM's machine from a roster, and reports whether every VM has one.
func machinesOf(vms []*model.VM, roster []*model.AKSMachine) (machines []*model.AKSMachine, complete bool) {
	byVM := make(map[model.ID]*model.AKSMachine, len(roster))
	for _, machine := range roster {
		byVM[machine.VM.Key()] = machine
	}
	for _, vm := range vms {
		machine := byVM[vm.ID.Key()]
		if machine == nil {
			return nil, false
		}
		machines = append(machines, machine)
	}
	return machines, true
}
