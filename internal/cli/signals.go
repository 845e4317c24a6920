package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// The causes with which a signal ends the command's context.
var (
	errInterrupted = errors.New("interrupted")
	errHungUp      = errors.New("the terminal hung up")
)

// withSignals ends the context at the first signal. A second interrupt ends the process at once.
func withSignals(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 4)
	// With SIGPIPE caught, a reader that goes away fails a write and does not kill a job.
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		for received := range signals {
			switch {
			case received == syscall.SIGPIPE:
			case received == syscall.SIGHUP:
				cancel(errHungUp)
			case received == os.Interrupt && errors.Is(context.Cause(ctx), errInterrupted):
				os.Exit(exitInterrupted)
			default:
				cancel(errInterrupted)
			}
		}
	}()
	return ctx
}
