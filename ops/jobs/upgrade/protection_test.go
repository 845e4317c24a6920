package upgrade_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func TestAKarpenterUpgradeWaitsOutADoNotDisruptDuration(t *testing.T) {
	rig.Run(t, world(outdatedPool(model.KindKarpenter, 1), "  workloads: [{name: batch, annotations: {karpenter.sh/do-not-disrupt: 3m}}]"), func(t *testing.T, r *rig.Rig) {
		rig.Says(t, r.Refused(upgradeApps(rollout.Options{}), "do-not-disrupt").Left, "default/batch-", "until")
		time.Sleep(3 * time.Minute)
		if plan := r.Plan(upgradeApps(rollout.Options{})); plan.Refused() || plan.Empty() {
			t.Errorf("the pod is still protected:\n%s", rig.PlanText(plan))
		}
	})
}
