// Package app wires the config, Azure, the clusters, the store and the job
// engine together, in the one way that the console, the commands and the tests share.
package app

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"os"
	"os/user"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/azure/graph"
	"github.com/fleettui/fleettui/azure/prices"
	"github.com/fleettui/fleettui/azure/ratelimit"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/diskcache"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/store"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/workload"
)

// Options are what the user has chosen. Config, Kubeconfig and StateDir are required.
type Options struct {
	Config     *config.Config
	Kubeconfig *kube.Config
	StateDir   string
	// Cache holds the last fleet, slow answers and the request budgets that processes share. It may be left out.
	Cache diskcache.Dir

	// Contexts and Clusters narrow the view to those they name. Subscriptions replace the config's.
	Contexts      []string
	Clusters      []string
	Subscriptions []string
	NoAzure       bool
	ReadOnly      bool

	Operator  string            // default user@host
	Pod       string            // the name of the pod, if this process is that of a job in the cluster
	Transport http.RoundTripper // in place of the network, for Azure and every cluster
	Log       *slog.Logger
	Metrics   Metrics
	MoreJobs  ops.Definitions // beside those of Jobs
}

// Metrics counts what jobs and the Azure client do.
type Metrics interface {
	ops.Metrics
	Throttled(bucket string)
}

// App is fleettui without its user interface. It reads nothing until it is asked to.
type App struct {
	Store  *store.Store
	Engine *ops.Engine
	Azure  *azure.Client // nil with NoAzure
	Prices *prices.Book  // nil when prices are off

	options    Options
	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	sink       *cloudSink
	poller     *graph.Poller
	polling    sync.Once
	living     sync.Once
	keptLoaded atomic.Bool
	// autoscalers says that each followed cluster's autoscaler is watched too.
	autoscalers atomic.Bool
	workloads   workload.Reader
	reading     sync.Once
	surveyNow   chan struct{}
	// adminAllowed has the key of each cluster whose admin key the user has agreed to fetch.
	adminAllowed sync.Map

	mu       sync.Mutex
	clusters map[string]*kube.Cluster // by context
	follows  []func(*model.Cluster) bool
	focus    []string
	podHolds map[string]func() // by context
}

// New checks the options and wires the parts. Its errors are mistakes in the options.
func New(options Options) (*App, error) {
	options.ReadOnly = options.ReadOnly || options.Config.ReadOnly
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if len(options.Subscriptions) == 0 {
		options.Subscriptions = options.Config.Azure.Subscriptions
	}
	contexts, err := chooseContexts(options)
	if err != nil {
		return nil, err
	}
	a := &App{options: options, surveyNow: make(chan struct{}, 1), clusters: map[string]*kube.Cluster{}, podHolds: map[string]func(){}}
	a.Store = store.New(store.Options{
		Specs:         options.Config.Specs(),
		NoAzure:       options.NoAzure,
		DirectConnect: options.Config.Azure.DirectConnect,
		Only:          slices.Concat(options.Clusters, options.Contexts),
	})
	a.Store.SetContexts(contexts)

	env := ops.Env{
		Connect: a.connect, Fleet: a.Store, Metrics: options.Metrics,
		StateDir: options.StateDir, Operator: cmp.Or(options.Operator, localOperator()), ReadOnly: options.ReadOnly, Pod: options.Pod,
	}
	if !options.NoAzure {
		if a.Azure, err = newAzure(options, a.Store); err != nil {
			return nil, err
		}
		env.Cloud = a.Azure
		a.sink = &cloudSink{Store: a.Store, app: a}
		a.poller = a.newPoller(graph.Options{Images: imageCache{app: a}, Pools: func() []*model.Pool { return a.Store.Snapshot().Pools() }})
	}
	if a.Prices, err = newPriceBook(options); err != nil {
		return nil, err
	}
	if a.Prices != nil {
		env.Prices = a.Prices
		a.Store.SetPrices(&model.Prices{Currency: options.Config.Prices.Currency, Discount: options.Config.Prices.Fraction()})
	}
	a.Engine = ops.NewEngine(env, journal.NewFileStore(env.StateDir), append(Jobs(options.Config), options.MoreJobs...)...)
	a.ctx, a.stop = context.WithCancel(context.Background())
	return a, nil
}

// AzureOptions are the config's settings for the Azure client.
func AzureOptions(c *config.Config) azure.Options {
	return azure.Options{Cloud: c.Azure.Cloud, Endpoint: c.Azure.Endpoint, Credential: c.Azure.Credential, Tenant: c.Azure.Tenant, ClientID: c.Azure.ClientID}
}

func newAzure(options Options, store *store.Store) (*azure.Client, error) {
	client := AzureOptions(options.Config)
	client.ReadOnly, client.Transport, client.Log = options.ReadOnly, options.Transport, options.Log
	client.ReadOnlyEntry = func(id model.ID) string { return store.ReadOnly().Resource(id) }
	// The budgets are not kept by login, since AKS counts a subscription's requests whoever sends them.
	client.Ledger = diskcache.Map[ratelimit.Spent]{File: diskcache.Open[map[string]ratelimit.Spent](options.Cache, "budgets", client.Cloud, client.Endpoint, client.Tenant)}
	if options.Metrics != nil {
		client.OnThrottle = options.Metrics.Throttled
	}
	return azure.New(client)
}

func (a *App) newPoller(options graph.Options) *graph.Poller {
	options.Subscriptions, options.Interval = a.options.Subscriptions, a.options.Config.Azure.PollInterval
	options.Clusters = func() []*model.Cluster { return a.Store.Snapshot().Clusters }
	return graph.NewPoller(a.Azure, a.sink, options)
}

func localOperator() string {
	name := cmp.Or(os.Getenv("USER"), "someone")
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	host, _ := os.Hostname() // the name alone still tells operators apart
	return name + "@" + cmp.Or(host, "localhost")
}

// ReadOnly reports whether the flag or the config forbids every change.
func (a *App) ReadOnly() bool { return a.options.ReadOnly }

// Close interrupts the jobs of this process and stops everything else.
func (a *App) Close() {
	a.Engine.Shutdown()
	a.mu.Lock()
	a.stop()
	a.mu.Unlock()
	a.background.Wait()
	for _, cluster := range a.clusters {
		cluster.Close()
	}
}

// spawn runs work until Close.
func (a *App) spawn(work func(context.Context)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ctx.Err() == nil {
		a.background.Go(func() { work(a.ctx) })
	}
}
