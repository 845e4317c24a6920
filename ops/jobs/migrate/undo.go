package migrate

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

func undo(ctx context.Context, job *ops.Job, s spec) error {
	return attempt(ctx, job, s, (*migration).backward)
}

// backward is the migration the other way: it grows the old pool as it drains the new, and deletes that last.
func (m *migration) backward(ctx context.Context) error {
	m.job.DropSteps("")
	m.job.Summary(fmt.Sprintf("Cancelling: pool %s takes its pods back from %s.", m.From, m.To.Name))
	if err := m.awaitStrayWrites(ctx); err != nil {
		return err
	}
	old, err := m.awaitUnlessGone(ctx, m.From)
	if err != nil {
		return err
	}
	fresh, err := m.awaitUnlessGone(ctx, m.To)
	if err != nil {
		return err
	}
	made := fresh != nil && m.made(fresh)
	if old == nil {
		return m.keepNew(ctx, fresh)
	}
	if err := m.returnOlds(ctx); err != nil {
		return err
	}
	if made {
		// Machines that AKS has yet to list count against the surge too.
		if _, err := m.awaitIdle(ctx, m.To); err != nil {
			return err
		}
		if why, err := m.overtaken(ctx); err != nil {
			return err
		} else if why != "" {
			return m.keepBoth(ctx, why)
		}
	}
	if m.owed() > 0 {
		if err := m.pauseAutoscaler(ctx, m.From); err != nil {
			return err
		}
	}
	if made {
		if err := m.pauseAutoscaler(ctx, m.To); err != nil {
			return err
		}
	}
	if made || m.owed() > 0 {
		if err := m.runMover(ctx, true); err != nil {
			return err
		}
	}
	if limits, paused := pausedFact.Get(m.job, m.From.Name); paused {
		if err := m.startAutoscaler(ctx, m.From, limits); err != nil {
			return err
		}
	}
	if made || fresh == nil {
		if err := m.deletePool(ctx, m.To, func(*nodepool.Observation) error { return nil }); err != nil {
			return err
		}
	}
	summary := fmt.Sprintf("pool %s is back as it was", m.From)
	if owed := m.owed(); owed > 0 {
		summary += fmt.Sprintf(", with new machines for the %d that had gone", owed)
	}
	if grown := m.grown(); grown > 0 {
		summary += fmt.Sprintf(" and %d more for the autoscaler's", grown)
	}
	if made || lastFact.Has(m.job, m.To.Name) {
		summary += ", and pool " + m.To.Name + " is deleted"
	}
	m.job.Summary(summary)
	return m.unmark(ctx)
}

// awaitUnlessGone reads a pool, and sees out a delete that is under way.
func (m *migration) awaitUnlessGone(ctx context.Context, pool model.PoolRef) (*model.AgentPool, error) {
	agent, err := m.readAgent(ctx, pool)
	if err != nil || agent == nil || agent.State != model.StateDeleting {
		return agent, err
	}
	return m.awaitIdle(ctx, pool)
}

// keepNew ends the cancel of a job whose old pool is gone, so that the new one is all that the pods have.
func (m *migration) keepNew(ctx context.Context, fresh *model.AgentPool) error {
	summary := fmt.Sprintf("too late to go back: pool %s no longer exists", m.From)
	if fresh != nil && m.made(fresh) {
		if fresh.Limits() != m.New.Limits() { // an attempt that failed gave it a lower minimum
			if err := m.pauseAutoscaler(ctx, m.To); err != nil {
				return err
			}
		}
		if err := m.finishNew(ctx); err != nil {
			return err
		}
		summary += ", so pool " + m.To.Name + " stays"
	}
	if err := m.removeLastNodes(ctx, m.From); err != nil {
		return err
	}
	m.job.Summary(summary)
	return m.unmark(ctx)
}

// returnOlds puts the old pool's machines back, and takes the job's marks off all but the new ones that are leaving.
func (m *migration) returnOlds(ctx context.Context) error {
	if err := m.putBack(ctx, m.From, oldsFact); err != nil {
		return err
	}
	var leaving []model.MachineRef
	for _, going := range newsFact.All(m.job) {
		leaving = append(leaving, going.Machine)
	}
	return m.unmark(ctx, leaving...)
}

// putBack sees out the deletes that Azure may have, and puts every other machine of the pool back in service.
func (m *migration) putBack(ctx context.Context, pool model.PoolRef, fact ops.Fact[retirement]) error {
	remover := m.newRemover(pool)
	var returns errgroup.Group
	for name, going := range fact.All(m.job) {
		if going.Stage == stageDone {
			continue
		}
		returns.Go(ops.Safely(func() error {
			if err := remover.Undo(ctx, going.Machine); err != nil {
				return err
			}
			if !remover.Committed(going.Machine) {
				return fact.Clear(m.job, name)
			}
			going.Stage, going.Lost = stageDone, !remover.Deleted(going.Machine)
			m.showRetired(going)
			return fact.Set(m.job, name, going)
		}))
	}
	return returns.Wait()
}
