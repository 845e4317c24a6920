package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func describeZones(zones []string) string {
	if len(zones) == 0 {
		return "no zones"
	}
	return "zones " + strings.Join(slices.Sorted(slices.Values(zones)), ", ")
}

func describeAutoscaler(agent *model.AgentPool) string {
	if !agent.Autoscaled {
		return "off"
	}
	return fmt.Sprintf("%d to %d", agent.Min, agent.Max)
}

// poolTarget names a whole pool among the machines of a plan, a pane or a result.
func poolTarget(pool model.PoolRef) string { return "pool " + pool.Name }

func (p *planner) describe(context.Context) error {
	plan, olds := p.plan, p.Capacity.Olds
	fate, action := "then delete "+p.From.Name, "delete, once it has no pod that a drain would move"
	if p.KeepOld {
		fate, action = "and leave "+p.From.Name+" empty", "keep, empty"
	}
	plan.Summary = fmt.Sprintf("Move the pods of %d × %s to %d × %s, %s.", olds, p.Old.Size, p.New.Count, p.New.Size, fate)
	plan.Comparison = p.compare()
	p.describeBounds()
	p.describeCost()

	plan.Targets = append(plan.Targets, ops.Target{Name: poolTarget(p.To), Action: fmt.Sprintf("create, and grow to %s", model.Count(p.New.Count, "machine"))})
	for _, machine := range p.Seen.Machines {
		target := ops.Target{Name: machine.Name, ID: string(machine.ID), Action: "drain, then delete"}
		if machine.Node != nil {
			target.Details = p.report.Details(machine.Node.Name)
		}
		plan.Targets = append(plan.Targets, target)
	}
	plan.Targets = append(plan.Targets, ops.Target{Name: poolTarget(p.From), Action: action})

	if olds > 0 {
		plan.Irreversible = append(plan.Irreversible, fmt.Sprintf("%s of %s will be deleted, OS disks included; a cancel makes new ones in their place", model.Count(olds, "machine"), p.From))
	}
	if !p.KeepOld {
		plan.Irreversible = append(plan.Irreversible, fmt.Sprintf("Pool %s is deleted last, and from then on a cancel cannot bring it back", p.From))
	}
	plan.Warn(p.Subject(), "if Terraform or Bicep declares it, they will see drift, and their next run may make it again or undo the move",
		fmt.Sprintf("hold their runs, then declare %s in its place (in Terraform, import it)", p.To.Name))
	if p.Old.Autoscaled {
		plan.Warn(p.Subject(), fmt.Sprintf("neither pool autoscales until the job ends, even while it is paused, so that the old one is not refilled; %s then gets the limits %s",
			p.To.Name, describeAutoscaler(&p.New)), "")
	}
	if p.New.Count < olds {
		plan.Notef("The new pool has fewer nodes. Pod anti-affinity and topology spread are not checked: the job stops if a moved pod does not become Ready.")
	}
	if p.Old.Mode == model.ModeSystem && p.KeepOld {
		plan.Notef("A System pool must have a node, so the last one stays, drained and cordoned.")
	} else if p.Old.Mode == model.ModeSystem {
		plan.Notef("A System pool must have a node, so the last one is drained, and goes with its pool.")
	}
	plan.Notef("The new pool copies every other setting, and gets AKS's latest node image.")
	return nil
}

func (p *planner) describeCost() {
	after := model.Bill{}
	if p.New.Count > 0 {
		after[model.VMMeter(p.New.Size, p.aks.Location, p.OS(), p.New.Spot)] = p.New.Count
	}
	if p.KeepOld && p.Old.Mode == model.ModeSystem { // its last node stays
		after[model.VMMeter(p.Old.Size, p.aks.Location, p.OS(), false)]++
	}
	p.plan.AddCost(p.Bill(), after)
}

// compare sets the two pools side by side.
func (p *planner) compare() *ops.Table {
	number := func(amount float64) string {
		if amount == 0 {
			return model.UnknownText
		}
		return strconv.FormatFloat(amount, 'f', -1, 64)
	}
	table := &ops.Table{Columns: []string{"", p.From.Name + " (old)", p.To.Name + " (new)"}}
	row := func(name string, cell func(agent *model.AgentPool, size model.Size, count int) string) {
		table.Rows = append(table.Rows, []string{name, cell(&p.Old, p.oldSize, p.Capacity.Olds), cell(&p.New, p.newSize, p.New.Count)})
	}
	row("size", func(a *model.AgentPool, _ model.Size, _ int) string { return a.Size })
	row("machines", func(_ *model.AgentPool, _ model.Size, count int) string { return strconv.Itoa(count) })
	for _, r := range resources {
		if r.amount(p.oldSize)+r.amount(p.newSize) > 0 {
			row(r.name, func(_ *model.AgentPool, size model.Size, count int) string {
				if size.VCPUs == 0 {
					return model.UnknownText
				}
				return fmt.Sprintf("%g (%g each)", float64(count)*r.amount(size), r.amount(size))
			})
		}
	}
	row("max pods", func(a *model.AgentPool, _ model.Size, _ int) string { return number(float64(a.MaxPods)) })
	row("data disks each", func(_ *model.AgentPool, size model.Size, _ int) string { return number(float64(size.DataDisks)) })
	row("zones", func(a *model.AgentPool, _ model.Size, _ int) string {
		return cmp.Or(strings.Join(slices.Sorted(slices.Values(a.Zones)), ", "), "none")
	})
	row("OS SKU", func(a *model.AgentPool, _ model.Size, _ int) string { return cmp.Or(a.OSSKU, model.UnknownText) })
	row("mode", func(a *model.AgentPool, _ model.Size, _ int) string { return a.Mode })
	row("autoscaler", func(a *model.AgentPool, _ model.Size, _ int) string { return describeAutoscaler(a) })
	return table
}

func (p *planner) describeBounds() {
	c, bounds, limit := p.Capacity, p.Bounds, p.limit(p.Bounds)
	surge, unavailable := p.shares(bounds)
	most := model.Count(c.peak(limit, 1, 1), "machine")
	if p.oldSize.VCPUs > 0 {
		most += fmt.Sprintf(" and %d vCPUs", c.peak(limit, p.oldSize.VCPUs, p.newSize.VCPUs))
	}
	p.plan.Bound("max surge", fmt.Sprintf("%s: at most %s in both pools", rollout.DescribeShare(bounds.Surge, surge), most))
	p.plan.Bound("max unavailable", fmt.Sprintf("%s: at least the capacity of %s", rollout.DescribeShare(bounds.Unavailable, unavailable), model.Count(c.Olds-unavailable, "old machine")))
	if limit > (c.Olds+surge)*c.OldWeight && c.Olds > 0 {
		p.plan.Notef("Machines come whole, so the surge is rounded up to the least capacity with which the two sizes can be swapped.")
	}
	p.plan.Bound("min ready", model.Short(bounds.MinReady))
	if bounds.Draining > 0 {
		p.plan.Bound("max draining", strconv.Itoa(bounds.Draining))
	}
	p.plan.Bound("canary", strconv.Itoa(min(bounds.Canary, c.News)))
	p.plan.Bound("max failures", strconv.Itoa(bounds.MaxFailures))
	p.plan.Bound("progress deadline", model.Short(bounds.Deadline))
}
