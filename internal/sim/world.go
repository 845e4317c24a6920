// Package sim runs a simulated fleet: Azure from package arm, and for each cluster a stand-in
// kubelet on either an embedded API server (Start) or a real one (Serve).
package sim

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/memhttp"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// armHost is on loopback, since only there is fleettui allowed to go without a credential. It is never dialled.
const armHost = "127.0.0.1:1"

// Options adjust a World. The zero value works.
type Options struct {
	// ForgetRequests keeps no request log, for a World that runs for long.
	ForgetRequests bool
}

// World is a running simulation, all in memory. It works inside testing/synctest.
// The embedded Cloud's methods read the truth and change it behind a client's back.
type World struct {
	*arm.Cloud

	stop       context.CancelFunc
	clusters   map[string]*cluster
	servers    map[string]*kubeapi.Server
	hosts      router
	kubeconfig []byte
	config     []byte

	mu       sync.Mutex
	requests []arm.Request
}

// Start returns once the scenario's Nodes are registered and its workloads run.
// The World lasts until ctx ends or Close is called.
func Start(ctx context.Context, scn scenario.Scenario, options Options) (*World, error) {
	scn, err := scn.Resolve()
	if err != nil {
		return nil, err
	}
	w := &World{clusters: map[string]*cluster{}, servers: map[string]*kubeapi.Server{}}
	record := w.record
	if options.ForgetRequests {
		record = nil
	}
	if w.Cloud, err = arm.New(ctx, scn, record); err != nil {
		return nil, err
	}
	ctx, w.stop = context.WithCancel(ctx)
	w.hosts = router{armHost: memhttp.Transport(w.Cloud)}
	if err := w.startClusters(ctx, scn); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *World) startClusters(ctx context.Context, scn scenario.Scenario) (err error) {
	kubeconfig := clientcmdapi.NewConfig()
	kubeconfig.AuthInfos["simulated"] = &clientcmdapi.AuthInfo{}
	for _, spec := range scn.Clusters {
		if spec.Context == "" && !spec.Direct {
			continue
		}
		host := w.FQDN(spec.Name) + ":443"
		options := kubeapi.Options{Host: "https://" + host, Version: "v" + arm.WithPatch(spec.Version), Seed: uint64(scn.Seed)}
		for _, api := range spec.DeprecatedAPIs {
			options.Deprecated = append(options.Deprecated, kubeapi.DeprecatedAPI{Group: api.Group, Version: api.Version, Resource: api.Resource, RemovedIn: api.RemovedIn})
		}
		server := kubeapi.New(ctx, options)
		if spec.AutomaticPolicies {
			server.SetPolicies(kubeapi.ProtectSystemNamespaces, kubeapi.RestrictNodeEdits)
		}
		w.servers[spec.Name], w.hosts[host] = server, memhttp.Transport(server)
		if !spec.Direct {
			kubeconfig.Clusters[spec.Context] = &clientcmdapi.Cluster{Server: "https://" + host}
			kubeconfig.Contexts[spec.Context] = &clientcmdapi.Context{Cluster: spec.Context, AuthInfo: "simulated"}
			kubeconfig.CurrentContext = cmp.Or(kubeconfig.CurrentContext, spec.Context)
		}

		c := &cluster{spec: spec, cloud: w.Cloud, config: server.AdminConfig(), client: server.Client(), embedded: server, log: slog.New(slog.DiscardHandler)}
		w.clusters[spec.Name] = c
		if err := server.Preload(kubelet.StartAtOnce, func() error { return c.start(ctx, scn, 1) }); err != nil {
			return fmt.Errorf("cluster %s: %w", spec.Name, err)
		}
	}
	if w.kubeconfig, err = clientcmd.Write(*kubeconfig); err != nil {
		return err
	}
	w.config, err = renderConfig(scn, w.Cloud, w.Endpoint(), "")
	return err
}

// Close stops every goroutine of the World.
func (w *World) Close() {
	w.stop()
	w.Cloud.Close()
	for _, c := range w.clusters {
		c.wait()
	}
}

// Endpoint is the URL at which Transport serves Azure.
func (w *World) Endpoint() string { return "http://" + armHost }

// Transport reaches Azure and each cluster's API server, and refuses every other host.
func (w *World) Transport() http.RoundTripper { return w.hosts }

// Kubeconfig has a context for each cluster that the scenario gives one. It works through Transport alone.
func (w *World) Kubeconfig() []byte { return slices.Clone(w.kubeconfig) }

// ConfigYAML is a fleettui config for the World. It names no kubeconfig file.
func (w *World) ConfigYAML() []byte { return slices.Clone(w.config) }

// APIServer returns the embedded API server of a cluster with a context, or nil.
func (w *World) APIServer(cluster string) *kubeapi.Server { return w.servers[cluster] }

// Client reaches the API server of a cluster with a context, past any fault or outage.
func (w *World) Client(cluster string) kubernetes.Interface { return w.clusters[cluster].client }

// Kubelet returns the stand-in kubelet of a cluster with a context.
func (w *World) Kubelet(cluster string) *kubelet.Kubelet { return w.clusters[cluster].kubelet }

// BreakAPIServer makes a cluster drop every connection from Transport. Its machines and pods carry on.
func (w *World) BreakAPIServer(cluster string) { w.servers[cluster].SetOutage(kubeapi.Refuse) }

// MendAPIServer ends an outage.
func (w *World) MendAPIServer(cluster string) { w.servers[cluster].SetOutage(kubeapi.Up) }

// Requests returns every request that Azure has answered, in order.
func (w *World) Requests() []arm.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.requests)
}

func (w *World) record(request arm.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests = append(w.requests, request)
}

// router picks a transport by host and port.
type router map[string]http.RoundTripper

func (r router) RoundTrip(request *http.Request) (*http.Response, error) {
	if transport := r[request.URL.Hostname()+":"+cmp.Or(request.URL.Port(), "443")]; transport != nil {
		return transport.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, fmt.Errorf("the simulator has no host %s", request.URL.Host)
}
