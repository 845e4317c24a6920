package ops

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/option"
)

// TargetType is what the arguments of a job's command name.
type TargetType int

// The target types.
const (
	OnMachines TargetType = iota
	OnePool
	OnPools    // or on clusters
	OnClusters // the command takes them from the global --cluster
)

// Argument stands for the targets' names in a usage line.
func (t TargetType) Argument() string {
	return [...]string{OnMachines: "MACHINE...", OnePool: "POOL", OnPools: "POOL|CLUSTER...", OnClusters: "CLUSTER..."}[t]
}

// Info is what the commands, the console and doctor need to know of a job.
type Info struct {
	Summary string // one line, for the command's help
	Help    string // the job's rules in full, for its help and the reference page
	Example string // a command line, without the program's name
	// Key starts the job in the console. KeyLabel replaces its kind in the footer, and KeyHelp its Summary.
	Key, KeyLabel, KeyHelp string

	Target TargetType
	// Needs is what a pool must be able to do for the job to change its machines; see Env.CheckPool.
	Needs model.Capability
	// AllFlag names a switch with which the job needs no arguments, and the console ignores its selection.
	AllFlag string
	// Feeds are read before a command plans or resumes the job. The default is model.MachineFeeds.
	Feeds []model.Feed
	// NodesOnly says that the job can do without Azure, so its plan hardly waits for it.
	NodesOnly bool

	Access []Access
	// Grants lists what the job takes in Azure. Only doctor checks it.
	Grants func(*model.Cluster) []Grant
}

// Recipe is a kind of job: R is its request, and S its spec, the frozen
// decisions of the plan. The journal keeps S as JSON, so it is a stored format.
type Recipe[R Request, S any] struct {
	Info
	// Bind ties the job's arguments and options to the fields of a request. When the
	// console opens a form on pools, it passes them, and Bind may suggest answers.
	Bind func(request *R, pools []*model.Pool) Params
	// Plan fills in the plan and returns the spec. Each option has passed its parser. A Refusal
	// or a model.Fault that it returns becomes a blocker; any other error is the user's to correct.
	Plan func(ctx context.Context, env *Env, request R, plan *Plan) (S, error)
	// Suggest reads the answers to offer for the option of that name, which has Lookup set. The request may be half filled in.
	Suggest func(ctx context.Context, env *Env, request R, name string) (option.Suggestions, error)
	// Run brings the job to its end from whatever state it finds. When ctx ends it
	// must return soon, with its goroutines stopped and nothing undone.
	Run func(ctx context.Context, job *Job, spec S) error
	// Undo is Run for a cancelled job: it takes back what can be taken back.
	Undo func(ctx context.Context, job *Job, spec S) error
	// Observe reads the fleet with FinalRead once Run or Undo has returned, well or not, and gives
	// each target its outcome. It writes nothing there. A target that is undone fails the job. It is required.
	Observe func(ctx context.Context, job *Job, spec S) Result
	// Accept vets each control but resume, cancel and handover. If nil, only pause and set are
	// accepted. A set must also name a settable option, and pass its parser.
	Accept func(spec S, control Control) error
	// CheckBounds refuses settings that contradict each other. sets is each `job set` so far, and then those in question.
	CheckBounds func(spec S, sets []Control) error
}

// Definition is a Recipe without its type parameters, so that it can be held beside others.
type Definition struct {
	Kind Kind
	Info
	// Settings names the options that `job set` changes.
	Settings []string

	defaults Request
	bind     func(Request, []*model.Pool) Draft
	plan     func(context.Context, *Env, Request, *Plan) error
	suggest  func(context.Context, *Env, Request, string) (option.Suggestions, error)
	run      func(ctx context.Context, job *Job, spec json.RawMessage, undo bool) error
	observe  func(context.Context, *Job, json.RawMessage) (Result, error)
	accept   func(json.RawMessage, Control) error
	bounds   func(json.RawMessage, []Control) error
	review   func(*Review, json.RawMessage) (json.RawMessage, error)
}

// Define makes a Definition.
func Define[R Request, S any](recipe Recipe[R, S]) Definition {
	var zero R
	if recipe.Observe == nil {
		panic(fmt.Sprintf("the %s job has no Observe, so it could not say what it did", zero.Kind()))
	}
	if recipe.Feeds == nil {
		recipe.Feeds = model.MachineFeeds
	}
	decode := func(raw json.RawMessage) (spec S, err error) {
		if err = json.Unmarshal(raw, &spec); err != nil {
			err = fmt.Errorf("the journal's %s spec is unreadable: %w", zero.Kind(), err)
		}
		return spec, err
	}
	d := Definition{
		Kind: zero.Kind(), Info: recipe.Info, defaults: zero,
		bind: func(from Request, pools []*model.Pool) Draft {
			var request R
			if from != nil {
				request = from.(R)
			}
			params := Params{Names: option.WholeStrings(new([]string))}
			if recipe.Bind != nil {
				params = recipe.Bind(&request, pools)
			}
			return Draft{Params: params, target: recipe.Target, Request: func() Request { return request }}
		},
		plan: func(ctx context.Context, env *Env, request Request, plan *Plan) error {
			spec, err := recipe.Plan(ctx, env, request.(R), plan)
			if err == nil {
				plan.spec, err = json.Marshal(spec)
			}
			return err
		},
		suggest: func(ctx context.Context, env *Env, request Request, name string) (option.Suggestions, error) {
			if recipe.Suggest == nil {
				return option.Suggestions{}, nil
			}
			return recipe.Suggest(ctx, env, request.(R), name)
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
		observe: func(ctx context.Context, job *Job, raw json.RawMessage) (Result, error) {
			spec, err := decode(raw)
			if err != nil {
				return Result{}, err
			}
			return recipe.Observe(ctx, job, spec), nil
		},
		review: func(review *Review, raw json.RawMessage) (json.RawMessage, error) {
			spec, err := decode(raw)
			if err != nil {
				return nil, err
			}
			if err := Safely(func() error { review.walkRoot(&spec); return nil })(); err != nil {
				return nil, err
			}
			return json.Marshal(spec)
		},
		bounds: func(raw json.RawMessage, sets []Control) error {
			spec, err := decode(raw)
			if err != nil || recipe.CheckBounds == nil {
				return err
			}
			return recipe.CheckBounds(spec, sets)
		},
		accept: func(raw json.RawMessage, control Control) error {
			spec, err := decode(raw)
			switch {
			case err != nil:
				return err
			case recipe.Accept != nil:
				return recipe.Accept(spec, control)
			case control.Verb == VerbPause || control.Verb == VerbSet:
				return nil
			}
			return Usagef("a %s job has nothing to %s", zero.Kind(), control.Verb)
		},
	}
	d.Settings = d.bind(nil, nil).Options.Settings()
	return d
}

// WithDefaults gives the job a request from the config, whose options stand in for those that a user leaves out.
func (d Definition) WithDefaults(defaults Request) Definition {
	d.defaults = defaults
	return d
}

// Draft binds a copy of the request, or an empty one for nil. The console passes the pools that its form is about.
func (d Definition) Draft(request Request, pools ...*model.Pool) Draft {
	draft := d.bind(request, pools)
	for i, configured := range d.bind(d.defaults, nil).Options {
		if text := configured.Value.String(); text != "" {
			draft.Options[i].Placeholder = text
		}
	}
	return draft
}

// complete fills in the config's defaults, and puts every option through its parser.
func (d Definition) complete(request Request) (Draft, error) {
	draft, defaults := d.bind(request, nil), d.bind(d.defaults, nil)
	for i, o := range draft.Options {
		texts := o.Value.Texts()
		if len(texts) == 0 {
			texts = defaults.Options[i].Value.Texts()
		}
		if err := o.Value.Replace(texts...); err != nil {
			return draft, Usagef("--%s: %v", o.Flag(), err)
		}
	}
	return draft, draft.CheckRequired()
}

// Definitions are the kinds of job that a program has.
type Definitions []Definition

// Find gives the definition of a kind.
func (all Definitions) Find(kind Kind) (Definition, bool) {
	if at := slices.IndexFunc(all, func(d Definition) bool { return d.Kind == kind }); at >= 0 {
		return all[at], true
	}
	return Definition{}, false
}
