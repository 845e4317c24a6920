//go:build unix

package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/internal/testing/termtest"
)

// screen is a program in a terminal, whose failures fail the test.
type screen struct {
	*termtest.Terminal
	t *testing.T
}

// patience bounds one wait. Only a failure takes this long, however busy the machine.
const patience = 2 * time.Minute

func inTerminal(t *testing.T, command *exec.Cmd) screen {
	t.Helper()
	terminal, err := termtest.Start(command, 160, 60)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(terminal.Close)
	return screen{terminal, t}
}

func (s screen) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// shows waits for a pattern, and returns its last group.
func (s screen) shows(pattern string) string {
	s.t.Helper()
	var match []string
	expression := regexp.MustCompile(pattern)
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	s.check(s.WaitUntil(ctx, func(screen string) bool {
		match = expression.FindStringSubmatch(screen)
		return match != nil
	}))
	return match[len(match)-1]
}

func (s screen) exits(want int) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	if code, err := s.Wait(ctx); err != nil || code != want {
		s.t.Fatalf("exit %d, %v; want %d\n%s", code, err, want, s.Screen())
	}
}

func TestADeleteWantsItsCountTyped(t *testing.T) {
	for _, answer := range []string{"", "y"} {
		s := inTerminal(t, rig.Command(t, "--demo", "sweep"))
		s.shows("Type their number")
		s.check(s.Send(answer + "\r"))
		s.exits(exitRefused)
	}
	s := inTerminal(t, rig.Command(t, "--demo", "sweep", "--detach"))
	s.check(s.Send(s.shows(`This deletes (\d+) resource.*Type their number`) + "\r"))
	s.shows("jobs end with the process")
	s.shows(`\[[#-]{30}\] \d+/\d+`)
	s.check(s.Press("ctrl+c"))
	s.exits(exitInterrupted)
}

func TestEachConsentIsTypedApart(t *testing.T) {
	listed := rig.Launch(t, rig.Command(t, "--demo", "get", "orphans", "--filter=unproven=yes", "-ojson"))().Exits(exitDone)
	s := inTerminal(t, rig.Command(t, "--demo", "sweep", "--unproven", rig.Decode[printedList](listed).column("id")[0]))
	s.check(s.Send(s.shows(`This deletes (\d+) resource.*Type their number`) + "\r"))
	s.shows(`Type \S+ to accept`)
	s.check(s.Send("y\r"))
	s.exits(exitRefused)
}

func TestConsoleServesMetricsAndLeavesTheTerminalAsItWas(t *testing.T) {
	command := rig.Command(t, "--demo", "--metrics-addr=127.0.0.1:0")
	stderr, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = stderr.Close(), writer.Close() }()
	command.Stderr = writer
	s := inTerminal(t, command)
	var url string
	_, err = fmt.Fscanf(stderr, "Serving metrics at %s\n", &url)
	s.check(err)
	s.shows(`Running|running`)

	response, err := http.Get(url)
	s.check(err)
	defer func() { _ = response.Body.Close() }()
	if body, _ := io.ReadAll(response.Body); !regexp.MustCompile(`fleettui_machines\{.*phase="Running"`).Match(body) {
		t.Errorf("metrics:\n%s", body)
	}
	s.check(s.Process().Signal(syscall.SIGTERM))
	s.exits(exitInterrupted)
	if s.AltScreen() {
		t.Error("the alternate screen is still on")
	}
}

// crashInConsole sets the terminal up as the console does, and panics where no deferred call of ours can run.
func crashInConsole() {
	release := process.GuardTerminal()
	defer release()
	if _, err := term.MakeRaw(0); err != nil {
		panic(err)
	}
	fmt.Print(ansi.SetModeAltScreenSaveCursor + ansi.HideCursor)
	go func() { panic("out of the blue") }()
	select {}
}

func TestAPanicInAnyGoroutineRestoresTheTerminal(t *testing.T) {
	const crashVariable = "FLEETTUI_TEST_CRASH"
	if os.Getenv(crashVariable) != "" {
		crashInConsole()
	}
	const script = `before=$(stty -g); "$0" -test.run=$1; until [ "$(stty -g)" = "$before" ]; do :; done; printf '\nsettings restored\n'; read done`
	shell := exec.Command("sh", "-c", script, os.Args[0], t.Name())
	shell.Env = append(os.Environ(), crashVariable+"=1", "TMPDIR="+t.TempDir())
	s := inTerminal(t, shell)
	s.shows("settings restored")
	s.shows(`(?m)^panic: out of the blue`)
	if s.AltScreen() {
		t.Error("the alternate screen is still on")
	}
}
