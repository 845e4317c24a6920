// Package ratelimit paces requests within the documented limits of ARM, its
// resource providers and Resource Graph, and stops them after a 429.
package ratelimit

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// Limiter paces every request of a Client within Azure's buckets.
type Limiter struct {
	hourly bool
	ledger Ledger // may be nil

	mu        sync.Mutex
	buckets   map[bucketKey]*bucket
	queues    map[queueKey]chan struct{}
	pruneAt   int
	throttled chan struct{} // closed, and replaced, when a 429 arrives
}

type bucketKey struct{ name, scope string }

// queueKey names the requests that wait in one FIFO queue.
type queueKey struct {
	subscription, arm, provider string
	background                  bool
}

// New returns a limiter with full buckets. ARM counts hourly in the sovereign clouds.
func New(hourly bool) *Limiter {
	return &Limiter{
		hourly:    hourly,
		buckets:   map[bucketKey]*bucket{},
		queues:    map[queueKey]chan struct{}{},
		throttled: make(chan struct{}),
	}
}

type backgroundKey struct{}

// Background marks requests that only refresh the screen or add detail. They leave half of each bucket to jobs.
func Background(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// Wait returns when the request may go, or at once if Azure has told us to stop.
func (l *Limiter) Wait(ctx context.Context, r Route) error {
	// Resource Graph's bucket is not halved: it is already half the quota, and jobs do not use it.
	background := ctx.Value(backgroundKey{}) != nil && r.provider != graphQueries
	// The wait for one resource's bucket comes before the queue, so that it delays no request for another.
	if err := l.take(ctx, r, Route{path: r.path, resource: r.resource}, background); err != nil {
		return err
	}
	queue := l.queue(queueKey{r.subscription, r.arm.name, r.provider.name, background})
	select {
	case queue <- struct{}{}:
		defer func() { <-queue }()
	case <-ctx.Done():
		return ctx.Err()
	}
	shared := r
	shared.resource = limit{}
	if err := l.take(ctx, r, shared, background); err != nil {
		return err
	}
	return l.takeShared(ctx, r, background)
}

// take takes a token from every bucket of part at the same moment.
func (l *Limiter) take(ctx context.Context, whole, part Route, background bool) error {
	for {
		wait, throttled, err := l.tryTake(whole, part, background)
		if wait == 0 {
			return err
		}
		over := model.NoteWait(ctx, "the next request would pass Azure's rate limit", time.Now().Add(wait))
		select {
		case <-time.After(wait):
		case <-throttled:
		case <-ctx.Done():
		}
		if over(); ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func (l *Limiter) tryTake(whole, part Route, background bool) (wait time.Duration, throttled <-chan struct{}, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.prune(now)
	for _, b := range l.bucketsOf(whole) {
		if b.refusedUntil.After(now) {
			fault := armerror.NewFault(model.FaultThrottled, "Azure is throttling this login ("+b.name+")")
			fault.Status, fault.RetryAfter = http.StatusTooManyRequests, b.refusedUntil.Sub(now)
			return 0, nil, fault
		}
	}
	buckets := l.bucketsOf(part)
	for _, b := range buckets {
		spare := 0
		if background {
			spare = b.size / 2
		}
		wait = max(wait, b.delay(now, spare))
	}
	if wait == 0 {
		for _, b := range buckets {
			b.take(now)
		}
	}
	return wait, l.throttled, nil
}

func (l *Limiter) queue(key queueKey) chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queues[key] == nil {
		l.queues[key] = make(chan struct{}, 1)
	}
	return l.queues[key]
}

func (l *Limiter) bucketsOf(r Route) []*bucket {
	var buckets []*bucket
	for _, b := range []*bucket{l.bucket(r.arm, r.subscription), l.bucket(r.provider, r.subscription), l.bucket(r.resource, r.path)} {
		if b != nil {
			buckets = append(buckets, b)
		}
	}
	return buckets
}

func (l *Limiter) bucket(of limit, scope string) *bucket {
	if of.name == "" {
		return nil
	}
	key := bucketKey{of.name, scope}
	if l.buckets[key] == nil {
		l.buckets[key] = newBucket(of, time.Now())
	}
	return l.buckets[key]
}

// prune forgets the buckets of resources that are no longer asked about.
func (l *Limiter) prune(now time.Time) {
	if len(l.buckets) > l.pruneAt {
		maps.DeleteFunc(l.buckets, func(_ bucketKey, b *bucket) bool { return b.idle(now) })
		l.pruneAt = 2*len(l.buckets) + 1000
	}
}

// Observe lowers a bucket to the remaining count in a reply's headers.
func (l *Limiter) Observe(r Route, header http.Header, sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if r.provider == graphQueries {
		// Stopping short of zero leaves room for the queries that are in flight.
		if left, err := strconv.Atoi(header.Get("x-ms-user-quota-remaining")); err == nil && left <= 2 {
			l.bucket(r.provider, "").emptyUntil = now.Add(graphReset(header))
		}
		return
	}
	kind := strings.TrimPrefix(r.arm.name, "arm-")
	if left, err := strconv.Atoi(header.Get("x-ms-ratelimit-remaining-subscription-" + kind)); err == nil {
		l.bucket(r.arm, r.subscription).correct(left, sent, now)
	}
}

// Throttle refuses further requests to the bucket that a 429 came from until its Retry-After, and returns its name.
func (l *Limiter) Throttle(r Route, fault *model.Fault, header http.Header) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	arm, provider, resource := l.bucket(r.arm, r.subscription), l.bucket(r.provider, r.subscription), l.bucket(r.resource, r.path)
	b := cmp.Or(provider, resource, arm)
	switch {
	case strings.HasSuffix(fault.Code, "RequestsThrottled") && !strings.HasPrefix(fault.Code, "Resource"):
		b = cmp.Or(arm, b)
	case resourceSpent(header):
		b = cmp.Or(resource, b)
	}
	if until := time.Now().Add(fault.RetryAfter); until.After(b.refusedUntil) {
		b.refusedUntil = until
	}
	// Another process has emptied the bucket, so ours is emptied too, or a burst after Retry-After would
	// be refused again. Not so a bucket that refills slowly, where a wrong guess would cost minutes.
	if b.perSecond() >= share {
		now := time.Now()
		b.correct(0, now, now)
	}
	close(l.throttled)
	l.throttled = make(chan struct{})
	return b.name
}

// resourceSpent reports whether Compute names one resource's bucket, and not the subscription's, as empty.
func resourceSpent(header http.Header) bool {
	policies := strings.Join(header.Values("x-ms-ratelimit-remaining-resource"), ",") + ","
	return strings.Contains(policies, "Resource;0,") && strings.Count(policies, ";0,") == 1
}
