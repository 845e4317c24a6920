package resize

import (
	"context"
	"fmt"
	"strconv"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

const (
	// mostMachines is the most that Kubernetes supports in a cluster.
	mostMachines = 5000
	// mostCounted is the most that AKS allows in a pool, and Azure in a scale set.
	mostCounted = 1000
)

// planner holds what both plans read first.
type planner struct {
	*nodepool.Survey
	plan *ops.Plan
}

func newPlanner(ctx context.Context, env *ops.Env, plan *ops.Plan, name string) (*planner, error) {
	pool, err := nodepool.Find(env, plan, name)
	if err != nil {
		return nil, err
	}
	survey, err := nodepool.Inspect(ctx, env, pool.PoolRef, pool.Goal)
	if err != nil {
		return nil, err
	}
	plan.Locks = append(plan.Locks, pool.PoolRef)
	return &planner{survey, plan}, nil
}

func (p *planner) newSpec() spec {
	declared, _ := p.Declared()
	return spec{Pool: p.Pool, From: grow.Size(p.Pool, p.Seen), Declared: declared, Baseline: nodepool.NewBaseline(p.Seen, p.Record)}
}

func planCreate(ctx context.Context, env *ops.Env, request CreateRequest, plan *ops.Plan) (spec, error) {
	if request.Count > mostMachines {
		return spec{}, ops.Usagef("--count is %d; give the number of machines to add, from 1 to %d", request.Count, mostMachines)
	}
	p, err := newPlanner(ctx, env, plan, request.Pool)
	if err != nil {
		return spec{}, err
	}
	s, err := p.add(ctx, request.Count, request.Grow)
	s.Floor, _ = model.DesiredOf(s.Pool, p.Seen.State, p.Record)
	return s, err
}

func (p *planner) add(ctx context.Context, want int, options grow.Options) (spec, error) {
	s := p.newSpec()
	goal, err := grow.Goal(ctx, p.Survey)
	if err != nil {
		return s, err
	}
	growth, err := grow.NewSpec(ctx, p.Survey, p.plan, goal, options)
	if err != nil {
		return s, err
	}
	if unfinished := p.Unfinished(); unfinished != nil && unfinished.Job == p.Record.Upgrade {
		p.plan.Warn(p.Subject(), "job "+unfinished.Job+" did not finish, so new machines may get its image and version",
			"if those are why it stopped, first run: fleettui job cancel "+unfinished.Job)
	}
	growth.SlowStart = true
	room, err := growth.Fit(ctx, p.Env, p.plan, want)
	if err != nil {
		return s, err
	}
	if most, limit := p.ceiling(); s.From+room.Fit > most {
		room = grow.Room{Fit: max(most-s.From, 0), Limit: limit}
	}
	s.Add, s.Order = want, &growth
	fits := fmt.Sprintf("%d of %d fit (%s)", room.Fit, want, room.Limit)
	switch {
	case room.Fit == want:
	case room.Fit == 0:
		p.plan.Block(p.Subject(), fits, "raise that limit or free some of it; `fleettui get capacity` shows its use")
	case options.Partial:
		s.Add, s.Asked = room.Fit, want
		p.plan.Warn(p.Subject(), fits, fmt.Sprintf("with --partial, %d are made", room.Fit))
	default:
		p.plan.Block(p.Subject(), fits, fmt.Sprintf("add --partial to make %d, or raise that limit", room.Fit))
	}
	if growth.RaiseMinimum && s.From < p.Agent().Min {
		p.plan.Block(p.Subject(), fmt.Sprintf("its count of %d is below the autoscaler's minimum of %d, so a new minimum would not add the number asked for", s.From, p.Agent().Min),
			"lower the minimum to the count with az aks nodepool update --update-cluster-autoscaler")
	}
	p.describeAdd(s, growth)
	p.plan.AddCost(p.Bill(), p.Bill().Plus(growth.Bill(s.Add, p.OS())))
	return s, nil
}

// ceiling is the largest size that the pool's owner allows.
func (p *planner) ceiling() (int, string) {
	if p.Autoscaled() {
		return p.Agent().Max, fmt.Sprintf("the autoscaler's maximum is %d", p.Agent().Max)
	}
	if p.Pool.Kind.Has(model.GrowsByCount) {
		return mostCounted, fmt.Sprintf("such a pool holds at most %d machines", mostCounted)
	}
	return mostMachines, fmt.Sprintf("a cluster holds at most %d nodes", mostMachines)
}

func (p *planner) describeAdd(s spec, growth grow.Spec) {
	plan := p.plan
	plan.Summary = fmt.Sprintf("Add %s to %s (%s), from %d to %d.", model.Count(s.Add, "machine"), s.Pool, s.Pool.Kind, s.From, s.From+s.Add)
	target := ops.Target{Name: s.Pool.String(), Action: "add " + model.Count(s.Add, "machine")}
	for i, choice := range growth.Choices {
		prefix := "else "
		if i == 0 {
			prefix = ""
		}
		target.Details = append(target.Details, prefix+choice.String())
	}
	if image := growth.Template.Image; image != "" {
		target.Details = append(target.Details, "image "+image.Short())
	}
	if version := growth.Template.Version; version != "" {
		target.Details = append(target.Details, "Kubernetes "+version)
	}
	plan.Targets = append(plan.Targets, target)
	plan.Bound("machines to add", strconv.Itoa(s.Add))
	plan.Bound("time for each to become Ready", model.Short(growth.JoinTimeout))
	if growth.KeepTrying > 0 {
		plan.Bound("time to keep trying for stock", model.Short(growth.KeepTrying))
	}
	if growth.RaiseMinimum {
		plan.Notef("The autoscaler adds the machines. Azure picks each one's name and zone.")
	} else if s.Pool.Kind.Has(model.GrowsByCount) {
		plan.Notef("The count is raised in one write. Azure picks each machine's name and zone.")
	} else if s.Add > 1 {
		plan.Notef("One machine goes first. Once it is Ready, the requests double as they succeed.")
	}
	plan.Notef("Quota is not stock: Azure may still have none to give.")
	plan.Notef("A machine that fails or does not join is removed. Cancel removes those that are not Ready yet, and keeps the rest.")
}
