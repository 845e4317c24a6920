package drain_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/store"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// lab is one test's share of a cluster: a namespace, and nodes that only its pods select.
type lab struct {
	*testing.T
	ctx      context.Context
	name     string
	patience time.Duration
	client   kubernetes.Interface
	kubelet  *kubelet.Kubelet
	server   *kubeapi.Server // nil on the real control plane
	cluster  *kube.Cluster
	store    *store.Store
	env      ops.Env
	engine   *ops.Engine
	network  http.RoundTripper

	mu        sync.Mutex
	intercept func(*http.Request) *http.Response
	removals  []string // each eviction or pod delete that was sent, as "evict NAME" or "delete NAME"
}

// inMemory runs a test against the embedded API server, in virtual time.
func inMemory(t *testing.T, test func(*lab)) {
	synctest.Test(t, func(t *testing.T) {
		server := kubeapi.New(t.Context(), kubeapi.Options{Host: "https://lab.example:443"})
		k, err := kubelet.Start(t.Context(), server.Client(), kubelet.Options{AttachDelay: time.Second, DetachDelay: time.Second})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(k.Wait)
		l := newLab(t, "lab", server.Config(), server.Client(), k)
		l.server, l.patience = server, time.Hour
		test(l)
	})
}

func newLab(t *testing.T, name string, user *rest.Config, admin kubernetes.Interface, k *kubelet.Kubelet) *lab {
	l := &lab{T: t, ctx: t.Context(), name: name, patience: time.Minute, client: admin, kubelet: k, network: must(rest.TransportFor(user))}
	config := must(kube.ParseConfig(fmt.Appendf(nil,
		"{apiVersion: v1, kind: Config, current-context: lab, clusters: [{name: lab, cluster: {server: %q}}], contexts: [{name: lab, context: {cluster: lab}}]}", user.Host)))
	l.store = store.New(store.Options{NoAzure: true})
	l.store.SetContexts([]model.Context{{Name: "lab", Server: user.Host, Current: true}})
	l.cluster = must(config.Connect("lab", kube.Options{Sink: l.store, Transport: l}))
	l.cluster.Follow()
	l.env = ops.Env{Connect: func(model.ClusterRef) (ops.Cluster, error) { return l.cluster, nil }, Fleet: l.store, StateDir: t.TempDir(), Operator: "ana@desk"}
	l.engine = ops.NewEngine(l.env, journal.NewFileStore(l.env.StateDir), drainjob.Definition())
	t.Cleanup(func() {
		l.engine.Shutdown()
		l.cluster.Close()
	})
	return l
}

// RoundTrip stands between fleettui and the API server.
func (l *lab) RoundTrip(request *http.Request) (*http.Response, error) {
	l.mu.Lock()
	intercept := l.intercept
	if _, pod, found := strings.Cut(request.URL.Path, "/pods/"); found && request.Method == http.MethodDelete {
		l.removals = append(l.removals, "delete "+pod)
	} else if found && request.Method == http.MethodPost {
		l.removals = append(l.removals, "evict "+strings.TrimSuffix(pod, "/eviction"))
	}
	l.mu.Unlock()
	if intercept != nil && strings.HasSuffix(request.URL.Path, "/eviction") {
		if response := intercept(request); response != nil {
			return response, nil
		}
	}
	return l.network.RoundTrip(request)
}

// onEviction runs before each eviction is sent, and may answer in the server's place.
func (l *lab) onEviction(intercept func(*http.Request) *http.Response) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.intercept = intercept
}

func (l *lab) sent() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.removals)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (l *lab) expect(holds bool, format string, args ...any) {
	l.Helper()
	if !holds {
		l.Fatalf(format, args...)
	}
}

func (l *lab) until(what string, holds func() bool) {
	l.Helper()
	began := time.Now()
	for !holds() {
		if time.Since(began) > l.patience {
			l.Fatalf("gave up waiting until %s; jobs: %+v", what, l.engine.Jobs())
		}
		time.Sleep(20*time.Millisecond + time.Since(began)/50)
	}
}

func (l *lab) boot(suffix string) string {
	name := l.name + "-" + suffix
	rig.Must(l, l.kubelet.Boot(l.ctx, kubelet.Node{Name: name, Labels: map[string]string{"lab": l.name}}))
	rig.Must(l, l.kubelet.WaitReady(l.ctx, name))
	l.until(name+" is in view", func() bool {
		machine, _, err := l.store.Snapshot().FindMachine(name)
		return err == nil && machine.Node.Ready()
	})
	return name
}

func (l *lab) apply(specs ...workload.Spec) {
	for i := range specs {
		specs[i].Namespace, specs[i].NodeSelector = l.name, map[string]string{"lab": l.name}
	}
	rig.Must(l, workload.Apply(l.ctx, l.client, specs, nil))
	rig.Must(l, workload.WaitReady(l.ctx, l.client, specs))
}

// loaded gives a node that runs all the workloads, beside an empty one.
func (l *lab) loaded(specs ...workload.Spec) string {
	node := l.boot("a")
	l.apply(specs...)
	l.boot("b")
	return node
}

func (l *lab) node(name string) *model.Node { return must(l.cluster.ReadNode(l.ctx, name)) }

func (l *lab) podsOn(node string) []*model.Pod { return must(l.cluster.ListPodsOn(l.ctx, node)) }

func (l *lab) patchPod(name, patch string, subresource ...string) {
	must(l.client.CoreV1().Pods(l.name).Patch(l.ctx, name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...))
}

func (l *lab) scale(deployment string, replicas int) {
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
	must(l.client.AppsV1().Deployments(l.name).Patch(l.ctx, deployment, types.MergePatchType, patch, metav1.PatchOptions{}))
}

func (l *lab) readyPods(app string) (ready int) {
	for _, pod := range must(l.client.CoreV1().Pods(l.name).List(l.ctx, metav1.ListOptions{LabelSelector: "app=" + app})).Items {
		if pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}) {
			ready++
		}
	}
	return ready
}

func (l *lab) plan(options drain.Options, nodes ...string) *ops.Plan {
	return must(l.engine.Plan(l.ctx, drainjob.Request{Machines: nodes, Drain: options}))
}

func (l *lab) start(options drain.Options, nodes ...string) string {
	l.Helper()
	id, err := l.engine.Start(l.plan(options, nodes...))
	rig.Must(l, err)
	return id
}

func (l *lab) send(id string, verb ops.Verb, target string) {
	l.Helper()
	rig.Must(l, l.engine.Send(l.ctx, id, ops.Control{Verb: verb, Target: target}))
}

func (l *lab) setTimeout(id, limit string) {
	l.Helper()
	rig.Must(l, l.engine.Send(l.ctx, id, ops.Control{Verb: ops.VerbSet, Target: "drain-timeout", Value: limit}))
}

// expire ends a drain's time now. A short limit from the start would race with a real API server.
func (l *lab) expire(id string) {
	l.Helper()
	l.setTimeout(id, "1ns")
}

// ends waits for the job to end, and checks how it did.
func (l *lab) ends(id string, want ops.State) (status ops.Status) {
	l.Helper()
	l.until("the job ends", func() bool {
		status = must(l.engine.Status(id))
		return !status.Owned
	})
	l.expect(status.State == want, "the job %s (%s), want %s; %+v", status.State, status.Error, want, status.Progress)
	return status
}

// shows waits for a step whose stage or detail has the phrase.
func (l *lab) shows(id, phrase string) (step ops.Step) {
	l.Helper()
	l.until("a step says "+phrase, func() bool {
		for _, step = range slices.Backward(must(l.engine.Status(id)).Progress.Steps) {
			if strings.Contains(step.Stage+": "+step.Detail, phrase) {
				return true
			}
		}
		return false
	})
	return step
}

// marks lists what fleettui has left on a Node.
func (l *lab) marks(name string) string {
	node := l.node(name)
	var marks []string
	for key := range node.Annotations {
		if mark, ours := strings.CutPrefix(key, "fleettui.io/"); ours {
			marks = append(marks, mark)
		}
	}
	if node.Unschedulable {
		marks = append(marks, "unschedulable")
	}
	slices.Sort(marks)
	return strings.Join(marks, " ")
}

const (
	keptCordon   = "cordon cordon-kept unschedulable"
	failedCordon = "cordon unschedulable"
)

func (l *lab) hasMarks(node, want string) {
	l.Helper()
	l.expect(l.marks(node) == want, "%s has marks %q, want %q", node, l.marks(node), want)
}

func (l *lab) drained(id, node string) ops.Status {
	l.Helper()
	status := l.ends(id, ops.StateSucceeded)
	l.expect(len(l.podsOn(node)) == 0, "%d pods are left on %s", len(l.podsOn(node)), node)
	l.hasMarks(node, keptCordon)
	return status
}
