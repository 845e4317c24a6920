package kube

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
	// A watch that ends sooner than briefWatch is not reopened at once more than one time running.
	briefWatch = time.Second
)

// errRetryNow interrupts an attempt that may be stuck on a server that has since come back.
var errRetryNow = errors.New("retry now")

// follower is a mirror of any type.
type follower interface {
	follow(ctx context.Context, report func(model.SourceState)) error
}

// watcher keeps one mirror following its collection. The lock of feeds guards its state.
type watcher struct {
	feed  model.Feed // "" is not shown as a source
	retry chan struct{}
	stop  context.CancelFunc
	done  chan struct{}

	state     model.SourceState
	fault     error
	failures  int
	updated   time.Time
	retryAt   time.Time
	interrupt context.CancelCauseFunc
}

// start runs a mirror, once the watcher that it succeeds has ended. The caller holds the lock.
func (f *feeds) start(feed model.Feed, mirror follower, previous *watcher, cleanUp func()) *watcher {
	life := f.cluster.life
	ctx, stop := context.WithCancel(life.ctx)
	w := &watcher{
		feed: feed, retry: make(chan struct{}, 1), stop: stop, done: make(chan struct{}),
		state: model.SourceSyncing, interrupt: func(error) {},
	}
	if len(f.running) == 0 {
		life.spawn(f.checkHealth)
	}
	f.running = append(f.running, w)
	life.spawn(func() {
		defer close(w.done)
		if previous != nil {
			<-previous.done
		}
		f.update(w, func() {}) // shows it as syncing
		f.run(ctx, w, mirror)
		if cleanUp != nil && life.ctx.Err() == nil {
			cleanUp()
		}
	})
	return w
}

// run follows until ctx ends, and waits longer after each failure in a row.
func (f *feeds) run(ctx context.Context, w *watcher, mirror follower) {
	var backoff time.Duration
	var lastClass model.FaultClass
	for {
		started := time.Now()
		err := f.attempt(ctx, w, mirror)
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
			f.update(w, func() {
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

// attempt follows once. The health check can interrupt it, and its reason is then the error.
func (f *feeds) attempt(ctx context.Context, w *watcher, mirror follower) error {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	f.mu.Lock()
	w.interrupt = interrupt
	f.mu.Unlock()
	err := mirror.follow(ctx, func(state model.SourceState) {
		f.update(w, func() { w.state, w.fault, w.updated, w.retryAt = state, nil, time.Now(), time.Time{} })
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (f *feeds) update(w *watcher, change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.publish(w.feed)
	f.cluster.cache.wake()
}

// publish tells the sink the worst state among a feed's watchers. The caller holds the lock.
func (f *feeds) publish(feed model.Feed) {
	var worst *watcher
	for _, w := range f.running {
		if w.feed == feed && (worst == nil || worst.fault == nil && w.state != model.SourceLive) {
			worst = w
		}
	}
	if feed == "" || worst == nil {
		return
	}
	source := model.Source{Feed: feed, Context: f.cluster.context, State: worst.state, Updated: worst.updated, RetryAt: worst.retryAt}
	if worst.fault != nil {
		source.Error = worst.fault.Error()
	}
	f.cluster.sink.SetSource(source)
}

// poke leaves a value in a channel of capacity one, unless it has one.
func poke(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
