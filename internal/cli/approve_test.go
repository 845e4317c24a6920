package cli

import (
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
)

func TestAnApprovalPrintsHowTheLastStageIsDoing(t *testing.T) {
	const world = `
clusters:
  - {name: prod, context: prod, pools: [{name: apps, kind: aks-scaleset, count: 1, outdated: true}]}
  - {name: staging, context: staging, pools: [{name: apps, kind: aks-scaleset, count: 2, outdated: true}]}
`
	rig.Run(t, world, func(t *testing.T, r *rig.Rig) {
		id, ended := inBackground(t.Context(), t, r, "upgrade", "--all", "--order", "staging", "--approve", "--yes")
		r.WaitFor(id, "it waits for an approval", func(status ops.Status) bool { return status.Progress.StageEnded == 1 })
		fleettui(t, r, "job", "approve", id, "--dry-run").Exits(exitDone, "Stage 1", "staging  2/2 nodes Ready  0 pending pods")
		if controls := r.Status(id).Controls; len(controls) > 0 {
			t.Errorf("--dry-run sent %v", controls)
		}
		fleettui(t, r, "job", "approve", id).Exits(exitDone, "2/2 nodes Ready", "has been told: approve")
		const summary = "Plan: upgrade --all\nRoll 3 machines in 2 pools of 2 clusters, in 2 stages.\n\n" +
			"Stages, in your order, with your approval between\n  1  staging\n  2  prod\n\nCannot be undone\n  3 machines will be reimaged"
		if printed := (<-ended).Exits(exitDone).Stdout; !strings.HasPrefix(printed, summary) {
			t.Errorf("the plan starts:\n%.400s", printed)
		}
	})
}
