package azure

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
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

// graphReader reads one feed over one set of subscriptions.
type graphReader struct {
	graphFeed
	client *Client
	sink   model.CloudSink
	source model.Source

	rows      int // in a page
	scopeSeen bool
}

// read makes one pass. Only a whole one lets the sink drop rows.
func (r *graphReader) read(ctx context.Context) error {
	pass := model.Pass{Feed: r.feed, Subscriptions: r.source.Subscriptions, Started: time.Now()}
	pages, err := r.readPages(ctx, pass)
	switch {
	case err == nil:
		r.sink.EndPass(pass)
		r.source = model.Source{Feed: r.feed, Subscriptions: pass.Subscriptions, State: model.SourceLive, Updated: pass.Started}
		if err = r.checkScope(ctx); err != nil {
			r.source.State, r.source.Error = model.SourcePartial, err.Error()
		}
	case errors.Is(ctx.Err(), context.Canceled):
		return err
	default:
		if r.source = failed(r.source, err); pages > 0 {
			r.source.State = model.SourcePartial
		}
	}
	r.sink.SetSource(r.source)
	return err
}

// checkScope finds subscriptions that the login cannot see. The graph leaves them
// out in silence unless it can see none. One feed's word is enough to tell the user.
func (r *graphReader) checkScope(ctx context.Context) error {
	if r.scopeSeen || r.feed != model.FeedClusters || len(r.source.Subscriptions) < 2 {
		return nil
	}
	visible, err := r.client.Subscriptions(ctx)
	unseen := slices.DeleteFunc(slices.Clone(r.source.Subscriptions), func(id string) bool {
		// A list that failed proves nothing, and the next pass asks again.
		return err != nil || slices.ContainsFunc(visible, func(s Subscription) bool { return strings.EqualFold(s.ID, id) })
	})
	if len(unseen) == 0 {
		r.scopeSeen = err == nil
		return nil
	}
	return &model.Fault{
		Class: model.FaultForbidden, Message: "this login cannot see subscription " + model.Clean(model.List(unseen, 3)),
		Remedy: "check the ID and the tenant; `az account list` shows those it can",
	}
}

func (r *graphReader) readPages(ctx context.Context, pass model.Pass) (pages int, err error) {
	shared, seen := newSharing(), map[string]bool{}
	for token := ""; ; {
		page, err := r.page(ctx, token)
		if err != nil {
			return pages, err
		}
		resources, err := r.decode(page.Data, shared)
		if err != nil {
			return pages, err
		}
		r.sink.AddPage(pass, resources)
		pages++
		switch token = page.SkipToken; {
		case token == "" && page.ResultTruncated == "true":
			return pages, incomplete("cut the list short")
		case token == "":
			return pages, nil
		case seen[token] || pages == maxPages:
			return pages, incomplete("repeated a page")
		}
		seen[token] = true
	}
}

func incomplete(how string) error {
	return &model.Fault{Class: model.FaultTransient, Message: "Resource Graph " + how + ", so rows may be missing", Remedy: "try again, or narrow the scope with --subscription"}
}

// passesBy reports whether err is a throttle that ends by the deadline.
func passesBy(err error, deadline time.Time) bool {
	fault := value(model.FaultOf(err))
	return fault.Class == model.FaultThrottled && !time.Now().Add(fault.RetryAfter).After(deadline)
}

// page waits out a short throttle, as commands run back to back will meet, rather than lose the pass.
func (r *graphReader) page(ctx context.Context, token string) (graphPage, error) {
	deadline := time.Now().Add(throttlePatience)
	for {
		page, err := r.client.queryGraph(ctx, r.query, r.source.Subscriptions, token, r.rows)
		fault := value(model.FaultOf(err))
		// A reply may hold 16 MB, which a few hundred leaked NICs with an address for each pod exceed.
		if strings.EqualFold(fault.Code, "ResponsePayloadTooLarge") && r.rows > 1 {
			r.rows = max(r.rows/4, 1)
			continue
		}
		if !passesBy(err, deadline) {
			return page, err
		}
		// Rows that are live stay so through a short wait. With none yet, the screen says why.
		if r.source.State != model.SourceLive {
			r.sink.SetSource(failed(r.source, err))
		}
		if err := sleep(ctx, fault.RetryAfter); err != nil {
			return page, err
		}
	}
}
