//go:build e2e

package rig

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
)

// RealRig is a Rig on a real control plane, in real time. Of its World's
// methods on clusters, only Client and Kubelet apply.
type RealRig struct {
	*Rig
	ControlPlane *controlplane.ControlPlane
	// RequestLog is the simulator's requests.jsonl.
	RequestLog string
}

// User is who the rig acts as. It may do anything, and the audit log tells its writes from the simulator's.
const User = "operator"

// Real starts a control plane and the scenario, whose one context is controlplane.Context.
// The further users exist, and may do nothing until RBAC lets them.
func Real(t *testing.T, scenarioYAML string, users ...string) *RealRig {
	t.Helper()
	return RealOn(t, controlplane.ForTest(t, controlplane.Options{Users: append(users, User)}), scenarioYAML)
}

// RealOn is Real on a control plane that the test has prepared. User must be among its users.
func RealOn(t *testing.T, cp *controlplane.ControlPlane, scenarioYAML string) *RealRig {
	t.Helper()
	world, err := scenario.Parse([]byte(scenarioYAML))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	r := &Rig{Patience: time.Minute, t: t, settle: func() {}}
	_, err = cp.Client().RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "rig"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: User}},
	}, metav1.CreateOptions{})
	Must(r.t, err)

	// The world outlives the test's context, so that each App can close first.
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	ready, ended := make(chan *sim.World, 1), make(chan struct{})
	go func() {
		defer close(ended)
		options := sim.ServeOptions{Scenario: world, Dir: dir, Kubeconfig: cp.Kubeconfig(controlplane.Admin), Ready: func(w *sim.World) { ready <- w }}
		if err := sim.Serve(ctx, options); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() {
		stop()
		<-ended
	})
	select {
	case r.World = <-ready:
	case <-ended:
		t.FailNow()
	}

	tlsConfig, err := rest.TLSConfigFor(cp.Config(controlplane.Admin))
	Must(r.t, err)
	network := &http.Transport{TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true}
	t.Cleanup(network.CloseIdleConnections)
	r.network = network
	configYAML, err := os.ReadFile(filepath.Join(dir, "config.yaml"))
	Must(r.t, err)
	kubeconfigYAML, err := os.ReadFile(cp.Kubeconfig(User))
	Must(r.t, err)
	r.begin(configYAML, kubeconfigYAML)
	return &RealRig{Rig: r, ControlPlane: cp, RequestLog: filepath.Join(dir, "requests.jsonl")}
}

// For gives a subtest a process and a state folder of its own in the same world.
func (r *RealRig) For(t *testing.T) *RealRig {
	t.Helper()
	shared := *r.Rig
	shared.t = t
	return &RealRig{Rig: shared.another(r.Options.Operator, t.TempDir()), ControlPlane: r.ControlPlane, RequestLog: r.RequestLog}
}

// Command prepares a run of the built binary in this world. A flag in args overrides the rig's own.
func (r *RealRig) Command(args ...string) *exec.Cmd {
	r.t.Helper()
	return Command(r.t, slices.Concat(r.Flags(), args)...)
}

// Exec runs the built binary to its end, with no terminal.
func (r *RealRig) Exec(args ...string) Result {
	r.t.Helper()
	return Launch(r.t, r.Command(args...))()
}
