package grow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// An autoscaled pool surges by a higher minimum, and at its maximum by a higher maximum too. The
// minimum goes back as soon as the new machines have joined, since it would keep any old one from
// going. The maximum goes back at the end: AKS removes machines of its own choosing from a pool above it.
//
// The pool's own limits are kept in its goal record, not in the journal, so that whichever
// rollout holds the pool next puts them back, and none does so twice.

// restoreLimit bounds the wait for a busy pool, when its limits are to go back.
const restoreLimit = 30 * time.Minute

// raisedFact is the job's own copy of the raise. It serves only to warn.
const raisedFact ops.Fact[*model.RaisedLimits] = "grow/raised-limits"

// TakeOverLimits makes the limits that the goal record shows as raised this Provisioner's to put back.
// An operator who cannot read the record writes over it, and takes the raised limits for the pool's own.
// That looks the same as limits that someone has chosen since, so they stay, with a warning.
func (p *Provisioner) TakeOverLimits(record *model.GoalRecord, agent *model.AgentPool) {
	p.limits = record.Limits
	raised, _ := raisedFact.Get(p.job, "")
	if p.limits == nil && agent != nil && raised.OwnLimits(agent) != agent.Limits() {
		p.job.Logf("warning: %v", p.limitsStay(agent, raised, "this job raised them, and another has since written over its record of that"))
	}
}

// OwnMinimum is the count below which the pool may not go, without what a surge has added to it.
func OwnMinimum(pool model.PoolRef, state model.PoolState, raised *model.RaisedLimits) int {
	if state.Agent != nil {
		agent := *state.Agent
		agent.Min = raised.OwnLimits(state.Agent).Min
		state.Agent = &agent
	}
	return model.MinOf(pool, state)
}

// Minimum is OwnMinimum, for the observation that Advance was last given.
func (p *Provisioner) Minimum(seen *nodepool.Observation) int {
	return OwnMinimum(p.spec.Pool, seen.State, p.limits)
}

func (p *Provisioner) minimumRaised() bool {
	return p.limits != nil && (p.limits.To.Min != p.limits.Own.Min || p.limits.From.Min != p.limits.Own.Min)
}

func (p *Provisioner) recordLimits(ctx context.Context, raised *model.RaisedLimits) error {
	detail := "(the autoscaler's limits are its own)"
	if raised != nil {
		detail = fmt.Sprintf("(the autoscaler's own limits are %d to %d)", raised.Own.Min, raised.Own.Max)
	}
	if err := nodepool.EditGoal(ctx, p.job, p.cluster, p.spec.Pool.Name, detail, func(record *model.GoalRecord) { record.Limits = raised }); err != nil {
		return fmt.Errorf("recording the autoscaler's limits of pool %s: %w", p.spec.Pool, err)
	}
	p.limits = raised
	return raisedFact.Set(p.job, "", raised)
}

// surgeTo records the pool's own limits, and returns the change that has the autoscaler bring it to the count.
func (p *Provisioner) surgeTo(ctx context.Context, agent *model.AgentPool, count int) (model.PoolChange, error) {
	to := model.AutoscalerLimits{Min: max(agent.Min, count), Max: max(agent.Max, count)}
	return model.PoolChange{ETag: agent.ETag, Min: &to.Min, Max: &to.Max}, p.recordLimits(ctx, &model.RaisedLimits{
		Own: p.limits.OwnLimits(agent), From: agent.Limits(), To: to, Goal: model.Goal{Image: agent.Image, Version: agent.Version},
	})
}

// endSurge takes the next step toward the pool's own minimum, once no machine is still to come.
func (c *countSupplier) endSurge(ctx context.Context, seen *nodepool.Observation) error {
	coming := slices.ContainsFunc(c.slots, func(s *Slot) bool { return s.underWay() && !s.Dropping && s.Stage != Joined })
	agent := seen.State.Agent
	if !c.minimumRaised() || c.raising() || agent == nil || !model.Settled(agent.State) || seen.Read.Before(c.busyUntil) {
		return nil
	}
	if coming && agent.Min >= c.limits.To.Min { // a minimum that someone has lowered may bring no machine
		return nil
	}
	if own := c.limits.OwnLimits(agent); own.Min != agent.Min {
		return c.lowerLimits(ctx, agent, model.AutoscalerLimits{Min: own.Min, Max: agent.Max})
	}
	if err := c.matchRemade(seen); err != nil {
		return err
	}
	c.lowered = time.Now()
	c.job.Wake()
	return c.noteLowered(ctx, agent)
}

// noteLowered records that the minimum is the pool's own again, and the maximum too if it is.
func (p *Provisioner) noteLowered(ctx context.Context, agent *model.AgentPool) error {
	own := p.limits.OwnLimits(agent)
	if own == agent.Limits() {
		return p.recordLimits(ctx, nil)
	}
	return p.recordLimits(ctx, &model.RaisedLimits{Own: own, From: agent.Limits(), To: agent.Limits(), Goal: p.limits.Goal})
}

// lowerLimits sends one write to a pool that is idle. The next read tells whether it was taken.
func (c *countSupplier) lowerLimits(ctx context.Context, agent *model.AgentPool, to model.AutoscalerLimits) error {
	noUpgrade := agent.State == model.StateFailed && c.limits.Goal == model.Goal{Image: agent.Image, Version: agent.Version}
	if agent.State != model.StateSucceeded && !noUpgrade && !c.spec.ResumeFailed {
		return c.limitsStay(agent, c.limits, nodepool.CutShort(agent.State))
	}
	return c.writeLimits(ctx, agent, to)
}

func (p *Provisioner) limitsStay(agent *model.AgentPool, raised *model.RaisedLimits, why string) error {
	own := raised.OwnLimits(agent)
	return fmt.Errorf("the autoscaler's limits of pool %s stay at %d to %d: %s; put them back with az aks nodepool update --update-cluster-autoscaler --min-count %d --max-count %d",
		p.spec.Pool, agent.Min, agent.Max, why, own.Min, own.Max)
}

// withdrawn reports whether the autoscaler will make no machine for a slot that has none: the
// minimum has been back for longer than one of its scans, and the count has no machine to come.
func (c *countSupplier) withdrawn(seen *nodepool.Observation) bool {
	return c.spec.Surge && c.settled() && seen.Read.Sub(c.lowered) >= strayWait &&
		seen.State.Agent != nil && max(seen.State.Agent.Count, seen.State.Agent.Min) <= len(seen.State.VMs)
}

// RestoreLimits puts back the autoscaler's limits that a surge raised, and waits for that. Call it
// however the rollout ends, after Close. A maximum that the pool is still above stays on record.
func (p *Provisioner) RestoreLimits(ctx context.Context) error {
	c, counted := p.supplier.(*countSupplier)
	if !counted || p.limits == nil {
		return nil
	}
	if r, raising := raiseFact.Get(p.job, currentRaise); raising && !r.Accepted {
		if write, sent := p.job.Written(actionRaise, c.raiseName(r)); sent && write.Unclear() {
			p.busyUntil = write.Time.Add(strayWait) // it may yet arrive
		}
	}
	const hold = "restore limits"
	defer p.job.Release(hold)
	p.watch.Relax(false)
	p.watch.Refresh()
	for began := time.Now(); ; {
		seen, err := p.watch.Next(ctx)
		if err != nil {
			return err
		}
		agent := seen.State.Agent
		own := p.limits.OwnLimits(agent)
		to := own
		if max(agent.Count, len(seen.Members())) > own.Max {
			to.Max = agent.Max
		}
		switch {
		case seen.Read.Before(p.busyUntil):
		case to == agent.Limits() && (model.Settled(agent.State) || time.Since(began) >= restoreLimit):
			if to != own {
				p.job.Logf("warning: %v", p.limitsStay(agent, p.limits, "it has more machines than its own maximum"))
			}
			return p.noteLowered(ctx, agent)
		case model.Settled(agent.State):
			if err := c.lowerLimits(ctx, agent, to); err != nil {
				return err
			}
		case time.Since(began) >= restoreLimit:
			return p.limitsStay(agent, p.limits, "AKS is busy with it: "+agent.State)
		default:
			p.job.Hold(hold, ops.Hold{Reason: fmt.Sprintf("waits for AKS (%s), to put back the autoscaler's limits of %d to %d", agent.State, own.Min, own.Max)})
		}
	}
}
