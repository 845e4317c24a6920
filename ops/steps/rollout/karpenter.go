package rollout

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// takenByKarpenter reports whether Karpenter has begun to disrupt or delete the machine.
func takenByKarpenter(machine *model.Machine) bool {
	if machine.Claim != nil && machine.Claim.Deleting {
		return true
	}
	return machine.Node != nil && slices.ContainsFunc(machine.Node.Taints, func(t model.Taint) bool { return t.Key == drain.DisruptedTaint })
}

// heldByKarpenter reports whether the job must not start on an old machine now.
func (r *runner) heldByKarpenter(machine *model.Machine) bool {
	return takenByKarpenter(machine) || doNotDisrupt(r.cluster, machine.Node) != ""
}

// protectedSince reports whether do-not-disrupt has come to a machine that is on its way out, and can still be kept.
func (r *runner) protectedSince(going retirement) bool {
	return r.spec.Pool.Kind.Has(model.NodePoolRules) && !r.remover.Committed(going.Machine) &&
		doNotDisrupt(r.cluster, r.cluster.CachedNode(going.Machine.Node)) != ""
}

// budgetUse is how a NodePool's machines count against its disruption budget.
type budgetUse struct {
	nodes     int // of which a percentage is taken
	disrupted int
	theirs    int      // of the disrupted, those that Karpenter chose
	draining  []string // of the disrupted, those that only this job's drain makes so
}

// budgetUse counts as Karpenter does, and adds the drains that Karpenter cannot see.
func (r *runner) budgetUse(v *poolState) (use budgetUse) {
	for _, machine := range v.seen.Machines {
		if machine.Node != nil && machine.Phase != model.PhaseJoining {
			use.nodes++
		}
		name, old := v.oldOf[machine]
		going, taken := r.retirements[name], takenByKarpenter(machine)
		switch {
		case old && going.Stage != "":
			if going.Stage == stageDraining && !taken && !going.Down {
				use.draining = append(use.draining, name)
			}
		case taken:
			use.theirs++
		case machine.Phase == model.PhaseDeleting:
		case machine.Node == nil || serving(machine):
			continue
		}
		use.disrupted++
	}
	return use
}

// nodePoolAllowance is what the NodePool's budget leaves for the job. Karpenter does not count a cordon,
// so it may fill the budget beside our drains. Those then give way, since its own launch a replacement first.
func (r *runner) nodePoolAllowance(v *poolState) allowance {
	use := r.budgetUse(v)
	limit, scheduled := drain.DisruptionLimit(r.nodePool, driftReason, use.nodes, time.Now())
	maps.DeleteFunc(r.yielding, func(name string, _ bool) bool {
		stage := r.retirements[name].Stage
		return stage != stageDraining && stage != stageReturning
	})
	excess := min(use.disrupted-limit, use.theirs) - len(r.yielding)
	for _, name := range slices.Backward(use.draining) {
		if excess > 0 && !r.yielding[name] {
			r.job.Logf("%s is given back for now: Karpenter's own disruptions need the NodePool's budget of %d", name, limit)
			r.yielding[name], excess = true, excess-1
			r.job.Wake()
		}
	}
	return allowance{
		machines: limit - use.disrupted, timed: scheduled && limit == 0,
		reason: fmt.Sprintf("the NodePool's disruption budget: %d allowed, %d disrupted", limit, use.disrupted),
	}
}
