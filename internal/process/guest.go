package process

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/fleettui/fleettui/model"
)

const (
	// stopGrace is how long a program has to end once it has been told to.
	stopGrace = 2 * time.Second
	// longestLine is where a line of a stream is broken, to bound memory.
	longestLine = 64 << 10

	resetModes = ansi.ResetModeMouseButtonEvent + ansi.ResetModeMouseAnyEvent + ansi.ResetModeMouseNormal + ansi.ResetModeMouseExtSgr +
		ansi.ResetModeBracketedPaste + ansi.ShowCursor + ansi.ResetStyle
)

// guestHasTerminal says that an interrupt was meant for the guest. Where there are process groups, none reaches us.
var guestHasTerminal atomic.Bool

// Guest is a program that borrows the terminal.
type Guest struct {
	Path      string
	Args, Env []string
	Title     string // printed before its output
	// FullScreen says that there is no output to wait over, unless it fails.
	FullScreen bool
	// Line, if set, makes it a stream that any key ends. It gets no input, and its output is shown as plain text, each line through Line.
	Line func(string) string
}

// Run runs the program to its end, or stops it when ctx ends. The terminal's settings are then as they
// were, whatever it did to them. Neither ctrl+c nor ctrl+z stops this process meanwhile.
func (g Guest) Run(ctx context.Context, in, out *os.File) error {
	terminal := int(in.Fd())
	saved, err := term.GetState(terminal)
	if err != nil {
		return fmt.Errorf("%s needs a terminal: %w", g.Args[0], err)
	}
	defer func() { _ = term.Restore(terminal, saved) }()
	if g.Line != nil {
		return g.stream(ctx, in, out)
	}
	if !g.FullScreen {
		fmt.Fprintf(out, "\n$ %s\n", model.Clean(g.Title))
	}
	command := g.command(ctx)
	command.Stdin, command.Stdout, command.Stderr = in, out, out
	guestHasTerminal.Store(true)
	err = runInForeground(command, terminal)
	_, _ = term.MakeRaw(terminal) // so that a late ctrl+c is only a key
	guestHasTerminal.Store(false)
	fmt.Fprint(out, resetModes)
	if ctx.Err() != nil || wasInterrupted(command.ProcessState) || g.FullScreen && err == nil {
		return nil
	}
	return g.awaitKey(ctx, out, nextKey(in), err)
}

func (g Guest) command(ctx context.Context) *exec.Cmd {
	command := exec.CommandContext(ctx, g.Path)
	command.Args, command.Env, command.WaitDelay = g.Args, g.Env, stopGrace
	return command
}

func (g Guest) stream(ctx context.Context, in, out *os.File) error {
	if _, err := term.MakeRaw(int(in.Fd())); err != nil {
		return err
	}
	fmt.Fprintf(out, "\r\n$ %s\r\nAny key returns to fleettui.\r\n", model.Clean(g.Title))
	running, stop := context.WithCancel(ctx)
	defer stop()
	key := nextKey(in)
	go func() {
		<-key
		stop()
	}()
	output, input := io.Pipe()
	command := g.command(running)
	command.Stdout, command.Stderr = input, input
	ended := make(chan error, 1)
	go func() {
		ended <- runInBackground(command)
		_ = input.Close()
	}()
	for lines := bufio.NewReaderSize(output, longestLine); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			break
		}
		if running.Err() == nil {
			fmt.Fprint(out, g.Line(model.Clean(strings.ReplaceAll(string(line), "\t", "    "))), "\r\n")
		}
	}
	if err := <-ended; running.Err() == nil {
		return g.awaitKey(ctx, out, key, err)
	}
	return nil
}

// nextKey is closed once a key has been read. Its caller must wait for that unless the process is ending, or the key would be lost.
func nextKey(in io.Reader) <-chan struct{} {
	pressed := make(chan struct{})
	go func() {
		defer close(pressed)
		_, _ = in.Read(make([]byte, 256)) // a key may be several bytes
	}()
	return pressed
}

// awaitKey leaves the output on the screen until a key is pressed. It returns the program's failure, in words.
func (g Guest) awaitKey(ctx context.Context, out io.Writer, key <-chan struct{}, err error) error {
	outcome := g.Args[0] + " has ended"
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		err = fmt.Errorf("%s failed: %w", g.Args[0], err)
		outcome = err.Error()
	} else {
		err = nil
	}
	fmt.Fprintf(out, "\r\n%s. Press any key to return to fleettui.", model.Clean(outcome))
	select {
	case <-key:
	case <-ctx.Done():
	}
	fmt.Fprint(out, "\r\n")
	return err
}
