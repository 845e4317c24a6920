//go:build unix

package termtest

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestDrivesAProgram(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	const script = `printf 'stale\033[2J\033[H'; stty size; read name; echo "hello $name"; read _; stty size; exit 3`
	terminal, err := Start(exec.Command("sh", "-c", script), 40, 10)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()

	err = errors.Join(
		terminal.WaitFor(ctx, "10 40"),
		terminal.Send("worl"), terminal.Press("d", "enter"),
		terminal.WaitFor(ctx, "hello world"),
		terminal.Resize(50, 12), terminal.Press("enter"),
		terminal.WaitFor(ctx, "12 50"),
	)
	if err != nil {
		t.Fatal(err)
	}
	if code, err := terminal.Wait(ctx); code != 3 || err != nil {
		t.Errorf("exit code %d, %v", code, err)
	}
	if err := terminal.WaitFor(ctx, "stale"); err == nil || !strings.Contains(err.Error(), "the program ended; the screen shows:\n10 40") {
		t.Errorf("waiting for erased text gave %v", err)
	}
	if err := terminal.Press("escape"); err == nil {
		t.Error("an unknown key was accepted")
	}
}
