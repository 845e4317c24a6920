package ops

import (
	"context"
	"encoding/json"
	"fmt"
)

// Recipe is a kind of job: R is its request, and S its spec, the frozen
// decisions of the plan. The journal keeps S as JSON, so it is a stored format.
type Recipe[R Request, S any] struct {
	// Plan fills in the plan and returns the spec. A Refusal or a model.Fault that
	// it returns becomes a blocker; any other error is the user's to correct.
	Plan func(ctx context.Context, env *Env, request R, plan *Plan) (S, error)
	// Run brings the job to its end from whatever state it finds. When ctx ends it
	// must return soon, with its goroutines stopped and nothing undone.
	Run func(ctx context.Context, job *Job, spec S) error
	// Undo is Run for a cancelled job: it takes back what can be taken back.
	Undo func(ctx context.Context, job *Job, spec S) error
	// Accept vets each control but resume and cancel. If nil, only pause is accepted.
	Accept func(spec S, control Control) error
}

// Definition is a Recipe that the engine can hold beside others.
type Definition struct {
	kind   Kind
	plan   func(context.Context, *Env, Request, *Plan) error
	run    func(ctx context.Context, job *Job, spec json.RawMessage, undo bool) error
	accept func(json.RawMessage, Control) error
}

// Define makes a Definition.
func Define[R Request, S any](recipe Recipe[R, S]) Definition {
	var zero R
	decode := func(raw json.RawMessage) (spec S, err error) {
		if err = json.Unmarshal(raw, &spec); err != nil {
			err = fmt.Errorf("the journal's %s spec is unreadable: %w", zero.Kind(), err)
		}
		return spec, err
	}
	return Definition{
		kind: zero.Kind(),
		plan: func(ctx context.Context, env *Env, request Request, plan *Plan) error {
			typed, ok := request.(R)
			if !ok {
				return fmt.Errorf("a %s request must be a %T, not a %T", zero.Kind(), zero, request)
			}
			spec, err := recipe.Plan(ctx, env, typed, plan)
			if err == nil {
				plan.spec, err = json.Marshal(spec)
			}
			return err
		},
		run: func(ctx context.Context, job *Job, raw json.RawMessage, undo bool) error {
			spec, err := decode(raw)
			switch {
			case err != nil:
				return err
			case !undo:
				return recipe.Run(ctx, job, spec)
			case recipe.Undo != nil:
				return recipe.Undo(ctx, job, spec)
			}
			return nil
		},
		accept: func(raw json.RawMessage, control Control) error {
			spec, err := decode(raw)
			switch {
			case err != nil:
				return err
			case recipe.Accept != nil:
				return recipe.Accept(spec, control)
			case control.Verb == VerbPause:
				return nil
			}
			return Usagef("a %s job has nothing to %s", zero.Kind(), control.Verb)
		},
	}
}
