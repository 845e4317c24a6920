// Command fleettui is a terminal console for the machines under Kubernetes clusters on Azure.
package main

import (
	"context"
	"os"
	"runtime/debug"
)

// gcPercent trades a little CPU while a large cluster loads for a peak of memory a fifth lower than Go's default gives.
const gcPercent = 60

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	c := &cli{in: os.Stdin, out: os.Stdout, errOut: os.Stderr}
	os.Exit(c.run(withSignals(context.Background()), os.Args[1:]))
}
