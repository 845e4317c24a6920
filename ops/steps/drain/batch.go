package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Task is one machine of a Batch.
type Task struct {
	Drainer *Drainer
	Machine model.MachineRef
	// Begun says that an earlier attempt took the machine past its drain. Only Finish is called.
	Begun bool
	// Drain empties the machine. It holds one of the --max-draining slots.
	Drain func(context.Context) (Result, error)
	// Finish does the rest, holding no slot, and shows the machine's last step.
	Finish func(context.Context, Result) error
	// Release undoes the marks, or with none given all of them.
	Release func(context.Context, ...model.Mark) error
}

// Outcome says what became of a batch's machines.
type Outcome struct {
	Done, Skipped []model.MachineRef
}

// BoundBatch adds a batch's bound to its plan.
func BoundBatch(plan *ops.Plan, options Options, machines int) {
	if machines > 1 {
		plan.Bound("max-draining", strconv.Itoa(newRules(options).MaxDraining))
		plan.Notef("All the machines are cordoned first, so that no pod moves onto one that is next.")
	}
}

// taskEvent says that a task has finished its drain, or has ended.
type taskEvent struct {
	task    *Task
	drained bool // the slot is free, and the task goes on
	slot    bool // the task ended while it held a slot
	err     error
}

// Batch takes machines through their drains in order, under --max-draining. All
// are cordoned first, so that each pod moves once. After a failure no further
// drain starts: the failed machine keeps its cordon, and those not begun lose theirs.
func Batch(ctx context.Context, tasks []*Task) (Outcome, error) {
	if len(tasks) == 0 {
		return Outcome{}, nil
	}
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	b := &batch{first: tasks[0].Drainer, events: make(chan taskEvent), total: len(tasks), shares: budgetShares{taken: map[string]bool{}}}
	if err := b.prepare(ctx, tasks); err != nil {
		return Outcome{}, err
	}
	for {
		woken := b.first.job.Woken()
		b.startWhatFits(ctx)
		if b.running == 0 {
			break
		}
		select {
		case event := <-b.events:
			b.take(event)
		case <-woken:
		}
	}
	if ctx.Err() != nil {
		return b.outcome, context.Cause(ctx)
	}
	for _, task := range b.queue {
		b.failures = append(b.failures, task.Release(ctx))
		task.Drainer.Show(ops.Step{Target: task.Machine.Name, State: ops.StepPending, Detail: "not begun, because another machine failed"})
	}
	return b.outcome, errors.Join(b.failures...)
}

// batch is the state of one Batch. Only its loop touches it.
type batch struct {
	first    *Drainer
	queue    []*Task
	events   chan taskEvent
	total    int
	running  int
	draining int
	outcome  Outcome
	failures []error
	shares   budgetShares // has a lock of its own
}

func (b *batch) prepare(ctx context.Context, tasks []*Task) error {
	b.queue = slices.Clone(tasks)
	watched := map[ops.Cluster]bool{}
	for _, task := range tasks {
		task.Drainer.Show(ops.Step{Target: task.Machine.Name, State: ops.StepPending})
		// One watch for the whole batch spares each drain a listing of the cluster.
		if d := task.Drainer; !watched[d.cluster] {
			watched[d.cluster] = true
			if _, err := d.Watch(ctx); err != nil {
				return err
			}
		}
	}
	if len(tasks) == 1 {
		return nil
	}
	slices.SortStableFunc(b.queue, func(a, b *Task) int { return a.turn() - b.turn() })
	var cordons errgroup.Group
	cordons.SetLimit(concurrentReads)
	for _, task := range tasks {
		if !task.Begun && !task.Drainer.Skipped(task.Machine) {
			cordons.Go(ops.Safely(func() error { return task.Drainer.Mark(ctx, task.Machine, model.MarkCordon) }))
		}
	}
	return cordons.Wait()
}

func (b *batch) startWhatFits(ctx context.Context) {
	limit := b.first.maxDraining()
	b.queue = slices.DeleteFunc(b.queue, func(task *Task) bool {
		slot := !task.Begun && !task.Drainer.Skipped(task.Machine)
		if ctx.Err() != nil || slot && (b.draining >= limit || len(b.failures) > 0) {
			return false
		}
		if b.running++; slot {
			b.draining++
		}
		go func() {
			err := ops.Safely(func() error {
				return task.run(ctx, &b.shares, func() {
					if slot {
						slot = false
						b.events <- taskEvent{task: task, drained: true}
					}
				})
			})()
			b.events <- taskEvent{task: task, slot: slot, err: err}
		}()
		return true
	})
	if b.total > 1 {
		b.first.job.Gauges(ops.Gauge{Name: stageDraining, Value: b.draining, Limit: limit})
	}
}

func (b *batch) take(event taskEvent) {
	if event.drained || event.slot {
		b.draining--
	}
	if event.drained {
		return
	}
	b.running--
	switch {
	case event.err == nil:
		b.outcome.Done = append(b.outcome.Done, event.task.Machine)
	case errors.Is(event.err, ErrSkipped):
		b.outcome.Skipped = append(b.outcome.Skipped, event.task.Machine)
	default:
		b.failures = append(b.failures, event.err)
	}
}

func (t *Task) run(ctx context.Context, shares *budgetShares, drained func()) error {
	defer shares.release(t.Machine)
	err := t.work(ctx, shares, drained)
	d, step := t.Drainer, ops.Step{Target: t.Machine.Name}
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case errors.Is(err, ErrSkipped):
		if err := t.Release(ctx); err != nil {
			return err
		}
		d.job.DropSteps(t.Machine.Name)
		step.State, step.Detail = ops.StepSkipped, err.Error()
	default:
		step.State, step.Detail, step.Offer = ops.StepFailed, err.Error(), ops.VerbSkip
		err = errors.Join(err, t.Release(ctx, model.MarkDraining, model.MarkTerminating))
		if node, _ := d.ReadNode(ctx, t.Machine); node != nil && node.Unschedulable {
			id := d.job.ID()
			err = fmt.Errorf("%w. %s stays cordoned: `fleettui job resume %s` tries again, and `fleettui job cancel %s` undoes this job's cordons", err, node.Name, id, id)
		}
	}
	d.Show(step)
	return err
}

func (t *Task) work(ctx context.Context, shares *budgetShares, drained func()) error {
	var result Result
	if !t.Begun {
		err := t.Drainer.Settle(ctx, t.Machine)
		if err == nil {
			err = shares.await(ctx, t.Drainer, t.Machine)
		}
		if err == nil {
			result, err = t.Drain(ctx)
		}
		if err != nil {
			return err
		}
	}
	drained()
	return t.Finish(ctx, result)
}
