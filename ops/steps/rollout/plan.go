package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// Request asks for a rollout.
type Request struct {
	*nodepool.Survey
	// Goal is what the new machines are to be, or nil for the pool's own goal.
	Goal *model.Goal
	// NewVersion picks the maintenance window for Kubernetes upgrades.
	NewVersion bool
	// Pick says why a machine is to be replaced, or "" if it stays.
	Pick func(*model.Machine) string
	// PickLaunching also takes the machines of a NodePool whose drift is not known yet, should they turn out to have drifted.
	PickLaunching bool
	// Refill also brings a declared pool up to its count, and with AllowShrink down to it.
	Refill, AllowShrink bool
	// OnlyToMinimum makes up for the old machines only as far as the pool's minimum needs.
	OnlyToMinimum bool

	Rollout Options
	Drain   drain.Options
}

// Plan freezes a rollout and describes it. It adds no target if there is nothing to do.
func Plan(ctx context.Context, plan *ops.Plan, request Request) (Spec, error) {
	p := &planner{Request: request, plan: plan, why: map[*model.Machine]string{}}
	p.spec = Spec{Pool: p.Pool, Drain: p.Drain, Supply: supplyOf(p.Survey), Min: grow.OwnMinimum(p.Pool, p.Seen.State, p.Record.Limits)}
	p.spec.Baseline = nodepool.NewBaseline(p.Seen, p.Record)
	plan.AddCluster(p.Pool.Cluster)
	plan.UsesAzure = true
	p.spec.Bounds = NewBounds(p.Rollout, p.Drain)
	if err := p.pick(ctx); err != nil {
		return p.spec, err
	}
	if p.Autoscaled() && p.goesWithoutSurge() {
		p.spec.Bounds.Surge = "0"
	}
	p.count()
	if len(p.olds)+len(p.adopted) == 0 && p.lacking() <= 0 {
		return p.spec, nil
	}
	plan.Locks = append(plan.Locks, p.spec.Pool)
	for _, step := range []func(context.Context) error{p.checkBounds, p.checkSupply, p.checkDaemonSets, p.describe, p.addCost, p.checkWindow} {
		if err := step(ctx); err != nil {
			return p.spec, err
		}
	}
	return p.spec, nil
}

type planner struct {
	Request
	plan   *ops.Plan
	spec   Spec
	counts pace.Counts

	olds, adopted, others []*model.Machine
	why                   map[*model.Machine]string
}

func supplyOf(survey *nodepool.Survey) pace.Supply {
	switch {
	case survey.Pool.Kind.Has(model.GrowsOnDemand):
		return pace.ByOwner
	case survey.Pool.Kind.Has(model.GrowsByCount):
		return pace.ByCount
	}
	return pace.ByName
}

func (p *planner) pick(ctx context.Context) error {
	karpenter := p.Pool.Kind.Has(model.NodePoolRules)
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
		if why == "" && p.PickLaunching && machine.Claim == nil && launching(machine) {
			why, p.spec.Launching = whyLaunching, append(p.spec.Launching, machine.Name)
		}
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
		return ops.Refuse(model.List(held, 3), "annotated "+model.AnnotationDoNotDisrupt, "remove the annotation from the Node or its pods")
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
	declared, known := p.Declared()
	if known && declared < members {
		// A Node that has outlived its VM is made up for only as far as the pool's count.
		p.spec.Desired = max(declared, min(members, len(p.Seen.Members())))
	}
	unfinished := p.Unfinished()
	if unfinished != nil && p.spec.Supply != pace.ByOwner {
		p.spec.Desired = unfinished.Desired
	}
	if known && p.Refill {
		size := min(p.spec.Desired, len(p.Seen.Members())) // without the surge of an unfinished rollout
		if p.spec.Desired = declared; declared < size && !p.AllowShrink {
			p.spec.Desired = size
			p.plan.Warn(p.Subject(), fmt.Sprintf("it has %s and its count is %d; it keeps its size", model.Count(size, "machine"), declared),
				fmt.Sprintf("add --allow-shrink to end with %d, or set the count with fleettui scale", declared))
		}
	}
	if unfinished != nil {
		p.takeOverSurge(min(max(members-p.spec.Desired, 0), max(members-unfinished.Desired, 0)))
	}
	if p.OnlyToMinimum {
		p.spec.Desired = max(p.spec.Min, len(p.others))
	}
	if record := p.Record.Rollout; record != nil {
		p.spec.EarlierJobs = []string{record.Job}
	}
	p.spec.GPUs = map[string]int64{}
	for _, machine := range p.olds {
		p.spec.Olds = append(p.spec.Olds, machine.Ref())
		if node := machine.Node; node != nil {
			if node.Ready() && !node.Unschedulable {
				p.spec.Open = append(p.spec.Open, machine.Name)
			}
			for _, job := range node.Holders(model.MarkSteer) {
				p.spec.EarlierJobs = model.AppendNew(p.spec.EarlierJobs, job)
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
	p.spec.Autoscaled = p.Autoscaled() && p.spec.Supply != pace.ByOwner
	p.counts = p.spec.counts(p.spec.Bounds)
}

// takeOverSurge takes the newest machines for the surge that an unfinished rollout left.
func (p *planner) takeOverSurge(surplus int) {
	newest := slices.Concat(p.others, p.olds)
	slices.SortStableFunc(newest, func(a, b *model.Machine) int { return b.Created.Compare(a.Created) })
	for _, machine := range newest[:min(surplus, len(newest))] {
		if at := slices.Index(p.others, machine); at >= 0 {
			p.adopted, p.others = append(p.adopted, machine), slices.Delete(p.others, at, at+1)
		} else {
			p.spec.OldSurge = append(p.spec.OldSurge, machine.Name)
		}
	}
}

// lacking is how many machines the rollout has to make.
func (p *planner) lacking() int { return p.spec.Desired - len(p.others) - len(p.adopted) }
