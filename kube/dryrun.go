package kube

import (
	"context"
	"time"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/model"
)

// dryRunPool is the pool of a dry run's records. No real pool has a space in its name.
const dryRunPool = "dry run"

// DryRun returns a context in which a Cluster's writes are server-side dry runs.
func DryRun(ctx context.Context) context.Context { return apiclient.DryRun(ctx) }

// LeaseNamespace finds, by dry runs, where this user's Leases go.
func (c *Cluster) LeaseNamespace(ctx context.Context) (string, error) {
	ctx = DryRun(ctx)
	lease := model.Lease{Name: model.PoolLease(dryRunPool), Job: "dry-run", Duration: time.Second}
	h := c.newHolding()
	_, err := h.writeFirstOpen(ctx, lease)
	if h.fallback.ours {
		return c.places.fallback, err
	}
	return c.places.primary, err
}

// GoalNamespace finds, by dry runs, where this user's goal records go.
func (c *Cluster) GoalNamespace(ctx context.Context) (string, error) {
	return c.places.write(func(namespace string) error { return c.tryGoal(ctx, namespace) })
}

func (c *Cluster) tryGoal(ctx context.Context, namespace string) error {
	return c.save(DryRun(ctx), ourGoals(namespace).Path, goalObject(nil, dryRunPool, "{}"), nil)
}
