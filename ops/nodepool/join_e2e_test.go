//go:build e2e

package nodepool_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

func TestE2EScaleDrainsTheNodesOfRKE2AndK3s(t *testing.T) {
	for _, scheme := range []string{"rke2", "k3s"} {
		t.Run(scheme, func(t *testing.T) {
			r := rig.Real(t, selfManaged(`kind: scaleset, count: 2, nodes: {providerID: "`+scheme+`://{node}", systemUUID: none}`,
				"{name: web, replicas: 4, budget: {maxUnavailable: '0'}}")).Rig
			oneRowEach(t, r, 2)

			request := resize.ScaleRequest{Pool: "apps", To: new(1), Drain: drain.Options{WaitBlocked: true, Timeout: 2 * time.Second}}
			held := r.Expect(r.Do(request), ops.StateFailed)
			if rig.Says(t, held.Error, "web"); r.World.Pool("apps").InAzure != 2 {
				t.Fatal("a VM was deleted under pods that their budget holds")
			}

			rig.Must(t, r.World.Client("prod").PolicyV1().PodDisruptionBudgets("default").Delete(t.Context(), "web", metav1.DeleteOptions{}))
			r.Expect(r.Resume(held.ID), ops.StateSucceeded)
			oneRowEach(t, r, 1)
		})
	}
}
