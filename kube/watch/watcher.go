package watch

import (
	"context"
	"errors"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 8 * time.Second
	// A missing permission should not flood the audit log. The wait grows to this only
	// step by step, since a server that has just started forbids everything for a moment.
	maxForbiddenBackoff = time.Minute
	// A watch that ends sooner than briefWatch is reopened at once the first time, and after a backoff from then on.
	briefWatch = time.Second
)

// errRetryNow interrupts an attempt that may be stuck on a server that has since come back.
var errRetryNow = errors.New("retry now")

// watcher keeps one Reflector running. The group's lock guards its state.
type watcher struct {
	feed  model.Feed    // "" is not shown as a source
	retry chan struct{} // a value cuts the backoff short
	stop  context.CancelFunc
	done  chan struct{}

	state     model.SourceState
	fault     error
	failures  int
	updated   time.Time
	retryAt   time.Time
	interrupt context.CancelCauseFunc
}

// start runs a new Reflector, once the last of that watch has ended. The caller holds the lock.
func (g *Group) start(watch *Watch) {
	ctx, stop := context.WithCancel(g.ctx)
	w := &watcher{
		feed: watch.Feed, retry: make(chan struct{}, 1), stop: stop, done: make(chan struct{}),
		state: model.SourceSyncing, interrupt: func(error) {},
	}
	previous := watch.watcher
	watch.watcher, g.running = w, append(g.running, w)
	if !g.probing {
		g.probing = true
		g.goroutines.Go(g.checkHealth)
	}
	g.goroutines.Go(func() {
		defer close(w.done)
		if previous != nil {
			<-previous.done
		}
		g.update(w, func() {}) // shows it as syncing
		g.run(ctx, w, watch.New())
		if watch.Stopped != nil && g.ctx.Err() == nil {
			watch.Stopped()
		}
	})
}

// run lists and watches until ctx ends, and waits longer after each failure in a row.
func (g *Group) run(ctx context.Context, w *watcher, reflector ListWatcher) {
	var backoff time.Duration
	var lastClass model.FaultClass
	for {
		started := time.Now()
		err := g.attempt(ctx, w, reflector)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errRetryNow) || err == nil && time.Since(started) >= briefWatch {
			backoff = 0
			continue
		}
		class, longest := model.ClassOf(err), maxBackoff
		if class == model.FaultForbidden {
			longest = maxForbiddenBackoff
			if lastClass != class {
				backoff = 0
			}
		}
		delay := backoff
		backoff, lastClass = min(max(2*backoff, firstBackoff), longest), class
		if fault := model.FaultOf(err); fault != nil {
			delay = max(backoff, fault.RetryAfter)
			g.update(w, func() {
				w.state, w.fault, w.retryAt = model.StateAfter(fault), fault, time.Now().Add(delay)
				w.failures++
			})
		}
		select {
		case <-time.After(delay):
		case <-w.retry:
		case <-ctx.Done():
			return
		}
	}
}

// attempt lists and watches once. The health check can interrupt it, and its reason is then the error.
func (g *Group) attempt(ctx context.Context, w *watcher, reflector ListWatcher) error {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	g.mu.Lock()
	w.interrupt = interrupt
	g.mu.Unlock()
	err := reflector.ListAndWatch(ctx, g.api, func(state model.SourceState) {
		g.update(w, func() { w.state, w.fault, w.updated, w.retryAt = state, nil, time.Now(), time.Time{} })
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (g *Group) update(w *watcher, change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	g.publish(w.feed)
	g.changed()
}

// publish reports the worst state among a feed's watchers. The caller holds the lock.
func (g *Group) publish(feed model.Feed) {
	var worst *watcher
	for _, w := range g.running {
		if w.feed == feed && (worst == nil || worst.fault == nil && w.state != model.SourceLive) {
			worst = w
		}
	}
	if feed == "" || worst == nil {
		return
	}
	source := model.Source{Feed: feed, State: worst.state, Updated: worst.updated, RetryAt: worst.retryAt}
	if worst.fault != nil {
		source.Error = worst.fault.Error()
	}
	g.setSource(source)
}
