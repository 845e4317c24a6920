//go:build e2e

package sim_test

import (
	"context"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
)

// A stock control plane binds claims itself, and gives up on a Node that sends no heartbeat.
func TestE2EServeRunsBesideAStockControlPlane(t *testing.T) {
	t.Parallel()
	plane := controlplane.ForTest(t, controlplane.Options{Stock: true})
	client := plane.Client()
	until := func(what string, holds func() bool) {
		t.Helper()
		if wait.PollUntilContextTimeout(t.Context(), time.Second/2, 3*time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
			t.Fatal("gave up waiting until " + what)
		}
	}
	until("the controllers run", func() bool {
		return len(must(client.CoreV1().ServiceAccounts("default").List(t.Context(), metav1.ListOptions{})).Items) > 0
	})
	_, stop := serve(t, `
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, count: 3}]
    workloads:
      - {name: db, namespace: data, kind: StatefulSet, replicas: 12, volume: {}}
      - {name: bare, namespace: other, kind: Pod}
`, t.TempDir(), plane.Kubeconfig(controlplane.Admin))
	defer stop()
	until("every disk is attached", func() bool {
		attached := 0
		for _, node := range nodes(t, client, "") {
			attached += len(node.Status.VolumesAttached)
		}
		return attached == 12
	})

	// Once the controller has given up on a younger Node that is silent, it would have on ours.
	silent := must(kubelet.Start(t.Context(), client, kubelet.Options{}))
	if err := silent.Boot(t.Context(), kubelet.Node{Name: "silent"}); err != nil {
		t.Fatal(err)
	}
	ready := func(node corev1.Node) bool {
		return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
	}
	until("the silent Node is NotReady", func() bool {
		return !ready(*must(client.CoreV1().Nodes().Get(t.Context(), "silent", metav1.GetOptions{})))
	})
	for _, node := range nodes(t, client, "") {
		if node.Name != "silent" && (!ready(node) || len(node.Spec.Taints) > 0) {
			t.Errorf("%s is Ready: %t, with the taints %v", node.Name, ready(node), node.Spec.Taints)
		}
	}
	for _, claim := range must(client.CoreV1().PersistentVolumeClaims("data").List(t.Context(), metav1.ListOptions{})).Items {
		if claim.Status.Phase != corev1.ClaimBound {
			t.Errorf("claim %s is %s", claim.Name, claim.Status.Phase)
		}
	}
}
