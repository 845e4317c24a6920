//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/controlplane"
	"github.com/fleettui/fleettui/internal/rig"
	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// The users have the roles of examples/rbac and no others.
const (
	viewer   = "viewer"
	operator = "on-call"
)

type world struct {
	*rig.RealRig
	t *testing.T
}

func start(t *testing.T, scenario string) world {
	w := world{rig.Real(t, scenario, viewer, operator), t}
	w.kubectl("apply", "--filename=../../examples/rbac")
	both, one := []string{"--user=" + viewer, "--user=" + operator}, []string{"--user=" + operator}
	for role, users := range map[string][]string{"fleettui-viewer": both, "fleettui-operator": one} {
		w.kubectl(append([]string{"create", "clusterrolebinding", role, "--clusterrole=" + role}, users...)...)
		w.kubectl(append([]string{"create", "rolebinding", role, "--namespace=kube-system", "--role=" + role}, users...)...)
	}
	for _, namespace := range []string{"kube-system", "kube-public"} {
		w.kubectl("create", "rolebinding", "join", "--namespace="+namespace, "--role=fleettui-join-tokens", "--user="+operator)
	}
	return w
}

// in gives a subtest its own state folder, as another operator's machine would have.
func (w world) in(t *testing.T) world { return world{w.For(t), t} }

func (w world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w world) kubectl(args ...string) {
	w.t.Helper()
	kubectl, err := controlplane.Binary("kubectl")
	w.check(err)
	args = append(args, "--kubeconfig="+w.ControlPlane.Kubeconfig(controlplane.Admin), "--cache-dir="+w.t.TempDir())
	if output, err := exec.Command(kubectl, args...).CombinedOutput(); err != nil {
		w.t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
}

func (w world) command(user string, args ...string) *exec.Cmd {
	return w.Command(append(args, "--kubeconfig="+w.ControlPlane.Kubeconfig(user))...)
}

func (w world) as(user string, args ...string) rig.Result {
	w.t.Helper()
	return rig.Launch(w.t, w.command(user, args...))()
}

// job is the only job of this state folder, once there is one.
func (w world) job() (status ops.Status) {
	w.t.Helper()
	w.Until("there is a job", func() bool { return len(w.App.Engine.Jobs().Jobs) > 0 })
	return w.App.Engine.Jobs().Jobs[0]
}

func (w world) nodes(pool string) []corev1.Node {
	w.t.Helper()
	list, err := w.ControlPlane.Client().CoreV1().Nodes().List(w.t.Context(), metav1.ListOptions{})
	w.check(err)
	return slices.DeleteFunc(list.Items, func(node corev1.Node) bool {
		return node.Labels["kubernetes.azure.com/agentpool"] != pool && node.Labels[model.LabelPool] != pool
	})
}

func (w world) podsOn(node string) []corev1.Pod {
	w.t.Helper()
	list, err := w.ControlPlane.Client().CoreV1().Pods("").List(w.t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	w.check(err)
	return list.Items
}

// expectSettled checks through the API server that the pool has that many Nodes, with no mark on them.
func (w world) expectSettled(pool string, count int) {
	w.t.Helper()
	nodes := w.nodes(pool)
	if inAzure := w.World.Pool(pool).InAzure; len(nodes) != count || inAzure != count {
		w.t.Errorf("pool %s has %d Nodes and %d machines, want %d", pool, len(nodes), inAzure, count)
	}
	for _, node := range nodes {
		_, shielded := node.Annotations[model.AnnotationScaleDownDisabled]
		marked := slices.ContainsFunc(model.AllMarks, func(mark model.Mark) bool { return node.Annotations[string(mark)] != "" })
		if node.Spec.Unschedulable || shielded || marked || len(node.Spec.Taints) > 0 {
			w.t.Errorf("%s keeps a mark: %+v %v", node.Name, node.Spec, node.Annotations)
		}
	}
}

func (w world) expectUpToDate(pool string) {
	w.t.Helper()
	latest := w.World.Pool(pool).LatestImage
	for _, node := range w.nodes(pool) {
		if image := node.Labels["kubernetes.azure.com/node-image-version"]; !strings.HasSuffix(image, latest) {
			w.t.Errorf("%s runs %q, not %s", node.Name, image, latest)
		}
	}
}

// boundInAzure fails the test if the pool ever has more machines than that.
func (w world) boundInAzure(pool string, most int) {
	w.World.Observe(func(truth arm.Truth) {
		if count := truth.Pool(pool).InAzure; count > most {
			w.t.Errorf("pool %s had %d machines in Azure; its bound is %d", pool, count, most)
		}
	})
}

// logged counts the lines of the request log whose "METHOD path" matches.
func (w world) logged(pattern string) int {
	w.t.Helper()
	log, err := os.Open(w.RequestLog)
	w.check(err)
	defer func() { _ = log.Close() }()
	count, matcher := 0, regexp.MustCompile("(?i)"+pattern)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var request arm.Request
		w.check(json.Unmarshal(lines.Bytes(), &request))
		if matcher.MatchString(request.Method + " " + request.Path) {
			count++
		}
	}
	return count
}

func (w world) expectLogged(pattern string, want int) {
	w.t.Helper()
	if got := w.logged(pattern); got != want {
		w.t.Errorf("the request log has %d of %q, want %d", got, pattern, want)
	}
}
