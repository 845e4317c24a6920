package sim

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/sim/workload"
)

// batchWindow is how long Karpenter gathers pending pods before it launches for them.
const batchWindow = 5 * time.Second

// followsPods reports whether a Karpenter pool grows for pending pods. If no workload
// names it, its count stands for a load that the scenario leaves out, and each claim is replaced.
func (c *cluster) followsPods(pool scenario.Pool) bool {
	return pool.Kind == scenario.Karpenter && slices.ContainsFunc(c.spec.Workloads, func(w workload.Spec) bool { return w.Pool == pool.Name })
}

// provision launches one machine at a time while a pod of the pool finds no node. The pool's count limits its working nodes.
func (c *cluster) provision(ctx context.Context, pool scenario.Pool) {
	name, selector := c.spec.Name+"/"+pool.Name, labels.SelectorFromSet(c.poolSelector(pool.Name))
	for wanted := false; pause(ctx, batchWindow); {
		// It asks twice, so that the scheduler has tried a node that has just turned Ready.
		earlier := wanted
		if wanted = c.hasPending(ctx, selector) && c.mayLaunch(ctx, name, selector, pool.Count); wanted && earlier {
			_ = c.cloud.Launch(name) // with no quota or stock, it tries again
		}
	}
}

func (c *cluster) hasPending(ctx context.Context, pool labels.Selector) bool {
	pods, err := c.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
	return err == nil && slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return pool.Matches(labels.Set(pod.Spec.NodeSelector)) && slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
			return condition.Reason == corev1.PodReasonUnschedulable
		})
	})
}

// mayLaunch reports whether the pool has fewer working nodes than most, and none on its way.
func (c *cluster) mayLaunch(ctx context.Context, pool string, selector labels.Selector, most int) bool {
	const registrationLimit = 15 * time.Minute
	nodes, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return false
	}
	working := 0
	for _, vm := range c.cloud.VMs(pool) {
		at := slices.IndexFunc(nodes.Items, func(node corev1.Node) bool { return node.Name == vm.Node })
		ready := at >= 0 && slices.ContainsFunc(nodes.Items[at].Status.Conditions, func(condition corev1.NodeCondition) bool {
			return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
		})
		switch {
		case at >= 0 && nodes.Items[at].Spec.Unschedulable, vm.State == "Deleting", vm.State == "Failed":
		case ready:
			working++
		case time.Since(vm.Created) < registrationLimit:
			return false
		}
	}
	return working < most
}
