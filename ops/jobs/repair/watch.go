package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

const (
	lookEvery    = 30 * time.Second
	firstRetry   = 5 * time.Minute
	longestRetry = time.Hour

	// theCount stands among the machines' names for the pool's shortfall.
	theCount = "the pool's count"
	holdIdle = "repair"
)

// setback is a repair that failed or was refused, and when it is tried again.
type setback struct {
	why   string
	wait  time.Duration
	retry time.Time
}

// watcher keeps repairing until it is cancelled. What fails is undone, and tried again later.
type watcher struct {
	*repairer
	firstSeen sightings
	setbacks  map[string]setback
	shown     []string
}

func (w *watcher) run(ctx context.Context) error {
	watch, err := nodepool.NewWatch(ctx, w.job, w.cluster, w.Pool, model.Goal{})
	if err != nil {
		return err
	}
	for {
		worked, err := w.pass(ctx, watch)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil:
			w.job.Release(holdIdle)
		case model.ClassOf(err) == model.FaultNotFound && w.job.CheckExists(ctx, w.Pool) != nil:
			return err
		case ops.IsRefusal(err) || model.FaultOf(err) != nil:
			w.job.Hold(holdIdle, ops.Hold{Reason: err.Error()})
		default:
			return err
		}
		if w.round().Spec == nil {
			w.job.Unlock(w.Pool)
		}
		w.job.Summary(fmt.Sprintf("Watching %s: %s.", w.Pool, w.tally()))
		if worked && err == nil {
			watch.Refresh()
		} else if err := ops.Sleep(ctx, lookEvery); err != nil {
			return err
		}
	}
}

// pass does one round if one is under way or due.
func (w *watcher) pass(ctx context.Context, watch *nodepool.Watch) (worked bool, err error) {
	resumed := w.round().Spec != nil
	if !resumed {
		name, err := w.nominate(ctx, watch)
		if name == "" || err != nil {
			return false, err
		}
		if err := w.begin(ctx, name); err != nil {
			return false, err
		}
	}
	current := w.round()
	if current.Spec == nil {
		return false, nil
	}
	if err := w.job.Lock(ctx, w.cluster, w.Pool); err != nil {
		return false, err
	}
	if resumed {
		if err := w.turnBackIfRecovered(ctx); err != nil {
			return false, err
		}
	}
	w.job.Release(holdIdle)
	w.job.DropSteps("")
	if err = w.finishRound(ctx); err == nil || ctx.Err() != nil || w.round().Undoing {
		return true, err
	}
	w.setBack(cmp.Or(current.Machine, theCount), err)
	return true, w.abandonRound(ctx)
}

// nominate names what is due, from the watched state, and shows all that ails the pool.
func (w *watcher) nominate(ctx context.Context, watch *nodepool.Watch) (string, error) {
	seen, err := watch.Next(ctx)
	if err != nil {
		return "", err
	}
	record, err := nodepool.ReadGoal(ctx, w.job, w.cluster, w.Pool)
	if err != nil {
		return "", err
	}
	now := time.Now()
	health := w.Policy.examine(seen.Machines, now)
	troubles := slices.Clone(health.ailing)
	if short := shortfall(w.Pool, seen, record); short > 0 {
		troubles = append(troubles, ailment{machine: &model.Machine{Name: theCount}, what: model.Count(short, "machine") + " short"})
	}
	next := w.review(troubles, now)
	if err := w.Policy.epidemic(w.Pool, health); err != nil {
		return "", err
	}
	return next, nil
}

// review shows each trouble, forgets those that are over, and names the first that is due.
func (w *watcher) review(troubles []ailment, now time.Time) (next string) {
	// A machine that was ailing in another way before it lost its Node starts afresh.
	w.firstSeen = w.firstSeen.keep(slices.DeleteFunc(slices.Clone(troubles), func(a ailment) bool { return !a.undated() }), now)
	setbacks := map[string]setback{}
	if !slices.EqualFunc(troubles, w.shown, func(a ailment, name string) bool { return a.machine.Name == name }) {
		w.job.DropSteps("")
	}
	w.shown = nil
	for _, a := range troubles {
		name := a.machine.Name
		setbacks[name], w.shown = w.setbacks[name], append(w.shown, name)
		if confirmed := w.firstSeen[name].Add(confirmAfter); confirmed.After(a.due) && a.undated() {
			a.due, a.waits = confirmed, "it may pass"
		}
		step := ops.Step{Target: name, State: ops.StepPending, Stage: "waiting", Detail: a.what}
		switch setback := setbacks[name]; {
		case w.job.Asked(ops.VerbSkip, name):
			step.State, step.Stage = ops.StepSkipped, "skipped"
		case a.due.After(now):
			step.Detail, step.Until = a.what+"; "+a.waits, a.due
		case setback.retry.After(now):
			step.State, step.Detail, step.Until, step.Offer = ops.StepBlocked, setback.why, setback.retry, ops.VerbSkip
		case next == "":
			next = name
		}
		w.job.Step(step)
	}
	w.setbacks = setbacks
	return next
}

// begin takes the Lease, and starts a round if a direct read agrees that one is due.
func (w *watcher) begin(ctx context.Context, name string) error {
	for _, other := range w.job.UnfinishedJobs().Jobs {
		if !other.State.Final() && other.State != ops.StateFailed && slices.Contains(other.Pools, w.Pool.String()) {
			return ops.Refuse("", fmt.Sprintf("waits for job %s (%s), which is %s", other.ID, other.Title, other.State), "")
		}
	}
	if err := w.job.Lock(ctx, w.cluster, w.Pool); err != nil {
		return err
	}
	survey, health, err := w.look(ctx)
	if err != nil {
		return err
	}
	if unfinished := survey.Unfinished(); unfinished != nil && unfinished.Job != w.job.ID() {
		return ops.Refuse("", fmt.Sprintf("waits for job %s, which left the pool part-way through a rollout", unfinished.Job), "resume or cancel that job")
	}
	due := slices.DeleteFunc(slices.Clone(health.ailing), func(a ailment) bool { return a.machine.Name != name || a.due.After(time.Now()) })
	if len(due) == 0 && (name != theCount || shortfall(w.Pool, survey.Seen, survey.Record) == 0) {
		return nil
	}
	err = w.beginRound(ctx, survey, health, due[:min(len(due), 1)])
	if ops.IsRefusal(err) {
		w.setBack(name, err)
		return nil
	}
	return err
}

func (w *watcher) setBack(name string, err error) {
	wait := min(max(2*w.setbacks[name].wait, firstRetry), longestRetry)
	w.setbacks[name] = setback{why: err.Error(), wait: wait, retry: time.Now().Add(wait)}
	w.job.Logf("%s was not repaired, and is tried again in %s: %v", name, model.Short(wait), err)
}
