// Package termtest runs a program in a pseudo-terminal and emulates the screen,
// so that a test can press keys and read what a user would see.
package termtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Terminal is a program and its screen. It is safe for concurrent use.
type Terminal struct {
	cmd     *exec.Cmd
	pty     *os.File
	exited  chan struct{} // closed once the program has ended
	drained chan struct{} // closed once its output has ended

	mu       sync.Mutex
	emulator *vt.Emulator
	changed  chan struct{} // closed and replaced at each change of the screen
}

// Start runs cmd in a terminal of that size. TERM is xterm-256color unless
// cmd.Env sets it. The caller must call Close.
func Start(cmd *exec.Cmd, columns, rows int) (*Terminal, error) {
	const term = "TERM=xterm-256color"
	if cmd.Env == nil {
		cmd.Env = append(os.Environ(), term)
	} else {
		cmd.Env = append([]string{term}, cmd.Env...)
	}
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)})
	if err != nil {
		return nil, fmt.Errorf("starting %s in a terminal: %w", cmd.Path, err)
	}
	t := &Terminal{
		cmd:      cmd,
		pty:      file,
		exited:   make(chan struct{}),
		drained:  make(chan struct{}),
		emulator: vt.NewEmulator(columns, rows),
		changed:  make(chan struct{}),
	}
	go t.render()
	go t.answerQueries()
	go func() {
		_ = cmd.Wait()
		close(t.exited)
	}()
	return t, nil
}

func (t *Terminal) render() {
	defer close(t.drained)
	buffer := make([]byte, 64<<10)
	for {
		n, err := t.pty.Read(buffer)
		t.update(func() { _, _ = t.emulator.Write(buffer[:n]) })
		if err != nil {
			// This ends answerQueries. The emulator's own Close would race with it.
			_ = t.emulator.InputPipe().(io.Closer).Close()
			return
		}
	}
}

// answerQueries passes on the emulator's replies, such as its background
// colour. The emulator blocks until each is read, so it reads to the end.
func (t *Terminal) answerQueries() {
	_, _ = io.Copy(t.pty, t.emulator)
	_, _ = io.Copy(io.Discard, t.emulator)
}

func (t *Terminal) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	close(t.changed)
	t.changed = make(chan struct{})
}

// Screen is the text on the screen, a line to a row.
func (t *Terminal) Screen() string {
	screen, _ := t.snapshot()
	return screen
}

// Styled is Screen with its colours, as escape sequences.
func (t *Terminal) Styled() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.Render()
}

// AltScreen reports whether the program has the alternate screen switched on.
func (t *Terminal) AltScreen() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.IsAltScreen()
}

func (t *Terminal) snapshot() (screen string, changed <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.String(), t.changed
}

// WaitFor returns once text is on the screen. Its error shows the screen.
func (t *Terminal) WaitFor(ctx context.Context, text string) error {
	if err := t.WaitUntil(ctx, func(screen string) bool { return strings.Contains(screen, text) }); err != nil {
		return fmt.Errorf("waiting for %q: %w", text, err)
	}
	return nil
}

// WaitUntil returns once the screen satisfies done. It fails, showing the
// screen, if ctx or the program's output ends first.
func (t *Terminal) WaitUntil(ctx context.Context, done func(screen string) bool) error {
	var failure error
	for {
		screen, changed := t.snapshot()
		if done(screen) {
			return nil
		}
		if failure != nil {
			return fmt.Errorf("%w; the screen shows:\n%s", failure, strings.TrimRight(screen, " \n"))
		}
		select {
		case <-changed:
		case <-t.drained:
			failure = errors.New("the program ended")
		case <-ctx.Done():
			failure = ctx.Err()
		}
	}
}

// Send types text as it stands.
func (t *Terminal) Send(text string) error {
	_, err := t.pty.WriteString(text)
	return err
}

// Press presses keys in turn. A key is one character, or a name such as
// "enter", "esc", "down" or "ctrl+d".
func (t *Terminal) Press(keys ...string) error {
	for _, key := range keys {
		sequence, err := encodeKey(key)
		if err != nil {
			return err
		}
		if err := t.Send(sequence); err != nil {
			return err
		}
	}
	return nil
}

// Resize changes the terminal's size and tells the program.
func (t *Terminal) Resize(columns, rows int) error {
	t.update(func() { t.emulator.Resize(columns, rows) })
	return pty.Setsize(t.pty, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)})
}

// Process is the running program, for its ID or to send it a signal.
func (t *Terminal) Process() *os.Process { return t.cmd.Process }

// Wait returns the program's exit code once it ends, or -1 if a signal ended it.
func (t *Terminal) Wait(ctx context.Context) (int, error) {
	for _, ended := range []chan struct{}{t.exited, t.drained} {
		select {
		case <-ended:
		case <-ctx.Done():
			return 0, fmt.Errorf("waiting for the program to end: %w; the screen shows:\n%s", ctx.Err(), t.Screen())
		}
	}
	return t.cmd.ProcessState.ExitCode(), nil
}

// Close kills the program if it is still running, and closes the terminal.
func (t *Terminal) Close() {
	_ = t.cmd.Process.Kill()
	<-t.exited
	_ = t.pty.Close()
}
