package model

import (
	"context"
	"sync"
	"time"
)

// WaitNotice is told that a call is held back for that reason until that time. Its result is called when the wait is over.
type WaitNotice func(reason string, until time.Time) (over func())

type waitNoticeKey struct{}

// WithWaitNotice has the clients tell notice of their own waits within the calls made under ctx.
func WithWaitNotice(ctx context.Context, notice WaitNotice) context.Context {
	return context.WithValue(ctx, waitNoticeKey{}, notice)
}

// NoteWait calls ctx's WaitNotice, if it has one.
func NoteWait(ctx context.Context, reason string, until time.Time) (over func()) {
	if notice, ok := ctx.Value(waitNoticeKey{}).(WaitNotice); ok {
		return notice(reason, until)
	}
	return func() {}
}

// Wait waits for d, or for ctx to end, and tells ctx's WaitNotice why.
func Wait(ctx context.Context, reason string, d time.Duration) error {
	defer NoteWait(ctx, reason, time.Now().Add(d))()
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type patienceKey struct{}

// WithPatience has the reads made under ctx wait out Azure's throttles, for that long from the first.
func WithPatience(ctx context.Context, patience time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, sync.OnceValue(func() time.Time { return time.Now().Add(patience) }))
}

// WaitOutThrottle reports whether err is a throttle for which ctx had the patience, and which is now over.
func WaitOutThrottle(ctx context.Context, err error) bool {
	limit, patient := ctx.Value(patienceKey{}).(func() time.Time)
	fault := FaultOf(err)
	if !patient || fault == nil || fault.Class != FaultThrottled {
		return false
	}
	deadline, _ := ctx.Deadline()
	return !time.Now().Add(fault.RetryAfter).After(Sooner(limit(), deadline)) && Wait(ctx, fault.Message, fault.RetryAfter) == nil
}
