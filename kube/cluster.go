package kube

import (
	"cmp"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/kube/auth"
	"github.com/fleettui/fleettui/model"
)

// Options are the choices for one Cluster. The zero value serves for direct reads and writes.
type Options struct {
	// Sink is told what the watches see. Follow, HoldPods and Watch need one.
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

	login apiclient.Login // in place of a login plugin
}

// Cluster is one API server, reached as one user.
type Cluster struct {
	context string
	places  places
	sink    model.ClusterSink

	api   *apiclient.Client
	login *auth.Login // nil if the context has no login plugin
	cache *cache
	feeds feeds
	// holdings has a *holding for each holderKey.
	holdings sync.Map
	// contended has the names of the Nodes whose edit has met a conflict, and is being tried again.
	contended sync.Map
	// fallbackHidden says that the Leases of the fallback namespace were last refused to this user.
	fallbackHidden atomic.Bool
}

// Connect prepares the cluster of a context. It sends nothing and runs no login plugin.
func (c *Config) Connect(contextName string, options Options) (*Cluster, error) {
	config, err := c.restConfig(contextName)
	if err != nil {
		return nil, err
	}
	return c.connect(contextName, config, options)
}

func (c *Config) connect(contextName string, config *rest.Config, options Options) (_ *Cluster, err error) {
	cluster := &Cluster{
		context: contextName,
		places:  placesFor(options.Namespace),
		sink:    options.Sink,
		cache:   newCache(),
	}
	apiOptions := apiclient.Options{
		Context: contextName, Login: options.login, Transport: options.Transport, ReadOnly: options.ReadOnly, ReadOnlyEntry: options.ReadOnlyEntry,
		Log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)).With("context", contextName),
	}
	if config.ExecProvider != nil {
		if cluster.login, err = c.plugins.Login(config); err != nil {
			return nil, unusableContext(contextName, err)
		}
		apiOptions.Login = cluster.login
	}
	if cluster.api, err = apiclient.New(config, apiOptions); err != nil {
		cluster.login.Close()
		return nil, unusableContext(contextName, err)
	}
	cluster.feeds = newFeeds(cluster)
	return cluster, nil
}

// Close stops the watches and any login plugin, and waits for them.
func (c *Cluster) Close() {
	c.feeds.Close()
	c.login.Close()
	c.api.CloseConnections()
}
