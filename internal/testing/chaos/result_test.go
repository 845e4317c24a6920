package chaos

import (
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/sim/judge"
	"github.com/fleettui/fleettui/ops"
)

// checkResult holds what a job says at its end to its state, and what it says it removed to the simulator's VMs.
func (s *shift) checkResult(j *job, status ops.Status) {
	if status.Result == nil {
		if status.State.Final() {
			s.judge.Failf(judge.Outcome, "%s is %s, with no result", j.name, status.State)
		}
		return
	}
	if undone := status.Result.Undone(); status.State == ops.StateSucceeded && len(undone) > 0 {
		s.judge.Failf(judge.Outcome, "%s succeeded, yet %s is %s", j.name, undone[0].Name, undone[0].Outcome)
	}
	if !slices.Contains([]ops.Kind{"delete", "replace", "repair"}, status.Kind) && status.Result.Verb != "removed" {
		return
	}
	for _, pool := range s.pools {
		if s.gone(pool) {
			continue
		}
		for _, vm := range s.rig.World.VMs(pool) {
			if vm.Created.After(j.planned) {
				continue // it has only the instance ID of the one that was removed
			}
			if slices.ContainsFunc(status.Result.Targets, func(t ops.TargetResult) bool { return t.Outcome == ops.Done && strings.EqualFold(t.ID, vm.ID) }) {
				s.judge.Failf(judge.Outcome, "%s counts %s as %s, and Azure still has it", j.name, vm.ID, status.Result.Verb)
			}
		}
	}
}
