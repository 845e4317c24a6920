package repair

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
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
		return (&watcher{repairer: r, setbacks: map[string]setback{}}).run(ctx)
	}
	return (&oneOff{repairer: r, ended: map[string]ops.Step{}}).run(ctx)
}

func undoRepair(ctx context.Context, job *ops.Job, s repairSpec) error {
	r, err := newRepairer(ctx, job, s)
	if err != nil {
		return err
	}
	if err := r.abandonRound(ctx); err != nil {
		return err
	}
	job.Summary(r.tally())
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

// look reads the pool directly. The job holds its Lease.
func (r *repairer) look(ctx context.Context) (*nodepool.Survey, chart, error) {
	survey, err := ops.Retry(ctx, r.job, func(ctx context.Context) (*nodepool.Survey, error) {
		return nodepool.Inspect(ctx, r.job.Env, r.Pool, model.Goal{})
	})
	if err != nil {
		return nil, chart{}, err
	}
	return survey, r.Policy.examine(survey.Seen.Machines, time.Now()), nil
}

// beginRound plans the replacement of one machine, or with none the making up of
// the pool's count, under every check that a plan makes, and journals it.
func (r *repairer) beginRound(ctx context.Context, survey *nodepool.Survey, health chart, ailing []ailment) error {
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
		plan = ops.Plan{Kind: Request{}.Kind()}
		return rollout.Plan(ctx, &plan, order)
	})
	if err != nil && !plan.BlockOn(err) {
		return err
	}
	if plan.Refused() || plan.Empty() {
		return plan.Err()
	}
	for _, adopted := range spec.Adopted {
		planned := slices.ContainsFunc(r.Surge, func(ref model.MachineRef) bool { return ref.ID.Is(adopted.ID) })
		if !planned && !r.Watch && survey.Record.Rollout.Job != r.job.ID() {
			return r.job.PoolChanged(r.Pool, "another job left the surge machine "+adopted.Name)
		}
	}
	for _, target := range plan.Targets {
		r.job.Logf("%s %s: %s", target.Action, target.Name, strings.Join(target.Details[:min(len(target.Details), 1)], ""))
	}
	spec.Quiet = true
	next.Number, next.Spec, next.Undoing = next.Number+1, &spec, false
	return roundFact.Set(r.job, "", next)
}

func (c round) scope(job *ops.Job) *ops.Job { return job.Scope("repair " + strconv.Itoa(c.Number)) }

// turnBackIfRecovered has a round that was under way at a stop undone, if its machine has recovered since. The job holds the Lease.
func (r *repairer) turnBackIfRecovered(ctx context.Context) error {
	current := r.round()
	if current.Spec == nil || current.Undoing || len(current.Spec.Olds) == 0 {
		return nil
	}
	survey, health, err := r.look(ctx)
	if err != nil {
		return err
	}
	machine := survey.Seen.Find(current.Spec.Olds[0])
	if machine == nil || !machine.Node.Ready() || machine.Phase == model.PhaseDeleting ||
		slices.ContainsFunc(health.ailing, func(a ailment) bool { return a.machine == machine }) {
		return nil
	}
	r.job.Logf("%s has recovered since its repair began", machine.Name)
	current.Undoing = true
	return roundFact.Set(r.job, "", current)
}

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
