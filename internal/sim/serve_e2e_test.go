//go:build e2e

package sim_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
)

func TestE2EAKSRollsAPoolOnARealControlPlane(t *testing.T) {
	t.Parallel()
	plane := controlplane.ForTest(t, controlplane.Options{})
	dir, kubeconfig := t.TempDir(), plane.Kubeconfig(controlplane.Admin)
	_, stop := serve(t, everyKind, dir, kubeconfig)
	stop()
	if got := len(nodes(t, plane.Client(), "")); got != 9 {
		t.Fatalf("got %d Nodes of every kind, want 9", got)
	}
	expectOnlyTheLastRunsClaims(t, kubeconfig, plane.Config(controlplane.Admin))

	cfg, stop := serve(t, `
azure: {createLatency: 200ms, deleteLatency: 200ms}
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, count: 3, outdated: true}]
    workloads: [{name: api, replicas: 4, budget: {maxUnavailable: 1}}]
`, dir, kubeconfig)
	defer stop()
	response, err := http.Post(cfg.Azure.Endpoint+cfg.Clusters[0].ID+"/agentPools/apps/upgradeNodeImageVersion?api-version=2026-04-01", "", nil)
	if err != nil || response.StatusCode != http.StatusAccepted {
		t.Fatal(response, err)
	}
	_ = response.Body.Close()

	err = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		running := 0
		for _, pod := range must(plane.Client().CoreV1().Pods("default").List(ctx, metav1.ListOptions{LabelSelector: "app=api"})).Items {
			if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
				running++
			}
		}
		if running < 3 {
			t.Errorf("%d pods run, below the budget", running)
		}
		all := nodes(t, plane.Client(), "")
		for _, node := range all {
			if !strings.HasSuffix(node.Labels["kubernetes.azure.com/node-image-version"], "202612.08.0") || node.Spec.Unschedulable {
				return false, nil
			}
		}
		return len(all) == 3 && strings.HasSuffix(all[2].Name, "000002") && running == 4, nil
	})
	if err != nil {
		t.Fatalf("the pool was not rolled: %v", err)
	}
}
