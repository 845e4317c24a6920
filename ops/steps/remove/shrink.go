package remove

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// Shrink is the removal of machines that nothing is to replace. It keeps the pool's
// minimum, and lowers the count of a declared pool so that no repair or upgrade makes up for them.
type Shrink struct {
	*Remover
	machines []model.MachineRef
	resize   func(gone []model.MachineRef) nodepool.Resize

	seen     atomic.Pointer[nodepool.Observation] // the latest direct read
	counting chan struct{}                        // held while the count is recorded
	drained  sync.Map                             // the machines whose delete this attempt is about to send, or has sent
}

// NewShrink makes a Shrink. resize says what the pool's count is without the machines that it is given.
func NewShrink(job *ops.Job, cluster ops.Cluster, pool model.PoolRef, options drain.Options, machines []model.MachineRef, resize func(gone []model.MachineRef) nodepool.Resize) *Shrink {
	remover := New(job, cluster, pool, drain.New(job, cluster, options))
	remover.KeepMinimum = true
	s := &Shrink{Remover: remover, machines: machines, resize: resize, counting: make(chan struct{}, 1)}
	remover.OnRead = s.seen.Store
	if len(machines) > 1 {
		s.gather = gatherStarted
	}
	return s
}

// Require has check asked whether the plan still holds: before the first write, and before each drain and delete.
func (s *Shrink) Require(check func(*nodepool.Observation) error) { s.check = check }

// Seen is the latest direct read of the pool.
func (s *Shrink) Seen() *nodepool.Observation { return s.seen.Load() }

// Deleted reports whether the machine's delete was this job's, and not someone else's.
func (r *Remover) Deleted(machine model.MachineRef) bool {
	hadVM := machine.UID != "" || machine.AKSName != ""
	return r.state(machine).Sent || !hadVM
}

// Unconfirmed counts the pods that were not seen to stop before their machines were removed.
func (s *Shrink) Unconfirmed() (pods int) {
	for _, machine := range s.machines {
		if state := s.state(machine); state.Removed {
			pods += state.Unconfirmed
		}
	}
	return pods
}

// Tally counts the machines that have been removed: by this job, and by others.
func (s *Shrink) Tally() (own, others int) {
	for _, machine := range s.machines {
		switch {
		case !s.state(machine).Removed:
		case s.Deleted(machine):
			own++
		default:
			others++
		}
	}
	return own, others
}

// stays reports whether the latest read has the machine, with no sign of a delete.
func (s *Shrink) stays(machine model.MachineRef) bool {
	now := find(s.Seen(), machine)
	return now != nil && !leaving(now)
}

// begin reads the pool and checks the plan against it. A count that an earlier attempt lowered
// for a delete that never went out is first taken back, if another job has written since.
func (s *Shrink) begin(ctx context.Context) error {
	if _, err := s.drainer.Watch(ctx); err != nil {
		return err
	}
	seen, err := s.observe(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(s.machines, s.stays) {
		return nil
	}
	if s.check != nil {
		if err := s.check(seen); err != nil {
			return err
		}
	}
	if s.pool.Spec == nil {
		return nil
	}
	if record, err := nodepool.ReadGoal(ctx, s.job, s.cluster, s.pool); err != nil || record.Job == s.job.ID() {
		return err
	}
	return s.recordCount(ctx, func(machine model.MachineRef) bool { return s.Committed(machine) && !s.stays(machine) })
}

// All removes the machines in order, under --max-draining, as drain.Batch
// describes. Deletes go on beside later drains.
func All(ctx context.Context, shrinks ...*Shrink) (drain.Outcome, error) {
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	var tasks []*drain.Task
	for _, s := range shrinks {
		if err := s.begin(ctx); err != nil {
			return drain.Outcome{}, err
		}
		for _, machine := range s.machines {
			tasks = append(tasks, &drain.Task{
				Drainer: s.drainer, Machine: machine, Begun: s.Committed(machine),
				Drain:   func(ctx context.Context) (drain.Result, error) { return s.Drain(ctx, machine) },
				Finish:  func(ctx context.Context, _ drain.Result) error { return s.countAndFinish(ctx, machine) },
				Release: func(ctx context.Context, marks ...model.Mark) error { return s.Release(ctx, machine, marks...) },
			})
		}
	}
	outcome, err := drain.Batch(ctx, tasks)
	if ctx.Err() != nil {
		return outcome, err
	}
	for _, s := range shrinks {
		err = errors.Join(err, s.recordCount(ctx, s.taken))
	}
	return outcome, err
}

// countAndFinish lowers the count before the delete is sent: were the job killed
// between the two the other way round, a repair would refill the pool.
func (s *Shrink) countAndFinish(ctx context.Context, machine model.MachineRef) error {
	s.drained.Store(machine, true)
	err := s.recordCount(ctx, func(machine model.MachineRef) bool {
		_, drained := s.drained.Load(machine)
		return drained || s.Committed(machine)
	})
	if err != nil {
		return err
	}
	return s.finish(ctx, machine)
}

// taken reports whether the machine is gone, or Azure is at work on its delete.
func (s *Shrink) taken(machine model.MachineRef) bool {
	state := s.state(machine)
	return state.Gone || state.Operation != ""
}

func (s *Shrink) recordCount(ctx context.Context, goes func(model.MachineRef) bool) error {
	s.counting <- struct{}{}
	defer func() { <-s.counting }()
	var gone []model.MachineRef
	size, overtaken := len(s.Seen().Members()), false
	for _, machine := range s.machines {
		stays := s.stays(machine)
		switch {
		case !stays && !s.Deleted(machine):
			overtaken = true
		case goes(machine):
			if gone = append(gone, machine); stays {
				size--
			}
		}
	}
	resize := s.resize(gone)
	resize.Size, resize.Overtaken = max(size, 0), overtaken
	return nodepool.RecordResize(ctx, s.job, s.cluster, s.pool, resize)
}

func (r *Remover) finish(ctx context.Context, machine model.MachineRef) error {
	if err := r.Delete(ctx, machine); err != nil {
		return err
	}
	step := ops.Step{Target: machine.Name, State: ops.StepDone, Stage: "deleted"}
	if !r.Deleted(machine) {
		step.Stage, step.Detail = "gone", "someone else removed it"
	} else if pods := r.state(machine).Unconfirmed; pods > 0 {
		step.Detail = fmt.Sprintf("%s not confirmed stopped until the VM was deleted", model.Count(pods, "pod"))
	}
	r.job.DropSteps(machine.Name)
	r.drainer.Show(step)
	return nil
}

// Undo gives back the machines that can still be kept, and waits for the deletes
// already sent to Azure. It sends no new one, and returns how many machines it has deleted.
func (s *Shrink) Undo(ctx context.Context) (removed int, err error) {
	s.check = nil
	errs := make([]error, len(s.machines))
	var undoing sync.WaitGroup
	for i, machine := range s.machines {
		undoing.Go(func() { errs[i] = ops.Safely(func() error { return s.Remover.Undo(ctx, machine) })() })
	}
	undoing.Wait()
	removed, _ = s.Tally()
	if nodepool.Resized(s.job, s.pool) || slices.ContainsFunc(s.machines, s.taken) {
		if _, err = s.observe(ctx); err == nil {
			err = s.recordCount(ctx, s.taken)
		}
	}
	return removed, errors.Join(append(errs, err)...)
}

// Undo gives back a machine that can still be kept, or waits for the delete that was sent.
func (r *Remover) Undo(ctx context.Context, machine model.MachineRef) error {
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
	state := r.state(machine)
	if !state.Sent || state.Gone {
		return nil
	}
	if stands, err := r.stands(ctx, state.Operation); stands || err != nil {
		return err
	}
	for looks := 0; ; looks++ {
		seen, err := r.observe(ctx)
		if err != nil {
			return err
		}
		if now := find(seen, machine); now == nil || leaving(now) || Busy(r.pool, seen) {
			return nil
		}
		if looks > 0 {
			return r.forgetDelete(machine)
		}
		if err := r.job.Wait(ctx, resendAfter, "a delete that got no answer may yet take effect"); err != nil {
			return err
		}
	}
}
