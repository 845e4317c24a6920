package remove

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// round reads the pool once, answers the requests that are over and sends the deletes that are due.
func (r *Remover) round(ctx context.Context, slept time.Duration) error {
	requests, operations := r.waiting(), map[model.Operation]model.OperationState{}
	for _, req := range requests {
		if !req.queued {
			req.waited += slept
		}
	}
	if worth, err := r.worthListing(ctx, requests, operations); !worth || err != nil {
		return err
	}
	seen, err := r.observe(ctx)
	if err != nil {
		return err
	}
	r.size, r.listed = len(seen.Machines), time.Now()
	var due []*request
	for _, req := range requests {
		now := find(seen, req.machine)
		if req.queued = false; now == nil {
			r.end(req, r.recordGone(seen, req.machine))
			continue
		}
		send, err := r.review(ctx, req, now, operations)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			r.end(req, err)
		case send:
			due = append(due, req)
		}
	}
	if Busy(r.pool, seen) {
		r.showBusy(due, fmt.Sprintf("AKS is busy with an operation on it (%s)", seen.State.Agent.State))
		return nil
	}
	due = r.spared(seen, due)
	size := len(due)
	if r.pool.Kind.Has(model.DeletesSingly) {
		size = 1
	}
	var going []*model.Machine
	for group := range slices.Chunk(due, max(size, 1)) {
		for _, req := range group {
			going = append(going, find(seen, req.machine))
		}
		err := r.keepMinimum(seen, going)
		if err == nil {
			err = r.send(ctx, seen, group)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if errors.Is(err, ops.ErrWaited) {
			return nil // the next round looks again
		}
		for _, req := range group {
			if err != nil {
				r.end(req, fmt.Errorf("deleting %s: %w", req.machine.Name, err))
			}
		}
	}
	return nil
}

// forget takes a machine out of the fleet's view before Resource Graph does, unless a later one has its ID.
func (r *Remover) forget(seen *nodepool.Observation, machine model.MachineRef) {
	reused := slices.ContainsFunc(seen.Machines, func(m *model.Machine) bool { return m.InAzure() && m.ID.Is(machine.ID) })
	if machine.ID != "" && !reused {
		r.job.Fleet.Forget(machine.ID)
	}
}

// following lists the operations that all the requests wait on: their own, or those that
// keep the pool busy. It is empty if one of them needs a look at the pool.
func (r *Remover) following(requests []*request) []model.Operation {
	var operations []model.Operation
	for _, req := range requests {
		switch operation := r.state(req.machine).Operation; {
		case operation == "" && !req.queued:
			return nil
		case operation != "" && !slices.Contains(operations, operation):
			operations = append(operations, operation)
		}
	}
	return operations
}

// worthListing spares the pool's list, whose rate limit others share, while the operations are still running.
func (r *Remover) worthListing(ctx context.Context, requests []*request, known map[model.Operation]model.OperationState) (bool, error) {
	operations := r.following(requests)
	if len(operations) == 0 || len(operations) > mostPolls || time.Since(r.listed) >= listEvery {
		return true, nil
	}
	for _, operation := range operations {
		if state, err := r.poll(ctx, operation, known); state.Done || err != nil {
			return true, err
		}
	}
	return false, nil
}

func (r *Remover) recordGone(seen *nodepool.Observation, machine model.MachineRef) error {
	current := r.withNode(machine)
	r.forget(seen, machine)
	return r.record(machine, func(state *removal) {
		state.Gone, state.NodeTaken = true, nodeTaken(seen, machine, current.NodeUID)
	})
}

// review says whether the delete of a machine that is still there should be sent now.
func (r *Remover) review(ctx context.Context, req *request, now *model.Machine, operations map[model.Operation]model.OperationState) (bool, error) {
	state, name := r.state(req.machine), req.machine.Name
	if node := now.Node; node != nil && (state.Sent || leaving(now)) && node.UID != r.withNode(req.machine).NodeUID {
		if err := r.record(req.machine, func(state *removal) { state.Node, state.NodeUID = node.Name, node.UID }); err != nil {
			return false, err
		}
	}
	if !state.Sent && !leaving(now) {
		if req.waited = 0; r.drainer.Skipped(req.machine) {
			return false, drain.ErrSkipped
		}
		return true, nil
	}
	if req.waited >= deleteLimit {
		return false, fmt.Errorf("%s is still there %s after its delete; look at the activity log of its resource group, then resume the job", name, model.Short(deleteLimit))
	}
	operation, err := r.poll(ctx, state.Operation, operations)
	if err != nil {
		return false, err
	}
	if state.Operation != "" && operation.Done {
		req.lastTry = time.Now()
		if err := r.record(req.machine, func(state *removal) { state.Operation = "" }); err != nil {
			return false, err
		}
	}
	switch {
	case operation.Fault != nil:
		return false, fmt.Errorf("deleting %s: %w", name, operation.Fault)
	case leaving(now) || !operation.Done || time.Since(req.lastTry) < resendAfter:
		r.showSent(req)
		return false, nil
	case req.sends >= mostSends && req.unclear != nil:
		return false, fmt.Errorf("deleting %s failed %d times: %w", name, req.sends, req.unclear)
	case req.sends >= mostSends:
		return false, fmt.Errorf("%s is still there after %d deletes; look at the activity log of its resource group, then resume the job", name, req.sends)
	}
	return true, nil
}

// poll asks about each operation once a round. One that cannot be followed counts as over: the pool itself will tell.
func (r *Remover) poll(ctx context.Context, operation model.Operation, known map[model.Operation]model.OperationState) (model.OperationState, error) {
	if operation == "" {
		return model.OperationState{Done: true}, nil
	}
	if state, asked := known[operation]; asked {
		return state, nil
	}
	state, err := r.job.Poll(ctx, operation)
	if model.FaultOf(err) != nil {
		state, err = model.OperationState{Done: true}, nil
	}
	known[operation] = state
	return state, err
}

// Busy reports whether AKS, which allows one operation on a pool at a time, has one under way.
func Busy(pool model.PoolRef, seen *nodepool.Observation) bool {
	return pool.Kind.Has(model.RolledByAKS) && seen.State.Agent != nil && !model.Settled(seen.State.Agent.State)
}

func (r *Remover) showSent(req *request) {
	detail := "waits for " + deleter(r.pool) + " to delete it"
	if req.unclear != nil {
		detail = fmt.Sprintf("waits to see whether the delete was taken: %v", req.unclear)
	}
	r.show(req.machine, detail)
}

func (r *Remover) showBusy(requests []*request, why string) {
	for _, req := range requests {
		req.queued = true
		r.show(req.machine, fmt.Sprintf("waits for pool %s: %s", r.pool, why))
	}
}
