//go:build e2e && linux

package realnode_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/realnode"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

const patience = 2 * time.Minute

// lab is one test's share of a control plane: a namespace, and nodes that only its pods select.
type lab struct {
	*testing.T
	name     string
	cp       *controlplane.ControlPlane
	client   kubernetes.Interface
	shared   string // its containers have this folder as /shared
	stateDir string
}

func newLab(t *testing.T, cp *controlplane.ControlPlane, name string) *lab {
	l := &lab{T: t, name: name, cp: cp, client: cp.Client(), shared: t.TempDir(), stateDir: t.TempDir()}
	must(l.client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
	l.until("the namespace has its service account", func() bool {
		_, err := l.client.CoreV1().ServiceAccounts(name).Get(t.Context(), "default", metav1.GetOptions{})
		return err == nil
	})
	return l
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (l *lab) until(what string, holds func() bool) {
	l.Helper()
	for began := time.Now(); !holds(); time.Sleep(100*time.Millisecond + time.Since(began)/10) {
		if time.Since(began) > patience {
			l.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (l *lab) boot(suffix string, images ...[]byte) *realnode.Node {
	return realnode.Start(l.T, l.cp, realnode.Options{Name: l.name + "-" + suffix, Labels: map[string]string{"lab": l.name}, Images: images})
}

func (l *lab) fleettui(args ...string) *exec.Cmd {
	return rig.Command(l, append(args, "--no-azure", "--kubeconfig="+l.cp.Kubeconfig(controlplane.Admin), "--state-dir="+l.stateDir)...)
}

func (l *lab) exec(args ...string) rig.Result { return rig.Launch(l, l.fleettui(args...))() }

// sleeper is a pod that records its events under its name.
func (l *lab) sleeper(name string, graceSeconds int64, flags ...string) corev1.PodTemplateSpec {
	spec := realnode.PodSpec(realnode.SleeperImage, flags...)
	spec.NodeSelector, spec.TerminationGracePeriodSeconds = map[string]string{"lab": l.name}, &graceSeconds
	mountHostPath(&spec, l.shared, corev1.VolumeMount{Name: "shared", MountPath: "/shared"})
	spec.Containers[0].Env = []corev1.EnvVar{{Name: "EVENTS", Value: "/shared/" + name}}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}}, Spec: spec}
}

func mountHostPath(spec *corev1.PodSpec, path string, mount corev1.VolumeMount) {
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}})
	spec.Containers[0].VolumeMounts = append(spec.Containers[0].VolumeMounts, mount)
}

func (l *lab) run(pod corev1.PodTemplateSpec) {
	l.Helper()
	must(l.client.CoreV1().Pods(l.name).Create(l.Context(), &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, metav1.CreateOptions{}))
	l.reaches(pod.Name, "started")
}

// hold returns the flag that keeps a sleeper from finishing until release.
func (l *lab) hold(name string) string {
	rig.Must(l, os.WriteFile(filepath.Join(l.shared, name+".hold"), nil, 0o600))
	return "-hold=/shared/" + name + ".hold"
}

func (l *lab) release(names ...string) {
	for _, name := range names {
		rig.Must(l, os.Remove(filepath.Join(l.shared, name+".hold")))
	}
}

func (l *lab) events(name string) string {
	events, _ := os.ReadFile(filepath.Join(l.shared, name)) // there are none until it starts
	return strings.Join(strings.Fields(string(events)), " ")
}

func (l *lab) reaches(name, events string) {
	l.Helper()
	l.until(name+" has seen: "+events, func() bool { return strings.HasPrefix(l.events(name), events) })
}

func (l *lab) has(name, events string) {
	l.Helper()
	if got := l.events(name); got != events {
		l.Errorf("%s has seen %q, want %q", name, got, events)
	}
}

func (l *lab) podsOn(node *realnode.Node) []corev1.Pod {
	return must(l.client.CoreV1().Pods("").List(l.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})).Items
}

func (l *lab) isEmpty(node *realnode.Node) {
	l.Helper()
	cordoned := must(l.client.CoreV1().Nodes().Get(l.Context(), node.Name, metav1.GetOptions{})).Spec.Unschedulable
	if pods := l.podsOn(node); len(pods) > 0 || !cordoned {
		l.Errorf("%s has %d pods; cordoned: %t", node.Name, len(pods), cordoned)
	}
}
