package azure

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fleettui/fleettui/model"
)

// capacityFeed reads the use of the subnets and vCPU quotas that the pools draw on.
func (p *Poller) capacityFeed() *directFeed {
	room := &room{sink: p.sink, parts: map[string]model.Capacity{}}
	every := 4 * p.options.Interval
	return p.directFeed(model.FeedCapacity, func(pools []*model.Pool) []subject {
		reads, inUse := map[string]func(context.Context) (model.Capacity, error){}, map[model.ID]bool{}
		for _, pool := range pools {
			for _, in := range regionsOf(pool) {
				reads["quota in "+in.Location+" of "+strings.ToLower(in.Subscription)] = func(ctx context.Context) (model.Capacity, error) {
					quotas, err := p.client.Quotas(ctx, in)
					return model.Capacity{Quotas: quotas}, err
				}
			}
			for _, subnet := range append(slices.Clone(pool.Subnets), value(pool.Agent).PodSubnet) {
				if subnet.Type() != model.TypeSubnet {
					continue
				}
				inUse[subnet.Key()] = true
				reads["network "+string(subnet.Parent().Key())] = func(ctx context.Context) (model.Capacity, error) {
					subnets, err := p.client.networkUsage(ctx, subnet.Parent())
					return model.Capacity{Subnets: subnets}, err
				}
			}
		}
		room.keep(inUse, func(name string) bool { return reads[name] != nil })

		var subjects []subject
		for name, read := range reads {
			subjects = append(subjects, subject{name: name, every: every, read: func(ctx context.Context) error {
				part, err := read(ctx)
				if err == nil {
					room.set(name, part)
				}
				return err
			}})
		}
		return subjects
	})
}

// room puts together the parts of the fleet's capacity as they are read.
type room struct {
	sink model.CloudSink

	mu    sync.Mutex
	inUse map[model.ID]bool
	parts map[string]model.Capacity
}

// keep narrows the capacity to what the pools now use.
func (r *room) keep(inUse map[model.ID]bool, wanted func(name string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(r.parts)
	maps.DeleteFunc(r.parts, func(name string, _ model.Capacity) bool { return !wanted(name) })
	if len(r.parts) != before || !maps.Equal(r.inUse, inUse) {
		r.inUse = inUse
		r.publish()
	}
}

func (r *room) set(name string, part model.Capacity) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.parts[name] = part
	r.publish()
}

func (r *room) publish() {
	var whole model.Capacity
	for _, name := range slices.Sorted(maps.Keys(r.parts)) {
		whole.Quotas = append(whole.Quotas, r.parts[name].Quotas...)
		for _, subnet := range r.parts[name].Subnets {
			if r.inUse[subnet.ID.Key()] {
				whole.Subnets = append(whole.Subnets, subnet)
			}
		}
	}
	r.sink.SetCapacity(whole)
}
