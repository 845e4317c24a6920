package kube

import (
	"context"
	"log/slog"
	"sync/atomic"

	"k8s.io/klog/v2"
)

var libraryLog atomic.Pointer[slog.Logger]

// klog's logger may only be set before any goroutine logs, so it is set once, to a relay.
func init() {
	RouteLibraryLog(slog.New(slog.DiscardHandler))
	klog.SetSlogLogger(slog.New(relay{}))
}

// RouteLibraryLog sends client-go's own messages, which must never reach the
// terminal, to log. It affects the whole process.
func RouteLibraryLog(log *slog.Logger) { libraryLog.Store(log) }

type relay struct{}

func (relay) target() slog.Handler { return libraryLog.Load().Handler() }

func (r relay) Enabled(ctx context.Context, level slog.Level) bool {
	return r.target().Enabled(ctx, level)
}
func (r relay) Handle(ctx context.Context, record slog.Record) error {
	return r.target().Handle(ctx, record)
}
func (r relay) WithAttrs(attrs []slog.Attr) slog.Handler { return r.target().WithAttrs(attrs) }
func (r relay) WithGroup(name string) slog.Handler       { return r.target().WithGroup(name) }
