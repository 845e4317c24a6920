package deletejob

import (
	"context"
	"slices"
	"strconv"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// planAtMinimum plans a delete that would take an autoscaled pool below its minimum. The autoscaler
// would make up for those machines anyway, so a rollout has it do so first, and the pods have somewhere to go.
func (p *part) planAtMinimum(ctx context.Context, plan *ops.Plan, survey *nodepool.Survey, going []*model.Machine, options drain.Options) error {
	if err := survey.ReadRecord(ctx); err != nil {
		return err
	}
	down := 0 // a delete does not wait for the pool's other machines to recover
	for _, machine := range survey.Seen.Machines {
		if machine.InAzure() && machine.Phase != model.PhaseRunning && machine.Phase != model.PhaseDeleting && !slices.Contains(going, machine) {
			down++
		}
	}
	first := len(plan.Targets)
	spec, err := rollout.Plan(ctx, plan, rollout.Request{
		Survey: survey, Drain: options, OnlyToMinimum: true,
		Rollout: rollout.Options{MaxSurge: strconv.Itoa(len(going)), MaxUnavailable: strconv.Itoa(down)},
		Pick: func(machine *model.Machine) string {
			if !slices.Contains(going, machine) {
				return ""
			}
			return "it is " + string(machine.Phase)
		},
	})
	if err != nil || len(spec.Olds) == 0 {
		return err
	}
	for i := range spec.Olds {
		target := &plan.Targets[first+i]
		target.Group, target.Action = survey.Subject(), "drain, then delete through "+p.Pool.Owner
	}
	plan.Warn(survey.Subject(), "the delete would take it below the autoscaler's minimum of "+strconv.Itoa(spec.Min)+", so new machines make up for that first",
		"to end with fewer, lower the minimum with az aks nodepool update --update-cluster-autoscaler")
	spec.Quiet = true
	p.Machines, p.Rollout = spec.Olds, &spec
	return nil
}

// rollAll runs the parts that need a rollout, one pool at a time.
func rollAll(ctx context.Context, job *ops.Job, s spec) (deleted, gone int, err error) {
	for _, p := range s.Pools {
		if p.Rollout == nil {
			continue
		}
		scope := job.ScopeAmong(len(s.Pools), p.Pool.String())
		if err == nil && !rolledFact.Has(scope, "") {
			if err = rollout.Run(ctx, scope, *p.Rollout); err == nil {
				err = rolledFact.Set(scope, "", true)
			}
		}
		deleted, gone = deleted+rollout.Replaced(scope), gone+rollout.Lost(scope)
	}
	return deleted, gone, err
}

// rolledFact is set once a part's rollout is over.
const rolledFact ops.Fact[bool] = "delete/rolled"
