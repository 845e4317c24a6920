package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
)

// Outcome is how a target stands when its job ends.
type Outcome string

// The outcomes.
const (
	Done       Outcome = "done"
	Held       Outcome = "held" // skipped, blocked, failed, half way, or not known to be done
	NotStarted Outcome = "not started"
)

// TargetResult is one target as the job's final read found it.
type TargetResult struct {
	Name    string  `json:"name"`
	ID      string  `json:"id,omitempty"`
	Group   string  `json:"group,omitempty"` // its pool or cluster
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	// Unknown marks a target that is held because it could not be read.
	Unknown bool `json:"unknown,omitempty"`
	// Unneeded marks one that is rightly not done, such as a sweep's target that is in use. It does not fail the job.
	Unneeded bool `json:"unneeded,omitempty"`
}

// TargetOf names a machine of a pool or cluster for a result.
func TargetOf(machine model.MachineRef, group string) TargetResult {
	return TargetResult{Name: machine.Name, ID: cmp.Or(string(machine.ID), machine.NodeUID), Group: group}
}

// As gives the target its outcome.
func (t TargetResult) As(outcome Outcome, reason string) TargetResult {
	t.Outcome, t.Reason = outcome, reason
	return t
}

// AsUnneeded holds the target without failing the job.
func (t TargetResult) AsUnneeded(reason string) TargetResult {
	t.Unneeded = true
	return t.As(Held, reason)
}

// Undone reports whether work is left on the target, or may be.
func (t TargetResult) Undone() bool { return t.Outcome != Done && !t.Unneeded }

// Result is what a job found when it read the fleet at its end. Journals hold it.
type Result struct {
	Verb    string         `json:"verb"` // what was done to a target that is done, such as "upgraded"
	Targets []TargetResult `json:"targets"`
	Saved   *Saving        `json:"saved,omitempty"`
}

// MarshalJSON adds the names under each outcome. Those under unknown are under held too.
func (r Result) MarshalJSON() ([]byte, error) {
	type stored Result
	var unknown []string
	for _, target := range r.Targets {
		if target.Unknown {
			unknown = append(unknown, target.Name)
		}
	}
	if r.Targets == nil {
		r.Targets = []TargetResult{}
	}
	return json.Marshal(struct {
		Done       []string `json:"done"`
		Held       []string `json:"held"`
		NotStarted []string `json:"notStarted"`
		Unknown    []string `json:"unknown,omitempty"`
		stored
	}{r.Names(Done), r.Names(Held), r.Names(NotStarted), unknown, stored(r)})
}

// Names lists the targets with that outcome. It is never nil.
func (r Result) Names(outcome Outcome) []string {
	names := []string{}
	for _, target := range r.Targets {
		if target.Outcome == outcome {
			names = append(names, target.Name)
		}
	}
	return names
}

// Undone lists the targets that work is left on, the held ones first.
func (r Result) Undone() []TargetResult {
	undone := slices.DeleteFunc(slices.Clone(r.Targets), func(t TargetResult) bool { return !t.Undone() })
	slices.SortStableFunc(undone, func(a, b TargetResult) int { return cmp.Compare(a.Outcome, b.Outcome) })
	return undone
}

// Tally counts the outcomes, as in "34 upgraded, 1 held".
func (r Result) Tally() string {
	parts := []string{fmt.Sprintf("%d %s", len(r.Names(Done)), cmp.Or(r.Verb, string(Done)))}
	for _, outcome := range []Outcome{Held, NotStarted} {
		if count := len(r.Names(outcome)); count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, outcome))
		}
	}
	return strings.Join(parts, ", ")
}

// PartlyDone reports whether the job ended with work left on a target. Its state is then failed.
func (s Status) PartlyDone() bool {
	return s.State == StateFailed && !s.Refused && s.Result != nil && slices.ContainsFunc(s.Result.Targets, TargetResult.Undone)
}

// How long each final read may wait out faults. A job that has failed or been cancelled already says so sooner.
const (
	finalReadAfterSuccess = 2 * time.Minute
	finalReadAfterStop    = 15 * time.Second
)

// FinalRead is Retry for Recipe.Observe. It gives up after a time, and the targets are then Job.Unread.
func FinalRead[T any](ctx context.Context, job *Job, read func(context.Context) (T, error)) (T, error) {
	limit := job.run.finalRead
	if limit == finalReadAfterStop && !job.Touched() {
		limit = QuickAnswer // the cancel of a job that did nothing must not wait for its cluster
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var last error
	value, err := Retry(ctx, job, func(ctx context.Context) (T, error) {
		value, err := read(ctx)
		if ctx.Err() == nil {
			last = err
		}
		return value, err
	})
	if err != nil && ctx.Err() != nil {
		err = cmp.Or(last, fmt.Errorf("no answer within %s", model.Short(limit)))
	}
	return value, err
}

// Unread is the result for a target whose final read failed.
func (j *Job) Unread(target TargetResult, err error) TargetResult {
	if !j.Touched() && j.run.finalRead == finalReadAfterStop {
		return target.As(NotStarted, j.whyNotStarted())
	}
	target.Unknown = true
	return target.As(Held, "unknown, since the final read failed: "+err.Error())
}

// Undone is the result for a target that the final read shows is not done. found says
// how it stands, and begun whether the job has changed it. The reason adds what held it.
func (j *Job) Undone(target TargetResult, found string, begun bool) TargetResult {
	why := j.run.board.obstacle(j.scope, target.Name)
	switch {
	case j.Asked(VerbSkip, target.Name) && why != "":
		why = "skipped on request, after: " + why
	case j.Asked(VerbSkip, target.Name):
		why = "skipped on request"
	case why == "" && !begun:
		return target.As(NotStarted, j.whyNotStarted())
	case why == "" && j.Cancelling():
		why = "the job was cancelled"
	case why == "" && j.run.finalRead == finalReadAfterStop:
		why = "the job stopped before it was done"
	case why == "":
		return target.As(Held, found)
	}
	return target.As(Held, why+"; "+found)
}

func (j *Job) whyNotStarted() string {
	if j.Cancelling() {
		return "the job was cancelled before its turn"
	}
	return "the job stopped before its turn"
}

// lapsedSkipsFact is how many of the journal's controls came before the job last ended with nothing left but skipped
// targets. The skips among them no longer count, so that a resume takes those targets.
const lapsedSkipsFact Fact[int] = "result/lapsed-skips"

const skipsLapse = "; resuming the job takes what was skipped"

// observe ends an attempt whose work returned workErr: it reads the result, and fails the job if that has undone targets.
func (r *run) observe(ctx context.Context, undid bool, workErr error) error {
	if ctx.Err() != nil {
		return cmp.Or(workErr, context.Cause(ctx))
	}
	r.board.edit(func() bool { clear(r.board.holds); return true })
	if r.finalRead = finalReadAfterSuccess; undid || workErr != nil {
		r.finalRead = finalReadAfterStop
	}
	result, err := r.definition.observe(ctx, r.root, r.plan.spec)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return cmp.Or(workErr, err)
	}
	for i := range result.Targets {
		t := &result.Targets[i]
		t.Name, t.ID, t.Group, t.Reason = model.Clean(t.Name), model.Clean(t.ID), model.Clean(t.Group), model.Clean(t.Reason)
	}
	r.result = &result
	undone := result.Undone()
	if undid || len(undone) == 0 {
		return workErr
	}
	if workErr == nil {
		r.root.Summary(result.Tally())
		workErr = errors.New("partly done: " + result.Tally() + ": " + describeUndone(undone))
	}
	// While other work is left, a resume is for that, and must still leave the skipped machines alone.
	if r.plan.Standing || slices.ContainsFunc(undone, func(t TargetResult) bool { return !r.root.Asked(VerbSkip, t.Name) }) {
		return workErr
	}
	r.lapsing = journal.View(r.journal, func(h *journal.History) int { return len(h.Controls) })
	return fmt.Errorf("%w%s", workErr, skipsLapse)
}

// observeAfterLoss reads the result of a job whose attempt was cut short by the loss of its Lease. Reading needs none.
func (r *run) observeAfterLoss(undid bool) {
	r.mu.Lock()
	lost := r.aborted
	r.mu.Unlock()
	if r.result != nil || !errors.Is(lost, ErrLeaseLost) || r.journal.Check() != nil { // a job that was taken over gets its result there
		return
	}
	ctx, stop := context.WithCancel(r.ctx)
	_ = Safely(func() error { return r.observe(ctx, undid, lost) })() // the loss is the job's error either way
	stop()
	r.helpers.Wait()
}

// lapseSkips follows the record of the job's end, which warns of it. After a crash between the two, the skips stand.
func (r *run) lapseSkips(end journal.StateChange) error {
	if r.lapsing == 0 || end.State != StateFailed || !strings.HasSuffix(end.Error, skipsLapse) {
		return nil
	}
	return lapsedSkipsFact.Set(r.root, "", r.lapsing)
}

func describeUndone(undone []TargetResult) string {
	texts := make([]string, len(undone))
	for i, target := range undone {
		texts[i] = fmt.Sprintf("%s (%s)", target.Name, target.Reason)
	}
	return model.List(texts, 3)
}

// decodeResult is nil for a job that has not ended, or that ended under a release that kept no result.
func decodeResult(encoded json.RawMessage) (result *Result) {
	if json.Unmarshal(encoded, &result) != nil {
		return nil
	}
	return result
}
