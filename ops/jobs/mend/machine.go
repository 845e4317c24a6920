package mend

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// mostTries bounds each thing that is done again: a drain that someone undoes, and an action that Azure never took.
const mostTries = 5

var errGone = errors.New("its VM is gone")

// mend takes one machine from wherever it stands to its end.
func (r *runner) mend(ctx context.Context, t target) error {
	for tries := 0; !r.state(t).Over; {
		if !r.committed(t) {
			if tries++; tries > mostTries {
				return fmt.Errorf("the %s was sent %d times, and Azure took none; look at the activity log of its resource group", r.action, mostTries)
			}
			if err := r.drainAndSend(ctx, t); err != nil {
				return err
			}
		}
		if err := r.awaitAction(ctx, t); err != nil {
			return err
		}
	}
	if !r.state(t).Passed {
		if err := r.awaitNode(ctx, t); err != nil {
			return err
		}
	}
	if !r.state(t).Released {
		if err := r.release(ctx, t); err != nil {
			return err
		}
	}
	r.showDone(t)
	return r.record(t, func(state *progress) { state.Released = true })
}

// settle deals with how a machine's work ended. One that failed keeps its cordon.
func (r *runner) settle(ctx context.Context, t target, err error) error {
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case errors.Is(err, drain.ErrSkipped) || errors.Is(err, errGone) && r.drainer.Skipped(t.MachineRef):
		return r.leave(ctx, t, ops.Step{Detail: drain.ErrSkipped.Error()})
	}
	r.job.Step(ops.Step{Target: t.Name, State: ops.StepFailed, Detail: err.Error(), Offer: ops.VerbSkip})
	if !ops.IsRefusal(err) {
		err = fmt.Errorf("%s: %w", t.Name, err)
	}
	if !r.marked(t) {
		return err
	}
	id := r.job.ID()
	return errors.Join(fmt.Errorf("%w. The job's cordon stays: `fleettui job resume %s` goes on, and `fleettui job cancel %s` lifts it", err, id, id),
		r.release(ctx, t, model.MarkDraining))
}

// leave gives a machine up, for a skip or a cancel. Pods come back only once an action that was sent is over.
func (r *runner) leave(ctx context.Context, t target, step ops.Step) error {
	if r.state(t).Released {
		r.showDone(t)
		return nil
	}
	if r.committed(t) && !r.state(t).Over {
		if err := r.awaitAction(ctx, t); err != nil && r.committed(t) && !errors.Is(err, errGone) {
			return fmt.Errorf("%s: %w", t.Name, err)
		}
	}
	if err := r.release(ctx, t); err != nil {
		return err
	}
	r.job.DropSteps(t.Name)
	step.Target, step.State = t.Name, ops.StepSkipped
	r.job.Step(step)
	return nil
}

func (r *runner) marked(t target) bool { return r.state(t).Node != "" }

// release lifts the job's marks, or with none given all of them, from the Node that it drained.
func (r *runner) release(ctx context.Context, t target, marks ...model.Mark) error {
	state := r.state(t)
	return r.drainer.Release(ctx, model.MachineRef{Name: t.Name, Node: state.Node, NodeUID: state.NodeUID}, marks...)
}

// drain empties the machine's Node. The shield keeps an autoscaler from taking it for being empty.
func (r *runner) drain(ctx context.Context, t target, node *model.Node) error {
	if r.state(t).NodeUID != node.UID {
		if err := r.release(ctx, t); err != nil {
			return err
		}
		if err := r.record(t, func(state *progress) { state.Node, state.NodeUID = node.Name, node.UID }); err != nil {
			return err
		}
	}
	var marks []model.Mark
	if agent := r.seen.Load().State.Agent; agent != nil && agent.Autoscaled {
		marks = append(marks, model.MarkShield)
	}
	t.Node, t.NodeUID = node.Name, node.UID
	if _, err := r.drainer.Drain(ctx, t.MachineRef, marks...); err != nil {
		return err
	}
	return r.release(ctx, t, model.MarkDraining)
}

// watched is the machine in the loop's latest observation, with its Node as the watch has it now. It is nil if the machine is gone.
func (r *runner) watched(t target) *model.Machine {
	listed := t.find(r.seen.Load())
	if listed == nil {
		return nil
	}
	m := *listed
	if m.Node != nil {
		m.Node = r.cluster.CachedNode(m.Node.Name)
	}
	return &m
}

func (r *runner) show(t target, stage, detail string, until time.Time) {
	r.job.Step(ops.Step{Target: t.Name, State: ops.StepActive, Stage: stage, Detail: detail, Until: until})
}

func (r *runner) showDone(t target) {
	r.job.Step(ops.Step{Target: t.Name, State: ops.StepDone, Stage: r.action.Past()})
}

// pause looks often at first, and then within Compute's limit of 12 reads of one VM a minute.
func pause(ctx context.Context, since time.Time) error {
	return ops.Sleep(ctx, min(max(time.Since(since)/4, 500*time.Millisecond), 10*time.Second))
}

// limit is a time limit that starts afresh after a freeze, during which the job could see nothing.
type limit struct {
	job   *ops.Job
	began time.Time
}

func (l *limit) end(length time.Duration) time.Time {
	if l.began.IsZero() || l.job.Frozen() {
		l.began = time.Now()
	}
	return l.began.Add(length)
}

// awaitNode waits for a new boot ID, and then for all that a rollout asks of a new node.
func (r *runner) awaitNode(ctx context.Context, t target) error {
	sets, err := ops.Retry(ctx, r.job, r.cluster.ListDaemonSets)
	if err != nil {
		return fmt.Errorf("reading the cluster's DaemonSets: %w", err)
	}
	patience := limit{job: r.job}
	var fit time.Time
	for {
		m, options := r.watched(t), r.options()
		if m == nil {
			return errGone
		}
		if r.drainer.Skipped(t.MachineRef) {
			return drain.ErrSkipped
		}
		lacks, until := "for its Node to report a new boot ID", patience.end(options.JoinTimeout)
		if r.state(t).rebooted(m.Node) {
			lacks = r.Readiness.Lacks(m, t.GPUs, sets, r.cluster.CachedPodsOn(m.Node.Name))
		}
		switch {
		case lacks != "" && !time.Now().Before(until):
			return fmt.Errorf("it has not come back within %s of its %s, and still waits %s; a resume waits again and sends no second %[2]s, or you can %[4]s",
				model.Short(options.JoinTimeout), r.action, lacks, offerReplace(m))
		case lacks != "" || r.job.Frozen():
			fit = time.Time{}
		case fit.IsZero():
			fit = time.Now()
		}
		if !fit.IsZero() {
			lacks, until = "for its Node to stay Ready for "+model.Short(*options.MinReady), fit.Add(*options.MinReady)
			if !time.Now().Before(until) {
				return r.record(t, func(state *progress) { state.Passed = true })
			}
		}
		r.show(t, "rejoining", "waits "+lacks, until)
		if err := ops.Sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}
