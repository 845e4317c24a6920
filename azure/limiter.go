package azure

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

// limiter paces every request of a Client within Azure's buckets.
type limiter struct {
	hourly bool // ARM counts by the hour, as in the sovereign clouds

	mu      sync.Mutex
	buckets map[bucketKey]*bucket
	queues  map[queueKey]chan struct{}
	pruneAt int
	holding chan struct{} // closed, and replaced, when a 429 arrives
}

type bucketKey struct{ name, scope string }

// queueKey names the requests that wait in one line, first come first served.
type queueKey struct {
	subscription, arm, provider string
	view                        bool
}

func newLimiter(hourly bool) *limiter {
	return &limiter{
		hourly:  hourly,
		buckets: map[bucketKey]*bucket{},
		queues:  map[queueKey]chan struct{}{},
		holding: make(chan struct{}),
	}
}

type viewKey struct{}

// forView marks requests that only refresh the screen. They leave half of each bucket to jobs.
func forView(ctx context.Context) context.Context { return context.WithValue(ctx, viewKey{}, true) }

// wait returns when the request may go, or at once if Azure has told us to stop.
func (l *limiter) wait(ctx context.Context, r route) error {
	// Jobs do not use the graph, whose limit is already only a half.
	view := ctx.Value(viewKey{}) != nil && r.provider != graphQueries
	// A busy resource waits outside the line, where it holds up no other.
	if err := l.draw(ctx, r, route{path: r.path, resource: r.resource}, view); err != nil {
		return err
	}
	queue := l.queue(queueKey{r.subscription, r.arm.name, r.provider.name, view})
	select {
	case queue <- struct{}{}:
		defer func() { <-queue }()
	case <-ctx.Done():
		return ctx.Err()
	}
	shared := r
	shared.resource = limit{}
	return l.draw(ctx, r, shared, view)
}

// draw takes a turn from every bucket of part at the same moment.
func (l *limiter) draw(ctx context.Context, whole, part route, view bool) error {
	for {
		wait, holding, err := l.try(whole, part, view)
		if wait == 0 {
			return err
		}
		select {
		case <-time.After(wait):
		case <-holding:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *limiter) try(whole, part route, view bool) (wait time.Duration, holding <-chan struct{}, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.prune(now)
	for _, b := range l.bucketsOf(whole) {
		if b.held.After(now) {
			return 0, nil, &model.Fault{
				Class: model.FaultThrottled, Status: http.StatusTooManyRequests, RetryAfter: b.held.Sub(now),
				Message: "Azure is throttling this login (" + b.name + ")", Remedy: remedies[model.FaultThrottled],
			}
		}
	}
	buckets := l.bucketsOf(part)
	for _, b := range buckets {
		spare := 0
		if view {
			spare = b.size / 2
		}
		wait = max(wait, b.delay(now, spare))
	}
	if wait == 0 {
		for _, b := range buckets {
			b.take(now)
		}
	}
	return wait, l.holding, nil
}

func (l *limiter) queue(key queueKey) chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queues[key] == nil {
		l.queues[key] = make(chan struct{}, 1)
	}
	return l.queues[key]
}

func (l *limiter) bucketsOf(r route) []*bucket {
	var buckets []*bucket
	for _, b := range []*bucket{l.bucket(r.arm, r.subscription), l.bucket(r.provider, r.subscription), l.bucket(r.resource, r.path)} {
		if b != nil {
			buckets = append(buckets, b)
		}
	}
	return buckets
}

func (l *limiter) bucket(of limit, scope string) *bucket {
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
func (l *limiter) prune(now time.Time) {
	if len(l.buckets) > l.pruneAt {
		maps.DeleteFunc(l.buckets, func(_ bucketKey, b *bucket) bool { return b.idle(now) })
		l.pruneAt = 2*len(l.buckets) + 1000
	}
}

// observe follows what a reply says is left.
func (l *limiter) observe(r route, header http.Header, sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if r.provider == graphQueries {
		// Stopping short of zero leaves room for the queries that are in flight.
		if left, err := strconv.Atoi(header.Get("x-ms-user-quota-remaining")); err == nil && left <= 2 {
			l.bucket(r.provider, "").paused = now.Add(graphReset(header))
		}
		return
	}
	kind := strings.TrimPrefix(r.arm.name, "arm-")
	if left, err := strconv.Atoi(header.Get("x-ms-ratelimit-remaining-subscription-" + kind)); err == nil {
		l.bucket(r.arm, r.subscription).correct(left, sent, now)
	}
}

// hold closes the bucket that a 429 came from, and returns its name.
func (l *limiter) hold(r route, fault *model.Fault, header http.Header) string {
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
	if until := time.Now().Add(fault.RetryAfter); until.After(b.held) {
		b.held = until
	}
	// Another process has emptied it, so a read of several calls must be paced or it is refused
	// again. A bucket that refills slowly is left to Retry-After, as a guess there costs minutes.
	if b.perSecond() >= share {
		now := time.Now()
		b.correct(0, now, now)
	}
	close(l.holding)
	l.holding = make(chan struct{})
	return b.name
}

// resourceSpent reports whether Compute names one resource's bucket, and not the subscription's, as empty.
func resourceSpent(header http.Header) bool {
	policies := strings.Join(header.Values("x-ms-ratelimit-remaining-resource"), ",") + ","
	return strings.Contains(policies, "Resource;0,") && strings.Count(policies, ";0,") == 1
}

// graphReset is the time until the user's Resource Graph quota is whole again, or 0.
func graphReset(header http.Header) time.Duration {
	clock, err := time.Parse(time.TimeOnly, header.Get("x-ms-user-quota-resets-after"))
	if err != nil {
		return 0
	}
	return max(clock.Sub(clock.Truncate(24*time.Hour)), time.Second)
}
