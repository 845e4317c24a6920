package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/drain"
	"github.com/fleettui/fleettui/ops/grow"
	"github.com/fleettui/fleettui/ops/inspect"
	"github.com/fleettui/fleettui/ops/remove"
	"github.com/fleettui/fleettui/ops/rollout/pace"
)

// Order asks for a rollout.
type Order struct {
	*inspect.Survey
	// Goal is what the new machines are to be, or nil for the pool's own goal.
	Goal *model.Goal
	// NewVersion picks the maintenance window for Kubernetes upgrades.
	NewVersion bool
	// Pick says why a machine is to be replaced, or "" if it stays.
	Pick func(*model.Machine) string
	// Refill also brings a declared pool to its count.
	Refill bool

	Rollout ops.RolloutOptions
	Drain   ops.DrainOptions
}

// Plan freezes a rollout and describes it. It adds no target if there is nothing to do.
func Plan(ctx context.Context, plan *ops.Plan, order Order) (Spec, error) {
	p := &planner{Order: order, plan: plan, why: map[*model.Machine]string{}}
	p.spec = Spec{Pool: p.Pool, Drain: p.Drain, Supply: supplyOf(p.Survey), Min: model.MinOf(p.Pool, p.Seen.State)}
	plan.AddCluster(p.Pool.Cluster)
	plan.UsesAzure = true
	var err error
	if p.spec.Limits, err = NewLimits(p.Rollout, p.Drain); err != nil {
		return p.spec, err
	}
	if err := p.pick(ctx); err != nil {
		return p.spec, err
	}
	p.count()
	if len(p.olds)+len(p.adopted) == 0 && p.lacking() <= 0 {
		return p.spec, nil
	}
	plan.Locks = append(plan.Locks, p.spec.Pool)
	for _, step := range []func(context.Context) error{p.checkBounds, p.checkSupply, p.describe, p.checkWindow} {
		if err := step(ctx); err != nil {
			return p.spec, err
		}
	}
	return p.spec, nil
}

type planner struct {
	Order
	plan   *ops.Plan
	spec   Spec
	bounds pace.Bounds

	olds, adopted, others []*model.Machine
	why                   map[*model.Machine]string
}

func supplyOf(survey *inspect.Survey) pace.Supply {
	switch {
	case survey.Pool.Kind == model.KindKarpenter, survey.Autoscaled():
		return pace.ByOwner
	case survey.Pool.Kind.Counted():
		return pace.ByCount
	}
	return pace.ByName
}

func (p *planner) pick(ctx context.Context) error {
	karpenter := p.Pool.Kind == model.KindKarpenter
	if karpenter {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		if _, err := p.Cluster.Watch(ctx); err != nil {
			return fmt.Errorf("watching the pods of %s: %w", p.Pool.Cluster.Name, err)
		}
	}
	var held []string
	for _, machine := range p.Seen.Machines {
		if machine.Phase == model.PhaseDeleting {
			continue
		}
		why := p.Pick(machine)
		if why != "" && karpenter {
			if reason := doNotDisrupt(p.Cluster, machine.Node); reason != "" {
				p.plan.Left = append(p.plan.Left, ops.Target{Name: machine.Name, ID: string(machine.ID), Action: "leave", Details: []string{reason}})
				why, held = "", append(held, machine.Name)
			}
		}
		if why != "" {
			p.olds, p.why[machine] = append(p.olds, machine), why
		} else if machine.InAzure() {
			p.others = append(p.others, machine)
		}
	}
	if len(held) > 0 && len(p.olds) == 0 {
		return ops.Refuse(model.List(held, 3), "marked "+annotationDoNotDisrupt, "remove the annotation from the Node or its pods")
	}
	slices.SortStableFunc(p.olds, func(a, b *model.Machine) int { return cmp.Or(urgency(a)-urgency(b), a.Created.Compare(b.Created)) })
	return nil
}

// urgency puts failed machines first, then unready ones, then those that take no pods anyway.
func urgency(machine *model.Machine) int {
	switch {
	case Dead(machine):
		return 0
	case !machine.Node.Ready():
		return 1
	case machine.Cordoned():
		return 2
	}
	return 3
}

// Dead reports whether a machine will not come to serve by itself.
func Dead(machine *model.Machine) bool {
	return machine.Phase == model.PhaseFailed || machine.Phase == model.PhaseNoVM || machine.Phase == model.PhaseNoNode
}

// count settles the pool's size, and takes over what an unfinished rollout left.
func (p *planner) count() {
	members := len(p.olds) + len(p.others)
	p.spec.Desired = members
	unfinished := p.Unfinished()
	if unfinished != nil && p.spec.Supply != pace.ByOwner {
		p.spec.Desired = unfinished.Desired
	}
	if declared, known := p.Declared(); known && p.Refill {
		p.spec.Desired = declared
	}
	if unfinished != nil {
		slices.SortStableFunc(p.others, func(a, b *model.Machine) int { return b.Created.Compare(a.Created) })
		surplus := min(max(members-p.spec.Desired, 0), max(members-unfinished.Desired, 0), len(p.others))
		p.adopted, p.others = p.others[:surplus], p.others[surplus:]
	}
	if record := p.Record.Rollout; record != nil {
		p.spec.Forerunners = []string{record.Job}
	}
	p.spec.GPUs = map[string]int64{}
	for _, machine := range p.olds {
		p.spec.Olds = append(p.spec.Olds, machine.Ref())
		if node := machine.Node; node != nil {
			if job := node.MarkedBy(model.MarkSteer); job != "" && !slices.Contains(p.spec.Forerunners, job) {
				p.spec.Forerunners = append(p.spec.Forerunners, job)
			}
			if node.Allocatable.GPUs > p.spec.GPUs[machine.Size] {
				p.spec.GPUs[machine.Size] = node.Allocatable.GPUs
			}
		}
	}
	for _, machine := range p.adopted {
		p.spec.Adopted = append(p.spec.Adopted, machine.Ref())
	}
	for _, machine := range p.others {
		p.spec.Others = append(p.spec.Others, machine.Name)
	}
	p.bounds = p.spec.bounds(p.spec.Limits)
}

// lacking is how many machines the rollout has to make.
func (p *planner) lacking() int { return p.spec.Desired - len(p.others) - len(p.adopted) }

func (p *planner) checkBounds(ctx context.Context) error {
	limits, bounds := p.spec.Limits, p.bounds
	switch {
	case p.Autoscaled() && (bounds.Unavailable == 0 || Share(p.Rollout.MaxSurge).Up(1) > 0):
		return CannotSurge(p.spec.Pool)
	case p.Autoscaled() && p.spec.Desired <= p.spec.Min:
		return ops.Refuse(p.Subject(), fmt.Sprintf("it is at its minimum of %d, so no machine can go", p.spec.Min),
			"lower the minimum with az aks nodepool update --update-cluster-autoscaler")
	case p.spec.Supply != pace.ByOwner && bounds.Unavailable < min(limits.Unavailable.Down(bounds.Desired), bounds.Desired):
		return ops.Refuse(p.Subject(), fmt.Sprintf("it may not go below %s", model.Count(p.spec.Min, "machine")),
			fmt.Sprintf("use --max-surge, with --max-unavailable %d at most", bounds.Unavailable))
	case bounds.Surge+bounds.Unavailable == 0 && bounds.Desired > 0:
		return BothZero(p.spec.Pool, limits, bounds.Desired)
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
	if p.spec.Supply != pace.ByOwner && len(down) > bounds.Unavailable && slices.ContainsFunc(p.olds, serving) {
		p.plan.Block(p.Subject(), fmt.Sprintf("%s would stay unavailable, which is more than --max-unavailable %d allows: %s",
			model.Count(len(down), "machine"), bounds.Unavailable, model.List(down, 3)),
			fmt.Sprintf("replace or repair what is down first, or use --max-unavailable %d", len(down)))
	}
	return nil
}

// BothZero refuses bounds under which no machine could be replaced.
func BothZero(pool model.PoolRef, limits Limits, desired int) error {
	return ops.Refuse("pool "+pool.String(),
		fmt.Sprintf("--max-surge %s and --max-unavailable %s are both zero for %s, so none could be replaced", limits.Surge, limits.Unavailable, model.Count(desired, "machine")),
		"raise one of them")
}

func (p *planner) checkSupply(ctx context.Context) (err error) {
	if p.Pool.Kind == model.KindKarpenter {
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
	if set := p.Seen.State.ScaleSet; set != nil && set.Overprovision && p.Pool.Kind == model.KindScaleSet {
		p.plan.Block(p.Subject(), "its scale set overprovisions, which would take it past the surge bound", "turn that off with az vmss update --set overprovision=false")
	}
	order, err := grow.NewOrder(ctx, p.Survey, p.plan, p.spec.Goal,
		ops.GrowOptions{JoinTimeout: p.spec.Limits.JoinTimeout, ResumeFailed: p.Rollout.ResumeFailed})
	if err != nil {
		return err
	}
	p.spec.Order = &order
	spare := p.spec.Desired - p.Seen.InAzure()
	return CheckRoom(ctx, p.Env, p.plan, &order, min(p.bounds.Surge+spare, p.lacking()), spare)
}

// CheckRoom blocks a plan whose extra machines do not fit in quota and subnets,
// and offers the surge that would. Of the extra machines, short only make up the pool's count.
func CheckRoom(ctx context.Context, env *ops.Env, plan *ops.Plan, order *grow.Order, extra, short int) error {
	if extra <= 0 {
		return nil
	}
	room, err := order.Fit(ctx, env, plan, extra)
	if err != nil || room.Fit >= extra {
		return err
	}
	remedy := fmt.Sprintf("use --max-surge %d", room.Fit-short)
	if room.Fit < short {
		remedy = "make room for the machines that the pool lacks"
	} else if room.Fit == short {
		remedy = "use no surge, with --max-surge 0 --max-unavailable 1, or make room"
	}
	plan.Block("pool "+order.Pool.String(), fmt.Sprintf("the surge needs room for %s, and %d would fit (%s)", model.Count(extra, "machine"), room.Fit, room.Limit), remedy)
	return nil
}

func (p *planner) describe(ctx context.Context) error {
	p.describeBounds()
	report, err := remove.Check(ctx, p.Survey, p.plan, p.olds, drain.Check{Options: p.Drain, Replaced: p.bounds.Surge > 0 || p.spec.Supply == pace.ByOwner})
	if err != nil {
		return err
	}
	for _, machine := range p.olds {
		target := ops.Target{Name: machine.Name, ID: string(machine.ID), Action: "replace", Details: []string{p.why[machine]}}
		if machine.Node != nil {
			target.Details = append(target.Details, report.Details(machine.Node.Name)...)
		}
		p.plan.Targets = append(p.plan.Targets, target)
	}
	for _, machine := range p.adopted {
		p.plan.Targets = append(p.plan.Targets, ops.Target{Name: machine.Name, ID: string(machine.ID), Action: "adopt", Details: []string{
			"the surge of job " + p.Record.Rollout.Job + ", which did not finish; it is removed if no old machine needs it",
		}})
	}
	switch change := p.lacking() + len(p.adopted) - len(p.olds); {
	case p.lacking() > 0 && change > 0:
		p.plan.Targets = append(p.plan.Targets, ops.Target{Name: model.Count(min(change, p.lacking()), "new machine"), Action: "create",
			Details: []string{fmt.Sprintf("the pool should have %d", p.spec.Desired)}})
	case change < 0:
		p.plan.Warn(p.Subject(), fmt.Sprintf("it should have %s, so it ends %d smaller than it is now",
			model.Count(p.spec.Desired, "machine"), min(-change, len(p.olds))), "scale it first to keep its present size")
	}
	if len(p.olds) > 0 {
		p.plan.Irreversible = append(p.plan.Irreversible, fmt.Sprintf("%s of %s will be deleted, OS disks included", model.Count(len(p.olds), "machine"), p.Pool))
	}
	return nil
}

func (p *planner) describeBounds() {
	plan, limits, bounds := p.plan, p.spec.Limits, p.bounds
	if p.spec.Supply == pace.ByOwner {
		plan.Bound("machines at a time", strconv.Itoa(bounds.Unavailable))
		plan.Notef("fleettui makes no machine in %s: its owner adds them for the pods that are displaced.", p.Pool)
	} else {
		plan.Bound("max surge", fmt.Sprintf("%s: at most %s in Azure", limits.Surge.Describe(bounds.Surge), model.Count(bounds.Desired+bounds.Surge, "machine")))
		plan.Bound("max unavailable", fmt.Sprintf("%s: at least %d available", limits.Unavailable.Describe(bounds.Unavailable), bounds.Desired-bounds.Unavailable))
		plan.Bound("min ready", model.Short(limits.MinReady))
	}
	plan.Bound("max draining", strconv.Itoa(bounds.Draining))
	plan.Bound("canary", strconv.Itoa(min(bounds.Canary, max(p.lacking()+len(p.adopted), 0))))
	plan.Bound("max failures", strconv.Itoa(limits.MaxFailures))
	plan.Bound("progress deadline", model.Short(limits.Deadline))
	switch {
	case limits.Recreate:
		plan.Warn(p.Subject(), "--recreate removes every old machine before the first new one is made", "")
	case bounds.Surge == 0 && p.spec.Supply != pace.ByOwner:
		plan.Warn(p.Subject(), "with no surge, each machine goes before its replacement is known to be in stock", "")
	}
}

func (p *planner) checkWindow(ctx context.Context) (err error) {
	if p.Rollout.InWindow {
		p.spec.Windows, err = PlanWindows(ctx, p.Survey, p.plan, p.NewVersion)
	}
	return err
}
