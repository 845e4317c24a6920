package rollout

import (
	"context"
	"fmt"
	"strconv"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

func (p *planner) describe(ctx context.Context) error {
	p.describeBounds()
	p.describeLimits()
	report, err := remove.Check(ctx, p.Survey, p.plan, p.olds, drain.Check{Options: p.Drain, Replaced: p.counts.Surge > 0 || p.spec.Supply == pace.ByOwner})
	if err != nil {
		return err
	}
	for _, machine := range p.olds {
		target := ops.Target{Name: machine.Name, ID: string(machine.ID), Action: "replace", Details: []string{p.why[machine]}}
		if machine.Node != nil {
			target.Details = append(target.Details, report.Details(machine.Node.Name)...)
		}
		p.plan.Targets = append(p.plan.Targets, target)
	}
	for _, machine := range p.adopted {
		p.plan.Targets = append(p.plan.Targets, ops.Target{Name: machine.Name, ID: string(machine.ID), Action: "adopt", Details: []string{
			"the surge of job " + p.Record.Rollout.Job + ", which did not finish; it is removed if no old machine needs it",
		}})
	}
	switch change := p.lacking() + len(p.adopted) - len(p.olds); {
	case p.lacking() > 0 && change > 0:
		p.plan.Targets = append(p.plan.Targets, ops.Target{Name: model.Count(min(change, p.lacking()), "new machine"), Action: "create",
			Details: []string{fmt.Sprintf("the pool should have %d", p.spec.Desired)}})
	case change < 0 && !p.OnlyToMinimum:
		p.plan.Warn(p.Subject(), fmt.Sprintf("it should have %s, so it ends %d smaller than it is now",
			model.Count(p.spec.Desired, "machine"), min(-change, len(p.olds))), "scale it first to keep its present size")
	}
	if len(p.olds) > 0 {
		loss := remove.Deletion(len(p.olds))
		p.plan.Lose(fmt.Sprintf("%s of %s %s", model.Count(loss.Count, loss.Noun), p.Pool, loss.Effect), loss)
	}
	return nil
}

func (p *planner) describeBounds() {
	plan, bounds, counts := p.plan, p.spec.Bounds, p.counts
	if p.spec.Supply == pace.ByOwner {
		plan.Bound("machines at a time", strconv.Itoa(counts.Unavailable))
		plan.Notef("fleettui makes no machine in %s: its owner adds them for the pods that are displaced.", p.Pool)
	} else {
		bounds.Describe(plan, counts.Desired, counts.Surge, counts.Unavailable)
		plan.Bound("min ready", model.Short(bounds.MinReady))
	}
	plan.Bound("max draining", strconv.Itoa(counts.Draining))
	plan.Bound("canary", strconv.Itoa(min(counts.Canary, max(p.lacking()+len(p.adopted), 0))))
	plan.Bound("max failures", strconv.Itoa(bounds.MaxFailures))
	plan.Bound("progress deadline", model.Short(bounds.Deadline))
	switch {
	case bounds.Recreate:
		plan.Warn(p.Subject(), "--recreate removes every old machine before the first new one is made", "")
	case counts.Surge == 0 && p.spec.Supply != pace.ByOwner:
		plan.Warn(p.Subject(), "with no surge, each machine goes before its replacement is known to be in stock", "")
	}
}
