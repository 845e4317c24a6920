// Package graph keeps the model current with Azure. Most feeds are Resource Graph
// queries; the others read from ARM what Resource Graph lacks.
//
// model.FeedTable lists the feeds, and each has a feed_*.go file that registers how it is read.
package graph

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/azure/ratelimit"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/notify"
)

const (
	defaultInterval = 15 * time.Second
	// Azure advises fewer than 300 subscriptions in a query.
	subscriptionsPerQuery = 250
	// throttleWait is how long one page or direct read waits out 429s before it fails.
	throttleWait = 30 * time.Second
	// staleAfter is two of Resource Graph's quota windows, for one of which a request may queue.
	staleAfter = 10 * time.Second
)

// Options say what a Poller reads, and how often.
type Options struct {
	Subscriptions []string      // empty is all that the login can see
	Interval      time.Duration // which each feed multiplies by its Intervals
	// Pools lists the pools now in the model, for the feeds that are model.FromARM. Nil leaves those feeds out.
	Pools func() []*model.Pool
	// Clusters lists the clusters in view, for the feeds about versions. Nil is none.
	Clusters func() []*model.Cluster
	// SpareQuery has Once read disks and public IPs in one query, which leaves a place in the quota for Resource Health.
	SpareQuery bool
	// Scope narrows every query but that for clusters.
	Scope model.GraphScope
	// Images, if set, spares a subscription with many pools its questions about their latest images.
	Images ImageCache
}

// Poller keeps a sink current with Azure. Each feed goes at its own pace, so
// one that fails or is throttled holds up no other.
type Poller struct {
	client  *azure.Client
	sink    model.CloudSink
	options Options

	refresh notify.Subscribers
}

// NewPoller returns a Poller that has read nothing yet.
func NewPoller(client *azure.Client, sink model.CloudSink, options Options) *Poller {
	if options.Interval <= 0 {
		options.Interval = defaultInterval
	}
	options.Subscriptions = slices.Compact(slices.Sorted(slices.Values(options.Subscriptions)))
	options.Scope = expressible(options.Scope)
	return &Poller{client: client, sink: sink, options: options}
}

// Refresh has every feed of a running Poller read again without waiting for its interval.
func (p *Poller) Refresh() { p.refresh.Wake() }

// Run polls every feed until ctx ends.
func (p *Poller) Run(ctx context.Context) {
	ctx = ratelimit.Background(ctx)
	var running sync.WaitGroup
	for _, reader := range p.queryReaders(model.AllFeeds) {
		running.Go(func() { p.follow(ctx, reader) })
	}
	for _, reader := range p.directReaders(model.AllFeeds) {
		running.Go(func() { reader.follow(ctx) })
	}
	running.Wait()
}

// Once reads the feeds one time and returns what failed. It ignores those that come from clusters.
// Resource Graph's go first, since they find the pools that the others ask about.
func (p *Poller) Once(ctx context.Context, feeds ...model.Feed) error {
	var graph, direct []func(context.Context) error
	for _, reader := range p.sparing(p.queryReaders(feeds)) {
		graph = append(graph, reader.read)
	}
	for _, reader := range p.directReaders(feeds) {
		direct = append(direct, reader.once)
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

func (p *Poller) queryReaders(feeds []model.Feed) (readers []*queryReader) {
	scopes := slices.Collect(slices.Chunk(p.options.Subscriptions, subscriptionsPerQuery))
	if len(scopes) == 0 {
		scopes = [][]string{nil}
	}
	for _, feed := range feeds {
		if feed.Spec().Origin != model.FromGraph {
			continue
		}
		for _, scope := range scopes {
			source := model.Source{Feed: feed, Subscriptions: scope, State: model.SourceSyncing}
			if feed != model.FeedClusters {
				source.Scope = p.options.Scope
			}
			p.sink.SetSource(source)
			readers = append(readers, &queryReader{query: queries[feed].within(source.Scope), client: p.client, sink: p.sink, source: source, rows: maxRows})
		}
	}
	return readers
}

func (p *Poller) directReaders(feeds []model.Feed) (readers []*directReader) {
	for _, feed := range feeds {
		if feed.Spec().Origin == model.FromARM && p.options.Pools != nil {
			readers = append(readers, &directReader{poller: p, reads: directFeeds[feed](p), source: model.Source{Feed: feed}})
		}
	}
	return readers
}

func (p *Poller) interval(feed model.Feed) time.Duration {
	intervals := time.Duration(max(feed.Spec().Intervals, 1))
	return intervals * min(p.options.Interval, math.MaxInt64/intervals)
}

func (p *Poller) follow(ctx context.Context, reader *queryReader) {
	if reader.source.Feed.Spec().Detail {
		// All queries share one quota, so the feeds that are needed queue for it first.
		_ = pause(ctx, model.DetailWait)
	}
	refreshed, unsubscribe := p.refresh.Add()
	defer unsubscribe()
	for failures := 0; ctx.Err() == nil; {
		wait := p.interval(reader.source.Feed)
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
	return cmp.Or(faultOf(err).RetryAfter, min(2*time.Second<<min(failures, 10), usual))
}

// failed is a source after a read that ended with err.
func failed(source model.Source, err error) model.Source {
	source.State, source.Error, source.RetryAt = model.StateAfter(err), err.Error(), time.Time{}
	if wait := faultOf(err).RetryAfter; wait > 0 {
		source.RetryAt = time.Now().Add(wait)
	}
	return source
}

// throttleEndsBy reports whether err is a throttle that ends by the deadline.
func throttleEndsBy(err error, deadline time.Time) bool {
	fault := faultOf(err)
	return fault.Class == model.FaultThrottled && !time.Now().Add(fault.RetryAfter).After(deadline)
}

// faultOf is the zero fault for an error that is none.
func faultOf(err error) model.Fault { return *cmp.Or(model.FaultOf(err), &model.Fault{}) }

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
