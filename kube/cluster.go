package kube

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/url"

	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/model"
)

// DefaultNamespace holds the Leases and goal records unless Options names another.
// A goal record picks the image of new nodes, so it belongs where few may write.
const DefaultNamespace = "kube-system"

// The API server's own priority and fairness is the real limit. This one only stops a runaway loop.
const (
	requestsPerSecond = 500
	requestBurst      = 1000
)

// Options are the choices for one Cluster. The zero value is usable.
type Options struct {
	// Sink is told what the watches see.
	Sink model.ClusterSink
	// ReadOnly makes the transport refuse every write.
	ReadOnly bool
	// ReadOnlyEntry is asked before each write. It names the config's entry that makes the cluster read-only, if one does.
	ReadOnlyEntry func() string
	// Transport replaces the network.
	Transport http.RoundTripper
	// Namespace holds the Leases and goal records.
	Namespace string
	// Log gets a line per request, without headers or bodies.
	Log *slog.Logger
}

// Cluster is one API server, reached as one user.
type Cluster struct {
	context   string
	server    *url.URL
	namespace string
	sink      model.ClusterSink
	log       *slog.Logger

	transport http.RoundTripper
	proxy     string // the host of the proxy in between, if any
	hasPlugin bool   // a login plugin gives the credential
	hangUp    func() // closes every connection
	signOut   func() // lets go of the login plugin
	limiter   *rate.Limiter

	life  *lifetime
	cache *cache
	feeds *feeds
}

// Connect prepares the cluster of a context. It sends nothing and runs no login plugin.
func (c *Config) Connect(contextName string, options Options) (*Cluster, error) {
	config, err := c.restConfig(contextName)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, unusableContext(contextName, err)
	}
	cluster := &Cluster{
		context:   contextName,
		server:    server,
		namespace: cmp.Or(options.Namespace, DefaultNamespace),
		sink:      cmp.Or[model.ClusterSink](options.Sink, discard{}),
		log:       cmp.Or(options.Log, slog.New(slog.DiscardHandler)).With("context", contextName),
		limiter:   rate.NewLimiter(requestsPerSecond, requestBurst),
		life:      newLifetime(),
		signOut:   func() {},
	}
	var plugin *loginPlugin
	if config.ExecProvider != nil {
		if plugin, cluster.signOut, err = c.plugins.acquire(config); err != nil {
			return nil, unusableContext(contextName, err)
		}
	}
	if err := cluster.buildTransport(config, plugin, options); err != nil {
		cluster.Close()
		return nil, unusableContext(contextName, err)
	}
	cluster.cache = newCache()
	cluster.feeds = newFeeds(cluster)
	return cluster, nil
}

// Close stops the watches and any login plugin, and waits for them.
func (c *Cluster) Close() {
	c.life.end()
	c.signOut()
	c.hangUp()
}

// discard is the sink of a cluster that was given none.
type discard struct{}

func (discard) SetSource(model.Source)                          {}
func (discard) PutNodes(string, ...*model.Node)                 {}
func (discard) DropNodes(string, ...string)                     {}
func (discard) SetLoads(string, map[string]model.Load)          {}
func (discard) StopPods(string)                                 {}
func (discard) SetBudgets(string, []*model.PDB)                 {}
func (discard) SetClaims(string, []*model.NodeClaim)            {}
func (discard) SetLeases(string, []model.Lease)                 {}
func (discard) SetRecords(string, map[string]*model.GoalRecord) {}
