package resize

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/grow"
)

// shortFact is set when the job ends short, so that a resume tries the failed
// machines again, while a resume after a crash only finishes what was under way.
const shortFact ops.Fact[bool] = "short"

func add(ctx context.Context, job *ops.Job, cluster ops.Cluster, s spec, undoing bool) error {
	watch, err := job.WatchPool(ctx, cluster, s.Pool, model.Goal{})
	if err != nil {
		return err
	}
	maker := grow.New(ctx, job, cluster, watch, *s.Order)
	defer maker.Close()
	if err := wish(job, maker, s.Add, undoing); err != nil {
		return err
	}
	var ready int
	var seen *ops.Observation
	for settled := false; !settled; settled = maker.Settled() {
		if seen, err = watch.Next(ctx); err != nil {
			return err
		}
		if err := maker.Advance(ctx, seen); err != nil {
			return err
		}
		ready = show(job, maker, s.Add)
	}
	if err := job.RecordResize(ctx, cluster, s.Pool, ops.Resize{Before: s.Declared, By: ready, Count: max(s.From+ready, s.Floor)}); err != nil {
		return err
	}
	switch {
	case undoing:
		job.Summary(fmt.Sprintf("kept the %d of %d that were Ready%s", ready, s.Add, raisedMinimum(s, seen, ready)))
	case ready < s.Add:
		if err := shortFact.Set(job, "", true); err != nil {
			return err
		}
		return fmt.Errorf("%d of %s are Ready; %s%s", ready, model.Count(s.Add, "machine"), strings.Join(maker.Failures(), "; "), raisedMinimum(s, seen, ready))
	}
	return nil
}

// raisedMinimum tells of a minimum left above what was made. The job does not lower
// it, since a pool whose create failed may be in a state that a write would resume.
func raisedMinimum(s spec, seen *ops.Observation, ready int) string {
	agent := seen.State.Agent
	if !s.Order.RaiseMinimum || agent == nil || agent.Min <= s.From+ready {
		return ""
	}
	return fmt.Sprintf("; the autoscaler's minimum stays at %d, and az aks nodepool update --update-cluster-autoscaler lowers it", agent.Min)
}

func wish(job *ops.Job, maker *grow.Maker, count int, undoing bool) error {
	_, again := shortFact.Get(job, "")
	for i := range count {
		key := strconv.Itoa(i)
		err := maker.Want(grow.Wish{Key: key})
		switch {
		case err == nil && undoing:
			err = maker.Drop(key)
		case err == nil && again:
			err = maker.Again(key)
		}
		if err != nil {
			return err
		}
	}
	return shortFact.Clear(job, "")
}

// show updates the pane, and returns how many machines are Ready.
func show(job *ops.Job, maker *grow.Maker, total int) int {
	stages := map[grow.Stage]int{}
	for _, slot := range maker.Slots() {
		job.Step(maker.Step(slot))
		stages[slot.Stage]++
	}
	summary := fmt.Sprintf("%d of %d Ready", stages[grow.Ready], total)
	if failed := stages[grow.Failed]; failed > 0 {
		summary += fmt.Sprintf(", %d failed", failed)
	}
	job.Summary(summary)
	job.Count(stages[grow.Ready], total)
	job.Table(maker.Table())
	return stages[grow.Ready]
}
