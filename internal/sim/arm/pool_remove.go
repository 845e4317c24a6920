package arm

import (
	"fmt"
	"slices"
)

// RemovePool makes an agent pool or a scale set vanish with its machines, as when someone deletes it.
func (c *Cloud) RemovePool(name string) error {
	return c.inNamedPool(name, func(p *pool) error {
		if p.agent == nil && p.set == nil {
			return fmt.Errorf("a pool of kind %s is no one resource", p.Kind)
		}
		if p.agent != nil && p.agent.active != nil {
			p.agent.cancel()
		}
		c.removePool(p)
		return nil
	})
}

func (c *Cloud) removePool(p *pool) {
	for _, vm := range slices.Clone(p.vms) {
		c.removeVM(vm)
	}
	if p.set != nil {
		c.remove(p.set)
	}
	if agent := p.agent; agent != nil {
		for _, m := range agent.machines {
			c.remove(m)
		}
		agent.machines, agent.wanted = nil, nil
		c.touch(agent)
		c.remove(agent)
		p.cluster.pools = slices.DeleteFunc(p.cluster.pools, func(other *pool) bool { return other == p })
	}
}
