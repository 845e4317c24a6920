package migrate

import (
	"context"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// suggest offers sizes for the new pool. It leaves out those that cannot hold the pool's ephemeral OS disk.
func suggest(ctx context.Context, env *ops.Env, request Request, _ string) (option.Suggestions, error) {
	pool, err := env.Fleet.Snapshot().FindPool(request.Pool)
	if err != nil || pool.Agent == nil || !pool.Kind.Has(model.RolledByAKS) {
		return option.Suggestions{}, err
	}
	return grow.SuggestSizes(ctx, env, grow.SizeQuery{
		Pool: pool, Zones: request.Zones, Count: max(request.Count, 1),
		Keep: func(size model.Size) bool { return !lacksDiskRoom(pool.Agent, size) },
	})
}

// lacksDiskRoom reports whether the size is known not to hold the pool's ephemeral OS disk.
func lacksDiskRoom(agent *model.AgentPool, size model.Size) bool {
	room, known := size.EphemeralOSGB.Get()
	return agent.EphemeralOS && known && (room == 0 || room < agent.OSDiskGB)
}
