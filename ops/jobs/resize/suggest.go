package resize

import (
	"cmp"
	"context"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

func suggestForCreate(ctx context.Context, env *ops.Env, request CreateRequest, _ string) (option.Suggestions, error) {
	return suggestSizes(ctx, env, request.Pool, request.Count, request.Grow)
}

func suggestForScale(ctx context.Context, env *ops.Env, request ScaleRequest, _ string) (option.Suggestions, error) {
	return suggestSizes(ctx, env, request.Pool, 1, request.Grow)
}

func suggestSizes(ctx context.Context, env *ops.Env, name string, count int, options grow.Options) (option.Suggestions, error) {
	pool, err := env.Fleet.Snapshot().FindPool(name)
	if err != nil || pool.Kind.Has(model.GrowsByCount) { // a count picks no size
		return option.Suggestions{}, err
	}
	return grow.SuggestSizes(ctx, env, grow.SizeQuery{Pool: pool, Region: cmp.Or(options.Regions...), Zones: options.Zones, Spot: options.Spot, Count: count})
}
