package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

func (p *planner) checkBounds(ctx context.Context) error {
	bounds, counts := p.spec.Bounds, p.counts
	switch {
	case p.Autoscaled() && counts.Surge == 0 && p.lacking() > 0 && p.spec.Desired <= model.MinOf(p.Pool, p.Seen.State):
		return ops.Refuse(p.Subject(), fmt.Sprintf("it is at its minimum of %d, so no machine can go before a new one has come", p.Agent().Min),
			"use --max-surge 1, or lower the minimum with az aks nodepool update --update-cluster-autoscaler")
	case p.spec.Supply != pace.ByOwner && (!p.spec.Autoscaled || bounds.Recreate) && counts.Unavailable < min(RoundDown(bounds.Unavailable, counts.Desired), counts.Desired):
		return ops.Refuse(p.Subject(), fmt.Sprintf("it may not go below %s", model.Count(p.spec.Min, "machine")),
			fmt.Sprintf("use --max-surge, with --max-unavailable %d at most", counts.Unavailable))
	case counts.Surge+counts.Unavailable == 0 && counts.Desired > 0:
		return BothZero(p.spec.Pool, bounds, counts.Desired)
	}
	if err := p.CheckIdle(ctx); err != nil {
		return err
	}
	var down []string
	for _, machine := range p.others {
		if !serving(machine) && machine.Phase != model.PhaseCreating && machine.Phase != model.PhaseJoining {
			down = append(down, fmt.Sprintf("%s (%s)", machine.Name, machine.Phase))
		}
	}
	if p.spec.Supply != pace.ByOwner && len(down) > counts.Unavailable && slices.ContainsFunc(p.olds, serving) {
		p.plan.Block(p.Subject(), fmt.Sprintf("%s would stay unavailable, which is more than --max-unavailable %d allows: %s",
			model.Count(len(down), "machine"), counts.Unavailable, model.List(down, 3)),
			fmt.Sprintf("replace or repair what is down first, or use --max-unavailable %d", len(down)))
	}
	return nil
}

// BothZero refuses bounds under which no machine could be replaced.
func BothZero(pool model.PoolRef, bounds Bounds, desired int) error {
	return ops.Refuse("pool "+pool.String(),
		fmt.Sprintf("--max-surge %s and --max-unavailable %s are both zero for %s, so none could be replaced", bounds.Surge, bounds.Unavailable, model.Count(desired, "machine")),
		"raise one of them")
}

func (p *planner) checkSupply(ctx context.Context) (err error) {
	if p.Pool.Kind.Has(model.NodePoolRules) {
		return p.checkNodePool(ctx)
	}
	if p.spec.Supply == pace.ByOwner {
		return nil
	}
	if p.Goal != nil {
		p.spec.Goal = *p.Goal
	} else if p.spec.Goal, err = grow.Goal(ctx, p.Survey); err != nil {
		return err
	}
	if set := p.Seen.State.ScaleSet; set != nil && set.Overprovision && p.Pool.Kind.Has(model.ScaleSetModel) {
		p.plan.Block(p.Subject(), "its scale set overprovisions, which would take it past the surge bound", "turn that off with az vmss update --set overprovision=false")
	}
	growth, err := grow.NewSpec(ctx, p.Survey, p.plan, p.spec.Goal,
		grow.Options{JoinTimeout: p.spec.Bounds.JoinTimeout, ResumeFailed: p.Rollout.ResumeFailed}.AsSurge())
	if err != nil {
		return err
	}
	p.spec.Order = &growth
	spare := p.spec.Desired - p.Seen.InAzure()
	return CheckRoom(ctx, p.Env, p.plan, &growth, min(p.counts.Surge+spare, p.lacking()), spare)
}

// CheckRoom blocks a plan whose extra machines do not fit in quota and subnets,
// and offers the surge that would. Of the extra machines, short only make up the pool's count.
func CheckRoom(ctx context.Context, env *ops.Env, plan *ops.Plan, growth *grow.Spec, extra, short int) error {
	if extra <= 0 {
		return nil
	}
	room, err := growth.Fit(ctx, env, plan, extra)
	if err != nil || room.Fit >= extra {
		return err
	}
	remedy := fmt.Sprintf("use --max-surge %d", room.Fit-short)
	if room.Fit < short {
		remedy = "make room for the machines that the pool lacks"
	} else if room.Fit == short {
		remedy = "use no surge, with --max-surge 0 --max-unavailable 1, or make room"
	}
	plan.Block("pool "+growth.Pool.String(), fmt.Sprintf("the surge needs room for %s, and %d would fit (%s)", model.Count(extra, "machine"), room.Fit, room.Limit), remedy)
	return nil
}

func (p *planner) checkWindow(ctx context.Context) (err error) {
	if p.Rollout.InWindow {
		p.spec.Windows, err = PlanWindows(ctx, p.Survey, p.plan, p.NewVersion)
	}
	return err
}
