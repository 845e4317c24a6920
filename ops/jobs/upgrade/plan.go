package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/aksroll"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

const plansAtOnce = 8

var kubernetesVersion = regexp.MustCompile(`^\d+\.\d+(\.\d+)?$`)

// draft is the plan for one pool, before it joins the job's.
type draft struct {
	pool   *model.Pool
	plan   ops.Plan
	part   partSpec
	goal   string // in words
	unread error  // why the pool could not be read
}

func (d *draft) idle() bool { return len(d.plan.Targets) == 0 }

func validate(request *Request) error {
	request.Version = strings.TrimPrefix(request.Version, "v")
	switch {
	case request.All == (len(request.Pools) > 0):
		return ops.Usagef("name one or more pools or clusters, or give --all, but not both; `fleettui get pools` lists them")
	case request.ControlPlaneOnly && request.Version == "":
		return ops.Usagef("--control-plane-only needs --kubernetes-version; `fleettui get versions` lists what AKS offers")
	case request.Rollback && (request.Image != "" || request.Version != ""):
		return ops.Usagef("--rollback returns to the previous image and version; leave out --image and --kubernetes-version")
	case request.Version != "" && !kubernetesVersion.MatchString(request.Version):
		return ops.Usagef("--kubernetes-version %q is not a version; write it as 1.33 or 1.33.2", request.Version)
	case request.Image != model.Clean(request.Image) || strings.ContainsAny(request.Image, " ?#%\\") || strings.Contains(request.Image, ".."):
		return ops.Usagef("--image %q is not an image; give a version, latest, or the image's whole name or ID", request.Image)
	}
	return request.Rollout.Check()
}

func planUpgrade(ctx context.Context, env *ops.Env, request Request, plan *ops.Plan) (spec, error) {
	s := spec{Soak: request.Soak, Approve: request.Approve}
	if err := validate(&request); err != nil {
		return s, err
	}
	snapshot := env.Fleet.Snapshot()
	stages, err := newStaging(snapshot, request)
	if err != nil {
		return s, err
	}
	clusters, err := chooseClusters(ctx, env, snapshot, request)
	if err != nil {
		return s, err
	}
	if len(clusters) > 0 {
		return planClusters(ctx, env, request, plan, clusters, stages)
	}
	pools, err := choosePools(snapshot, request, plan)
	if err != nil {
		return s, err
	}
	plan.UsesAzure = true
	if err := env.NeedAzure(); err != nil {
		return s, err
	}
	drafts := make([]*draft, len(pools))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(plansAtOnce)
	for i, pool := range pools {
		d := &draft{pool: pool, part: partSpec{Pool: pool.PoolRef}}
		drafts[i] = d
		group.Go(ops.Safely(func() error {
			if err := d.upgrade(groupCtx, env, request); err != nil && !d.plan.BlockOn(err) {
				return err
			}
			return nil
		}))
	}
	if err := group.Wait(); err != nil {
		return s, err
	}
	if request.All {
		s.Unknown = unknowns(snapshot, drafts, plan)
		warnOfControlPlanes(snapshot, request.Version, plan)
	}
	if err := stages.arrange(plan, drafts); err != nil {
		return s, err
	}
	s.Parts = merge(plan, drafts)
	summarise(plan, s, drafts)
	return s, nil
}

// choosePools keeps the user's order of clusters. Within each, System pools go first, as in AKS's own upgrades.
func choosePools(snapshot *model.Snapshot, request Request, plan *ops.Plan) ([]*model.Pool, error) {
	var pools []*model.Pool
	for _, name := range request.Pools {
		switch pool, cluster, err := snapshot.FindPoolOrCluster(name); {
		case err != nil:
			return nil, err
		case cluster != nil:
			pools = model.AppendNew(pools, allPools(plan, cluster)...)
		default:
			pools = model.AppendNew(pools, pool)
		}
	}
	switch {
	case request.All:
		plan.Title, pools = "upgrade --all", allPools(plan, snapshot.Clusters...)
	case len(pools) == 1:
		plan.Title = "upgrade " + pools[0].String()
	default:
		plan.Title = "upgrade " + model.Count(len(pools), "pool")
	}
	order := slices.Clone(pools)
	rank := func(pool *model.Pool) int {
		return 2*slices.IndexFunc(order, func(p *model.Pool) bool { return p.Cluster.Name == pool.Cluster.Name }) + systemFirst(pool)
	}
	slices.SortStableFunc(pools, func(a, b *model.Pool) int { return rank(a) - rank(b) })
	return pools, nil
}

// systemFirst ranks the pools of a cluster.
func systemFirst(pool *model.Pool) int {
	if pool.Agent != nil && pool.Agent.Mode == model.ModeSystem {
		return 0
	}
	return 1
}

// allPools lists the clusters' pools that can be upgraded, and tells the plan of the rest.
func allPools(plan *ops.Plan, clusters ...*model.Cluster) (pools []*model.Pool) {
	for _, cluster := range clusters {
		for _, pool := range cluster.Pools {
			if why := WhyLeftOut(cluster, pool); why != "" {
				plan.Left = append(plan.Left, ops.Target{Name: pool.String(), Action: "leave", Details: []string{why}})
			} else {
				pools = append(pools, pool)
			}
		}
	}
	return pools
}

// WhyLeftOut says why an upgrade of many pools leaves this one out, or "".
func WhyLeftOut(cluster *model.Cluster, pool *model.Pool) string {
	switch {
	case !pool.Allows(model.Replaceable):
		return pool.Denial(model.Replaceable, string(Request{}.Kind())).Reason
	case cluster.Spec != nil && cluster.Spec.ReadOnly:
		return "the config makes its cluster read-only"
	case cluster.AKS != nil && cluster.AKS.Stopped, pool.Agent != nil && pool.Agent.Stopped:
		return "it is stopped"
	}
	return ""
}

func (d *draft) upgrade(ctx context.Context, env *ops.Env, request Request) error {
	if err := env.CheckPool(d.pool.PoolRef, Request{}.Kind()); err != nil {
		return err
	}
	survey, unreached, err := d.inspect(ctx, env, request.All)
	if err != nil {
		if request.All && ctx.Err() == nil {
			d.unread = err
			return nil
		}
		return err
	}
	return d.upgradeSurveyed(ctx, survey, request, unreached)
}

func (d *draft) upgradeSurveyed(ctx context.Context, survey *nodepool.Survey, request Request, unreached string) error {
	order := rollout.Request{Survey: survey, Pick: outdated, AllowShrink: request.AllowShrink, Rollout: request.Rollout, Drain: request.Drain}
	switch {
	case d.pool.Kind.Has(model.RolledByAKS):
		rolled, err := aksroll.Plan(ctx, survey, &d.plan, aksroll.Request{
			Image: request.Image, Version: request.Version, Rollback: request.Rollback, Rollout: request.Rollout, Drain: request.Drain, Unreached: unreached,
			InCluster: request.ahead || request.atTurn, Ahead: request.ahead,
		})
		d.part.AKS, d.goal = &rolled, describeGoal(rolled.Goal, rolled.Mode != aksroll.ToImage)
		return err
	case !d.pool.Kind.Has(model.NodePoolRules):
		return d.upgradeDeclared(ctx, request, order)
	case request.Image != "" || request.Rollback || request.Version != "" && !request.All:
		return ops.Refuse("pool "+d.pool.String(), "Karpenter takes its image from the AKSNodeClass and its version from the control plane",
			"change those, then upgrade the pool to replace the nodes that have drifted")
	}
	d.goal, order.PickLaunching = "what its NodePool now asks for", true
	return d.roll(ctx, order)
}

// inspect reads the pool: in Azure alone, if AKS rolls it and its cluster has no context or is out of reach.
// Only a pool that the user has named goes without the checks on pods, so that --all --yes never gives them up.
func (d *draft) inspect(ctx context.Context, env *ops.Env, all bool) (survey *nodepool.Survey, unreached string, err error) {
	survey, err = nodepool.Inspect(ctx, env, d.pool.PoolRef, d.pool.Goal)
	if err == nil || !d.pool.Kind.Has(model.RolledByAKS) {
		return survey, "", err
	}
	if unreached = nodepool.OutOfReach(ctx, env, d.pool.Cluster, err); unreached == "" && d.pool.Cluster.Context != "" {
		return nil, "", err
	}
	if all {
		return nil, "", fmt.Errorf("%w; or name the pool, and AKS rolls it without the checks on pods", err)
	}
	survey, err = nodepool.InspectInAzure(ctx, env, d.pool.PoolRef, d.pool.Goal)
	return survey, unreached, err
}

func (d *draft) upgradeDeclared(ctx context.Context, request Request, order rollout.Request) error {
	survey := order.Survey
	goal := newGoalPlanner(&d.plan, survey)
	if err := goal.choose(ctx, request); err != nil {
		return err
	}
	order.Goal, order.Refill, order.NewVersion = &goal.target, true, survey.RunsOtherThan(goal.target.Version)
	d.goal = describeGoal(goal.target, order.NewVersion)
	if survey.Unfinished() != nil || slices.ContainsFunc(survey.Seen.Machines, func(m *model.Machine) bool { return outdated(m) != "" }) {
		// A machine that is up to date and dead would hold a surge slot for good.
		order.Pick = func(machine *model.Machine) string {
			if why := outdated(machine); why != "" || !rollout.Dead(machine) {
				return why
			}
			return "it is " + string(machine.Phase)
		}
		if err := d.roll(ctx, order); err != nil {
			return err
		}
	}
	if d.idle() {
		if !goal.redirects() {
			return nil
		}
		d.plan.Locks = append(d.plan.Locks, d.pool.PoolRef)
		d.plan.Targets = append(d.plan.Targets, ops.Target{Name: d.pool.String(), Action: "set the target", Details: []string{"new machines get " + d.goal}})
	}
	goal.checkModel()
	d.part.Goal = &goal.change
	return nil
}

func (d *draft) roll(ctx context.Context, order rollout.Request) error {
	own, err := rollout.Plan(ctx, &d.plan, order)
	if !d.idle() {
		d.part.Rollout = &own
	}
	return err
}

func outdated(machine *model.Machine) string { return strings.Join(machine.Drift, "; ") }

func describeGoal(goal model.Goal, withVersion bool) string {
	text := "image " + cmp.Or(goal.Image.Version(), goal.Image.Short())
	if withVersion && goal.Version != "" {
		text = "Kubernetes " + goal.Version + " and " + text
	}
	return text
}
