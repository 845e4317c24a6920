package mend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func run(ctx context.Context, job *ops.Job, s spec) error {
	for _, p := range s.Pools {
		for _, t := range p.Targets {
			s.scope(job, p).Step(ops.Step{Target: t.Name, State: ops.StepPending})
		}
	}
	for _, p := range s.Pools {
		if err := inPool(ctx, job, s, p, (*runner).run); err != nil {
			return err
		}
	}
	job.Summary(fmt.Sprintf("%d of %s %s.", s.count(job), model.Count(len(s.machines()), "machine"), s.Action.Past()))
	return nil
}

func undo(ctx context.Context, job *ops.Job, s spec) (err error) {
	for _, p := range s.Pools {
		err = errors.Join(err, inPool(ctx, job, s, p, (*runner).undo))
	}
	if err == nil {
		job.Summary(fmt.Sprintf("%d of %s %s; this job's cordons are lifted", s.count(job), model.Count(len(s.machines()), "machine"), s.Action.Past()))
	}
	return err
}

// count is how many machines Azure has acted on.
func (s spec) count(job *ops.Job) (acted int) {
	for _, p := range s.Pools {
		for _, state := range progressFact.All(s.scope(job, p)) {
			if state.Over {
				acted++
			}
		}
	}
	return acted
}

// runner is one attempt at one pool. Its loop reads the pool and starts machines; each of those is a task.
type runner struct {
	part
	action  model.VMAction
	planned Options
	job     *ops.Job
	cluster ops.Cluster
	drainer *drain.Drainer
	watch   *nodepool.Watch
	seen    atomic.Pointer[nodepool.Observation] // the loop's latest
}

// inPool holds the pool's Lease, and keeps it watched, for the length of work.
func inPool(ctx context.Context, job *ops.Job, s spec, p part, work func(*runner, context.Context) error) error {
	r := &runner{part: p, action: s.Action, planned: s.Options, job: s.scope(job, p)}
	if !slices.ContainsFunc(p.Targets, func(t target) bool { return !r.state(t).Released }) {
		for _, t := range p.Targets {
			r.showDone(t)
		}
		return nil
	}
	return nodepool.Run(ctx, r.job, p.Pool, func(ctx context.Context) (err error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		if r.cluster, err = r.job.TakePool(ctx, p.Pool); err != nil {
			return err
		}
		r.drainer = drain.New(r.job, r.cluster, s.Drain)
		if r.watch, err = nodepool.NewWatch(ctx, r.job, r.cluster, p.Pool, model.Goal{}); err != nil {
			return err
		}
		r.watch.Relax(true) // each task reads its own VM
		if err := work(r, ctx); err != nil {
			return err
		}
		r.job.Unlock(p.Pool)
		return nil
	})
}

func (r *runner) options() Options { return ops.Adjusted(r.job, r.planned, (*Options).bind) }

func (r *runner) state(t target) progress {
	state, _ := progressFact.Get(r.job, t.Name)
	return state
}

// record is called only by the machine's own task.
func (r *runner) record(t target, change func(*progress)) error {
	state := r.state(t)
	change(&state)
	return progressFact.Set(r.job, t.Name, state)
}

func (r *runner) committed(t target) bool {
	_, may := sent(r.job, r.action, t)
	return may
}

func (r *runner) next(ctx context.Context) (*nodepool.Observation, error) {
	seen, err := r.watch.Next(ctx)
	if err == nil {
		r.seen.Store(seen)
	}
	return seen, err
}

// checkPlan compares a direct read with the plan. Of the other machines, only how many are left matters.
func (r *runner) checkPlan(ctx context.Context) error {
	seen, err := ops.Retry(ctx, r.job, func(ctx context.Context) (*nodepool.Observation, error) {
		return nodepool.Observe(ctx, r.job.Env, r.cluster, r.Pool, model.Goal{})
	})
	if err != nil {
		return err
	}
	waiting := false
	for _, t := range r.Targets {
		if r.committed(t) || r.drainer.Skipped(t.MachineRef) {
			continue
		}
		waiting = true
		boot := t.BootID
		if state := r.state(t); !state.Sent.IsZero() { // its action failed, or was refused
			boot = state.BootID
		}
		switch m := t.find(seen); {
		case m == nil:
			return r.job.PoolChanged(r.Pool, "the VM of "+t.Name+" is gone")
		case m.Node != nil && m.Node.BootID != boot:
			return r.job.PoolChanged(r.Pool, t.Name+" has booted again")
		}
	}
	if change := r.Baseline.Compare(seen, nil); waiting && change.Net < 0 && len(seen.Members()) == 1 {
		return r.job.PoolChanged(r.Pool, fmt.Sprintf("%s, so this %s would take its last machine down", change, r.action))
	}
	return nil
}

// run starts machines as the bound allows. After a failure it starts no more, and sees the others through.
func (r *runner) run(ctx context.Context) error {
	// A machine that Azure may be about to take down is seen through, even if the plan no longer holds for the rest.
	changed := r.checkPlan(ctx)
	if changed != nil && (!ops.IsRefusal(changed) || !slices.ContainsFunc(r.Targets, r.committed)) {
		return changed
	}
	tasks := ops.NewTasks(ctx, r.job)
	defer tasks.Close()
	queue, failures, progressed := slices.Clone(r.Targets), changed, time.Now()
	for {
		seen, err := r.next(ctx)
		if err != nil {
			return err
		}
		queue = slices.DeleteFunc(queue, func(t target) bool {
			free := r.committed(t) || r.drainer.Skipped(t.MachineRef)
			if !tasks.Has(t.Name) && !free && (failures != nil || r.whyWait(seen, tasks, t) != "") {
				return false
			}
			done, err := tasks.Drive(t.Name, func(ctx context.Context) error { return r.settle(ctx, t, r.mend(ctx, t)) })
			if failures = errors.Join(failures, err); done {
				r.job.Wake() // one that was passed over may fit now
			}
			return done
		})
		active := slices.ContainsFunc(queue, func(t target) bool { return tasks.Has(t.Name) })
		if active || r.job.Frozen() {
			progressed = time.Now()
		}
		if len(queue) == 0 || !active && failures != nil {
			return failures
		}
		if err := r.showQueue(seen, tasks, queue, active, progressed); err != nil {
			return err
		}
	}
}

// showQueue says what each waiting machine waits for. It fails once others' outages have held the job up too long.
func (r *runner) showQueue(seen *nodepool.Observation, tasks *ops.Tasks, queue []target, active bool, progressed time.Time) error {
	r.job.Gauges(ops.Gauge{Name: "unavailable", Value: len(r.down(seen, tasks)), Limit: r.bound(seen)})
	limit := r.options().JoinTimeout
	for _, t := range queue {
		if tasks.Has(t.Name) {
			continue
		}
		why := r.whyWait(seen, tasks, t)
		step := ops.Step{Target: t.Name, State: ops.StepPending, Detail: why}
		if !active && why != "" {
			step.State, step.Until, step.Offer = ops.StepBlocked, progressed.Add(limit), ops.VerbSkip
			if time.Since(progressed) >= limit {
				return fmt.Errorf("%s could not start within %s: %s; mend that, or raise the bound with fleettui job set %s max-unavailable N, then resume the job",
					t.Name, model.Short(limit), why, r.job.ID())
			}
		}
		r.job.Step(step)
	}
	return nil
}

// bound is at least 1: the plan allowed that much, and a percentage shrinks with its pool.
func (r *runner) bound(seen *nodepool.Observation) int {
	return max(rollout.RoundDown(r.options().MaxUnavailable, len(seen.Members())), 1)
}

// inHand reports whether the job has the machine out of service, or is about to.
func (r *runner) inHand(tasks *ops.Tasks, t target) bool {
	return tasks.Has(t.Name) || r.committed(t) && !r.state(t).Released && !r.drainer.Skipped(t.MachineRef)
}

// down names the machines that count against the bound.
func (r *runner) down(seen *nodepool.Observation, tasks *ops.Tasks) (names []string) {
	held := slices.DeleteFunc(slices.Clone(r.Targets), func(t target) bool { return !r.inHand(tasks, t) })
	for _, m := range seen.Machines {
		if m.Unavailable(seen.State.Agent) || slices.ContainsFunc(held, func(t target) bool { return t.Is(m) }) {
			names = append(names, m.Name)
		}
	}
	return names
}

// whyWait says why the machine may not start now, or "". One that is down already costs nothing, but takes a turn.
func (r *runner) whyWait(seen *nodepool.Observation, tasks *ops.Tasks, t target) string {
	bound, busy := r.bound(seen), 0
	for _, other := range r.Targets {
		if r.inHand(tasks, other) {
			busy++
		}
	}
	if busy >= bound {
		return "waits its turn"
	}
	m := t.find(seen)
	if m == nil || !m.Node.Ready() {
		return ""
	}
	if down := slices.DeleteFunc(r.down(seen, tasks), func(name string) bool { return name == m.Name }); len(down) >= bound {
		return fmt.Sprintf("max-unavailable %d is used up by %s", bound, model.List(down, 3))
	}
	return ""
}

// undo sends no action. It lifts the job's marks from each machine once Azure can no longer take that down.
func (r *runner) undo(ctx context.Context) (failures error) {
	tasks := ops.NewTasks(ctx, r.job)
	defer tasks.Close()
	for queue := slices.Clone(r.Targets); len(queue) > 0; {
		if _, err := r.next(ctx); err != nil {
			return err
		}
		queue = slices.DeleteFunc(queue, func(t target) bool {
			done, err := tasks.Drive(t.Name, func(ctx context.Context) error { return r.leave(ctx, t, ops.Step{Stage: "undone"}) })
			failures = errors.Join(failures, err)
			return done
		})
	}
	return failures
}
