// Package deletejob holds the delete job, which drains machines and removes them from their pools.
package deletejob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

type spec struct {
	Pools   []part        `json:"pools"`
	Options drain.Options `json:"options"`
}

// part is the machines to delete from one pool.
type part struct {
	Pool     model.PoolRef      `json:"pool"`
	Machines []model.MachineRef `json:"machines"`
	// Desired is the count of a declared pool before the job, if anything set one.
	Desired *int `json:"desired,omitempty"`
	// InAzure is how many machines Azure held for the pool then.
	InAzure int `json:"inAzure"`
	// Baseline is nil in older journals.
	Baseline *nodepool.Baseline `json:"baseline,omitempty"`
	// Rollout is set where new machines must come first, to keep an autoscaler's minimum.
	Rollout *rollout.Spec `json:"rollout,omitempty"`
}

func (s spec) machines() []model.MachineRef {
	var machines []model.MachineRef
	for _, p := range s.Pools {
		machines = append(machines, p.Machines...)
	}
	return machines
}

func plan(ctx context.Context, env *ops.Env, request Request, plan *ops.Plan) (spec, error) {
	s := spec{Options: request.Drain}
	picks, err := nodepool.PickMachines(env, request.Machines)
	if err != nil {
		return s, err
	}
	drain.Title(plan, picks)
	plan.UsesAzure = true
	if err := env.NeedAzure(); err != nil {
		return s, err
	}
	for _, pick := range picks {
		plan.AddCluster(pick.Pool.Cluster)
		p, err := planPool(ctx, env, plan, pick, request.Drain)
		if err != nil && !plan.BlockOn(err) {
			return s, err
		}
		if len(p.Machines) > 0 {
			s.Pools = append(s.Pools, p)
		}
		if len(p.Machines) > 0 && p.Rollout == nil { // a rollout's plan has named its own
			plan.Locks = append(plan.Locks, p.Pool)
		}
	}
	plan.Deletes = len(s.machines())
	drain.BoundBatch(plan, request.Drain, plan.Deletes)
	if plan.Deletes > 0 {
		plan.Summary = fmt.Sprintf("Drain and delete %s.", model.Count(plan.Deletes, "machine"))
	}
	return s, nil
}

func planPool(ctx context.Context, env *ops.Env, plan *ops.Plan, pick nodepool.Pick, options drain.Options) (part, error) {
	p := part{Pool: pick.Pool.PoolRef}
	if err := env.CheckPool(p.Pool, Request{}.Kind()); err != nil {
		return p, err
	}
	survey, err := nodepool.InspectMachines(ctx, env, p.Pool, model.Goal{})
	if err != nil {
		return p, err
	}
	seen := survey.Seen
	var going []*model.Machine
	for _, picked := range pick.Machines {
		machine := current(seen, picked)
		if machine == nil {
			if err := seen.CheckGone(picked); err != nil {
				return p, err
			}
			plan.Left = append(plan.Left, ops.Target{Name: picked.Name, ID: string(picked.ID), Action: "already gone"})
			continue
		}
		going = append(going, machine)
	}
	if len(going) == 0 {
		return p, nil
	}
	belowMinimum := remove.CheckMinimum(p.Pool, seen, going)
	if belowMinimum != nil && survey.Autoscaled() {
		err := p.planAtMinimum(ctx, plan, survey, going, options)
		return p, err
	}
	plan.BlockOn(belowMinimum)
	if p.Machines, err = remove.Preflight(ctx, survey, plan, going, options); err != nil {
		return p, err
	}
	p.InAzure, p.Baseline = seen.InAzure(), nodepool.NewBaseline(seen, nil)
	if p.Pool.Spec != nil {
		if err := survey.ReadRecord(ctx); err != nil {
			return p, err
		}
		if desired, known := survey.Declared(); known {
			p.Desired = &desired
		}
	}
	p.describe(plan, seen)
	return p, nil
}

// current is the picked machine as it was read directly. Of the rows that match,
// the one with its Node comes first, since two Nodes may name one VM.
func current(seen *nodepool.Observation, picked *model.Machine) *model.Machine {
	ref := picked.Ref()
	for _, m := range seen.Machines {
		if ref.Is(m) && m.Node != nil && m.Node.UID == ref.NodeUID || m.Claim != nil && m.Claim.Name == ref.Claim {
			return m
		}
	}
	return seen.Find(ref)
}

func (p part) describe(plan *ops.Plan, seen *nodepool.Observation) {
	agent := seen.State.Agent
	plan.Bound("pool "+p.Pool.String(), fmt.Sprintf("from %s to %d; its minimum is %d",
		model.Count(p.InAzure, "machine"), p.left(p.Machines), model.MinOf(p.Pool, seen.State)))
	if count, lower := p.countAfter(p.Machines); lower {
		plan.Notef("The desired count of pool %s goes from %d to %d, which overrides the config until its count changes.", p.Pool, *p.Desired, count)
	}
	switch {
	case p.Pool.Kind.Has(model.GrowsOnDemand):
		plan.Notef("Karpenter makes new machines for any pods that are left pending.")
	case agent != nil && agent.Autoscaled:
		plan.Notef("The autoscaler of pool %s adds machines again if pods are left pending.", p.Pool)
	}
	if remove.Busy(p.Pool, seen) {
		plan.Warn("pool "+p.Pool.String(), fmt.Sprintf("AKS is busy with an operation on it (%s), and the delete waits until that ends", agent.State), "")
	}
}

// left is how many machines Azure holds once those are removed.
func (p part) left(removed []model.MachineRef) int {
	left := p.InAzure
	for _, machine := range removed {
		if machine.UID != "" || machine.AKSName != "" {
			left--
		}
	}
	return left
}

// countAfter lowers the desired count by the machines removed, but not for those that were surplus to it.
func (p part) countAfter(removed []model.MachineRef) (count int, lower bool) {
	if p.Desired == nil {
		return 0, false
	}
	left := p.left(removed)
	count = max(min(*p.Desired, left), *p.Desired-(p.InAzure-left))
	return count, count < *p.Desired
}

func (p part) resize(gone []model.MachineRef) nodepool.Resize {
	if p.Desired == nil {
		return nodepool.Resize{}
	}
	resize := nodepool.Resize{Before: *p.Desired, Count: *p.Desired}
	if count, lower := p.countAfter(gone); lower {
		resize.By, resize.Count = p.left(gone)-p.InAzure, count
	}
	return resize
}

// check stops a delete that would now empty the pool, where the plan left it machines.
// Otherwise the user agreed to lose these machines, whatever becomes of the rest.
func (p part) check(job *ops.Job, seen *nodepool.Observation) error {
	baseline := cmp.Or(p.Baseline, &nodepool.Baseline{Unnamed: p.left(p.Machines)})
	staying := new(nodepool.Baseline).Compare(seen, p.Machines).Net
	if change := baseline.Compare(seen, p.Machines); change.Net < 0 && staying == 0 {
		return job.PoolChanged(p.Pool, fmt.Sprintf("%s, so this delete would leave it empty", change))
	}
	return nil
}

// open takes the pool.
func (p part) open(ctx context.Context, scope *ops.Job, options drain.Options) (*remove.Shrink, error) {
	cluster, err := scope.TakePool(ctx, p.Pool)
	if err != nil {
		return nil, err
	}
	shrink := remove.NewShrink(scope, cluster, p.Pool, options, p.Machines, p.resize)
	shrink.Require(func(seen *nodepool.Observation) error { return p.check(scope, seen) })
	return shrink, nil
}

func run(ctx context.Context, job *ops.Job, s spec) error {
	return inPools(ctx, job, s.Pools, func(ctx context.Context) error { return deleteAll(ctx, job, s) })
}

func deleteAll(ctx context.Context, job *ops.Job, s spec) error {
	var shrinks []*remove.Shrink
	for _, p := range s.Pools {
		if p.Rollout != nil {
			continue
		}
		shrink, err := p.open(ctx, job.ScopeAmong(len(s.Pools), p.Pool.String()), s.Options)
		if err != nil {
			return err
		}
		shrinks = append(shrinks, shrink)
	}
	var outcome drain.Outcome
	deleted, gone, err := rollAll(ctx, job, s)
	if err == nil && len(shrinks) > 0 {
		outcome, err = remove.All(ctx, shrinks...)
	}
	if ctx.Err() != nil {
		return err
	}
	fenced := 0
	for _, shrink := range shrinks {
		own, others := shrink.Tally()
		deleted, gone, fenced = deleted+own, gone+others, fenced+shrink.Unconfirmed()
	}
	summary := []string{fmt.Sprintf("%d of %s deleted", deleted, model.Count(len(s.machines()), "machine"))}
	if gone > 0 {
		summary = append(summary, fmt.Sprintf("%d removed by someone else", gone))
	}
	if len(outcome.Skipped) > 0 {
		summary = append(summary, fmt.Sprintf("%d skipped", len(outcome.Skipped)))
	}
	if fenced > 0 {
		summary = append(summary, model.Count(fenced, "pod")+" not confirmed stopped until the VM was deleted")
	}
	job.Summary(strings.Join(summary, "; ") + ".")
	return err
}

// inPools runs work within each pool, so that it fails clearly if one is deleted.
func inPools(ctx context.Context, job *ops.Job, pools []part, work func(context.Context) error) error {
	if len(pools) == 0 {
		return work(ctx)
	}
	return nodepool.Run(ctx, job, pools[0].Pool, func(ctx context.Context) error { return inPools(ctx, job, pools[1:], work) })
}

func undo(ctx context.Context, job *ops.Job, s spec) (err error) {
	deleted := 0
	for _, p := range s.Pools {
		scope := job.ScopeAmong(len(s.Pools), p.Pool.String())
		err = errors.Join(err, nodepool.Run(ctx, scope, p.Pool, func(ctx context.Context) error {
			if p.Rollout != nil {
				defer func() { deleted += rollout.Replaced(scope) }()
				if rolledFact.Has(scope, "") {
					return nil
				}
				return rollout.Undo(ctx, scope, *p.Rollout)
			}
			shrink, err := p.open(ctx, scope, s.Options)
			if err != nil {
				return err
			}
			removed, err := shrink.Undo(ctx)
			deleted += removed
			return err
		}))
	}
	job.Summary(fmt.Sprintf("%d of %s deleted; this job's cordons on the rest are lifted", deleted, model.Count(len(s.machines()), "machine")))
	return err
}
