package mend

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// drainAndSend returns nil once the action may have reached Azure. The checks and the gate come before
// the drain too, so that no pod is moved for a machine that would then be kept.
func (r *runner) drainAndSend(ctx context.Context, t target) error {
	if err := r.drainer.Settle(ctx, t.MachineRef); err != nil {
		return err
	}
	patience := limit{job: r.job}
	for drains := 0; ; {
		if r.drainer.Skipped(t.MachineRef) {
			return drain.ErrSkipped
		}
		undrained, obstacle, err := r.trySend(ctx, t, drains > 0)
		switch until := patience.end(r.options().JoinTimeout); {
		case errors.Is(err, ops.ErrWaited):
		case err != nil || r.committed(t):
			return err
		case undrained != nil && drains == mostTries:
			return fmt.Errorf("it was drained %d times, and %s", drains, obstacle)
		case undrained != nil:
			if drains++; drains > 1 {
				r.job.Logf("%s is drained again, as %s", t.Name, obstacle)
			}
			if err := r.drain(ctx, t, undrained); err != nil {
				return err
			}
			patience = limit{job: r.job}
		case !time.Now().Before(until):
			return fmt.Errorf("its %s was not sent within %s: %s", r.action, model.Short(r.options().JoinTimeout), obstacle)
		default:
			r.show(t, "waiting", obstacle, until)
			if err := pause(ctx, patience.began); err != nil {
				return err
			}
		}
	}
}

// trySend sends the action if nothing stands in its way. Otherwise it names the obstacle, with the Node to drain if that would end it.
func (r *runner) trySend(ctx context.Context, t target, drained bool) (undrained *model.Node, obstacle string, err error) {
	seen, m, err := r.inspect(ctx, t)
	if err != nil {
		return nil, "", err
	}
	switch {
	case remove.Busy(r.Pool, seen):
		return nil, fmt.Sprintf("AKS is busy with pool %s (%s)", r.Pool, seen.State.Agent.State), nil
	case !model.Settled(m.VM.State): // as while the disks of its pods detach
		return nil, fmt.Sprintf("Azure is at work on its VM (%s)", m.VM.State), nil
	}
	if m.Node == nil && t.Node != "" { // pods and volumes know it by the name of the Node that it had
		m.Name = t.Node
	}
	pass, holds, err := r.job.AskGate(ctx, r.cluster, gate.Request{
		Pool: r.Pool, State: seen.State, Machines: []*model.Machine{m}, Consent: r.drainer.Consent, Action: r.action,
	})
	switch hold := holds[m]; {
	case err != nil:
		return nil, "", err
	case hold != nil && (hold.Undrained != nil || hold.Passing):
		return hold.Undrained, hold.Problem, nil
	case hold != nil:
		return nil, "", ops.Refuse(t.Name, hold.Problem, hold.Remedy)
	case m.Node != nil && !drained: // someone else emptied it, so the job has no hold on its cordon yet
		return m.Node, "it is not yet drained", nil
	}
	return r.send(ctx, t, m, pass)
}

// inspect reads the machine, its VM and its Node directly, and repeats the plan's refusals.
func (r *runner) inspect(ctx context.Context, t target) (*nodepool.Observation, *model.Machine, error) {
	vm, err := r.readVM(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	seen := r.seen.Load()
	listed := t.find(seen)
	if listed == nil {
		return nil, nil, errGone
	}
	m := *listed
	m.VM = vm
	if err := checkVM(r.action, r.Pool, &m); err != nil {
		return nil, nil, err
	}
	if m.Node != nil {
		if m.Node, err = r.drainer.NodeNamed(ctx, m.Node.Name); err != nil {
			return nil, nil, err
		}
	}
	if !r.Pool.Kind.Has(model.MadeByAKS) {
		return seen, &m, nil
	}
	return r.inspectAKS(ctx, seen, &m)
}

// inspectAKS gives the observation the pool's present state, since the watch lists the pool only now and then.
func (r *runner) inspectAKS(ctx context.Context, seen *nodepool.Observation, m *model.Machine) (*nodepool.Observation, *model.Machine, error) {
	cluster, err := ops.Retry(ctx, r.job, func(ctx context.Context) (*model.AKSCluster, error) {
		return r.job.Cloud.ReadCluster(ctx, r.Pool.Cluster.ID)
	})
	if err != nil {
		return nil, nil, fmt.Errorf("reading cluster %s: %w", r.Pool.Cluster.Name, err)
	}
	if err := checkCluster(cluster); err != nil {
		return nil, nil, err
	}
	fresh := *seen
	for _, agent := range cluster.Pools {
		if agent.Name == r.Pool.Name {
			fresh.State.Agent = &agent
		}
	}
	if m.Node == nil {
		return &fresh, m, nil
	}
	events, err := ops.Retry(ctx, r.job, func(ctx context.Context) ([]model.Event, error) { return r.cluster.NodeEvents(ctx, m.Node.Name) })
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	return &fresh, m, checkAutoRepair(m, events, err)
}

func (r *runner) readVM(ctx context.Context, t target) (*model.VM, error) {
	vm, err := ops.Retry(ctx, r.job, func(ctx context.Context) (*model.VM, error) { return r.job.Cloud.ReadVM(ctx, t.ID) })
	switch {
	case model.ClassOf(err) == model.FaultNotFound || err == nil && vm.UID != t.UID:
		return nil, errGone
	case err != nil:
		return nil, fmt.Errorf("reading its VM: %w", err)
	}
	return vm, nil
}

func (r *runner) send(ctx context.Context, t target, m *model.Machine, pass gate.Pass) (undrained *model.Node, obstacle string, err error) {
	err = r.record(t, func(state *progress) {
		if state.BootID, state.Provisioned, state.Sent = "", m.VM.Provisioned, time.Now(); m.Node != nil {
			state.BootID = m.Node.BootID
		}
	})
	if err != nil {
		return nil, "", err
	}
	_, err = r.job.DoChecked(ctx, ops.Intent{Action: ops.Action(r.action), Target: t.Name}, func(ctx context.Context) (model.Receipt, error) {
		return r.job.Cloud.ActOnVM(ctx, pass)
	})
	switch fault := model.FaultOf(err); {
	case r.committed(t): // the request may have waited for a rate limit, and the notice runs from when it left
		return nil, "", r.record(t, func(state *progress) { state.Sent = time.Now() })
	case fault == nil:
		return nil, "", err
	// A conflict that Azure did not answer is the gate's, on its second look.
	case fault.Class == model.FaultBusy || fault.Class == model.FaultConflict && fault.Status == 0:
		return nil, fault.Error(), nil
	}
	return nil, "", fmt.Errorf("the %s was refused: %w", r.action, err)
}
