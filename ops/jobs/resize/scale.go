package resize

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

func planScale(ctx context.Context, env *ops.Env, request ScaleRequest, plan *ops.Plan) (spec, error) {
	policy := deletePolicy(cmp.Or(request.DeletePolicy, string(policyOldest)))
	switch {
	case *request.To > mostMachines:
		return spec{}, ops.Usagef("give --to the number of machines that the pool should have, from 0 to %d", mostMachines)
	case !slices.Contains([]deletePolicy{policyOldest, policyNewest, policyRandom}, policy):
		return spec{}, ops.Usagef("--delete-policy is %q; use oldest, newest or random", policy)
	}
	p, err := newPlanner(ctx, env, plan, request.Pool)
	if err != nil {
		return spec{}, err
	}
	s := p.newSpec()
	s.Drain = request.Drain
	to := *request.To
	desired, known := model.DesiredOf(s.Pool, p.Seen.State, p.Record)
	switch {
	case to > s.From:
		return p.add(ctx, to-s.From, request.Grow)
	case to < s.From:
		return p.shrink(ctx, s, to, policy)
	case known && desired != to && s.Pool.Spec != nil:
		plan.Summary = fmt.Sprintf("%s has %s already, but its recorded count is %d.", s.Pool, model.Count(to, "machine"), desired)
		plan.Targets = append(plan.Targets, ops.Target{Name: s.Pool.String(), Action: fmt.Sprintf("record %d as its count", to)})
	default:
		plan.Summary = fmt.Sprintf("%s has %s already.", s.Pool, model.Count(to, "machine"))
	}
	return s, nil
}

func (p *planner) shrink(ctx context.Context, s spec, to int, policy deletePolicy) (spec, error) {
	subject := p.Subject()
	p.plan.Summary = fmt.Sprintf("Remove %s from %s (%s), from %d to %d.", model.Count(s.From-to, "machine"), s.Pool, s.Pool.Kind, s.From, to)
	if least := model.MinOf(s.Pool, p.Seen.State); to < least {
		return s, ops.Refuse(subject, fmt.Sprintf("%d is below its minimum of %d", to, least), "lower the minimum first")
	}
	if err := p.CheckIdle(ctx); err != nil {
		return s, err
	}
	if p.Autoscaled() {
		p.plan.Warn(subject, "the cluster autoscaler owns its count, and may raise it again", "")
	}
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	victims, err := p.pickVictims(ctx, s.From-to, policy)
	if err != nil {
		return s, err
	}
	if len(victims) < s.From-to {
		return s, ops.Refuse(subject, fmt.Sprintf("its count is %d, but only %d of its machines can be removed", s.From, len(victims)),
			"wait until Azure lists them all")
	}
	machines := make([]*model.Machine, len(victims))
	for i, v := range victims {
		machines[i] = v.machine
	}
	if s.Remove, err = remove.Preflight(ctx, p.Survey, p.plan, machines, s.Drain); err != nil {
		return s, err
	}
	for i := range p.plan.Targets {
		target := &p.plan.Targets[i]
		if at := slices.IndexFunc(victims, func(v *victim) bool { return v.machine.Name == target.Name }); at >= 0 {
			target.Details = slices.Insert(target.Details, 0, "chosen as "+victims[at].why)
		}
	}
	s.Choice, p.plan.Deletes = newChoice(p.Seen, victims), len(s.Remove)
	drain.BoundBatch(p.plan, s.Drain, len(s.Remove))
	return s, nil
}

func shrink(ctx context.Context, job *ops.Job, cluster ops.Cluster, s spec, undoing bool) error {
	removal := remove.NewShrink(job, cluster, s.Pool, s.Drain, s.Remove, s.without)
	removal.Require(func(seen *nodepool.Observation) error {
		err := s.checkShrink(job, seen)
		if what := s.Choice.changed(cluster, seen, job.Touched()); err == nil && what != "" {
			return job.PoolChanged(s.Pool, what)
		}
		return err
	})
	summarise := func() {
		own, others := removal.Tally()
		summary := fmt.Sprintf("removed %d of %s", own, model.Count(len(s.Remove), "machine"))
		if others > 0 {
			summary += fmt.Sprintf("; %d removed by someone else", others)
		}
		job.Summary(summary)
	}
	if undoing {
		_, err := removal.Undo(ctx)
		summarise()
		return err
	}
	outcome, err := remove.All(ctx, removal)
	switch summarise(); {
	case err != nil:
		return err
	case len(outcome.Skipped) > 0:
		return fmt.Errorf("the pool has %s, as %d were skipped", model.Count(s.From-len(outcome.Done), "machine"), len(outcome.Skipped))
	}
	return s.confirm(ctx, job, cluster, removal.Seen(), s.Remove)
}

// without is the pool's count without those machines. With none, it is the count from before the job.
func (s spec) without(gone []model.MachineRef) nodepool.Resize {
	if len(gone) == 0 {
		return nodepool.Resize{Before: s.Declared, Count: cmp.Or(s.Declared, s.From)}
	}
	return nodepool.Resize{Before: s.Declared, By: -len(gone), Count: s.From - len(gone)}
}
