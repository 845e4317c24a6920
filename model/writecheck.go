package model

import "context"

type writeCheckKey struct{}

// WithWriteCheck has the HTTP transports call check just before they send a write
// under ctx. Rate limits and logins can put minutes between a decision and its request.
func WithWriteCheck(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, writeCheckKey{}, check)
}

// CheckWrite says why a write under ctx must not be sent now, if so.
func CheckWrite(ctx context.Context) error {
	if check, ok := ctx.Value(writeCheckKey{}).(func() error); ok {
		return check()
	}
	return nil
}
