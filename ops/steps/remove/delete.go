package remove

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const (
	// gatherTime lets drains that end together share one delete.
	gatherTime = 200 * time.Millisecond
	// gatherStarted is that for drains that began together, which the pace of the cluster's journal can spread over a second.
	gatherStarted  = 1500 * time.Millisecond
	quickestPoll   = 500 * time.Millisecond
	pollPerMachine = 10 * time.Millisecond
	slowestPoll    = 10 * time.Second
	// listEvery is how often the pool is listed while its operations are being polled,
	// and mostPolls is how many of those cost less than the list.
	listEvery = 30 * time.Second
	mostPolls = 4
	// resendAfter is how long a machine may show no sign of a delete that is over, or
	// whose fate is unknown, before it is sent again.
	resendAfter = 15 * time.Second
	mostSends   = 5
	// untakenAfter is how long it must show none before the delete counts as never taken, and the machine may serve again.
	untakenAfter = 2 * resendAfter
	// deleteLimit bounds the wait for a delete that was accepted.
	deleteLimit = 30 * time.Minute
	nodeLimit   = 5 * time.Minute
	// podCollection is how often Kubernetes looks for the pods of a Node that has been gone for 40 s.
	podCollection = 20 * time.Second
	// conflictLimit bounds the tries at a delete that is refused with no operation named as the cause.
	conflictLimit = 2 * time.Minute

	stageDeleting = "deleting"
)

// request is a Delete that is waiting. Only the holder of the turn touches its fields.
type request struct {
	machine model.MachineRef
	done    chan error
	began   time.Time
	sends   int
	lastTry time.Time
	queued  bool          // behind another operation on the pool
	unclear error         // the last answer that did not tell whether the delete was taken
	waited  time.Duration // since the delete was sent

	conflicted time.Time // when it was first refused as a conflict
}

// Delete deletes a machine through its owner, and returns once Azure no longer
// has it and its Node is gone. It drains first if that has not been done, or
// no longer holds. Machines that are ready together share one call.
func (r *Remover) Delete(ctx context.Context, machine model.MachineRef) error {
	if r.state(machine).Gone {
		// An earlier process saw it go, and this one's view may still show it.
		seen, err := r.observe(ctx)
		if err != nil {
			return err
		}
		r.forget(seen, machine)
	}
	for tries := 0; !r.state(machine).Gone; tries++ {
		err := r.awaitGone(ctx, machine)
		if hold, held := errors.AsType[*gate.Hold](err); held && hold.Undrained != nil && tries < mostSends {
			r.job.Logf("%s is drained again, as %s", machine.Name, hold.Problem)
			_, err = r.Drain(ctx, machine)
		} else if held && hold.Passing && tries < mostSends {
			r.show(machine, hold.Problem)
			err = ops.Sleep(ctx, podCollection)
		}
		if err != nil {
			return err
		}
	}
	if r.state(machine).Removed {
		return nil
	}
	if err := r.removeNode(ctx, machine); err != nil {
		return err
	}
	defer r.notify()
	return r.record(machine, func(state *removal) { state.Removed = true })
}

func (r *Remover) removeNode(ctx context.Context, machine model.MachineRef) error {
	if r.state(machine).NodeTaken {
		r.job.Logf("%s: a later machine has registered under its Node, which stays", machine.Name)
		return r.Release(ctx, machine)
	}
	machine = r.withNode(machine)
	if machine.Node == "" {
		return nil
	}
	if err := r.job.CheckConfirmed(ctx, r.cluster, machine); err != nil {
		return err
	}
	_, err := r.job.DoIdempotent(ctx, ops.Intent{Action: actionDeleteNode, Target: machine.Node}, ops.Plain(func(ctx context.Context) error {
		return r.cluster.DeleteNode(ctx, machine.Node, machine.NodeUID)
	}))
	// Where a policy protects Nodes, AKS or the cloud provider still removes one whose VM is gone.
	var refusal error
	if class := model.ClassOf(err); class == model.FaultDenied || class == model.FaultForbidden {
		refusal, err = err, nil
	}
	for waited := time.Duration(0); err == nil; waited += quickestPoll {
		var node *model.Node
		if node, err = r.drainer.ReadNode(ctx, machine); node == nil {
			break
		}
		switch {
		case waited >= nodeLimit && refusal != nil:
			return fmt.Errorf("%s is deleted, but its Node is still there after %s, and may not be deleted: %w", machine.Name, model.Short(waited), refusal)
		case waited >= nodeLimit:
			return fmt.Errorf("%s is deleted, but a finalizer still holds its Node after %s; check the controller that owns the finalizer", machine.Name, model.Short(waited))
		case refusal != nil:
			r.show(machine, "waits for the cluster to remove its Node, which this user may not delete")
		default:
			r.show(machine, "a finalizer holds its Node")
		}
		err = ops.Sleep(ctx, quickestPoll)
	}
	if err != nil {
		return fmt.Errorf("deleting Node %s: %w", machine.Node, err)
	}
	return nil
}

func (r *Remover) notify() {
	if r.OnWrite != nil {
		r.OnWrite()
	}
}

func (r *Remover) show(machine model.MachineRef, detail string) {
	r.drainer.Show(ops.Step{Target: machine.Name, State: ops.StepActive, Stage: stageDeleting, Detail: detail})
}

// awaitGone takes turns with the other Deletes at serving them all, so that the
// pool is read once a poll however many are waiting.
func (r *Remover) awaitGone(ctx context.Context, machine model.MachineRef) error {
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	if _, err := r.drainer.Watch(ctx); err != nil {
		return err
	}
	r.show(machine, "")
	own := &request{machine: machine, done: make(chan error, 1), began: time.Now()}
	r.mu.Lock()
	r.pending = append(r.pending, own)
	r.mu.Unlock()
	defer r.end(own, nil)
	select {
	case r.arrived <- struct{}{}:
	default:
	}
	select {
	case err := <-own.done:
		return err
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		// The round under way may yet send this machine's delete, and Committed must tell.
		r.end(own, nil)
		r.sending <- struct{}{}
		<-r.sending
		return context.Cause(ctx)
	}
	for len(own.done) == 0 {
		began := time.Now()
		if err := r.awaitRound(ctx); err != nil {
			return err
		}
		if err := r.round(ctx, time.Since(began)); err != nil {
			return err
		}
	}
	return <-own.done
}

// awaitRound sleeps until the next poll, or until others have had gatherTime to join a new request.
func (r *Remover) awaitRound(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(r.nextPoll()):
		return nil
	case <-r.arrived:
		return ops.Sleep(ctx, max(r.gather, gatherTime))
	}
}

// end answers a request, unless it has been answered.
func (r *Remover) end(req *request, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at := slices.Index(r.pending, req); at >= 0 {
		r.pending = slices.Delete(r.pending, at, at+1)
		req.done <- err
	}
}

func (r *Remover) waiting() []*request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.pending)
}

// nextPoll looks often while a request is young, and less so as it ages or if the pool's list is long.
func (r *Remover) nextPoll() time.Duration {
	requests, youngest := r.waiting(), time.Hour
	for _, req := range requests {
		youngest = min(youngest, time.Since(req.began))
	}
	if operations := r.following(requests); len(operations) > 0 && len(operations) <= mostPolls {
		return min(max(youngest/4, quickestPoll), slowestPoll/2)
	}
	return max(min(youngest/2, slowestPoll), quickestPoll+time.Duration(r.size)*pollPerMachine)
}
