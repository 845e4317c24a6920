package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/remove"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// planner makes one plan. Its survey is of the old pool.
type planner struct {
	*nodepool.Survey
	spec
	request Request
	plan    *ops.Plan

	aks              *model.AKSCluster
	oldSize, newSize model.Size
	report           *drain.Report
	volumes          map[string]*model.Volume // by claim
}

func plan(ctx context.Context, env *ops.Env, request Request, plan *ops.Plan) (spec, error) {
	if request.MaxPods != 0 && (request.MaxPods < fewestPods || request.MaxPods > mostPods) {
		return spec{}, ops.Usagef("--max-pods: AKS allows from %d to %d", fewestPods, mostPods)
	}
	pool, err := nodepool.Find(env, plan, request.Pool)
	if err != nil {
		return spec{}, err
	}
	plan.Title += " to " + request.To
	survey, err := nodepool.Inspect(ctx, env, pool.PoolRef, pool.Goal)
	if err != nil {
		return spec{}, err
	}
	p := &planner{Survey: survey, request: request, plan: plan}
	p.draft()
	for _, step := range []func(context.Context) error{
		p.checkOld, p.checkName, p.readSizes, p.readPods, p.count, p.checkNew, p.describe, p.checkBounds, p.checkPods, p.checkRoom, p.checkAccess,
	} {
		if err := step(ctx); err != nil {
			return spec{}, err
		}
	}
	if request.Rollout.InWindow {
		p.Windows, err = rollout.PlanWindows(ctx, survey, plan, false)
	}
	return p.spec, err
}

// draft fills in what needs no further read.
func (p *planner) draft() {
	request := p.request
	p.spec = spec{
		From: p.Pool, To: p.Pool, Old: *p.Agent(), New: *p.Agent(), KeepOld: request.KeepOld,
		Baseline: nodepool.NewBaseline(p.Seen, p.Record), Olds: model.Map(p.Seen.Machines, (*model.Machine).Ref),
		Bounds: rollout.NewBounds(request.Rollout, request.Drain), Drain: request.Drain,
	}
	p.To.Name, p.To.ScaleSet, p.To.Namesake = request.To, "", false
	fresh := &p.New
	fresh.Name, fresh.State, fresh.ETag, fresh.Image = request.To, model.StateSucceeded, "", ""
	fresh.Size, fresh.OSSKU, fresh.MaxPods = cmp.Or(request.Size, fresh.Size), cmp.Or(spellSKU(request.OSSKU), fresh.OSSKU), cmp.Or(request.MaxPods, fresh.MaxPods)
	if len(request.Zones) > 0 {
		fresh.Zones = slices.Compact(slices.Sorted(slices.Values(model.Map(request.Zones, strings.TrimSpace))))
	}
}

func (p *planner) readSizes(ctx context.Context) error {
	region := model.Region{Subscription: grow.Subscription(p.From), Location: p.aks.Location}
	catalog, err := ops.RetryBriefly(ctx, func(ctx context.Context) ([]model.Size, error) { return p.Env.Cloud.Sizes(ctx, region) })
	if err != nil {
		return fmt.Errorf("reading the sizes on offer in %s, by which the pools' capacity is compared: %w", region.Location, err)
	}
	find := func(name string) (model.Size, bool) {
		if at := slices.IndexFunc(catalog, func(s model.Size) bool { return strings.EqualFold(s.Name, name) }); at >= 0 {
			return catalog[at], true
		}
		return model.Size{Name: name}, false
	}
	var listed bool
	if p.newSize, listed = find(p.New.Size); !listed {
		return ops.Refuse("size "+p.New.Size, "it is not offered in "+region.Location, "az vm list-skus --location "+region.Location+" lists those that are")
	}
	p.New.Size = p.newSize.Name
	// A size that Azure has retired is the best reason to move, so the user's count stands in for its capacity.
	if p.oldSize, listed = find(p.Old.Size); !listed && p.request.Count == 0 {
		return ops.Refuse("size "+p.Old.Size, "Azure no longer lists it, so the old pool's capacity is unknown", "give the new pool's count with --count")
	}
	return nil
}

// readPods adds what the drains would meet, and keeps the pods for the checks of their fit.
func (p *planner) readPods(ctx context.Context) (err error) {
	if p.report, err = remove.Check(ctx, p.Survey, p.plan, p.Seen.Machines, drain.Check{Options: p.Drain, Replaced: true}); err != nil {
		return err
	}
	volumes, _ := p.Volumes(ctx) // remove.Check has refused a plan that needs them and cannot read them
	p.volumes = map[string]*model.Volume{}
	for _, volume := range volumes {
		p.volumes[volume.Claim] = volume
	}
	p.UnreadyDaemonSets, err = rollout.UnreadyDaemonSets(ctx, p.Survey, p.plan)
	return err
}

// count settles the new pool's size and its autoscaler's limits, and shows the sum.
func (p *planner) count(context.Context) error {
	olds := len(p.Baseline.Members)
	byCapacity, binding := weigh(olds, p.oldSize, p.newSize)
	news, why := byCapacity.News, ""
	tied := slices.ContainsFunc(p.tiedByZone(), func(count int) bool { return count > 0 })
	switch {
	case p.request.Count > 0:
		news, why = p.request.Count, "--count"
	case tied && news < len(p.New.Zones):
		news, why = len(p.New.Zones), "one for each zone, since pods are tied to zones"
	case p.New.Mode == model.ModeSystem && news < min(olds, systemNodes):
		news, why = systemNodes, "the fewest that AKS advises for a System pool"
	}
	p.Capacity, p.New.Count = byCapacity.withCount(news), news
	if each, other := binding.amount(p.oldSize), binding.amount(p.newSize); each > 0 {
		sum := fmt.Sprintf("Capacity: %d × %g = %g %s now, which takes %s of %g", olds, each, float64(olds)*each, binding.name, model.Count(byCapacity.News, "new machine"), other)
		if news != byCapacity.News {
			sum += fmt.Sprintf("; the new pool gets %d (%s)", news, why)
		}
		p.plan.Notef("%s.", sum)
	} else {
		byCapacity = p.Capacity
	}
	if p.New.Autoscaled {
		p.New.Min, p.New.Max = min(byCapacity.inNew(p.Old.Min), news), min(max(byCapacity.inNew(p.Old.Max), news), mostNodes)
	}
	return nil
}
