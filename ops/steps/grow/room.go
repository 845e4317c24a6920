package grow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Room is how many of the wanted machines fit, by quota and addresses. It says nothing of stock.
type Room struct {
	Fit   int
	Limit string // what keeps the rest out
}

// limit is something scarce that machines draw on.
type limit struct {
	what       string
	free, need int
}

type draw struct {
	limit  *limit
	each   int
	subnet bool
}

// Fit reads quota and subnets, and adds to the plan what the machines need against what is free.
// With SlowStart, the spec keeps what was free, and the job asks for no more.
func (s *Spec) Fit(ctx context.Context, env *ops.Env, plan *ops.Plan, want int) (Room, error) {
	ledger := ledger{env: env, plan: plan, subscription: Subscription(s.Pool), quotas: map[string][]model.Quota{}}
	draws := make([][]draw, len(s.Choices))
	for i, choice := range s.Choices {
		var err error
		if draws[i], err = ledger.drawsOf(ctx, choice); err != nil {
			return Room{}, err
		}
		s.Choices[i].Allowances = nil
		for _, d := range draws[i] {
			if s.SlowStart && d.each > 0 {
				s.Choices[i].Allowances = append(s.Choices[i].Allowances, Allowance{What: d.limit.what, Free: d.limit.free, Each: d.each, Subnet: d.subnet})
			}
		}
	}
	room := fit(draws, want)
	for _, l := range ledger.limits {
		if l.need > 0 {
			plan.Needs = append(plan.Needs, ops.Need{What: l.what, Need: l.need, Free: l.free})
		}
	}
	return room, nil
}

// fit fills each choice in turn. What does not fit is charged to the first, so that the plan shows the whole need.
func fit(choices [][]draw, want int) Room {
	var room Room
	var full []string
	for _, draws := range choices {
		count := want - room.Fit
		var tightest *draw
		for _, d := range draws {
			if most := max(d.limit.free-d.limit.need, 0) / d.each; most < count {
				count, tightest = most, &d
			}
		}
		charge(draws, count)
		room.Fit += count
		if tightest != nil {
			full = append(full, fmt.Sprintf("%s: %d free, %d for each machine", tightest.limit.what, tightest.limit.free, tightest.each))
		}
	}
	if room.Fit < want {
		charge(choices[0], want-room.Fit)
		room.Limit = strings.Join(unique(full), "; ")
	}
	return room
}

func charge(draws []draw, machines int) {
	for _, d := range draws {
		d.limit.need += machines * d.each
	}
}

// ledger reads each limit once, so that choices that share one share its room.
type ledger struct {
	env          *ops.Env
	plan         *ops.Plan
	subscription string
	quotas       map[string][]model.Quota
	limits       []*limit
}

func (l *ledger) limit(what string, free int) *limit {
	if at := slices.IndexFunc(l.limits, func(known *limit) bool { return known.what == what }); at >= 0 {
		return l.limits[at]
	}
	l.limits = append(l.limits, &limit{what: what, free: max(free, 0)})
	return l.limits[len(l.limits)-1]
}

// quotaNames are the vCPU quotas that a machine draws on.
func quotaNames(family string, spot bool) []string {
	if spot {
		return []string{model.QuotaSpot}
	}
	return []string{family, model.QuotaRegional}
}

func (l *ledger) drawsOf(ctx context.Context, choice Choice) ([]draw, error) {
	quotas, known := l.quotas[choice.Region]
	if !known {
		var err error
		quotas, err = ops.RetryBriefly(ctx, func(ctx context.Context) ([]model.Quota, error) {
			return l.env.Cloud.Quotas(ctx, model.Region{Subscription: l.subscription, Location: choice.Region})
		})
		if err := tolerate(l.plan, "the vCPU quota in "+choice.Region, err); err != nil {
			return nil, err
		}
		l.quotas[choice.Region] = quotas
	}
	names := quotaNames(choice.Family, choice.Spot)
	var draws []draw
	for _, quota := range quotas {
		if choice.VCPUs > 0 && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, quota.Name) }) {
			what := fmt.Sprintf("vCPU quota %s (%s) in %s", quota.Name, cmp.Or(quota.Label, "vCPUs"), choice.Region)
			draws = append(draws, draw{l.limit(what, quota.Limit-quota.Used), choice.VCPUs, false})
		}
	}
	for _, addresses := range choice.Addresses {
		what := fmt.Sprintf("addresses in subnet %s/%s", addresses.Subnet.Parent().Name(), addresses.Subnet.Name())
		usage, err := ops.RetryBriefly(ctx, func(ctx context.Context) (model.SubnetUsage, error) {
			return l.env.Cloud.SubnetUsage(ctx, addresses.Subnet)
		})
		if err == nil {
			draws = append(draws, draw{l.limit(what, usage.Limit-usage.Used), addresses.Each, true})
		} else if err := tolerate(l.plan, "the "+what, err); err != nil {
			return nil, err
		}
	}
	return draws, nil
}
