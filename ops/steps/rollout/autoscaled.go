package rollout

import (
	"context"
	"fmt"
)

// goesWithoutSurge reports whether the machines of an autoscaled pool go before their replacements come.
// That is what --max-unavailable alone asks for, as long as the pool stays at or above its minimum.
func (p *planner) goesWithoutSurge() bool {
	return p.Rollout.MaxSurge == "" && RoundDown(p.spec.Bounds.Unavailable, len(p.olds)+len(p.others)) > 0 && len(p.others) >= p.spec.Min
}

// describeLimits says what the rollout does to the autoscaler's limits.
func (p *planner) describeLimits() {
	if !p.spec.Autoscaled {
		return
	}
	agent := p.Agent()
	own := p.Record.Limits.OwnLimits(agent)
	p.plan.Bound("autoscaler", fmt.Sprintf("minimum %d, maximum %d; the job ends with the same", own.Min, own.Max))
	if own != agent.Limits() {
		p.plan.Notef("A job that did not finish left the autoscaler's limits of %s at %d to %d. This job puts them back.", p.Pool, agent.Min, agent.Max)
	}
	if p.lacking() <= 0 {
		return
	}
	p.plan.Notef("To add a machine to %s, the job raises the autoscaler's minimum until that machine has joined. A limit that someone else changes meanwhile stays as they set it.", p.Pool)
	if most := min(p.spec.Desired+p.counts.Surge, p.Seen.InAzure()+p.lacking()); most > own.Max {
		p.plan.Warn(p.Subject(), fmt.Sprintf("the surge takes it above the autoscaler's maximum of %d, so that rises to %d until the job ends", own.Max, most), "")
	}
}

// followAutoscaler moves the desired count by the machines that the autoscaler has added or removed
// since the plan. staying counts the machines that are neither old nor new, less those that replace an old one.
func (r *runner) followAutoscaler(v *poolState, staying int) {
	change := staying - len(r.spec.Others)
	if v.Surge == 0 {
		change = min(change, 0) // what it adds for the displaced pods is their replacement
	}
	v.Desired = max(v.Desired+change, r.provisioner.Minimum(v.seen))
}

func (r *runner) restoreLimits(ctx context.Context) error {
	if !r.spec.Autoscaled {
		return nil
	}
	return r.provisioner.RestoreLimits(ctx)
}
