package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// blockedAfter is how long the rollout must stand still before a wait may need the user.
const blockedAfter = 5 * time.Minute

const remadeByAKS = "it had failed, so AKS made it afresh when this job wrote to the pool"

// showStart lists every old machine, so that the pane keeps the plan's order.
func (r *runner) showStart() {
	for _, ref := range r.spec.Olds {
		if going := r.retirements[ref.Name]; going.Stage == stageDone {
			r.showRetired(going)
		} else {
			r.job.Step(ops.Step{Target: ref.Name, State: ops.StepPending, Stage: "waiting"})
		}
	}
}

// showDrain passes on the steps of a drain or a removal, whose end is not yet the machine's.
// It runs beside the loop, which changes the spec's Olds in a cancel, so it is given its own.
func (r *runner) showDrain(step ops.Step, olds []model.MachineRef) {
	if step.State == ops.StepDone {
		step.State = ops.StepActive
	}
	if step.Stage == string(stageSettling) {
		step.Offer = ops.VerbSkip
	}
	if !slices.ContainsFunc(olds, func(ref model.MachineRef) bool { return ref.Name == step.Target }) {
		step.Offer = ""
	}
	r.job.Step(step)
}

func (r *runner) showRetired(going retirement) {
	step := ops.Step{Target: going.Machine.Name, State: ops.StepDone, Stage: "replaced"}
	if going.New {
		step.State, step.Stage, step.Detail = ops.StepSkipped, "removed", "a new machine that failed or was not needed"
	} else if going.Remade {
		step.Detail = remadeByAKS
	} else if going.Lost {
		step.Stage, step.Detail = "gone", "it went by itself, or someone else removed it"
	}
	r.job.DropSteps(going.Machine.Name)
	r.job.Step(step)
}

func (r *runner) show(v *poolState, decision pace.Decision) {
	replaced, kept, lost := 0, 0, 0
	for _, ref := range r.spec.Olds {
		going, started := r.retirements[ref.Name]
		step := ops.Step{Target: ref.Name, State: ops.StepSkipped, Stage: "kept"}
		switch {
		case started:
			if going.Stage == stageDone && going.goneWithoutJob() {
				lost++
			} else if going.Stage == stageDone {
				replaced++
				if !going.Remade {
					r.showReplaced(v, ref.Name, decision.Covers[ref.Name])
				}
			}
			continue
		case r.skipped[ref.Name]:
			step.Stage, step.Detail = "skipped", "on request"
			kept++
		case r.left[ref.Name] != "":
			step.State, step.Detail = ops.StepFailed, r.left[ref.Name]
			kept++
		case r.undoing:
			kept++
		case r.spec.spares(ref.Name, v.olds[ref.Name]):
			step.Detail = notDrifted
			kept++
		default:
			step = r.waitingStep(v, decision, ref.Name)
		}
		r.job.Step(step)
	}
	r.job.Count(replaced+kept+lost, len(r.spec.Olds))
	remade := 0
	if r.undoing && r.spec.Supply != pace.ByOwner {
		remade = max(replaced-r.madeToGoal(v), 0)
		replaced -= remade
	}
	summary := fmt.Sprintf("%s: %d of %s replaced", r.spec.Pool, replaced, model.Count(len(r.spec.Olds), "machine"))
	if remade > 0 {
		summary += fmt.Sprintf(", %d removed and not brought up to date", remade)
	}
	if lost > 0 {
		summary += fmt.Sprintf(", %d gone without this job", lost)
	}
	if kept > 0 {
		summary += fmt.Sprintf(", %d left alone", kept)
	}
	if !r.spec.Quiet {
		r.job.Summary(summary)
	}
	if r.spec.Supply == pace.ByOwner {
		r.job.Gauges(ops.Gauge{Name: "unavailable", Value: len(v.Olds) - len(decision.Waits) - v.Proven, Limit: v.Unavailable})
		return
	}
	r.job.Gauges(
		ops.Gauge{Name: "surge", Value: max(v.Occupied-v.Desired, 0), Limit: v.Surge},
		ops.Gauge{Name: "unavailable", Value: min(max(v.Desired-v.Available(), 0), r.taken(v, decision)), Limit: v.Unavailable})
}

// madeToGoal counts the new machines that stay and are up to date. A cancel fills gaps with machines as they were.
func (r *runner) madeToGoal(v *poolState) (count int) {
	for _, made := range v.news {
		if made.machine != nil && r.spec.atGoal(made.machine) {
			count++
		}
	}
	return count
}

// showCancelWait names the new machines that a cancel waits for, as the pool needs them.
func (r *runner) showCancelWait(v *poolState, decision pace.Decision) {
	var waits []string
	for _, entry := range v.News {
		if r.undoing && !entry.Passed && !slices.Contains(decision.Trim, entry.Key) {
			waits = append(waits, v.news[entry.Key].detail)
		}
	}
	if len(waits) == 0 {
		r.job.Release(holdCancel)
		return
	}
	r.job.Hold(holdCancel, ops.Hold{Reason: fmt.Sprintf("the cancel brings pool %s back to %s: %s", r.spec.Pool, model.Count(v.Desired, "machine"), model.List(waits, 3))})
}

// taken counts the old machines that the rollout took out of service and has not yet
// made up for. Those that it found down are no use of its bound.
func (r *runner) taken(v *poolState, decision pace.Decision) (count int) {
	for _, old := range v.Olds {
		if old.Stage != pace.Waiting && !r.retirements[old.Name].Down && !r.passed[decision.Covers[old.Name]] {
			count++
		}
	}
	return count
}

// showReplaced keeps the step of a machine that went before its replacement came open until that has passed.
func (r *runner) showReplaced(v *poolState, name, key string) {
	step := ops.Step{Target: name, State: ops.StepDone, Stage: "replaced"}
	if cover, known := v.news[key]; known && r.passed[key] {
		step.Detail = "by " + cover.machine.Name
	} else if known {
		step.State, step.Stage, step.Detail = ops.StepActive, cover.stage, cover.detail
	}
	r.job.Step(step)
}

func (r *runner) waitingStep(v *poolState, decision pace.Decision, name string) ops.Step {
	step := ops.Step{Target: name, State: ops.StepPending, Stage: "waiting"}
	cover, paired := v.news[decision.Covers[name]]
	if paired {
		step.State = ops.StepActive
	}
	switch decision.Waits[name] {
	case pace.ForReplacement:
		step.Stage, step.Detail = cover.stage, cover.detail
	case pace.ForCanary:
		step.Detail = "waits for the canary"
	case pace.ForDrainSlot:
		step.Detail = fmt.Sprintf("waits for one of %s to end", model.Count(v.Draining, "drain"))
	case pace.ForWorkload:
		step.Detail = "waits for another drain, which has displaced pods of the same workload and no PDB guards them"
	case pace.ForWindow:
		step.Detail = "waits for the maintenance window"
	case pace.ForAvailability:
		step.Detail = fmt.Sprintf("waits for more machines to be available: %d are, and %d must stay so", v.Available(), v.Desired-v.Unavailable)
		if paired && time.Since(r.progressed) >= blockedAfter {
			step.State, step.Offer = ops.StepBlocked, ops.VerbSkip
		}
	case pace.ForOwner:
		step.Detail = "waits for " + v.allowance.reason
		if !r.spec.Pool.Kind.Has(model.NodePoolRules) {
			break
		}
		if r.spec.awaitsVerdict(name, v.olds[name]) {
			step.Detail = "waits for Karpenter to say whether it has drifted"
		}
		if reason := doNotDisrupt(r.cluster, v.olds[name].Node); reason != "" {
			step.State, step.Offer, step.Detail = ops.StepBlocked, ops.VerbSkip, reason
		}
	case pace.ForTurn:
	}
	return step
}

// showStopped closes the steps of the machines that a failed attempt has put back in service.
func (r *runner) showStopped() {
	for _, ref := range r.spec.Olds {
		if _, started := r.retirements[ref.Name]; !started && !r.leaves(ref) {
			r.job.DropSteps(ref.Name)
			r.job.Step(ops.Step{Target: ref.Name, State: ops.StepPending, Stage: "waiting"})
		}
	}
}

// leftovers says how a rollout that stopped leaves its pool.
func (r *runner) leftovers(seen *nodepool.Observation) string {
	var olds, deleting []string
	for _, ref := range r.spec.Olds {
		switch going, started := r.retirements[ref.Name]; {
		case !started:
			olds = append(olds, ref.Name)
		case going.Stage == stageDeleting:
			deleting = append(deleting, ref.Name)
		}
	}
	parts := []string{fmt.Sprintf("pool %s is left with %s", r.spec.Pool, model.Count(seen.InAzure(), "machine"))}
	if r.spec.Supply != pace.ByOwner {
		parts[0] += fmt.Sprintf(" of %d desired", r.spec.Desired)
	}
	if len(olds) > 0 {
		parts = append(parts, "not replaced: "+model.List(olds, 5))
	}
	if len(deleting) > 0 {
		parts = append(parts, "cordoned and still being deleted: "+model.List(deleting, 5))
	} else {
		parts = append(parts, "no cordon or taint of this job remains")
	}
	return strings.Join(parts, "; ")
}
