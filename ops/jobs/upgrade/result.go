package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/aksroll"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// heldFact holds the parts that came to their end with machines held, by name. A resume runs them again.
const heldFact ops.Fact[bool] = "upgrade/held"

// partsReadAtOnce bounds the final reads of a fleet upgrade.
const partsReadAtOnce = 8

func observeUpgrade(ctx context.Context, job *ops.Job, s spec) ops.Result {
	return observe(ctx, job, s, "upgraded", true)
}

func observeReplace(ctx context.Context, job *ops.Job, s spec) ops.Result {
	return observe(ctx, job, s, "replaced", false)
}

// observe reads every part again, those that finished long ago too, and brings the job's table in line.
func observe(ctx context.Context, job *ops.Job, s spec, verb string, atGoal bool) ops.Result {
	r := newRunner(job, s)
	found := make([][]ops.TargetResult, len(r.parts))
	var reads errgroup.Group
	reads.SetLimit(partsReadAtOnce)
	for i, p := range r.parts {
		reads.Go(func() error {
			err := ops.Safely(func() error {
				found[i] = p.observe(ctx, r.scope(p), rollout.Expect{AtGoal: atGoal, Finished: doneFact.Has(job, p.String())})
				return nil
			})()
			if err != nil {
				found[i] = []ops.TargetResult{r.scope(p).Unread(ops.TargetResult{Name: p.String()}, err)}
			}
			return nil
		})
	}
	_ = reads.Wait() // each failure is in its part's targets
	result := ops.Result{Verb: verb, Targets: slices.Concat(found...)}
	if ctx.Err() != nil {
		return result
	}
	for i, p := range r.parts {
		finished := doneFact.Has(job, p.String())
		r.states[p.String()] = stateOf(found[i], finished, failedFact.Has(job, p.String()) && !job.Cancelling())
		if finished && slices.ContainsFunc(found[i], func(t ops.TargetResult) bool { return t.Undone() && !t.Unknown }) {
			_ = heldFact.Set(job, p.String(), true) // a journal that failed fails the job
		}
	}
	_ = r.checkUnknown() // its states say the same
	for _, u := range s.Unknown {
		target := ops.TargetResult{Name: cmp.Or(u.Pool, u.Cluster), Group: u.Cluster}
		if r.states[u.name()] == "" {
			target.Unknown = true
			result.Targets = append(result.Targets, target.As(ops.Held, "unknown, since it could not be read for the plan: "+u.Reason))
		}
	}
	if len(s.Parts) == 1 && s.Parts[0].Rollout != nil && job.Cancelling() {
		job.Summary(cancelSummary(s.Parts[0].Pool, found[0]))
	}
	if s.Version != "" && job.Cancelling() {
		job.Summary(r.staysUpgraded(found))
	}
	return result
}

func cancelSummary(pool model.PoolRef, targets []ops.TargetResult) string {
	done, emptied := 0, 0
	for _, target := range targets {
		switch {
		case target.Outcome == ops.Done:
			done++
		case rollout.Unreplaced(target):
			emptied++
		}
	}
	summary := fmt.Sprintf("%s: %d of %s replaced", pool, done, model.Count(len(targets), "machine"))
	if emptied > 0 {
		summary += fmt.Sprintf(", %d removed and not brought up to date", emptied)
	}
	if rest := len(targets) - done - emptied; slices.ContainsFunc(targets, func(t ops.TargetResult) bool { return t.Unknown }) {
		summary = fmt.Sprintf("%s: it could not be read, so how many machines were replaced is unknown", pool)
	} else if rest > 0 {
		summary += fmt.Sprintf(", %d left alone", rest)
	}
	return summary
}

// stateOf is a part's state in the job's table.
func stateOf(targets []ops.TargetResult, finished, failed bool) string {
	switch {
	case failed:
		return stateFailed
	case slices.ContainsFunc(targets, func(t ops.TargetResult) bool { return t.Unknown }):
		return stateUnknown
	case finished && !slices.ContainsFunc(targets, ops.TargetResult.Undone):
		return stateDone
	case slices.ContainsFunc(targets, func(t ops.TargetResult) bool { return t.Outcome != ops.NotStarted }):
		return statePartly
	}
	return stateWaiting
}

// reopen takes back the end of each part that left machines held.
func reopen(job *ops.Job, s spec) error {
	for name := range heldFact.All(job) {
		if err := errors.Join(rollout.Reopen(job.ScopeAmong(len(s.Parts), name)), doneFact.Clear(job, name), heldFact.Clear(job, name)); err != nil {
			return err
		}
	}
	return nil
}

func (p aksPart) observe(ctx context.Context, job *ops.Job, expect rollout.Expect) []ops.TargetResult {
	if len(p.spec.Machines) == 0 {
		return p.observePool(job, expect)
	}
	return aksroll.Observe(ctx, job, p.spec)
}

func (p rolloutPart) observe(ctx context.Context, job *ops.Job, expect rollout.Expect) []ops.TargetResult {
	if len(p.spec.Olds) == 0 {
		return p.observePool(job, expect)
	}
	return rollout.Observe(ctx, job, p.spec, expect)
}

func (p goalPart) observe(_ context.Context, job *ops.Job, expect rollout.Expect) []ops.TargetResult {
	return p.observePool(job, expect)
}

// observePool stands for a part that replaces no machine, whose target is the pool itself.
func (p poolPart) observePool(job *ops.Job, expect rollout.Expect) []ops.TargetResult {
	target := ops.TargetResult{Name: p.String(), Group: p.String()}
	if expect.Finished {
		return []ops.TargetResult{target.As(ops.Done, "its target image and version are set, and it had no machine to replace")}
	}
	return []ops.TargetResult{job.Undone(target, "its change did not finish", job.Touched())}
}
