package sweep

import (
	"context"
	"sync"
	"time"

	"github.com/fleettui/fleettui/ops"
)

// shared is a reading that many goroutines want, made once for all who can use it.
type shared[T any] struct {
	read func(context.Context) (T, error)
	// rest, if set, is the least time from the start of one reading to the next.
	rest func(T) time.Duration

	turn  chan struct{}
	began time.Time
	value T
	err   error
}

func newShared[T any](read func(context.Context) (T, error)) *shared[T] {
	return &shared[T]{read: read, turn: make(chan struct{}, 1)}
}

// after returns the outcome of a reading that began after the given time.
func (s *shared[T]) after(ctx context.Context, moment time.Time) (value T, err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
	if s.began.After(moment) {
		return s.value, s.err
	}
	if s.rest != nil && !s.began.IsZero() {
		if err := ops.Sleep(ctx, time.Until(s.began.Add(s.rest(s.value)))); err != nil {
			return value, err
		}
	}
	s.began = time.Now()
	s.value, s.err = s.read(ctx)
	return s.value, s.err
}

// once returns the outcome of any reading.
func (s *shared[T]) once(ctx context.Context) (T, error) { return s.after(ctx, time.Time{}) }

// sharedBy keeps a shared reading for each key.
type sharedBy[K comparable, T any] struct {
	read func(context.Context, K) (T, error)
	rest func(T) time.Duration

	byKey sync.Map
}

func (s *sharedBy[K, T]) of(key K) *shared[T] {
	fresh := newShared(func(ctx context.Context) (T, error) { return s.read(ctx, key) })
	fresh.rest = s.rest
	kept, _ := s.byKey.LoadOrStore(key, fresh)
	return kept.(*shared[T])
}
