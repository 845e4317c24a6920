package cli

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"

	"github.com/fleettui/fleettui/internal/process"
)

// checkedOutput keeps the first failure to write, so that no command can lose its output and succeed.
type checkedOutput struct {
	to  io.Writer
	mu  sync.Mutex
	err error
}

func (o *checkedOutput) Write(data []byte) (int, error) {
	n, err := o.to.Write(data)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		o.err = err
	}
	return n, err
}

// checkOutput wraps stdout. A terminal is left as it is, since displays need its file.
func (c *cli) checkOutput() {
	if !process.IsTerminal(c.out) {
		c.out = &checkedOutput{to: c.out}
	}
}

// outputError is the first failure to write to stdout, or nil.
func (c *cli) outputError() error {
	out, checked := c.out.(*checkedOutput)
	if !checked {
		return nil
	}
	out.mu.Lock()
	defer out.mu.Unlock()
	return out.err
}

// withOutputError makes a command whose output was lost fail, whatever else it found. Only an interruption outranks that.
func (c *cli) withOutputError(err error) error {
	lost := c.outputError()
	switch {
	case lost == nil || exitCode(err) == exitInterrupted:
		return err
	case errors.Is(lost, syscall.EPIPE) && (err == nil || errors.Is(err, lost)):
		return &exitError{exitFailed, lost} // the reader has had enough, which report keeps quiet about
	case errors.Is(err, lost):
		err = nil
	}
	return &exitError{exitFailed, errors.Join(err, fmt.Errorf("the output could not be written: %w; free some space, or send it elsewhere", lost))}
}
