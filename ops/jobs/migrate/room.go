package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// checkRoom sets what the two pools take at their fullest against quota and subnets. What the old
// machines give back on the way counts, so a quota that both sizes share needs room only for the surge.
func (p *planner) checkRoom(ctx context.Context) error {
	if err := p.order(ctx); err != nil {
		return err
	}
	takes, err := p.eachTakes(ctx, p.Order)
	if err != nil {
		return err
	}
	gives, err := p.eachTakes(ctx, p.OldOrder)
	if err != nil {
		return err
	}
	surge, unavailable := p.shares(p.Bounds)
	for _, take := range takes {
		back := 0
		if at := slices.IndexFunc(gives, func(give ops.Need) bool { return give.What == take.What }); at >= 0 {
			back = gives[at].Need
		}
		need := func(surge, unavailable int) int {
			return p.Capacity.peak(p.Capacity.limit(surge, unavailable), back, take.Need) - p.Capacity.Olds*back
		}
		most := need(surge, unavailable)
		p.plan.Needs = append(p.plan.Needs, ops.Need{What: take.What, Need: most, Free: take.Free})
		if most <= take.Free {
			continue
		}
		remedy, lower := "make room, or choose another size", surge
		for lower > 0 && need(lower, unavailable) > take.Free {
			lower--
		}
		if lower > 0 {
			remedy = fmt.Sprintf("use --max-surge %d, or make room", lower)
		} else if need(0, 1) <= take.Free && p.Old.Mode != model.ModeSystem {
			remedy = "use no surge, with --max-surge 0 --max-unavailable 1, or make room"
		}
		p.plan.Block(take.What, fmt.Sprintf("the two pools need %d more at their fullest, and %d are free", most, take.Free), remedy)
	}
	return nil
}

// order decides how each pool gets machines, by showing grow the new pool as it will be.
func (p *planner) order(ctx context.Context) (err error) {
	agent := p.New
	agent.Autoscaled = false
	future := &nodepool.Survey{
		Env: p.Env, Pool: p.To, Cluster: p.Cluster, Record: &model.GoalRecord{},
		Seen: &nodepool.Observation{State: model.PoolState{Agent: &agent}, Machines: p.Seen.Machines},
	}
	options := grow.Options{JoinTimeout: p.Bounds.JoinTimeout, ResumeFailed: p.request.Rollout.ResumeFailed}
	refused := slices.Clone(p.plan.Blockers)
	p.Order, err = grow.NewSpec(ctx, future, p.plan, model.Goal{}, options)
	// grow finds a zone that is not offered too, and has a remedy of its own for it.
	repeats := func(found ops.Finding) bool {
		return slices.ContainsFunc(refused, func(f ops.Finding) bool {
			return f != found && f.Subject == found.Subject && f.Problem == found.Problem
		})
	}
	p.plan.Blockers, p.plan.Warnings = slices.DeleteFunc(p.plan.Blockers, repeats), slices.DeleteFunc(p.plan.Warnings, repeats)
	if err != nil {
		return err
	}
	// The old size may no longer be on offer, which must not stand in the way of leaving it.
	old := p.Order.Choices[0]
	old.Size, old.Family, old.VCPUs, old.GPUs = p.oldSize.Name, p.oldSize.Family, p.oldSize.VCPUs, p.oldSize.GPUs
	if old.Addresses = slices.Clone(old.Addresses); len(old.Addresses) == 1 && old.Addresses[0].Each > 1 { // an address for each pod
		old.Addresses[0].Each = 1 + cmp.Or(p.Old.MaxPods, model.DefaultFlatPods)
	}
	p.OldOrder = p.Order
	p.OldOrder.Pool, p.OldOrder.Choices = p.From, []grow.Choice{old}
	return nil
}

// eachTakes is what one machine of an order takes of each quota and subnet.
func (p *planner) eachTakes(ctx context.Context, order grow.Spec) ([]ops.Need, error) {
	var one ops.Plan
	_, err := order.Fit(ctx, p.Env, &one, 1)
	p.plan.Merge(&ops.Plan{Warnings: one.Warnings})
	return one.Needs, err
}
