package model

import "context"

// WriteScope says why a resource must not be written or deleted, if so. It may read Azure.
type WriteScope func(ctx context.Context, id ID, deleting bool) error

type (
	writeScopeKey struct{}
	delayedKey    struct{}
)

// WithWriteScope has the Azure client put every write under ctx to scope.
func WithWriteScope(ctx context.Context, scope WriteScope) context.Context {
	return context.WithValue(ctx, writeScopeKey{}, scope)
}

// ScopeOf is the scope of the writes under ctx, or nil if they have none.
func ScopeOf(ctx context.Context) WriteScope {
	scope, _ := ctx.Value(writeScopeKey{}).(WriteScope)
	return scope
}

// WithDelay marks a write that has waited since the checks on which it rests.
func WithDelay(ctx context.Context) context.Context {
	return context.WithValue(ctx, delayedKey{}, true)
}

// Delayed reports whether WithDelay has marked ctx.
func Delayed(ctx context.Context) bool { return ctx.Value(delayedKey{}) != nil }
