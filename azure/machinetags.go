package azure

import (
	"context"

	"github.com/fleettui/fleettui/model"
)

// MachineTags reads the tags of each resource that RetagMachine would set.
func (c *Client) MachineTags(ctx context.Context, pool model.PoolRef, machine model.MachineRef) ([]model.Tags, error) {
	var all []model.Tags
	// Tags that come back as they were are not written.
	_, err := c.driver(pool).retag(ctx, pool, machine, func(have model.Tags) model.Tags {
		all = append(all, have)
		return have
	})
	return all, err
}
