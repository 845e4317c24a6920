package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// oneOff replaces the plan's targets in turn, looking at each again when its turn comes.
type oneOff struct {
	*repairer
	ended     map[string]ops.Step // how each target's turn ended, by name
	firstSeen sightings
}

func (o *oneOff) run(ctx context.Context) error {
	if err := o.job.Lock(ctx, o.cluster, o.Pool); err != nil {
		return err
	}
	for name := range replacedFact.All(o.job) {
		o.ended[name] = stepReplaced
	}
	o.show()
	if err := o.turnBackIfRecovered(ctx); err != nil {
		return err
	}
	if err := o.finishRound(ctx); err != nil {
		return err
	}
	var refusals []error
	for _, target := range o.Targets {
		step, err := o.takeTurn(ctx, target)
		if ops.IsRefusal(err) && o.round().Spec == nil {
			step = ops.Step{State: ops.StepFailed, Detail: err.Error()}
			refusals = append(refusals, fmt.Errorf("%s was not replaced: %w", target.Name, err))
		} else if err != nil {
			return err
		}
		o.ended[target.Name] = step
		o.show()
	}
	o.job.Summary(fmt.Sprintf("%s: %d of %s replaced.", o.Pool, o.round().Replaced, model.Count(len(o.Targets), "machine")))
	return errors.Join(refusals...)
}

var stepReplaced = ops.Step{State: ops.StepDone, Stage: "replaced"}

func stepKept(why string) ops.Step {
	return ops.Step{State: ops.StepSkipped, Stage: "kept", Detail: why}
}

// show gives each target one step, in the plan's order. That of the machine being replaced is its round's.
func (o *oneOff) show() {
	o.job.DropSteps("")
	current := o.round()
	for _, target := range o.Targets {
		step, ended := o.ended[target.Name]
		if !ended {
			step = ops.Step{State: ops.StepPending, Stage: "waiting"}
		}
		scope := o.job
		if current.Spec != nil && current.Machine == target.Name {
			scope = current.scope(o.job)
		}
		step.Target = target.Name
		scope.Step(step)
	}
}

func (o *oneOff) takeTurn(ctx context.Context, target model.MachineRef) (ops.Step, error) {
	for {
		if replacedFact.Has(o.job, target.Name) {
			return stepReplaced, nil
		}
		if o.job.Asked(ops.VerbSkip, target.Name) {
			return stepKept("skipped on request"), nil
		}
		survey, health, err := o.look(ctx)
		if err != nil {
			return ops.Step{}, err
		}
		now := time.Now()
		nodeless := slices.DeleteFunc(slices.Clone(health.ailing), func(a ailment) bool { return !a.lacksNode() })
		o.firstSeen = o.firstSeen.keep(nodeless, now)
		at := slices.IndexFunc(health.ailing, func(a ailment) bool { return target.Is(a.machine) })
		switch {
		case survey.Seen.Find(target) == nil:
			return stepKept("it has gone by itself"), nil
		case at < 0 || health.ailing[at].due.After(now):
			return stepKept("it is no longer due for repair"), nil
		}
		found := health.ailing[at]
		confirmed := o.firstSeen[found.machine.Name].Add(confirmAfter)
		if !confirmed.After(now) {
			return o.replace(ctx, survey, health, found)
		}
		o.job.Step(ops.Step{Target: target.Name, State: ops.StepActive, Stage: "waiting", Detail: found.what + "; its Node may come back", Until: confirmed})
		if err := ops.Sleep(ctx, confirmed.Sub(now)); err != nil {
			return ops.Step{}, err
		}
	}
}

func (o *oneOff) replace(ctx context.Context, survey *nodepool.Survey, health chart, found ailment) (ops.Step, error) {
	if err := o.beginRound(ctx, survey, health, []ailment{found}); err != nil {
		return ops.Step{}, err
	}
	o.show()
	if err := o.finishRound(ctx); err != nil {
		return ops.Step{}, err
	}
	switch name := found.machine.Name; {
	case replacedFact.Has(o.job, name):
		return stepReplaced, nil
	case o.job.Asked(ops.VerbSkip, name):
		return stepKept("skipped on request"), nil
	}
	return stepKept("it has gone by itself"), nil
}
