//go:build e2e

package sweep_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

func TestE2ESweepDeletesOnlyWhileTheClusterAnswers(t *testing.T) {
	const stranger = "stranger"
	r := rig.Real(t, `
clusters: [{name: prod, context: lab, pools: [{name: edge, kind: vms, count: 3, noVM: 1}], leakedNICs: [{count: 3}]}]
`, stranger)

	t.Run("the list is forbidden", func(t *testing.T) {
		r := r.For(t)
		var err error
		r.Options.Kubeconfig, err = kube.LoadConfig(r.ControlPlane.Kubeconfig(stranger))
		rig.Must(t, err)
		r.Restart()
		nothingIsKnown(t, r.Rig, "forbidden")
	})

	plan := r.Plan(sweep.Request{Kinds: allKinds, MinAge: new(time.Duration)})
	rig.Says(t, plan.Summary, "3 NICs, 1 Node")
	r.ControlPlane.StopAPIServer()
	id := r.StartPlan(plan)
	r.WaitFor(id, "it freezes", func(s ops.Status) bool { return s.Progress.Frozen() != "" })
	t.Run("the API server is down", func(t *testing.T) { nothingIsKnown(t, r.For(t).Rig, "cannot read") })

	rig.Must(t, r.ControlPlane.StartAPIServer(t.Context()))
	equal(t, "outcomes", outcomes(r.Expect(r.Wait(id), ops.StateSucceeded)), "deleted:4")
	equal(t, "NICs and Nodes left", [2]int{len(looseNICs(r.Rig)), len(nodeNames(t, r.Rig))}, [2]int{0, 2})
}
