package remove

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/drain"
)

// Outcome says what became of the machines of a removal.
type Outcome struct {
	Removed, Skipped []model.MachineRef
}

// All removes the machines in order, under --max-draining, as drain.Batch
// describes. Deletes go on beside later drains.
func (r *Remover) All(ctx context.Context, machines []model.MachineRef) (Outcome, error) {
	outcome, err := drain.Batch(ctx, r.tasks(machines))
	return Outcome{Removed: outcome.Done, Skipped: outcome.Skipped}, err
}

func (r *Remover) tasks(machines []model.MachineRef) []*drain.Task {
	var tasks []*drain.Task
	for _, machine := range machines {
		tasks = append(tasks, &drain.Task{
			Drainer: r.drainer, Machine: machine, Begun: r.Committed(machine),
			Drain:   func(ctx context.Context) (drain.Result, error) { return r.Drain(ctx, machine) },
			Finish:  func(ctx context.Context, _ drain.Result) error { return r.finish(ctx, machine) },
			Release: func(ctx context.Context, marks ...model.Mark) error { return r.Release(ctx, machine, marks...) },
		})
	}
	return tasks
}

func (r *Remover) finish(ctx context.Context, machine model.MachineRef) error {
	if err := r.Delete(ctx, machine); err != nil {
		return err
	}
	step := ops.Step{Target: machine.Name, State: ops.StepDone, Stage: "deleted"}
	if pods := r.state(machine).Unconfirmed; pods > 0 {
		step.Detail = fmt.Sprintf("%s not confirmed stopped until the VM was deleted", model.Count(pods, "pod"))
	}
	r.job.DropSteps(machine.Name)
	r.drainer.Show(step)
	return nil
}

// Undo gives back the machines that can still be kept, and sees through the
// deletes that Azure has begun. It sends no new one.
func (r *Remover) Undo(ctx context.Context, machines []model.MachineRef) (Outcome, error) {
	errs := make([]error, len(machines))
	var undoing sync.WaitGroup
	for i, machine := range machines {
		undoing.Go(func() { errs[i] = ops.Safely(func() error { return r.undo(ctx, machine) })() })
	}
	undoing.Wait()
	var outcome Outcome
	for _, machine := range machines {
		if r.Removed(machine) {
			outcome.Removed = append(outcome.Removed, machine)
		} else {
			outcome.Skipped = append(outcome.Skipped, machine)
		}
	}
	return outcome, errors.Join(errs...)
}

func (r *Remover) undo(ctx context.Context, machine model.MachineRef) error {
	if err := r.retract(ctx, machine); err != nil {
		return err
	}
	if r.Committed(machine) {
		return r.finish(ctx, machine)
	}
	r.job.DropSteps(machine.Name)
	r.drainer.Show(ops.Step{Target: machine.Name, State: ops.StepSkipped, Stage: "kept"})
	return r.Release(ctx, machine)
}

// retract takes back the record of a delete that failed or never arrived. One
// whose answer was lost gets time to show first.
func (r *Remover) retract(ctx context.Context, machine model.MachineRef) error {
	if state := r.state(machine); !state.Sent || state.Gone || state.Operation != "" {
		return nil
	}
	for looks := 0; ; looks++ {
		seen, err := r.observe(ctx)
		if err != nil {
			return err
		}
		if now := find(seen, machine); now == nil || leaving(now) || busy(r.pool, seen) {
			return nil
		}
		if looks > 0 {
			return r.record(machine, func(state *removal) { state.Sent = false })
		}
		if err := ops.Sleep(ctx, resendAfter); err != nil {
			return err
		}
	}
}
