// Package process is what a command needs of its operating system: signals, the
// terminal and its rescue after a crash, and a session for a background process.
package process

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// The causes with which a signal ends the command's context.
var (
	ErrInterrupted = errors.New("interrupted")
	ErrHungUp      = errors.New("the terminal hung up")
)

// ExitInterrupted is the exit code after a signal, as shells report one for Ctrl-C.
const ExitInterrupted = 130

// WithSignals ends the context at the first signal. A second interrupt ends the process at once.
func WithSignals(parent context.Context) context.Context {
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
			case received == syscall.SIGPIPE, received == os.Interrupt && guestHasTerminal.Load():
			case received == syscall.SIGHUP:
				cancel(ErrHungUp)
			case received == os.Interrupt && errors.Is(context.Cause(ctx), ErrInterrupted):
				os.Exit(ExitInterrupted)
			default:
				cancel(ErrInterrupted)
			}
		}
	}()
	return ctx
}
