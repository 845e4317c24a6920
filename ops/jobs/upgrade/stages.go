package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const holdStage = "stage"

// awaitStage holds a stage until the one before it has soaked, has been approved, and is still healthy.
func (r *runner) awaitStage(ctx context.Context, stage int) error {
	key := strconv.Itoa(stage + 1)
	if stage == 0 || openedFact.Has(r.job, key) {
		return nil
	}
	before := r.partsOf(stage - 1)
	var ended time.Time
	for _, p := range before {
		if at, _ := doneFact.Get(r.job, p.String()); at.After(ended) {
			ended = at
		}
	}
	r.job.StageEnded(stage)
	defer r.job.Release(holdStage)
	if err := r.job.TakeApprovals(r.spec.Approve); err != nil {
		return err
	}
	if until := ended.Add(r.spec.Soak); time.Now().Before(until) {
		r.job.Hold(holdStage, ops.Hold{Reason: fmt.Sprintf("stage %d soaks for %s", stage, model.Short(r.spec.Soak)), Until: until})
		if err := ops.Sleep(ctx, time.Until(until)); err != nil {
			return err
		}
	}
	for r.spec.Approve {
		woken := r.job.Woken()
		// An approval that came before the stage had ended was not an approval of its result.
		if slices.ContainsFunc(r.job.Controls(ops.VerbApprove), func(c ops.Control) bool { return !c.Time.Before(ended) }) {
			break
		}
		r.job.Hold(holdStage, ops.Hold{Approval: true, Reason: fmt.Sprintf("stage %d is done; stage %s waits for: fleettui job approve %s", stage, key, r.job.ID())})
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-woken:
		}
	}
	r.job.Release(holdStage)
	if err := r.job.TakeApprovals(false); err != nil {
		return err
	}
	for _, p := range before {
		if err := p.checkHealth(ctx, r.job); err != nil {
			return fmt.Errorf("stage %s was not started: %w", key, err)
		}
	}
	r.job.StageEnded(0)
	return openedFact.Set(r.job, key, true)
}
