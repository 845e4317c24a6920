package azure

import (
	"context"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	// mostUnlisted bounds the VMs that are read one by one, should the graph lack a whole fleet.
	mostUnlisted  = 50
	unlistedEvery = 5 * time.Minute
)

// unlistedVMs asks ARM about the VMs that Nodes name and the graph lacks, since the graph omits
// rows at times. Those whose Nodes still look alive come first.
func (p *Poller) unlistedVMs(pools []*model.Pool) []subject {
	var open, settled []subject
	for _, pool := range pools {
		for _, machine := range pool.Machines {
			if !machine.Unlisted || machine.Phase == model.PhaseDeleting {
				continue
			}
			list := &open
			if machine.Phase == model.PhaseNoVM {
				list = &settled
			}
			if len(*list) < mostUnlisted {
				*list = append(*list, p.unlistedVM(machine))
			}
		}
	}
	all := append(open, settled...)
	return all[:min(len(all), mostUnlisted)]
}

// unlistedVM never fails the feed: without an answer the machine keeps the phase that its Node gives it.
func (p *Poller) unlistedVM(machine *model.Machine) subject {
	return subject{name: "VM " + string(machine.ID.Key()) + " of Node " + machine.Node.UID, every: unlistedEvery, read: func(ctx context.Context) error {
		read := time.Now()
		if vm, err := p.client.ReadVM(ctx, machine.ID); err == nil || model.ClassOf(err) == model.FaultNotFound {
			p.sink.SetVM(machine.ID, vm, read)
		}
		return nil
	}}
}
