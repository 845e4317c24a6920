package graph

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model/diagnose"

	"github.com/fleettui/fleettui/model"
)

const (
	// maxUnlisted bounds the VMs that are read one by one, should the graph lack a whole fleet.
	maxUnlisted       = 50
	unlistedEvery     = 5 * time.Minute
	instanceNICsEvery = 30 * time.Second
)

// unlistedVMs asks ARM about the VMs that Nodes name and the graph lacks, since the graph omits
// rows at times. Those whose Nodes still look alive come first.
func (p *Poller) unlistedVMs(pools []*model.Pool) []directRead {
	var open, settled []directRead
	for _, pool := range pools {
		for _, machine := range pool.Machines {
			if !machine.Unlisted || machine.Phase == model.PhaseDeleting {
				continue
			}
			list := &open
			if machine.Phase == model.PhaseNoVM {
				list = &settled
			}
			if len(*list) < maxUnlisted {
				*list = append(*list, p.unlistedVM(machine))
			}
		}
	}
	all := append(open, settled...)
	return all[:min(len(all), maxUnlisted)]
}

// unlistedVM never fails the feed: without an answer the machine keeps the phase that its Node gives it.
func (p *Poller) unlistedVM(machine *model.Machine) directRead {
	return directRead{name: "VM " + string(machine.ID.Key()) + " of Node " + machine.Node.UID, every: unlistedEvery, read: func(ctx context.Context) error {
		read := time.Now()
		if vm, err := p.client.ReadVM(ctx, machine.ID); err == nil || model.ClassOf(err) == model.FaultNotFound {
			p.sink.SetVM(machine.ID, vm, read)
		}
		return nil
	}}
}

// instanceNICs reads the NICs, which the graph's feed lacks, of the Uniform scale sets that have an unmatched machine.
// It never fails the feed: without an answer the machines stay unmatched.
func (p *Poller) instanceNICs(pools []*model.Pool) []directRead {
	var reads []directRead
	for _, pool := range pools {
		machines := diagnose.UnmatchedIn(pool)
		i := slices.IndexFunc(machines, func(m *model.Machine) bool { return m.ID.Type() == model.TypeInstance })
		if i < 0 {
			continue
		}
		set := machines[i].ID.Parent()
		reads = append(reads, directRead{name: "NICs of " + strings.ToLower(string(set)), every: instanceNICsEvery, read: func(ctx context.Context) error {
			read := time.Now()
			if nics, err := p.client.ListNICs(ctx, set); err == nil {
				p.sink.SetInstanceNICs(set, nics, read)
			}
			return nil
		}})
	}
	return reads
}
