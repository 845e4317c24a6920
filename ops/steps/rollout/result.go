package rollout

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout/pace"
)

// Expect is what Observe is to know of the job around a rollout.
type Expect struct {
	// AtGoal counts only the new machines that are at the goal, as an upgrade must.
	AtGoal bool
	// Finished says that the rollout came to its end. Others may have made the pool smaller since.
	Finished bool
}

// Observe reads the pool. An old machine is done when it is gone and a new one serves in its place.
func Observe(ctx context.Context, job *ops.Job, spec Spec, expect Expect) []ops.TargetResult {
	seen, err := nodepool.ObserveFinal(ctx, job, spec.Pool, spec.Goal)
	retirements := retirementFact.All(job)
	targets := make([]ops.TargetResult, len(spec.Olds))
	remaining := map[*model.Machine]bool{}
	var gone []int
	for i, ref := range spec.Olds {
		target := ops.TargetOf(ref, spec.Pool.String())
		if err != nil {
			targets[i] = job.Unread(target, err)
			continue
		}
		going, started := retirements[ref.Name]
		switch left := seen.Remains(ref); {
		case left != nil && spec.spares(ref.Name, left):
			targets[i] = target.AsUnneeded(notDrifted)
		case left != nil:
			remaining[left] = true
			targets[i] = job.Undone(target, nodepool.StillThere(left), started || drain.Begun(job, ref))
		case going.New:
			targets[i] = target.AsUnneeded("it was the surge of an earlier job, and the cancel removed it")
		case !started || going.goneWithoutJob():
			targets[i], gone = target.As(ops.Done, "it went by itself, or someone else removed it"), append(gone, i)
		default:
			targets[i], gone = target.As(ops.Done, "replaced"), slices.Insert(gone, 0, i)
		}
	}
	if err != nil || spec.Supply == pace.ByOwner {
		return targets
	}
	// New machines are not tied to old ones, so the reasons go to the last that this job removed.
	reasons := spec.lacking(seen, remaining, job.Cancelling(), expect)
	for n, i := range gone[:min(len(gone), len(reasons))] {
		targets[i] = targets[i].As(ops.Held, unreplaced+reasons[n])
	}
	return targets
}

const unreplaced = "it is gone, but "

// Unreplaced reports whether Observe found the machine gone with no good one in its place.
func Unreplaced(target ops.TargetResult) bool { return strings.HasPrefix(target.Reason, unreplaced) }

// lacking gives a reason for each new machine that the pool should have in service and has not.
func (s *Spec) lacking(seen *nodepool.Observation, olds map[*model.Machine]bool, cancelled bool, expect Expect) (reasons []string) {
	short := s.Desired - len(s.Others) - len(olds)
	for _, m := range seen.Machines {
		switch {
		case olds[m] || slices.Contains(s.Others, m.Name) || !m.InAzure() || m.Phase == model.PhaseDeleting:
		case !m.Node.Ready():
			reasons = append(reasons, "new machine "+m.Name+" is "+string(m.Phase))
		case expect.AtGoal && (m.Image.Before(s.Goal.Image) || cancelled && !s.atGoal(m)):
			reasons = append(reasons, "new machine "+m.Name+" is not up to date")
		default:
			short--
		}
	}
	for !expect.Finished && len(reasons) < short {
		reasons = append(reasons, "no new machine has taken its place")
	}
	return reasons[:min(len(reasons), max(short, 0))]
}

// atGoal does not go by drift alone: a scale set's machines all lack its latest model once a cancel has put the old one back.
func (s *Spec) atGoal(m *model.Machine) bool {
	return len(m.Drift) == 0 || s.Pool.Kind.Has(model.ScaleSetModel) && m.Image.Is(s.Goal.Image)
}

// Reopen lets a rollout that came to its end run again, for the machines that it left.
func Reopen(job *ops.Job) error {
	if !closingFact.Has(job, "") {
		return nil
	}
	return errors.Join(recordedFact.Clear(job, ""), closingFact.Clear(job, ""))
}
