package azure

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	defaultInterval = 15 * time.Second
	// Azure advises fewer than 300 subscriptions in a query.
	subscriptionsPerQuery = 250
	// throttlePatience is how long one page or direct read waits out 429s before it fails.
	throttlePatience = 30 * time.Second
)

// PollerOptions say what a Poller reads, and how often.
type PollerOptions struct {
	Subscriptions []string      // empty is all that the login can see
	Interval      time.Duration // between passes of a graph feed
	// Pools lists the pools now in the model, for FeedPools and FeedCapacity. Nil leaves those feeds out.
	Pools func() []*model.Pool
}

// Poller keeps a sink current with Azure. Each feed goes at its own pace, so
// one that fails or is throttled holds up no other.
type Poller struct {
	client  *Client
	sink    model.CloudSink
	options PollerOptions

	mu      sync.Mutex
	refresh chan struct{} // closed, and replaced, by Refresh
}

// NewPoller returns a Poller that has read nothing yet.
func NewPoller(client *Client, sink model.CloudSink, options PollerOptions) *Poller {
	if options.Interval <= 0 {
		options.Interval = defaultInterval
	}
	options.Subscriptions = slices.Compact(slices.Sorted(slices.Values(options.Subscriptions)))
	return &Poller{client: client, sink: sink, options: options, refresh: make(chan struct{})}
}

// Refresh has every feed of a running Poller read again without waiting for its interval.
func (p *Poller) Refresh() {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.refresh)
	p.refresh = make(chan struct{})
}

func (p *Poller) refreshed() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refresh
}

// Run polls every feed until ctx ends.
func (p *Poller) Run(ctx context.Context) {
	ctx = forView(ctx)
	var running sync.WaitGroup
	for _, reader := range p.graphReaders(func(model.Feed) bool { return true }) {
		running.Go(func() { p.follow(ctx, reader) })
	}
	if p.options.Pools != nil {
		for _, feed := range []*directFeed{p.poolsFeed(), p.capacityFeed()} {
			running.Go(func() { feed.follow(ctx) })
		}
	}
	running.Wait()
}

// Once reads the feeds one time and returns what failed. It ignores those of clusters.
// The graph's go first, since they find the pools that the others read.
func (p *Poller) Once(ctx context.Context, feeds ...model.Feed) error {
	var graph, direct []func(context.Context) error
	for _, reader := range p.graphReaders(func(feed model.Feed) bool { return slices.Contains(feeds, feed) }) {
		graph = append(graph, reader.read)
	}
	for _, feed := range []*directFeed{p.poolsFeed(), p.capacityFeed()} {
		if p.options.Pools != nil && slices.Contains(feeds, feed.source.Feed) {
			direct = append(direct, feed.once)
		}
	}
	return cmp.Or(together(ctx, graph), together(ctx, direct))
}

// together runs every read to its end, and returns the failure of the first that had one.
func together(ctx context.Context, reads []func(context.Context) error) error {
	failures := make([]error, len(reads))
	var running sync.WaitGroup
	for i, read := range reads {
		running.Go(func() { failures[i] = read(ctx) })
	}
	running.Wait()
	return cmp.Or(failures...)
}

func (p *Poller) graphReaders(wanted func(model.Feed) bool) []*graphReader {
	scopes := slices.Collect(slices.Chunk(p.options.Subscriptions, subscriptionsPerQuery))
	if len(scopes) == 0 {
		scopes = [][]string{nil}
	}
	var readers []*graphReader
	for _, feed := range graphFeeds {
		for _, scope := range scopes {
			if wanted(feed.feed) {
				source := model.Source{Feed: feed.feed, Subscriptions: scope, State: model.SourceSyncing}
				p.sink.SetSource(source)
				readers = append(readers, &graphReader{graphFeed: feed, client: p.client, sink: p.sink, source: source, rows: graphRows})
			}
		}
	}
	return readers
}

func (p *Poller) follow(ctx context.Context, reader *graphReader) {
	for failures := 0; ctx.Err() == nil; {
		refreshed := p.refreshed()
		wait := p.options.Interval
		if err := reader.read(ctx); err == nil {
			failures = 0
		} else {
			wait = retryIn(err, failures, wait)
			failures++
		}
		select {
		case <-time.After(wait):
		case <-refreshed:
		case <-ctx.Done():
		}
	}
}

// retryIn is what Azure asked for, else a wait that doubles up to the usual one.
func retryIn(err error, failures int, usual time.Duration) time.Duration {
	return cmp.Or(value(model.FaultOf(err)).RetryAfter, min(2*time.Second<<min(failures, 10), usual))
}

// failed is a source after a read that ended with err.
func failed(source model.Source, err error) model.Source {
	source.State, source.Error, source.RetryAt = model.StateAfter(err), err.Error(), time.Time{}
	if wait := value(model.FaultOf(err)).RetryAfter; wait > 0 {
		source.RetryAt = time.Now().Add(wait)
	}
	return source
}

// passesBy reports whether err is a throttle that ends by the deadline.
func passesBy(err error, deadline time.Time) bool {
	fault := value(model.FaultOf(err))
	return fault.Class == model.FaultThrottled && !time.Now().Add(fault.RetryAfter).After(deadline)
}
