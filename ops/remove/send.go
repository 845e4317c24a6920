package remove

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// send sends one delete for the group. A refusal that time will cure is no error.
func (r *Remover) send(ctx context.Context, seen *ops.Observation, group []*request) error {
	if r.job.Frozen() {
		return cmp.Or(r.job.Thawed(ctx), ops.ErrWaited)
	}
	r.sending <- struct{}{}
	defer func() { <-r.sending }()
	waiting := r.waiting()
	group = slices.DeleteFunc(slices.Clone(group), func(req *request) bool { return !slices.Contains(waiting, req) })
	if len(group) == 0 {
		return nil
	}
	var refs []model.MachineRef
	var names []string
	sentBefore := map[*request]bool{}
	for _, req := range group {
		refs, names = append(refs, find(seen, req.machine).Ref()), append(names, req.machine.Name)
		if err := r.record(req.machine, func(state *removal) { sentBefore[req], state.Sent = state.Sent, true }); err != nil {
			return err
		}
	}
	intent := ops.Intent{Action: actionDeleteMachines, Target: strings.Join(names, ",")}
	write := func(ctx context.Context) (model.Receipt, error) { return r.job.Cloud.RemoveMachines(ctx, r.pool, refs) }
	if r.pool.Kind == model.KindKarpenter {
		intent.Action, write = actionDeleteClaim, r.claimDeleter(find(seen, group[0].machine).Claim)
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

// claimDeleter has Karpenter delete the machine. With no claim left, Karpenter's own collector is due to.
func (r *Remover) claimDeleter(claim *model.NodeClaim) ops.WriteFunc {
	return ops.Plain(func(ctx context.Context) error {
		if claim == nil {
			return nil
		}
		return r.cluster.DeleteNodeClaim(ctx, claim.Name, claim.UID)
	})
}
