package rollout

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// nodePoolAge is how long a NodePool's budgets are trusted before they are read again.
const nodePoolAge = 5 * time.Second

// doNotDisrupt says what asks Karpenter to leave the node alone, or "". Deleting
// a NodeClaim overrides that annotation and the NodePool's budgets, so we keep both ourselves.
func doNotDisrupt(cache ops.Cache, node *model.Node) string {
	if node == nil {
		return ""
	}
	return model.List(model.WhyProtected(node, cache.CachedPodsOn(node.Name), time.Now(), model.Protection.Karpenter), 1)
}

// disruptionLimit is how many of a NodePool's nodes may be disrupted at once for
// drift, and whether a budget that holds only for a time sets it.
func disruptionLimit(pool *model.NodePool, nodes int, now time.Time) (limit int, scheduled bool) {
	budgets := pool.Budgets
	if len(budgets) == 0 {
		budgets = []model.DisruptionBudget{{Nodes: "10%"}}
	}
	limit = math.MaxInt32
	for _, budget := range budgets {
		applies := len(budget.Reasons) == 0 || slices.Contains(budget.Reasons, "Drifted")
		if allowed := RoundUp(budget.Nodes, nodes); applies && active(budget, now) && (allowed < limit || allowed == limit && budget.Schedule == "") {
			limit, scheduled = allowed, budget.Schedule != ""
		}
	}
	return limit, scheduled
}

// active takes a schedule that it cannot read as always in force.
func active(budget model.DisruptionBudget, now time.Time) bool {
	schedule, err := cron.ParseStandard("TZ=UTC " + budget.Schedule)
	return err != nil || !schedule.Next(now.Add(-budget.Duration)).After(now)
}

func (p *planner) checkNodePool(ctx context.Context) error {
	pool, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*model.NodePool, error) {
		return p.Cluster.ReadNodePool(ctx, p.Pool.Name)
	})
	if err != nil {
		return fmt.Errorf("reading NodePool %s: %w", p.Pool.Name, err)
	}
	switch limit, scheduled := disruptionLimit(pool, p.spec.Desired, time.Now()); {
	case limit == 0 && !scheduled:
		p.plan.Block(p.Subject(), "its NodePool's disruption budget allows no node to be replaced", "raise spec.disruption.budgets for the reason Drifted")
	case limit == 0:
		p.plan.Warn(p.Subject(), "a scheduled disruption budget of its NodePool allows no replacement now; the job waits for it to end", "")
	case limit < math.MaxInt32:
		p.plan.Bound("NodePool budget", model.Count(limit, "node")+" at a time")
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
	if time.Since(r.nodePoolRead) >= nodePoolAge {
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
