package heal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/drain"
	"github.com/fleettui/fleettui/ops/inspect"
	"github.com/fleettui/fleettui/ops/rollout"
)

// round is one rollout of a repair: one machine replaced, or the count made up.
// Only the latest is kept, under the key "".
type round struct {
	Number  int           `json:"number"`
	Machine string        `json:"machine,omitempty"`
	Spec    *rollout.Spec `json:"spec,omitempty"` // nil once it is over
	Undoing bool          `json:"undoing,omitempty"`
	// Replaced and Added count over all rounds.
	Replaced int `json:"replaced,omitempty"`
	Added    int `json:"added,omitempty"`
}

const roundFact ops.Fact[round] = "repair/round"

// replacedFact holds the frozen targets that have been replaced, by name.
const replacedFact ops.Fact[bool] = "repair/replaced"

type repairer struct {
	repairSpec
	job     *ops.Job
	cluster ops.Cluster
}

func newRepairer(ctx context.Context, job *ops.Job, s repairSpec) (*repairer, error) {
	cluster, err := job.Bind(ctx, s.Pool.Cluster)
	return &repairer{s, job, cluster}, err
}

func runRepair(ctx context.Context, job *ops.Job, s repairSpec) error {
	r, err := newRepairer(ctx, job, s)
	if err != nil {
		return err
	}
	if s.Watch {
		return newWatcher(r).run(ctx)
	}
	return r.once(ctx)
}

func undoRepair(ctx context.Context, job *ops.Job, s repairSpec) error {
	r, err := newRepairer(ctx, job, s)
	if err != nil {
		return err
	}
	if err := r.abandonRound(ctx); err != nil {
		return err
	}
	job.Summary("Cancelled: " + r.tally() + ".")
	return nil
}

func (r *repairer) round() round {
	current, _ := roundFact.Get(r.job, "")
	return current
}

func (r *repairer) tally() string {
	current := r.round()
	text := model.Count(current.Replaced, "machine") + " replaced"
	if current.Added > 0 {
		text += fmt.Sprintf(", %d added", current.Added)
	}
	return text
}

// once replaces the plan's targets in turn, looking at each again when its turn comes.
func (r *repairer) once(ctx context.Context) error {
	if err := r.job.Lock(ctx, r.cluster, r.Pool); err != nil {
		return err
	}
	for _, target := range r.Targets {
		r.job.Step(ops.Step{Target: target.Name, State: ops.StepPending, Stage: "waiting"})
	}
	if err := r.finishRound(ctx); err != nil {
		return err
	}
	var refusals []error
	for i, target := range r.Targets {
		r.job.Count(i, len(r.Targets)-1) // the round counts its own machine
		step, err := r.repairTarget(ctx, target)
		if ops.IsRefusal(err) && r.round().Spec == nil {
			step = ops.Step{State: ops.StepFailed, Detail: err.Error()}
			refusals = append(refusals, fmt.Errorf("%s was not replaced: %w", target.Name, err))
		} else if err != nil {
			return err
		}
		step.Target = target.Name
		r.job.Step(step)
	}
	r.job.Count(len(r.Targets), len(r.Targets))
	r.job.Summary(fmt.Sprintf("%s: %d of %s replaced.", r.Pool, r.round().Replaced, model.Count(len(r.Targets), "machine")))
	return errors.Join(refusals...)
}

func (r *repairer) repairTarget(ctx context.Context, target model.MachineRef) (ops.Step, error) {
	left := func(why string) ops.Step { return ops.Step{State: ops.StepSkipped, Stage: "kept", Detail: why} }
	if replaced, _ := replacedFact.Get(r.job, target.Name); replaced {
		return ops.Step{State: ops.StepDone, Stage: "replaced"}, nil
	}
	if r.job.Asked(ops.VerbSkip, target.Name) {
		return left("skipped on request"), nil
	}
	survey, health, err := r.look(ctx)
	if err != nil {
		return ops.Step{}, err
	}
	at := slices.IndexFunc(health.ailing, func(a ailment) bool { return target.Is(a.machine) })
	switch {
	case survey.Seen.Find(target) == nil:
		return left("it has gone by itself"), nil
	case at < 0 || health.ailing[at].due.After(time.Now()):
		return left("it is no longer due for repair"), nil
	}
	if err := r.beginRound(ctx, survey, health, health.ailing[at:at+1]); err != nil {
		return ops.Step{}, err
	}
	r.job.Step(ops.Step{Target: target.Name, State: ops.StepActive, Stage: "replacing", Detail: health.ailing[at].what})
	if err := r.finishRound(ctx); err != nil {
		return ops.Step{}, err
	}
	if replaced, _ := replacedFact.Get(r.job, target.Name); !replaced {
		return left("skipped on request"), nil
	}
	return ops.Step{State: ops.StepDone, Stage: "replaced"}, nil
}

// look reads the pool directly. The job holds its Lease.
func (r *repairer) look(ctx context.Context) (*inspect.Survey, chart, error) {
	survey, err := ops.Retry(ctx, r.job, func(ctx context.Context) (*inspect.Survey, error) {
		return inspect.Pool(ctx, r.job.Env, r.Pool, model.Goal{})
	})
	if err != nil {
		return nil, chart{}, err
	}
	return survey, r.Policy.examine(survey.Seen.Machines, time.Now()), nil
}

// beginRound plans the replacement of one machine, or with none the making up of
// the pool's count, under every check that a plan makes, and journals it.
func (r *repairer) beginRound(ctx context.Context, survey *inspect.Survey, health chart, ailing []ailment) error {
	if err := r.Policy.epidemic(r.Pool, health); err != nil {
		return err
	}
	next, order := r.round(), r.order(survey, ailing)
	next.Machine, order.Refill = "", len(ailing) == 0
	if len(ailing) > 0 {
		next.Machine = ailing[0].machine.Name
		if holder := heldBy(drain.ReadHolders(ctx, r.job.Env, r.cluster), ailing[0].machine); holder != "" {
			return ops.Refuse("", holder, "")
		}
	}
	var plan ops.Plan
	spec, err := ops.Retry(ctx, r.job, func(ctx context.Context) (rollout.Spec, error) {
		plan = ops.Plan{Kind: ops.KindRepair}
		return rollout.Plan(ctx, &plan, order)
	})
	if err != nil && !plan.BlockOn(err) {
		return err
	}
	if plan.Refused() || plan.Empty() {
		return plan.Err()
	}
	for _, target := range plan.Targets {
		r.job.Logf("%s %s: %s", target.Action, target.Name, strings.Join(target.Details[:min(len(target.Details), 1)], ""))
	}
	spec.Quiet = true
	next.Number, next.Spec, next.Undoing = next.Number+1, &spec, false
	return roundFact.Set(r.job, "", next)
}

func (c round) scope(job *ops.Job) *ops.Job { return job.Scope("repair " + strconv.Itoa(c.Number)) }

// finishRound takes the round that is under way, if one is, to its end.
func (r *repairer) finishRound(ctx context.Context) error {
	current := r.round()
	if current.Spec == nil {
		return nil
	}
	work := rollout.Run
	if current.Undoing {
		work = rollout.Undo
	}
	scope := current.scope(r.job)
	if err := work(ctx, scope, *current.Spec); err != nil {
		return err
	}
	if replaced := rollout.Replaced(scope); replaced > 0 {
		current.Replaced += replaced
		if err := replacedFact.Set(r.job, current.Machine, true); err != nil {
			return err
		}
	}
	if current.Machine == "" && !current.Undoing {
		current.Added += current.Spec.Desired - len(current.Spec.Others)
	}
	scope.DropSteps("")
	scope.Count(0, 0)
	scope.Gauges()
	current.Spec = nil
	return roundFact.Set(r.job, "", current)
}

// abandonRound returns the pool to its size before the round that is under way.
func (r *repairer) abandonRound(ctx context.Context) error {
	current := r.round()
	if current.Spec == nil {
		return nil
	}
	current.Undoing = true
	if err := roundFact.Set(r.job, "", current); err != nil {
		return err
	}
	return r.finishRound(ctx)
}
