package migrate

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

const (
	holdGrowth = "growth"
	// blockedAfter is how long a move must stand still before a wait may need the user.
	blockedAfter = 5 * time.Minute
)

// showStart lists the plan's targets, so that the pane keeps their order.
func (m *migration) showStart() {
	m.showPool(m.To, ops.StepPending, "waiting", "")
	retirements := oldsFact.All(m.job)
	for _, ref := range m.Olds {
		m.job.Step(ops.Step{Target: ref.Name, State: ops.StepPending, Stage: "waiting"})
		m.showRetired(retirements[ref.Name])
	}
	m.showPool(m.From, ops.StepPending, "waiting", "")
}

func (m *migration) showPool(pool model.PoolRef, state ops.StepState, stage, detail string) {
	m.job.Step(ops.Step{Target: poolTarget(pool), State: state, Stage: stage, Detail: detail})
}

// showDrain passes on the steps of a drain or a removal, whose end is not yet the machine's.
func (m *migration) showDrain(step ops.Step) {
	if step.State == ops.StepDone {
		step.State = ops.StepActive
	}
	if step.Stage == string(stageSettling) {
		step.Offer = ops.VerbSkip
	}
	if m.job.Cancelling() || !slices.ContainsFunc(m.Olds, func(ref model.MachineRef) bool { return ref.Name == step.Target }) {
		step.Offer = ""
	}
	m.job.Step(step)
}

func (m *migration) showRetired(going retirement) {
	switch name := going.Machine.Name; {
	case going.Stage == stageLast:
		m.job.DropSteps(name)
		m.job.Step(ops.Step{Target: name, State: ops.StepDone, Stage: "drained", Detail: "a System pool keeps its last node"})
	case going.Stage == stageDone && going.Lost:
		m.showGone(name, "it went by itself, or someone else removed it")
	case going.Stage == stageDone:
		m.showGone(name, "")
	}
}

func (m *migration) showGone(name, detail string) {
	m.job.DropSteps(name)
	m.job.Step(ops.Step{Target: name, State: ops.StepDone, Stage: "deleted", Detail: detail})
}

func (v *mover) show(s *reading, d decision) {
	emptied := 0
	for _, old := range s.sources {
		if old.Stage == pace.Gone {
			emptied++
		} else if reason, waits := d.Waits[old.Name]; waits {
			v.job.Step(v.waitingStep(s, old, reason))
		}
	}
	for _, name := range s.kept {
		step := ops.Step{Target: name, State: ops.StepSkipped, Stage: "skipped", Detail: "on request"}
		if why := v.left[name]; why != "" {
			step.State, step.Stage, step.Detail = ops.StepFailed, "kept", why
		}
		v.job.Step(step)
	}
	total, verb := len(s.sources)+len(s.kept), "to"
	if v.undoing {
		verb = "back to"
	} else {
		v.showPool(v.To, ops.StepActive, "growing", "")
	}
	v.job.Count(emptied+len(s.kept), total)
	v.job.Summary(fmt.Sprintf("%s %s %s: %d of %s emptied, %d of %d ready",
		v.source.pool, verb, v.target.pool.Name, emptied, model.Count(total, "machine"), s.targetPassed, s.goal))
	v.job.Table(ops.Table{Columns: []string{"pool", "size", "machines", "serving", "wanted"}, Rows: [][]string{
		{v.source.pool.Name, v.sizeOf(v.source.pool), strconv.Itoa(s.sourceInAzure), strconv.Itoa(s.sourceServing), "0"},
		{v.target.pool.Name, v.sizeOf(v.target.pool), strconv.Itoa(s.targetInAzure), strconv.Itoa(s.targetPassed), strconv.Itoa(s.goal)},
	}})
	// The gauges are in old machines, as the bounds are.
	c := v.Capacity
	base := c.Olds * c.OldWeight
	inAzure, serving := s.sourceInAzure*s.sourceWeight+s.targetInAzure*s.targetWeight, s.sourceServing*s.sourceWeight+s.targetPassed*s.targetWeight
	v.job.Gauges(
		ops.Gauge{Name: "surge", Value: ceilDiv(max(inAzure-base, 0), c.OldWeight), Limit: ceilDiv(s.limit-base, c.OldWeight)},
		ops.Gauge{Name: "unavailable", Value: max(s.full-serving, 0) / c.OldWeight, Limit: (s.full - s.floor) / c.OldWeight})
	if len(s.waiting) == 0 && s.awaited != "" && v.undoing {
		v.job.Hold(holdGrowth, ops.Hold{Reason: fmt.Sprintf("the cancel brings pool %s back to %s: %s", v.From, model.Count(s.goal, "machine"), s.awaited)})
	} else {
		v.job.Release(holdGrowth)
	}
}

func (m *migration) sizeOf(pool model.PoolRef) string {
	if pool.Name == m.To.Name {
		return m.New.Size
	}
	return m.Old.Size
}

func (v *mover) waitingStep(s *reading, old pace.Old, reason pace.Reason) ops.Step {
	step := ops.Step{Target: old.Name, State: ops.StepPending, Stage: "waiting"}
	switch {
	case reason == pace.ForWindow:
		step.Detail = "waits for the maintenance window"
	case old.Held && !old.Tied:
		step.Detail = "waits for Azure to list its VM"
	case old.Held:
		step.Detail = fmt.Sprintf("waits for room in zone %s of pool %s, as its pods are tied to that zone", old.Zone, v.target.pool.Name)
		if time.Since(v.progressed) >= blockedAfter && s.targetComing == 0 {
			step.State, step.Offer, step.Detail = ops.StepBlocked, ops.VerbSkip, step.Detail+"; a higher max-surge lets more machines come"
		}
	case reason == pace.ForCanary:
		step.Detail = "waits for the canary"
	case reason == pace.ForDrainSlot:
		step.Detail = fmt.Sprintf("waits for one of %s to end", model.Count(s.draining, "drain"))
	case reason == pace.ForWorkload:
		step.Detail = "waits for another drain, which has displaced pods of the same workload and no PDB guards them"
	default:
		step.Detail = "waits for room in pool " + v.target.pool.Name
	}
	return step
}
