package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

const (
	// mostTries bounds the writes to a pool that meet a conflict, or get no clear answer.
	mostTries = 6
	// strayWait is how long a write that got no answer may still be on its way to Azure.
	strayWait   = 15 * time.Second
	busyLimit   = time.Hour
	slowestPoll = 10 * time.Second
)

// readAgent reads an agent pool, which is nil if Azure says that it does not exist.
func (m *migration) readAgent(ctx context.Context, pool model.PoolRef) (*model.AgentPool, error) {
	agent, err := ops.Retry(ctx, m.job, func(ctx context.Context) (*model.AgentPool, error) { return m.job.Cloud.ReadAgentPool(ctx, pool) })
	if err != nil && !ops.ProvesGone(err) {
		return nil, fmt.Errorf("reading pool %s from Azure: %w", pool, err)
	}
	return agent, nil
}

// made reports whether this job created the pool. A colleague may take the name at any time before it has.
func (m *migration) made(agent *model.AgentPool) bool {
	return agent.Tags.Get(model.TagMigration) == m.job.ID()
}

// mayWrite is false for a Failed or Canceled pool in which a write could resume an upgrade. While a
// pool has the image and version that the job knows, none has begun, and the failure was a scale's.
func (m *migration) mayWrite(agent *model.AgentPool) bool {
	known, created := createdFact.Get(m.job, "")
	if agent.Name == m.From.Name {
		known = model.Goal{Image: m.Old.Image, Version: m.Old.Version}
	} else if !created {
		return true
	}
	return agent.State == model.StateSucceeded || !model.Settled(agent.State) || m.Order.ResumeFailed || known == model.Goal{Image: agent.Image, Version: agent.Version}
}

// awaitIdle is readAgent, once AKS has no operation on the pool.
func (m *migration) awaitIdle(ctx context.Context, pool model.PoolRef) (*model.AgentPool, error) {
	cause := "busy " + pool.Name
	defer m.job.Release(cause)
	for began := time.Now(); ; {
		agent, err := m.readAgent(ctx, pool)
		if err != nil || agent == nil || model.Settled(agent.State) {
			return agent, err
		}
		if time.Since(began) >= busyLimit {
			return nil, fmt.Errorf("pool %s is still %s after %s", pool, agent.State, model.Short(busyLimit))
		}
		m.job.Hold(cause, ops.Hold{Reason: fmt.Sprintf("waits for AKS: pool %s is %s", pool, agent.State)})
		if err := ops.Sleep(ctx, min(max(time.Since(began)/4, time.Second), slowestPoll)); err != nil {
			return nil, err
		}
	}
}

// awaitStrayWrites gives the writes to whole pools that got no answer the time to show.
func (m *migration) awaitStrayWrites(ctx context.Context) error {
	var latest time.Time
	for _, write := range m.job.Writes() {
		raises := write.Scope != "" // a Provisioner has a scope of its own
		if write.Unclear() && (raises || slices.Contains([]ops.Action{actionCreatePool, actionDeletePool, actionAutoscalerOff, actionAutoscalerOn}, write.Action)) {
			latest = write.Time
		}
	}
	if left := time.Until(latest.Add(strayWait)); left > 0 {
		return m.job.Wait(ctx, left, "a write that got no answer may yet take effect")
	}
	return nil
}

// converge calls step, with the pool as it is once idle, until that has nothing more to send. Each
// write is conditional, so the next read, and not the answer, says whether it is to be sent again.
func (m *migration) converge(ctx context.Context, pool model.PoolRef, step func(*model.AgentPool) (receipt model.Receipt, done bool, err error)) error {
	var last error
	for try := range mostTries + 1 {
		agent, err := m.awaitIdle(ctx, pool)
		if err != nil {
			return err
		}
		receipt, done, err := step(agent)
		fault := model.FaultOf(err)
		switch last = err; {
		case done:
			return err
		case err == nil:
			// An operation that cannot be followed is no failure: the pool itself tells.
			if failure, failed := m.job.Await(ctx, receipt.Operation).(*model.Fault); failed { //nolint:errorlint // Await wraps the faults of its polls
				return failure
			}
		case errors.Is(err, ops.ErrWaited):
		case fault != nil && (fault.Unclear() || fault.Class == model.FaultConflict || fault.Class == model.FaultBusy):
			if err := m.job.Wait(ctx, time.Second<<try, "the write is tried again after: "+err.Error()); err != nil {
				return err
			}
		default:
			return err
		}
	}
	return cmp.Or(last, errors.New("the write was accepted, and the pool does not show it"))
}

func (m *migration) changePool(ctx context.Context, action ops.Action, pool model.PoolRef, detail string, change model.PoolChange) (model.Receipt, bool, error) {
	receipt, err := m.job.Do(ctx, ops.Intent{Action: action, Target: pool.Name, Detail: detail}, func(ctx context.Context) (model.Receipt, error) {
		return m.job.Cloud.ChangePool(ctx, pool, change)
	})
	return receipt, false, err
}

// createPool makes the new pool with its first machine, or with none where the bounds have no room for one.
func (m *migration) createPool(ctx context.Context) error {
	if createdFact.Has(m.job, "") {
		return m.finishedCreate(ctx)
	}
	m.showPool(m.To, ops.StepActive, "creating", "")
	retried := false
	err := m.converge(ctx, m.To, func(agent *model.AgentPool) (model.Receipt, bool, error) {
		switch {
		case agent == nil:
			receipt, err := m.sendCopy(ctx)
			return receipt, false, err
		case !m.made(agent):
			return model.Receipt{}, true, m.nameTaken()
		case agent.State == model.StateSucceeded:
			return model.Receipt{}, true, createdFact.Set(m.job, "", model.Goal{Image: agent.Image, Version: agent.Version})
		case retried:
			return model.Receipt{}, true, errors.New("it is " + agent.State)
		}
		// AKS makes a failed machine afresh at any write to its pool.
		receipt, done, err := m.changePool(ctx, actionCreatePool, m.To, "(again, as it is "+agent.State+")", model.PoolChange{ETag: agent.ETag})
		retried = err == nil
		return receipt, done, err
	})
	if err != nil && !ops.IsRefusal(err) && ctx.Err() == nil {
		m.showPool(m.To, ops.StepFailed, "creating", err.Error())
		return fmt.Errorf("creating pool %s: %w", m.To, err)
	}
	return err
}

// finishedCreate does not make again a pool that someone has deleted.
func (m *migration) finishedCreate(ctx context.Context) error {
	agent, err := m.readAgent(ctx, m.To)
	if err == nil && agent == nil {
		return m.gone(m.To)
	}
	return err
}

func (m *migration) sendCopy(ctx context.Context) (model.Receipt, error) {
	old, err := m.awaitIdle(ctx, m.From)
	switch {
	case err != nil:
		return model.Receipt{}, err
	case old == nil:
		return model.Receipt{}, m.gone(m.From)
	case m.changedSettings(old) != "":
		return model.Receipt{}, m.job.PoolChanged(m.From, m.changedSettings(old))
	}
	c := m.Capacity
	room := (m.limit(m.Bounds.Current(m.job)) - c.Olds*c.OldWeight) / c.NewWeight
	fresh := model.PoolCopy{
		Name: m.To.Name, Size: m.New.Size, Count: min(1, c.News, room), OSSKU: m.New.OSSKU, Zones: m.New.Zones, MaxPods: m.New.MaxPods, ETag: old.ETag,
		Tags: model.Tags{model.TagMigration: m.job.ID(), model.TagMigratedFrom: m.From.Name},
	}
	intent := ops.Intent{Action: actionCreatePool, Target: m.To.Name, Detail: fmt.Sprintf("(a copy of %s, with %d × %s)", m.From.Name, fresh.Count, fresh.Size)}
	return m.job.Do(ctx, intent, func(ctx context.Context) (model.Receipt, error) { return m.job.Cloud.CopyPool(ctx, m.From, fresh) })
}

// pauseAutoscaler turns a pool's autoscaler off, if it is on, and keeps its limits in the journal.
func (m *migration) pauseAutoscaler(ctx context.Context, pool model.PoolRef) error {
	if agent, err := m.readAgent(ctx, pool); err != nil || agent == nil || !agent.Autoscaled {
		return err
	}
	return m.switchAutoscaler(ctx, pool, "off", func(agent *model.AgentPool) (model.Receipt, bool, error) {
		if !agent.Autoscaled {
			return model.Receipt{}, true, nil
		}
		// The autoscaler works through Compute, so the pool's count can trail its machines. Writing that count would delete some undrained.
		seen, err := nodepool.ObserveWatched(ctx, m.job, m.cluster, pool)
		if err != nil {
			return model.Receipt{}, true, err
		}
		if has := len(seen.Members()); agent.Count < has {
			return model.Receipt{}, false, &model.Fault{Class: model.FaultBusy, Message: fmt.Sprintf("its count is %d and it has %d machines", agent.Count, has)}
		}
		if err := pausedFact.Set(m.job, pool.Name, agent.Limits()); err != nil {
			return model.Receipt{}, true, err
		}
		return m.changePool(ctx, actionAutoscalerOff, pool, "(it was "+describeAutoscaler(agent)+")", model.PoolChange{ETag: agent.ETag, Autoscale: new(false)})
	})
}

// startAutoscaler turns a pool's autoscaler on. One that is on already keeps the limits that it has.
func (m *migration) startAutoscaler(ctx context.Context, pool model.PoolRef, limits model.AutoscalerLimits) error {
	return m.switchAutoscaler(ctx, pool, "on", func(agent *model.AgentPool) (model.Receipt, bool, error) {
		if agent.Autoscaled {
			return model.Receipt{}, true, nil
		}
		if agent.Count > limits.Max {
			m.job.Logf("warning: pool %s has %d machines, so its autoscaler's maximum is that and not %d", pool, agent.Count, limits.Max)
			limits.Max = agent.Count
		}
		return m.changePool(ctx, actionAutoscalerOn, pool, fmt.Sprintf("(%d to %d)", limits.Min, limits.Max),
			model.PoolChange{ETag: agent.ETag, Autoscale: new(true), Min: &limits.Min, Max: &limits.Max})
	})
}

func (m *migration) switchAutoscaler(ctx context.Context, pool model.PoolRef, to string, step func(*model.AgentPool) (model.Receipt, bool, error)) error {
	err := m.converge(ctx, pool, func(agent *model.AgentPool) (model.Receipt, bool, error) {
		switch {
		case agent == nil:
			return model.Receipt{}, true, m.gone(pool)
		case agent.Autoscaled != (to == "on") && !m.mayWrite(agent):
			return model.Receipt{}, true, errors.New(nodepool.CutShort(agent.State))
		}
		return step(agent)
	})
	if err != nil {
		return fmt.Errorf("turning the autoscaler of pool %s %s: %w", pool, to, err)
	}
	return nil
}

// deletePool deletes a pool that the gate finds empty, and whose latest read passes check.
func (m *migration) deletePool(ctx context.Context, pool model.PoolRef, check func(*nodepool.Observation) error) error {
	err := m.converge(ctx, pool, func(agent *model.AgentPool) (model.Receipt, bool, error) {
		if agent == nil {
			return model.Receipt{}, true, nil
		}
		m.showPool(pool, ops.StepActive, "deleting", "")
		seen, err := nodepool.ObserveWatched(ctx, m.job, m.cluster, pool)
		if err != nil {
			return model.Receipt{}, true, err
		}
		if pool.Name == m.To.Name && !m.made(seen.State.Agent) {
			return model.Receipt{}, true, m.nameTaken()
		}
		if err := check(seen); err != nil {
			return model.Receipt{}, true, err
		}
		receipt, err := m.sendDelete(ctx, pool, seen)
		return receipt, false, err
	})
	if err != nil {
		if ctx.Err() == nil {
			m.showPool(pool, ops.StepFailed, "deleting", err.Error())
		}
		return fmt.Errorf("deleting pool %s: %w", pool, err)
	}
	if lastFact.Has(m.job, pool.Name) {
		m.showPool(pool, ops.StepDone, "deleted", "")
	}
	return m.removeLastNodes(ctx, pool)
}

func (m *migration) sendDelete(ctx context.Context, pool model.PoolRef, seen *nodepool.Observation) (model.Receipt, error) {
	pass, err := ops.Retry(ctx, m.job, func(ctx context.Context) (gate.PoolPass, error) {
		return gate.CheckPool(ctx, m.cluster, pool, seen.State, m.drainer.Consent)
	})
	hold, held := errors.AsType[*gate.Hold](err)
	switch {
	case held && hold.Undrained != nil:
		m.job.Logf("%s is drained again, as %s", hold.Machine, hold.Problem)
		node := hold.Undrained
		if _, err := m.drainer.Drain(ctx, model.MachineRef{Name: node.Name, Node: node.Name, NodeUID: node.UID}, model.MarkTerminating); err != nil {
			return model.Receipt{}, err
		}
		return model.Receipt{}, fmt.Errorf("%w: %w", ops.ErrWaited, hold)
	case held && hold.Passing:
		return model.Receipt{}, &model.Fault{Class: model.FaultBusy, Message: hold.Error()}
	case err != nil:
		return model.Receipt{}, err
	}
	if err := lastFact.Set(m.job, pool.Name, pass.Machines()); err != nil {
		return model.Receipt{}, err
	}
	return m.job.DoChecked(ctx, ops.Intent{Action: actionDeletePool, Target: pool.Name}, func(ctx context.Context) (model.Receipt, error) {
		return m.job.Cloud.DeletePool(ctx, pass)
	})
}

// removeLastNodes removes the Nodes of the machines that went with a pool, if AKS has not yet.
func (m *migration) removeLastNodes(ctx context.Context, pool model.PoolRef) error {
	machines, _ := lastFact.Get(m.job, pool.Name)
	for _, machine := range machines {
		m.job.Fleet.Forget(machine.ID)
		m.showGone(machine.Name, "it went with its pool")
		if machine.Node == "" {
			continue
		}
		if err := m.job.CheckConfirmed(ctx, m.cluster, machine); err != nil {
			return err
		}
		if _, err := m.job.DoIdempotent(ctx, ops.Intent{Action: actionDeleteNode, Target: machine.Node}, ops.Plain(func(ctx context.Context) error {
			return m.cluster.DeleteNode(ctx, machine.Node, machine.NodeUID)
		})); err != nil {
			return fmt.Errorf("deleting Node %s: %w", machine.Node, err)
		}
	}
	return nil
}
