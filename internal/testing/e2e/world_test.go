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

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/rig"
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

func start(t *testing.T, scenarioYAML string) world {
	w := world{rig.Real(t, scenarioYAML, viewer, operator), t}
	kubectl(t, w.ControlPlane, "apply", "--filename=../../../examples/rbac")
	both, one := []string{"--user=" + viewer, "--user=" + operator}, []string{"--user=" + operator}
	for role, users := range map[string][]string{"fleettui-viewer": both, "fleettui-operator": one} {
		kubectl(t, w.ControlPlane, append([]string{"create", "clusterrolebinding", role, "--clusterrole=" + role}, users...)...)
		kubectl(t, w.ControlPlane, append([]string{"create", "rolebinding", role, "--namespace=kube-system", "--role=" + role}, users...)...)
	}
	for _, namespace := range []string{"kube-system", "kube-public"} {
		kubectl(t, w.ControlPlane, "create", "rolebinding", "join", "--namespace="+namespace, "--role=fleettui-join-tokens", "--user="+operator)
	}
	return w
}

// in gives a subtest its own state folder, as another operator's machine would have.
func (w world) in(t *testing.T) world { return world{w.For(t), t} }

// kubectl runs as the administrator, and fails the test unless it succeeds.
func kubectl(t *testing.T, plane *controlplane.ControlPlane, args ...string) {
	t.Helper()
	binary, err := controlplane.Binary("kubectl")
	rig.Must(t, err)
	args = append(args, "--kubeconfig="+plane.Kubeconfig(controlplane.Admin), "--cache-dir="+t.TempDir())
	if output, err := exec.Command(binary, args...).CombinedOutput(); err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, output)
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
	rig.Must(w.t, err)
	return slices.DeleteFunc(list.Items, func(node corev1.Node) bool {
		return node.Labels["kubernetes.azure.com/agentpool"] != pool && node.Labels[model.LabelPool] != pool
	})
}

func (w world) node(name string) *corev1.Node {
	w.t.Helper()
	node, err := w.ControlPlane.Client().CoreV1().Nodes().Get(w.t.Context(), name, metav1.GetOptions{})
	rig.Must(w.t, err)
	return node
}

// nodeWithPods is a node that a drain has to move a pod from, once every replica of web has one.
func (w world) nodeWithPods() (name string) {
	w.t.Helper()
	w.Until("every replica runs", func() bool {
		list, err := w.ControlPlane.Client().CoreV1().Pods("").List(w.t.Context(), metav1.ListOptions{LabelSelector: "app=web"})
		rig.Must(w.t, err)
		for _, pod := range list.Items {
			if pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
				return false
			}
			name = pod.Spec.NodeName
		}
		return len(list.Items) > 0
	})
	return name
}

func (w world) kubelet() *kubelet.Kubelet { return w.World.Kubelet("prod") }

// writes are those that the API server's audit log has from the operator.
func (w world) writes() []controlplane.Write {
	w.t.Helper()
	writes, err := w.ControlPlane.Writes(operator)
	rig.Must(w.t, err)
	return writes
}

// tagsOf returns the tags of a node's AKS machine, or else of its VM.
func (w world) tagsOf(pool, node string) map[string]string {
	w.t.Helper()
	for _, machine := range w.World.Machines(pool) {
		if machine.Node == node {
			return machine.Tags
		}
	}
	for _, vm := range w.World.VMs(pool) {
		if vm.Node == node {
			return vm.Tags
		}
	}
	w.t.Fatalf("%s has no machine", node)
	return nil
}

func (w world) podsOn(node string) []corev1.Pod {
	w.t.Helper()
	list, err := w.ControlPlane.Client().CoreV1().Pods("").List(w.t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	rig.Must(w.t, err)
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

// expectReplaced checks that of a pool's old Nodes, exactly the named ones are gone.
func (w world) expectReplaced(pool string, old []corev1.Node, names ...string) {
	w.t.Helper()
	now := w.nodes(pool)
	for _, node := range old {
		gone := !slices.ContainsFunc(now, func(n corev1.Node) bool { return n.UID == node.UID })
		if gone != slices.Contains(names, node.Name) {
			w.t.Errorf("%s is gone: %t; want exactly %v gone", node.Name, gone, names)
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
	rig.Must(w.t, err)
	defer func() { _ = log.Close() }()
	count, matcher := 0, regexp.MustCompile("(?i)"+pattern)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var request arm.Request
		rig.Must(w.t, json.Unmarshal(lines.Bytes(), &request))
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
