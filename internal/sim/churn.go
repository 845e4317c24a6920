package sim

import (
	"cmp"
	"context"
	mathrand "math/rand/v2"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/workload"
)

// churn restarts a pod now and then, of a deployment that no budget guards.
func (c *cluster) churn(ctx context.Context, random *mathrand.Rand) {
	apps := slices.DeleteFunc(slices.Clone(c.spec.Workloads), func(w workload.Spec) bool {
		return w.Budget != nil || cmp.Or(w.Kind, workload.Deployment) != workload.Deployment
	})
	for len(apps) > 0 && pause(ctx, c.spec.Churn) {
		app := apps[random.IntN(len(apps))]
		pods := c.client.CoreV1().Pods(cmp.Or(app.Namespace, metav1.NamespaceDefault))
		list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "app=" + app.Name})
		if err == nil && len(list.Items) > 0 {
			err = pods.Delete(ctx, list.Items[random.IntN(len(list.Items))].Name, metav1.DeleteOptions{})
		}
		c.report(ctx, "restarting a pod", err)
	}
}
