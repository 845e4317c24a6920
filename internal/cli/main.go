// Package cli holds fleettui's commands and flags, and starts the console.
package cli

import (
	"context"
	"os"
)

// Main runs the process's command line, and returns its exit code.
func Main(release string) int {
	version = release
	c := &cli{in: os.Stdin, out: os.Stdout, errOut: os.Stderr}
	return c.run(withSignals(context.Background()), os.Args[1:])
}
