package graph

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

// checkEvery is how soon a direct feed notices a pool that is new to the model.
const checkEvery = time.Second

// directFeeds has the start of each feed that is model.FromARM. The feed's own file adds it.
var directFeeds = map[model.Feed]func(*Poller) readLister{}

// readLister lists what a direct feed must read about the pools now in the model.
type readLister func([]*model.Pool) []directRead

// directRead is one thing that a direct feed reads from ARM, such as a pool or a region's quota.
type directRead struct {
	name  string
	every time.Duration
	read  func(context.Context) error
	// asOf, if set, is where read notes the time of its answer, which may be older than the call.
	asOf *time.Time
}

// partlyRead is the failure of a read that brought some of what it was for.
type partlyRead struct{ error }

func (p partlyRead) Unwrap() error { return p.error }

type readState struct {
	reading  bool
	due      time.Time
	updated  time.Time
	failure  error
	failures int
}

// directReader repeats each read of a feed at its own interval, and reports them all as one source.
type directReader struct {
	poller *Poller
	reads  readLister

	mu      sync.Mutex
	source  model.Source
	states  map[string]*readState // by the name of the read
	running sync.WaitGroup
}

func (f *directReader) follow(ctx context.Context) {
	defer f.running.Wait()
	refreshed, unsubscribe := f.poller.refresh.Add()
	defer unsubscribe()
	for all := false; ctx.Err() == nil; {
		f.startDue(ctx, all)
		select {
		case <-time.After(checkEvery):
			all = false
		case <-refreshed:
			all = true
		case <-ctx.Done():
		}
	}
}

func (f *directReader) once(ctx context.Context) error {
	f.startDue(ctx, true)
	f.running.Wait()
	_, failure := f.summary()
	return cmp.Or(failure, ctx.Err())
}

func (f *directReader) startDue(ctx context.Context, all bool) {
	reads := f.reads(f.poller.options.Pools())
	f.mu.Lock()
	defer f.mu.Unlock()
	known := f.states
	f.states = make(map[string]*readState, len(reads))
	for _, s := range reads {
		state := cmp.Or(f.states[s.name], known[s.name], &readState{})
		f.states[s.name] = state
		if !state.reading && (all || !state.due.After(time.Now())) {
			state.reading = true
			f.running.Go(func() { f.read(ctx, s, state) })
		}
	}
	f.publish()
}

func (f *directReader) read(ctx context.Context, s directRead, state *readState) {
	started := time.Now()
	err := s.read(ctx)
	for throttleEndsBy(err, started.Add(throttleWait)) && pause(ctx, model.FaultOf(err).RetryAfter) == nil {
		err = s.read(ctx)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil && s.asOf != nil && s.asOf.Before(started) {
		*state = readState{updated: *s.asOf, due: s.asOf.Add(s.every)}
	} else if err == nil {
		*state = readState{updated: started, due: time.Now().Add(s.every)}
	} else {
		*state = readState{updated: state.updated, due: time.Now().Add(retryIn(err, state.failures, s.every)), failure: err, failures: state.failures + 1}
	}
	f.publish()
}

func (f *directReader) publish() {
	source, _ := f.summary()
	if source.State != f.source.State || source.Error != f.source.Error || !source.Updated.Equal(f.source.Updated) {
		f.source = source
		f.poller.sink.SetSource(source)
	}
}

// summary is live once every read has succeeded, and as old as the oldest reading.
func (f *directReader) summary() (source model.Source, failure error) {
	source = model.Source{Feed: f.source.Feed, State: model.SourceLive}
	var good, unread int
	for _, name := range slices.Sorted(maps.Keys(f.states)) {
		switch state := f.states[name]; {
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
	_, partly := errors.AsType[partlyRead](failure)
	switch {
	case failure != nil && (good > 0 || partly):
		source.State = model.SourcePartial
	case failure != nil:
		source.Updated = f.source.Updated
	case unread > 0:
		source.State = model.SourceSyncing
	case good == 0:
		source.Updated = time.Now().Truncate(time.Minute) // with nothing to read it is current; the rounding spares a snapshot each second
	}
	return source, failure
}
