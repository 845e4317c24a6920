package graph

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fleettui/fleettui/model"
)

func init() { directFeeds[model.FeedCapacity] = capacityFeed }

// capacityFeed reads the use of the subnets and vCPU quotas that the pools draw on.
func capacityFeed(p *Poller) readLister {
	parts := &capacityParts{sink: p.sink, parts: map[string]model.Capacity{}}
	every := p.interval(model.FeedCapacity)
	return func(pools []*model.Pool) []directRead {
		reads, inUse := map[string]func(context.Context) (model.Capacity, error){}, map[model.ID]bool{}
		for _, pool := range pools {
			for _, in := range regionsOf(pool) {
				reads["quota in "+in.Location+" of "+strings.ToLower(in.Subscription)] = func(ctx context.Context) (model.Capacity, error) {
					quotas, err := p.client.Quotas(ctx, in)
					return model.Capacity{Quotas: quotas}, err
				}
			}
			for _, subnet := range append(slices.Clone(pool.Subnets), cmp.Or(pool.Agent, &model.AgentPool{}).PodSubnet) {
				if subnet.Type() != model.TypeSubnet {
					continue
				}
				inUse[subnet.Key()] = true
				reads["network "+string(subnet.Parent().Key())] = func(ctx context.Context) (model.Capacity, error) {
					subnets, err := p.client.NetworkUsage(ctx, subnet.Parent())
					return model.Capacity{Subnets: subnets}, err
				}
			}
		}
		parts.keep(inUse, func(name string) bool { return reads[name] != nil })

		var all []directRead
		for name, read := range reads {
			all = append(all, directRead{name: name, every: every, read: func(ctx context.Context) error {
				part, err := read(ctx)
				if err == nil {
					parts.set(name, part)
				}
				return err
			}})
		}
		return all
	}
}

// capacityParts puts together the parts of the fleet's capacity as they are read.
type capacityParts struct {
	sink model.CloudSink

	mu    sync.Mutex
	inUse map[model.ID]bool
	parts map[string]model.Capacity
}

// keep narrows the capacity to what the pools now use.
func (r *capacityParts) keep(inUse map[model.ID]bool, wanted func(name string) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(r.parts)
	maps.DeleteFunc(r.parts, func(name string, _ model.Capacity) bool { return !wanted(name) })
	if len(r.parts) != before || !maps.Equal(r.inUse, inUse) {
		r.inUse = inUse
		r.publish()
	}
}

func (r *capacityParts) set(name string, part model.Capacity) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.parts[name] = part
	r.publish()
}

func (r *capacityParts) publish() {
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
