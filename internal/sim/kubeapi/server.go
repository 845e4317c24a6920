// Package kubeapi is an in-memory Kubernetes control plane: an http.Handler
// that real client-go talks to, with the controllers and the scheduler that a
// drain depends on.
//
// The controllers have no goroutines. They run to completion at the end of each
// write, so an idle server costs nothing and a read after a write sees all its
// consequences. The real control plane is the authority on behaviour, and
// package conformance holds the two together.
//
// Left out: server-side apply, table output, admission webhooks, bindings, the Job controller,
// and scheduling by pod affinity or topology spread. RBAC objects are only stored.
package kubeapi

import (
	"cmp"
	"context"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/internal/sim/memhttp"
)

// Options describe a cluster. The zero value works.
type Options struct {
	// Host is the server URL in the client configurations. It is never dialled.
	Host string
	// Version is what /version reports, such as "v1.34.3".
	Version string
	// Deprecated is what /metrics reports.
	Deprecated []DeprecatedAPI
	// Seed, together with Host, fixes generated names and UIDs.
	Seed uint64
}

// Server is one cluster's control plane.
type Server struct {
	options Options
	done    <-chan struct{}
	client  kubernetes.Interface
	faults  faults

	mu       sync.Mutex
	random   *rand.Rand
	revision uint64
	tables   map[*resource]*table
	pages    pageCache
	startPod func(*corev1.Pod) // set while preloading

	policies  []Policy
	observers []func(Change)
	caller    string // the User-Agent of the request being executed

	dependents map[types.UID]sets.Set[ref]
	selectors  map[key]labels.Selector // of the disruption budgets
	placement  placement
	queue      []task
	queued     sets.Set[task]
}

// New returns a cluster that holds the standard namespaces and nothing else.
// When ctx ends, so do its watches, and further requests fail.
func New(ctx context.Context, options Options) *Server {
	options.Host = cmp.Or(options.Host, "https://kubernetes.invalid")
	options.Version = cmp.Or(options.Version, "v1.34.3")
	host := fnv.New64a()
	_, _ = host.Write([]byte(options.Host))

	s := &Server{
		options:    options,
		done:       ctx.Done(),
		random:     rand.New(rand.NewPCG(options.Seed, host.Sum64())),
		tables:     map[*resource]*table{},
		dependents: map[types.UID]sets.Set[ref]{},
		selectors:  map[key]labels.Selector{},
		placement:  placement{byName: map[string]*nodeLoad{}, pending: sets.New[key]()},
		queued:     sets.New[task](),
	}
	for _, res := range resources {
		s.tables[res] = &table{objects: map[key]object{}, watchers: sets.New[*watcher]()}
	}
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		s.insert(namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	s.client = kubernetes.NewForConfigOrDie(s.AdminConfig())
	return s
}

// Config reaches the server in memory as the program under test: its requests
// meet the injected faults, and its writes are recorded.
func (s *Server) Config() *rest.Config {
	return &rest.Config{Host: s.options.Host, Transport: memhttp.Transport(s), QPS: -1}
}

// AdminConfig reaches the server in memory, past every injected fault. It is
// for the rest of the simulator, and for a test's own set-up and checks.
func (s *Server) AdminConfig() *rest.Config {
	config := s.Config()
	config.ContentType = runtime.ContentTypeProtobuf
	config.Transport = memhttp.Transport(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.serve(w, r, true)
	}))
	return config
}

// Client is a client made from AdminConfig.
func (s *Server) Client() kubernetes.Interface { return s.client }

// Preload runs fill to give the cluster a past. Meanwhile objects keep the
// creation time they are given, and each pod that gets a node is passed to
// startPod before it is stored, which saves its kubelet a round trip.
func (s *Server) Preload(startPod func(*corev1.Pod), fill func() error) error {
	s.transact(func() { s.startPod = startPod })
	defer s.transact(func() { s.startPod = nil })
	return fill()
}

// transact runs change under the lock, and then the controllers that it woke.
func (s *Server) transact(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.settle()
}

// after runs change in a transaction of its own once delay has passed.
func (s *Server) after(delay time.Duration, change func()) {
	time.AfterFunc(delay, func() {
		if !s.stopped() {
			s.transact(change)
		}
	})
}

func (s *Server) stopped() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// now has the one-second resolution of the wire, so that an object that is
// read and written back is unchanged.
func now() metav1.Time { return metav1.Now().Rfc3339Copy() }
