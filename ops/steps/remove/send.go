package remove

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// send sends one delete for the group. A refusal that time will cure is no error.
func (r *Remover) send(ctx context.Context, seen *nodepool.Observation, group []*request) error {
	if r.job.Frozen() {
		return cmp.Or(r.job.AwaitUnfrozen(ctx), ops.ErrWaited)
	}
	r.sending <- struct{}{}
	defer func() { <-r.sending }()
	waiting := r.waiting()
	group = slices.DeleteFunc(slices.Clone(group), func(req *request) bool { return !slices.Contains(waiting, req) })
	pass, group, err := r.askGate(ctx, seen, group)
	if err != nil || len(group) == 0 {
		return err
	}
	var names []string
	sentBefore := map[*request]bool{}
	for _, req := range group {
		names = append(names, req.machine.Name)
		if err := r.record(req.machine, func(state *removal) { sentBefore[req], state.Sent, state.SentAt = state.Sent, true, time.Now() }); err != nil {
			return err
		}
	}
	intent := ops.Intent{Action: actionDeleteMachines, Target: strings.Join(names, ",")}
	write := func(ctx context.Context) (model.Receipt, error) { return r.job.Cloud.RemoveMachines(ctx, pass) }
	if r.pool.Kind.Has(model.NodeClaims) {
		intent.Action, write = actionDeleteClaim, ops.Plain(func(ctx context.Context) error { return r.cluster.DeleteNodeClaims(ctx, pass) })
	}
	tookEffect := false
	receipt, err := r.job.DoChecked(ctx, intent, func(ctx context.Context) (model.Receipt, error) {
		receipt, err := write(ctx)
		fault := model.FaultOf(err)
		tookEffect = fault == nil || fault.Unclear()
		return receipt, err
	})
	defer r.notify()
	for _, req := range group {
		if tookEffect {
			req.sends, req.lastTry, req.unclear = req.sends+1, time.Now(), err
			r.showSent(req)
		}
		if err := r.record(req.machine, func(state *removal) { state.Sent, state.Operation = tookEffect || sentBefore[req], receipt.Operation }); err != nil {
			return err
		}
	}
	switch fault := model.FaultOf(err); {
	case fault == nil:
		return err
	case fault.Class == model.FaultConflict:
		for _, req := range group {
			if req.conflicted.IsZero() {
				req.conflicted = time.Now()
			} else if time.Since(req.conflicted) >= conflictLimit {
				return err
			}
		}
		r.showBusy(group, fault.Error())
	case fault.Class == model.FaultBusy:
		r.showBusy(group, fault.Error())
	case !fault.Unclear():
		return err
	}
	return nil
}

// askGate answers the requests that the gate holds, and returns the rest with their Pass.
func (r *Remover) askGate(ctx context.Context, seen *nodepool.Observation, group []*request) (pass gate.Pass, passed []*request, err error) {
	if len(group) == 0 {
		return pass, nil, nil
	}
	question := gate.Request{Pool: r.pool, State: seen.State, Consent: r.drainer.Consent}
	for _, req := range group {
		machine := *find(seen, req.machine)
		if machine.Node == nil { // pods and volumes know it by the name of the Node that it had
			machine.Name = cmp.Or(r.withNode(req.machine).Node, machine.Name)
		}
		question.Machines = append(question.Machines, &machine)
	}
	pass, holds, err := r.job.AskGate(ctx, r.cluster, question)
	if err != nil {
		return pass, nil, err
	}
	for i, req := range group {
		hold := holds[question.Machines[i]]
		if hold == nil {
			passed = append(passed, req)
			continue
		}
		err := r.record(req.machine, func(state *removal) {
			state.Sent = false // a delete that was sent has left no trace, or the gate would not be asked
			if node := hold.Undrained; node != nil {
				state.Node, state.NodeUID = node.Name, node.UID
			}
		})
		if err != nil {
			return pass, nil, err
		}
		r.end(req, hold)
	}
	return pass, passed, nil
}
