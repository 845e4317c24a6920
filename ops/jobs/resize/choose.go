package resize

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

const (
	// searchSteps bounds each search for another choice, to a fraction of a second.
	searchSteps = 30_000_000
	// stepsPerTry is what a try costs beside its packing, so that small clusters are bounded too.
	stepsPerTry = 1000
)

// pickVictims chooses up to count machines to remove, and says in the plan what it passed over.
// It keeps the cluster watched until ctx ends.
func (p *planner) pickVictims(ctx context.Context, count int, policy deletePolicy) ([]*victim, error) {
	machines := slices.DeleteFunc(slices.Clone(p.Seen.Machines), func(m *model.Machine) bool { return !m.InAzure() || m.Phase == model.PhaseDeleting })
	volumes, _ := p.Volumes(ctx) // the drain's checks report a failure
	packing, err := drain.NewPacking(ctx, p.Cluster, p.plan, nodepool.NodesOf(machines), volumes)
	if err != nil {
		return nil, err
	}
	inAzure, everyNode, now := p.AzureProtections(ctx, p.plan, machines), p.Cluster.CachedNodes(), time.Now()
	candidates := make([]*victim, len(machines))
	for i, machine := range machines {
		known := evidence{protections: inAzure[machine]}
		if node := machine.Node; node != nil {
			known.empty = packing.Empty(node)
			known.pinned = slices.ContainsFunc(volumes, func(v *model.Volume) bool { return v.PinnedTo(node, everyNode) })
			known.protections = append(known.protections, model.WhyProtected(node, p.Cluster.CachedPodsOn(node.Name), now, nil)...)
		}
		candidates[i] = judge(machine, known, policy)
	}
	c := chooser{ranking: rank(candidates, policy), packing: packing, count: count}
	victims := c.choose(p.plan, p.Subject())
	for _, v := range candidates {
		if v.asked == askedToStay && !slices.Contains(victims, v) {
			p.plan.Left = append(p.plan.Left, ops.Target{
				Name: v.machine.Name, ID: string(v.machine.ID), Group: p.Subject(), Action: "keep: " + model.List(v.protections, 2),
			})
		}
	}
	return victims, nil
}

// chooser looks for machines whose removal leaves every pod somewhere to run.
type chooser struct {
	ranking
	packing *drain.Packing
	count   int
	limit   int // of the packing's steps, for the search under way
}

// harm says what removing the machines would do, or "". Removing more never does less.
type harm func(chosen []*victim) string

// choose takes the machines in their order, unless that does a harm which another choice
// avoids. It blocks the plan if every such choice goes against what someone asked.
func (c *chooser) choose(plan *ops.Plan, subject string) []*victim {
	preferred := c.fill(nil, c.candidates, c.count)
	if len(preferred) == len(c.candidates) {
		return preferred
	}
	last := preferred[len(preferred)-1].asked
	fixed := slices.DeleteFunc(slices.Clone(preferred), func(v *victim) bool { return v.asked == last })
	free := slices.DeleteFunc(slices.Clone(c.candidates), func(v *victim) bool { return v.asked != last })
	either := func(chosen []*victim) string { return cmp.Or(c.leavesNoneServing(chosen), c.leavesPodsPending(chosen)) }
	for _, harm := range []harm{either, c.leavesNoneServing} {
		problem := harm(preferred)
		if problem == "" {
			break
		}
		if other := c.search(fixed, free, harm); other != nil {
			plan.Notef("Passed over %s, whose removal %s.", namesOf(except(preferred, other)), problem)
			for _, v := range except(other, preferred) {
				v.why = "the next that the pool can do without"
				if len(v.protections) > 0 {
					v.why += ", although " + model.List(v.protections, 2)
				}
			}
			return other
		}
		if len(free) == len(c.candidates) {
			continue
		}
		if other := c.search(nil, c.candidates, harm); other != nil {
			plan.Block(subject, fmt.Sprintf("removing %s %s; removing %s would not, but %s", namesOf(preferred), problem, namesOf(other), objections(preferred, other)),
				"take that protection off, make room for the pods, or name the machines with fleettui delete")
			break
		}
	}
	return preferred
}

func (c *chooser) leavesNoneServing(chosen []*victim) string {
	if serving := countServing(chosen); serving > 0 && serving == countServing(c.candidates) {
		return "would leave the pool only nodes that are cordoned or not Ready"
	}
	return ""
}

func (c *chooser) leavesPodsPending(chosen []*victim) string {
	var nodes []*model.Node
	for _, v := range chosen {
		if v.machine.Node != nil {
			nodes = append(nodes, v.machine.Node)
		}
	}
	if pod := c.packing.Unplaced(nodes); pod != nil {
		return "would leave pod " + pod.Ref() + " with nowhere to run"
	}
	return ""
}

// search completes the fixed machines from the free ones with no harm, or gives nil.
// This is bin packing, so in a large pool it may miss a choice that exists.
func (c *chooser) search(fixed, free []*victim, harm harm) []*victim {
	free = slices.DeleteFunc(slices.Clone(free), func(v *victim) bool { return harm([]*victim{v}) != "" })
	if len(fixed)+len(free) < c.count || harm(fixed) != "" {
		return nil
	}
	if chosen := c.fill(fixed, free, c.count); harm(chosen) == "" {
		return chosen
	}
	// Backtracking undoes an early choice last, so a pool of mixed sizes gets a second try that keeps its large nodes.
	for _, first := range []func(a, b *victim) int{func(_, _ *victim) int { return 0 }, smallestFirst} {
		c.limit = c.packing.Steps + searchSteps
		if chosen := c.backtrack(fixed, free, first, harm); chosen != nil {
			return chosen
		}
	}
	return nil
}

func (c *chooser) backtrack(chosen, rest []*victim, first func(a, b *victim) int, harm harm) []*victim {
	if len(chosen) == c.count {
		return chosen
	}
	rest, then := slices.Clone(rest), c.after(chosen)
	for len(chosen)+len(rest) >= c.count && c.packing.Steps < c.limit {
		c.packing.Steps += stepsPerTry + len(rest)
		var next *victim
		next, rest = takeFirst(rest, func(a, b *victim) int { return cmp.Or(first(a, b), then(a, b)) })
		if more := append(slices.Clip(chosen), next); harm(more) == "" {
			if all := c.backtrack(more, rest, first, harm); all != nil {
				return all
			}
		}
	}
	return nil
}

func smallestFirst(a, b *victim) int {
	offers := func(v *victim) model.Amounts {
		if !v.serving {
			return model.Amounts{}
		}
		return v.machine.Node.Allocatable
	}
	x, y := offers(a), offers(b)
	return cmp.Or(cmp.Compare(x.GPUs, y.GPUs), cmp.Compare(x.MilliCPU, y.MilliCPU), cmp.Compare(x.Memory, y.Memory))
}

// objections words the marks that stand against taking the other machines in place of the preferred.
func objections(preferred, other []*victim) string {
	var reasons []string
	for _, v := range except(other, preferred) {
		if v.asked == askedToStay {
			reasons = append(reasons, fmt.Sprintf("%s is to stay (%s)", v.machine.Name, model.List(v.protections, 2)))
		}
	}
	for _, v := range except(preferred, other) {
		if v.asked == askedToGo {
			reasons = append(reasons, fmt.Sprintf("%s is to go (%s)", v.machine.Name, v.why))
		}
	}
	if len(reasons) == 0 {
		return "that takes machines out of their order"
	}
	return model.List(reasons, 3)
}

func countServing(victims []*victim) (count int) {
	for _, v := range victims {
		if v.serving {
			count++
		}
	}
	return count
}

func except(victims, others []*victim) []*victim {
	return slices.DeleteFunc(slices.Clone(victims), func(v *victim) bool { return slices.Contains(others, v) })
}

func namesOf(victims []*victim) string {
	names := make([]string, len(victims))
	for i, v := range victims {
		names[i] = v.machine.Name
	}
	return drain.Some(names)
}
