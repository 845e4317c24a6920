package rollout

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// driftReason picks the NodePool budgets that a rollout keeps.
const driftReason = "Drifted"

// doNotDisrupt says what asks Karpenter to leave the node alone, or "". Deleting
// a NodeClaim overrides that annotation and the NodePool's budgets, so we keep both ourselves.
func doNotDisrupt(cache ops.Cache, node *model.Node) string {
	if node == nil {
		return ""
	}
	return model.List(model.WhyProtected(node, cache.CachedPodsOn(node.Name), time.Now(), model.Protection.Karpenter), 1)
}

func (p *planner) checkNodePool(ctx context.Context) error {
	if p.Drain.IgnoreNodePoolBudget {
		return nil
	}
	pool, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*model.NodePool, error) {
		return p.Cluster.ReadNodePool(ctx, p.Pool.Name)
	})
	if err != nil {
		return fmt.Errorf("reading NodePool %s: %w", p.Pool.Name, err)
	}
	if slices.ContainsFunc(p.olds, func(old *model.Machine) bool { return old.Node.Ready() }) {
		drain.DescribeBudget(p.plan, p.Subject(), pool, driftReason, p.spec.Desired)
	}
	return nil
}

// allowance is how many more machines the pool's owner lets go now, and why no more.
type allowance struct {
	machines int
	reason   string
	timed    bool // it ends by itself
}

func (r *runner) allowance(ctx context.Context, v *poolState) (allowance, error) {
	if !r.spec.Pool.Kind.Has(model.NodePoolRules) {
		leaving := 0
		for _, machine := range v.seen.Machines {
			if name, old := v.oldOf[machine]; old && r.retirements[name].Stage != "" || machine.Phase == model.PhaseDeleting {
				leaving++
			}
		}
		least := model.MinOf(r.spec.Pool, v.seen.State)
		return allowance{machines: v.seen.InAzure() - leaving - least, reason: fmt.Sprintf("the pool to grow above its minimum of %d", least)}, nil
	}
	if r.spec.Drain.Adjusted(r.job).IgnoreNodePoolBudget {
		clear(r.yielding)
		return allowance{machines: math.MaxInt32, reason: "Karpenter"}, nil
	}
	if time.Since(r.nodePoolRead) >= drain.NodePoolAge {
		pool, err := ops.Retry(ctx, r.job, func(ctx context.Context) (*model.NodePool, error) {
			return r.cluster.ReadNodePool(ctx, r.spec.Pool.Name)
		})
		if err != nil {
			return allowance{}, fmt.Errorf("reading NodePool %s: %w", r.spec.Pool.Name, err)
		}
		r.nodePool, r.nodePoolRead = pool, time.Now()
	}
	return r.nodePoolAllowance(v), nil
}
