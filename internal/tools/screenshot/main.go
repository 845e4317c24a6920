// Command screenshot draws the README's picture: it runs the demo in a
// pseudo-terminal, starts an upgrade by keys, and writes that screen as SVG.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/testing/termtest"
)

const columns, rows = 150, 36

// script is what to type, each with the pattern that shows it has had its effect.
var script = []struct{ keys, until string }{
	{"", `44 orphans`},
	{":upgrade prod-eus2/apps --max-surge 25%\r", `Max surge`},
	{"\r\r", `Press y`},
	{"y", `Started job`},
	{"", `(?s)░ [3-9]/\d+ .*draining`},
}

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: screenshot FLEETTUI_BINARY OUTPUT.svg")
		os.Exit(2)
	}
	if err := shoot(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

func shoot(binary, path string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	demo := exec.Command(binary, "--demo", "--theme", "dark")
	demo.Env = []string{"LANG=C.UTF-8", "COLORTERM=truecolor"}
	terminal, err := termtest.Start(demo, columns, rows)
	if err != nil {
		return err
	}
	defer terminal.Close()
	for _, step := range script {
		if err := terminal.Send(step.keys); err != nil {
			return err
		}
		if err := terminal.WaitUntil(ctx, regexp.MustCompile(step.until).MatchString); err != nil {
			return fmt.Errorf("waiting for %s: %w", step.until, err)
		}
	}
	screen := strings.ReplaceAll(terminal.Styled(), "\r", "")
	// Quitting in good order lets the demo remove its temporary folder.
	if err := terminal.Send("\x03q"); err != nil {
		return err
	}
	if _, err := terminal.Wait(ctx); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(svg(screen, columns, rows)), 0o644)
}
