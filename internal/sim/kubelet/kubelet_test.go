package kubelet_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
)

// These tests are about exact timing. Package conformance covers the rest, on both back ends.

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(ctx context.Context, t testing.TB) (*kubeapi.Server, *kubelet.Kubelet) {
	server := kubeapi.New(ctx, kubeapi.Options{})
	k, err := kubelet.Start(ctx, server.Client(), kubelet.Options{AttachDelay: 20 * time.Second, DetachDelay: 10 * time.Second})
	check(t, err)
	return server, k
}

// takes checks that done turns true after exactly delay.
func takes(t *testing.T, delay time.Duration, what string, done func() bool) {
	t.Helper()
	time.Sleep(delay - time.Millisecond)
	synctest.Wait()
	early := done()
	time.Sleep(time.Millisecond)
	synctest.Wait()
	if early || !done() {
		t.Fatalf("%s: %t just before %s, and %t then", what, early, delay, done())
	}
}

func countPods(t testing.TB, client kubernetes.Interface) (all, ready int) {
	pods, err := client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
	check(t, err)
	for i := range pods.Items {
		for _, condition := range pods.Items[i].Status.Conditions {
			if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
				ready++
			}
		}
	}
	return len(pods.Items), ready
}

func TestDelaysFollowOneAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, k := start(t.Context(), t)
		client := server.Client()
		check(t, k.Boot(t.Context(), kubelet.Node{Name: "a", ReadyDelay: time.Minute}))
		spec := workload.Spec{Name: "db", Kind: workload.Pod, Volume: &workload.Volume{}, StartDelay: 5 * time.Second, StopDelay: 7 * time.Second}
		check(t, workload.Apply(t.Context(), client, []workload.Spec{spec}, nil))
		takes(t, 85*time.Second, "boot, attach and start", func() bool { _, ready := countPods(t, client); return ready == 1 })

		check(t, client.CoreV1().Pods("default").Delete(t.Context(), "db", metav1.DeleteOptions{}))
		takes(t, 7*time.Second, "stop", func() bool { all, _ := countPods(t, client); return all == 0 })
		takes(t, 10*time.Second, "detach", func() bool {
			attachments, err := client.StorageV1().VolumeAttachments().List(t.Context(), metav1.ListOptions{})
			return err == nil && len(attachments.Items) == 0
		})
	})
}

func TestAReadinessProbeDelaysAPodAndAFailedOneStaysFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, k := start(t.Context(), t)
		pods := server.Client().CoreV1().Pods("default")
		check(t, k.Boot(t.Context(), kubelet.Node{Name: "a"}))
		_, err := pods.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "web"},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", ReadinessProbe: &corev1.Probe{InitialDelaySeconds: 9}}}},
		}, metav1.CreateOptions{})
		check(t, err)
		takes(t, 9*time.Second, "start", func() bool { _, ready := countPods(t, server.Client()); return ready == 1 })

		pod, err := pods.Get(t.Context(), "web", metav1.GetOptions{})
		check(t, err)
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: "ContainersNotReady"}}
		_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
		check(t, err)
		time.Sleep(time.Hour)
		if _, ready := countPods(t, server.Client()); ready != 0 {
			t.Error("the kubelet undid someone's change to the pod's status")
		}
	})
}

func TestANodeHaltedWhileBootingNeverTurnsReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, k := start(t.Context(), t)
		check(t, k.Boot(t.Context(), kubelet.Node{Name: "a", ReadyDelay: time.Minute}))
		check(t, workload.Apply(t.Context(), server.Client(), []workload.Spec{{Name: "web", Node: "a"}}, nil))
		check(t, k.Halt(t.Context(), "a", time.Time{}))
		time.Sleep(time.Hour)
		if _, ready := countPods(t, server.Client()); ready != 0 || k.WaitReady(t.Context(), "a") == nil {
			t.Errorf("the node is running, with %d ready pods", ready)
		}
	})
}

// preload gives each node two daemons and, on average, eight replicas behind budgets.
func preload(ctx context.Context, t testing.TB, nodes int) (*kubeapi.Server, *kubelet.Kubelet) {
	server, k := start(ctx, t)
	specs := []workload.Spec{{Name: "proxy", Kind: workload.DaemonSet}, {Name: "logs", Kind: workload.DaemonSet}}
	for i := range nodes / 10 {
		specs = append(specs, workload.Spec{Name: fmt.Sprint("app", i), Replicas: 80, CPU: "100m", StartDelay: time.Minute, Budget: &workload.Budget{MaxUnavailable: "1"}})
	}
	check(t, server.Preload(kubelet.StartAtOnce, func() error {
		for i := range nodes {
			check(t, k.Boot(ctx, kubelet.Node{Name: fmt.Sprint("node", i), Since: time.Now().Add(-24 * time.Hour)}))
		}
		return workload.Apply(ctx, server.Client(), specs, nil)
	}))
	return server, k
}

func TestAPreloadedClusterIsAlreadyRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, _ := preload(t.Context(), t, 10)
		if all, ready := countPods(t, server.Client()); all != 100 || ready != 100 {
			t.Errorf("%d of %d pods are ready, want 100", ready, all)
		}
		node, err := server.Client().CoreV1().Nodes().Get(t.Context(), "node0", metav1.GetOptions{})
		check(t, err)
		if age := time.Since(node.CreationTimestamp.Time); age != 24*time.Hour {
			t.Errorf("the node is %s old", age)
		}
	})
}

func BenchmarkPreload300NodesAnd3000Pods(b *testing.B) {
	for b.Loop() {
		ctx, cancel := context.WithCancel(b.Context())
		_, k := preload(ctx, b, 300)
		cancel()
		k.Wait()
	}
}
