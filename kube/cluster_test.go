package kube_test

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

var _ ops.Cluster = (*kube.Cluster)(nil)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const labConfig = `
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: "%s", insecure-skip-tls-verify: true}}]
users: [{name: lab, user: %s}]
`

// lab is a cluster under test, with the means to set it up behind the client's back.
type lab struct {
	*testing.T
	ctx     context.Context
	name    string // of a namespace and a pool of its own
	cluster *kube.Cluster
	sink    *sink
	admin   *rest.Config
	client  kubernetes.Interface
	kubelet *kubelet.Kubelet
	server  *kubeapi.Server // nil on the real control plane
}

func newLab(t *testing.T, name string, config *kube.Config, admin *rest.Config, options kube.Options) *lab {
	l := &lab{T: t, ctx: t.Context(), name: name, sink: newSink(), admin: admin, client: kubernetes.NewForConfigOrDie(admin)}
	options.Sink = l.sink
	l.cluster = must(config.Connect("lab", options))
	t.Cleanup(l.cluster.Close)
	l.kubelet = must(kubelet.Start(l.ctx, l.client, kubelet.Options{}))
	t.Cleanup(l.kubelet.Wait)
	must(l.client.CoreV1().Namespaces().Create(l.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
	return l
}

func embedded(t *testing.T, options kube.Options, run func(*lab)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		server := kubeapi.New(t.Context(), kubeapi.Options{})
		options.Transport = server.Config().Transport
		config := must(kube.ParseConfig(fmt.Appendf(nil, labConfig, server.Config().Host, "{token: hunter2}")))
		l := newLab(t, "case", config, server.AdminConfig(), options)
		l.server = server
		run(l)
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func (l *lab) ok(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) fault(class model.FaultClass, err error) model.Fault {
	l.Helper()
	if model.ClassOf(err) != class {
		l.Fatalf("got %v (%q), want a %s fault", err, model.ClassOf(err), class)
	}
	return *model.FaultOf(err)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (l *lab) within(limit time.Duration, what string, done func() bool) {
	l.Helper()
	for deadline := time.Now().Add(limit); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Fatalf("not within %s: %s; sources: %+v", limit, what, l.sink.view().sources)
		}
	}
}

func (l *lab) eventually(what string, done func() bool) {
	l.Helper()
	l.within(time.Minute, what, done)
}

func (l *lab) awaitState(limit time.Duration, state model.SourceState, feeds ...model.Feed) {
	l.Helper()
	for _, feed := range feeds {
		l.within(limit, fmt.Sprint(feed, " is ", state), func() bool { return l.sink.view().sources[feed].State == state })
	}
}

func (l *lab) boot(name string) string {
	l.Helper()
	name = l.name + "-" + name
	l.ok(l.kubelet.Boot(l.ctx, kubelet.Node{Name: name, GPUs: 2, KubeletVersion: "v1.34.3", Labels: map[string]string{"kubernetes.azure.com/agentpool": l.name}}))
	return name
}

func (l *lab) run(spec workload.Spec) {
	l.Helper()
	spec.Namespace, spec.Pool = l.name, l.name
	l.ok(workload.Apply(l.ctx, l.client, []workload.Spec{spec}, nil))
	l.ok(workload.WaitReady(l.ctx, l.client, []workload.Spec{spec}))
}

// seen is what a sink has been told.
type seen struct {
	sources map[model.Feed]model.Source
	nodes   map[string]*model.Node
	batches []int // the size of each PutNodes
	loads   map[string]model.Load
	budgets []*model.PDB
	claims  []*model.NodeClaim
	leases  []model.Lease
	records map[string]*model.GoalRecord
}

type sink struct {
	mu sync.Mutex
	seen
}

func newSink() *sink {
	return &sink{seen: seen{sources: map[model.Feed]model.Source{}, nodes: map[string]*model.Node{}, loads: map[string]model.Load{}}}
}

func (s *sink) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *sink) view() (view seen) {
	s.locked(func() {
		view = s.seen
		view.sources, view.nodes, view.loads = maps.Clone(s.sources), maps.Clone(s.nodes), maps.Clone(s.loads)
	})
	return view
}

func (s *sink) SetSource(source model.Source) { s.locked(func() { s.sources[source.Feed] = source }) }

func (s *sink) PutNodes(_ string, nodes ...*model.Node) {
	s.locked(func() {
		s.batches = append(s.batches, len(nodes))
		for _, node := range nodes {
			s.nodes[node.Name] = node
		}
	})
}

func (s *sink) DropNodes(_ string, names ...string) {
	s.locked(func() {
		for _, name := range names {
			delete(s.nodes, name)
		}
	})
}

func (s *sink) SetLoads(_ string, loads map[string]model.Load) {
	s.locked(func() { maps.Copy(s.loads, loads) })
}

func (s *sink) SetAutoscaler(string, *model.AutoscalerStatus) {}

func (s *sink) StopPods(string) {
	s.locked(func() {
		clear(s.loads)
		delete(s.sources, model.FeedPods)
	})
}

func (s *sink) SetBudgets(_ string, budgets []*model.PDB) {
	s.locked(func() { s.budgets = budgets })
}
func (s *sink) SetClaims(_ string, claims []*model.NodeClaim) { s.locked(func() { s.claims = claims }) }
func (s *sink) SetLeases(_ string, leases []model.Lease)      { s.locked(func() { s.leases = leases }) }

func (s *sink) SetRecords(_ string, records map[string]*model.GoalRecord) {
	s.locked(func() { s.records = records })
}
