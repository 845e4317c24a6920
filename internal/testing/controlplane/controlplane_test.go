//go:build e2e

package controlplane

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func TestE2EUsersAuditAndRestart(t *testing.T) {
	cp := ForTest(t, Options{Users: []string{"viewer"}, NoControllers: true, NoScheduler: true})
	config, err := clientcmd.BuildConfigFromFlags("", cp.Kubeconfig("viewer"))
	if err != nil {
		t.Fatal(err)
	}
	nodes := cp.Client().CoreV1().Nodes()
	if _, err := nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	if err := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().Delete(t.Context(), "a", metav1.DeleteOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("a user with no role got %v", err)
	}
	writes, err := cp.Writes("viewer")
	if err != nil || len(writes) != 1 || writes[0].Verb+" "+writes[0].Resource+" "+writes[0].Name != "delete nodes a" {
		t.Errorf("the audit log holds %+v, %v", writes, err)
	}

	cp.StopAPIServer()
	if _, err := nodes.Get(t.Context(), "a", metav1.GetOptions{}); err == nil {
		t.Error("the stopped server answered")
	}
	if err := cp.StartAPIServer(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := nodes.Get(t.Context(), "a", metav1.GetOptions{}); err != nil {
		t.Errorf("after the restart: %v", err)
	}
}
