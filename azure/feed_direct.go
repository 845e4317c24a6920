package azure

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

// lookEvery is how soon a direct feed notices a pool that is new to the model.
const lookEvery = time.Second

// subject is one thing that a direct feed reads from ARM, such as a pool or a region's quota.
type subject struct {
	name  string
	every time.Duration
	read  func(context.Context) error
}

type progress struct {
	reading  bool
	due      time.Time
	updated  time.Time
	failure  error
	failures int
}

// directFeed reads each of its subjects at its own pace, and sums them up as one source.
type directFeed struct {
	poller   *Poller
	subjects func([]*model.Pool) []subject

	mu       sync.Mutex
	source   model.Source
	progress map[string]*progress
	running  sync.WaitGroup
}

func (p *Poller) directFeed(feed model.Feed, subjects func([]*model.Pool) []subject) *directFeed {
	return &directFeed{poller: p, subjects: subjects, source: model.Source{Feed: feed}, progress: map[string]*progress{}}
}

func (f *directFeed) follow(ctx context.Context) {
	defer f.running.Wait()
	for refreshed, all := f.poller.refreshed(), false; ctx.Err() == nil; {
		f.startDue(ctx, all)
		select {
		case <-time.After(lookEvery):
			all = false
		case <-refreshed:
			refreshed, all = f.poller.refreshed(), true
		case <-ctx.Done():
		}
	}
}

func (f *directFeed) once(ctx context.Context) error {
	f.startDue(ctx, true)
	f.running.Wait()
	_, failure := f.sum()
	return cmp.Or(failure, ctx.Err())
}

func (f *directFeed) startDue(ctx context.Context, all bool) {
	subjects := f.subjects(f.poller.options.Pools())
	f.mu.Lock()
	defer f.mu.Unlock()
	known := f.progress
	f.progress = make(map[string]*progress, len(subjects))
	for _, s := range subjects {
		state := cmp.Or(f.progress[s.name], known[s.name], &progress{})
		f.progress[s.name] = state
		if !state.reading && (all || !state.due.After(time.Now())) {
			state.reading = true
			f.running.Go(func() { f.read(ctx, s, state) })
		}
	}
	f.publish()
}

func (f *directFeed) read(ctx context.Context, s subject, state *progress) {
	started := time.Now()
	err := s.read(ctx)
	for passesBy(err, started.Add(throttlePatience)) && sleep(ctx, model.FaultOf(err).RetryAfter) == nil {
		err = s.read(ctx)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil {
		*state = progress{updated: started, due: time.Now().Add(s.every)}
	} else {
		*state = progress{updated: state.updated, due: time.Now().Add(retryIn(err, state.failures, s.every)), failure: err, failures: state.failures + 1}
	}
	f.publish()
}

func (f *directFeed) publish() {
	source, _ := f.sum()
	if source.State != f.source.State || source.Error != f.source.Error || !source.Updated.Equal(f.source.Updated) {
		f.source = source
		f.poller.sink.SetSource(source)
	}
}

// sum is live once every subject has been read, and as old as the oldest reading.
func (f *directFeed) sum() (source model.Source, failure error) {
	source = model.Source{Feed: f.source.Feed, State: model.SourceLive}
	var good, unread int
	for _, name := range slices.Sorted(maps.Keys(f.progress)) {
		switch state := f.progress[name]; {
		case state.failure != nil && failure == nil:
			failure, source = state.failure, failed(source, state.failure)
			source.Error = name + ": " + source.Error
		case state.failure != nil:
		case state.updated.IsZero():
			unread++
		default:
			good++
			if source.Updated.IsZero() || state.updated.Before(source.Updated) {
				source.Updated = state.updated
			}
		}
	}
	switch {
	case failure != nil && good > 0:
		source.State = model.SourcePartial
	case failure != nil:
		source.Updated = f.source.Updated
	case unread > 0:
		source.State = model.SourceSyncing
	case good == 0:
		source.Updated = time.Now().Truncate(time.Minute) // with nothing to read it is current, and need not say so often
	}
	return source, failure
}
