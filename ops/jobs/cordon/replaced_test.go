package cordon_test

import (
	"testing"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
)

func TestACordonOrDrainFailsIfItsNodeRegisteredAnewAtThePrompt(t *testing.T) {
	rig.Run(t, `clusters: [{name: prod, context: lab, pools: [{name: apps, count: 2}]}]`, func(t *testing.T, r *rig.Rig) {
		names := r.Machines("apps")[:1]
		plans := []*ops.Plan{r.Plan(cordon.Request{Machines: names}), r.Plan(drainjob.Request{Machines: names})}
		rig.Must(t, r.World.Kubelet("prod").Reimage(t.Context(), kubelet.Node{Name: names[0]}))
		for _, plan := range plans {
			rig.Says(t, r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed).Error, names[0], "registered anew", "run the command again")
		}
	})
}
