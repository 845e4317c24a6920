package grow

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Goal reads afresh what a machine made now would be. A pool that follows its
// image keeps the version that it uses, unless it uses none yet or a
// maintenance window is open.
func Goal(ctx context.Context, env *ops.Env, cluster ops.Cluster, pool *model.Pool, seen *ops.Observation) (model.Goal, *model.GoalRecord, error) {
	record, err := ops.Patiently(ctx, func(ctx context.Context) (*model.GoalRecord, error) { return cluster.ReadGoal(ctx, pool.Name) })
	if err != nil {
		return model.Goal{}, nil, fmt.Errorf("reading the goal record of pool %s: %w", pool, err)
	}
	goal := model.GoalOf(pool.PoolRef, seen.State, record, "")
	if pool.Kind.Counted() || !model.Follows(pool.PoolRef, record) {
		return goal, record, nil
	}
	inUse := goal.Image.Version() != ""
	if inUse && !windowOpen(ctx, env, pool.Cluster) {
		return goal, record, nil
	}
	latest, err := Latest(ctx, env, pool.PoolRef, goal.Image)
	switch {
	case err == nil && (!inUse || goal.Image.Before(latest)):
		goal.Image = latest
	case err != nil && !inUse && (pool.Kind != model.KindAKSMachines || goal.Image != ""):
		return goal, record, err
	}
	return goal, record, nil // with no image at all, AKS picks its latest
}

// windowOpen takes a window that cannot be read for closed, which keeps the pool as it is.
func windowOpen(ctx context.Context, env *ops.Env, ref model.ClusterRef) bool {
	if cluster := env.Fleet.Snapshot().Cluster(ref.Name); cluster != nil && cluster.Spec != nil && len(cluster.Spec.Windows) > 0 {
		return model.Windows(cluster.Spec.Windows).Open(time.Now())
	}
	if ref.ID == "" {
		return false
	}
	schedules, err := env.Cloud.Maintenance(ctx, ref.ID)
	return err == nil && model.AKSWindows(schedules, false).Open(time.Now())
}

// Latest is the newest version of an image that the pool can use. An AKS pool may leave the image empty.
func Latest(ctx context.Context, env *ops.Env, pool model.PoolRef, image model.Image) (model.Image, error) {
	var latest model.Image
	if image.Source() == model.ImageAKS {
		profile, err := ops.Patiently(ctx, func(ctx context.Context) (model.UpgradeProfile, error) { return env.Cloud.UpgradeProfile(ctx, pool) })
		if err != nil {
			return "", fmt.Errorf("reading the latest image of pool %s: %w", pool, err)
		}
		latest = profile.LatestImage
	} else {
		region := model.Region{Subscription: subscriptionOf(pool), Location: pool.Location}
		if pool.Spec != nil && len(pool.Spec.Template.Regions) > 0 {
			region.Location = cmp.Or(pool.Spec.Template.Regions[0].Region, pool.Location)
		}
		versions, err := ops.Patiently(ctx, func(ctx context.Context) ([]model.Image, error) {
			return env.Cloud.ImageVersions(ctx, region, image.Family())
		})
		if err != nil && model.ClassOf(err) != model.FaultNotFound {
			return "", fmt.Errorf("reading the versions of image %s: %w", image.Family(), err)
		}
		if len(versions) > 0 {
			latest = versions[len(versions)-1]
		}
	}
	if latest == "" || image != "" && !latest.Family().Is(image.Family()) {
		return "", ops.Refuse("pool "+pool.String(), fmt.Sprintf("no version of image %s is on offer", cmp.Or(image.Family(), "(the default)")),
			"check the image in the config, or pin a version")
	}
	return latest, nil
}
