package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// The exit codes.
const (
	exitDone           = 0
	exitFailed         = 1
	exitUsage          = 2
	exitRefused        = 3
	exitUnexpectedRows = 4 // of `get --expect-none`
	exitInterrupted    = process.ExitInterrupted
)

// exitError ends the program with a code that the error alone would not give.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return e.err.Error() }
func (e *exitError) Unwrap() error { return e.err }

func exitf(code int, format string, args ...any) error {
	return &exitError{code, fmt.Errorf(format, args...)}
}

// badInput marks a mistake in the flags or in a file that the user gave.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{exitUsage, err}
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	_, usage := errors.AsType[*ops.UsageError](err)
	_, unknownName := errors.AsType[*model.NameError](err)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, process.ErrInterrupted), errors.Is(err, process.ErrHungUp):
		return exitInterrupted
	case usage, unknownName:
		return exitUsage
	case ops.IsRefusal(err):
		return exitRefused
	}
	return exitFailed
}

// report prints an error, unless it only says that the reader of our output has had enough.
func (c *cli) report(err error) {
	if err == nil || errors.Is(errors.Unwrap(err), syscall.EPIPE) {
		return
	}
	prefix := "fleettui: "
	for line := range strings.Lines(strings.TrimSpace(err.Error())) {
		fmt.Fprintln(c.errOut, prefix+model.Clean(strings.TrimRight(line, "\n")))
		prefix = "  "
	}
}

// notef tells the user something that is no part of the command's output.
func (c *cli) notef(format string, args ...any) {
	fmt.Fprintln(c.errOut, model.Clean(fmt.Sprintf(format, args...)))
}

// noteIfSlow is notef for a wait that lasts. Call over when it ends, before anything else is printed.
func (c *cli) noteIfSlow(format string, args ...any) (over func()) {
	const patience = 2 * time.Second
	noted := make(chan struct{})
	timer := time.AfterFunc(patience, func() {
		defer close(noted)
		c.notef(format, args...)
	})
	return func() {
		if !timer.Stop() {
			<-noted
		}
	}
}

// withSignal names the signal, in place of the error of whichever read it cut short.
func withSignal(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) && exitCode(err) == exitFailed {
		return context.Cause(ctx)
	}
	return err
}
