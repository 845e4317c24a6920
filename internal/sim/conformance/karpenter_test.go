package conformance

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fleettui/fleettui/internal/sim/karpenter"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
)

var karpenterCases = []testCase{
	{"deleting a NodeClaim drains and replaces its machine", func(c *cluster) {
		client := dynamic.NewForConfigOrDie(c.config)
		claims := client.Resource(karpenter.NodeClaims)
		c.refused(http.StatusNotFound, errorOf(claims.List(c.ctx, metav1.ListOptions{})))
		controller := must(karpenter.Start(c.ctx, c.config, c.kubelet))
		c.Cleanup(controller.Wait)

		var terminated atomic.Int32
		c.ok(controller.AddPool(c.ctx, karpenter.Pool{
			Name:      "default",
			Budgets:   []karpenter.Budget{{Nodes: "2", Reasons: []string{"Drifted"}}},
			Terminate: func(context.Context, karpenter.Claim) error { terminated.Add(1); return nil },
			Replace: func(ctx context.Context, old karpenter.Claim) error {
				return controller.AddClaim(ctx, karpenter.Claim{Name: "new", Pool: old.Pool})
			},
		}))
		budgets, _, _ := unstructured.NestedSlice(must(client.Resource(karpenter.NodePools).Get(c.ctx, "default", get)).Object, "spec", "disruption", "budgets")
		equal(c, "budgets", fmt.Sprint(budgets), "[map[nodes:2 reasons:[Drifted]]]")

		node := c.boot(kubelet.Node{Name: "a"})
		c.run(workload.Spec{Name: "solo", Budget: &workload.Budget{MinAvailable: "1"}})
		c.ok(controller.AddClaim(c.ctx, karpenter.Claim{Name: "old", Pool: "default", NodeName: node, Drifted: "ImageDrift"}))
		listed := must(claims.List(c.ctx, metav1.ListOptions{LabelSelector: karpenter.PoolLabel + "=default"})).Items
		status := fmt.Sprint(listed[0].Object["status"])
		equal(c, "status names the node and the drift", strings.Contains(status, "nodeName:"+node) && strings.Contains(status, "reason:ImageDrift"), true)
		c.refused(http.StatusUnsupportedMediaType, errorOf(claims.Patch(c.ctx, "old", types.StrategicMergePatchType, []byte(`{}`), patch)))

		c.ok(claims.Delete(c.ctx, "old", remove))
		c.eventually("the node is tainted and a replacement is claimed", func() bool {
			return len(c.node(node).Spec.Taints) == 1 && errorOf(claims.Get(c.ctx, "new", get)) == nil
		})
		time.Sleep(patience)
		equal(c, "VMs deleted while a budget holds", terminated.Load(), 0)

		c.ok(c.client.PolicyV1().PodDisruptionBudgets(c.name).Delete(c.ctx, "solo", remove))
		c.eventually("the claim is gone", func() bool { return apierrors.IsNotFound(errorOf(claims.Get(c.ctx, "old", get))) })
		equal(c, "VMs deleted", terminated.Load(), 1)
		c.refused(http.StatusNotFound, errorOf(c.nodes.Get(c.ctx, node, get)))
	}},
}
