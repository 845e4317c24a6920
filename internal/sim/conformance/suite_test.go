package conformance

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
)

type testCase struct {
	name string
	run  func(*cluster)
}

var cases = slices.Concat(apiCases, evictionCases, controllerCases, kubeletCases, karpenterCases)

var kubeletOptions = kubelet.Options{AttachDelay: 100 * time.Millisecond, DetachDelay: 100 * time.Millisecond}

func TestEmbedded(t *testing.T) {
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tc.run(newCluster(t, kubeapi.New(t.Context(), kubeapi.Options{}).AdminConfig(), "case"))
			})
		})
	}
}

// cluster is one case's share of a back end: a namespace, and nodes that carry its name.
type cluster struct {
	*testing.T
	ctx     context.Context
	name    string
	config  *rest.Config
	client  kubernetes.Interface
	kubelet *kubelet.Kubelet
	pods    corev1client.PodInterface
	nodes   corev1client.NodeInterface
}

func newCluster(t *testing.T, config *rest.Config, name string) *cluster {
	client := kubernetes.NewForConfigOrDie(config)
	c := &cluster{T: t, ctx: t.Context(), name: name, config: config, client: client, pods: client.CoreV1().Pods(name), nodes: client.CoreV1().Nodes()}
	c.kubelet = must(kubelet.Start(c.ctx, client, kubeletOptions))
	t.Cleanup(c.kubelet.Wait)
	must(client.CoreV1().Namespaces().Create(c.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, create))
	return c
}

var (
	create = metav1.CreateOptions{}
	get    = metav1.GetOptions{}
	update = metav1.UpdateOptions{}
	patch  = metav1.PatchOptions{}
	remove = metav1.DeleteOptions{}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func (c *cluster) ok(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// refused checks an error's HTTP status.
func (c *cluster) refused(code int32, err error) *metav1.Status {
	c.Helper()
	status, ok := err.(apierrors.APIStatus)
	if !ok || status.Status().Code != code {
		c.Fatalf("got %v, want status %d", err, code)
	}
	return new(status.Status())
}

func equal[T comparable](c *cluster, what string, got, want T) {
	c.Helper()
	if got != want {
		c.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (c *cluster) eventually(what string, done func() bool) {
	c.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("timed out waiting until %s", what)
		}
	}
}

// boot registers a node in the case's pool, and returns its full name.
func (c *cluster) boot(node kubelet.Node) string {
	c.Helper()
	node.Name = c.name + "-" + node.Name
	node.Labels = labels.Merge(node.Labels, labels.Set{"kubernetes.azure.com/agentpool": c.name})
	c.ok(c.kubelet.Boot(c.ctx, node))
	return node.Name
}

func (c *cluster) apply(spec workload.Spec) []workload.Spec {
	c.Helper()
	spec.Namespace, spec.Pool = c.name, c.name
	specs := []workload.Spec{spec}
	c.ok(workload.Apply(c.ctx, c.client, specs, nil))
	return specs
}

// run applies a workload and returns its pods once they have started.
func (c *cluster) run(spec workload.Spec) []corev1.Pod {
	c.Helper()
	c.ok(workload.WaitReady(c.ctx, c.client, c.apply(spec)))
	return c.podsOf(spec.Name)
}

// drain cordons a node and evicts its pods, as AKS does in an upgrade.
func (c *cluster) drain(node string, timeout time.Duration) error {
	c.Helper()
	c.ok(c.kubelet.Cordon(c.ctx, node, true))
	return c.kubelet.Evict(c.ctx, node, timeout)
}

func (c *cluster) podsOf(app string) []corev1.Pod {
	return must(c.pods.List(c.ctx, metav1.ListOptions{LabelSelector: "app=" + app})).Items
}

func (c *cluster) pod(name string) *corev1.Pod   { return must(c.pods.Get(c.ctx, name, get)) }
func (c *cluster) node(name string) *corev1.Node { return must(c.nodes.Get(c.ctx, name, get)) }

func (c *cluster) gone(pod *corev1.Pod) bool {
	current, err := c.pods.Get(c.ctx, pod.Name, get)
	return apierrors.IsNotFound(err) || must(current, err).UID != pod.UID
}

// barePod is bound to a node that no kubelet runs, so nothing happens to it unasked.
func (c *cluster) barePod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": "bare"}},
		Spec:       corev1.PodSpec{NodeName: c.name + "-idle", Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func podReady(pod *corev1.Pod) bool {
	return podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}
