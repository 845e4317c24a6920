// Command fleettui is a terminal console for the machines under Kubernetes clusters on Azure.
package main

import (
	"context"
	"os"
)

func main() {
	c := &cli{in: os.Stdin, out: os.Stdout, errOut: os.Stderr}
	os.Exit(c.run(withSignals(context.Background()), os.Args[1:]))
}
