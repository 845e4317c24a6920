package model

import (
	"context"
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
