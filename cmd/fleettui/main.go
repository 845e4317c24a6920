// Command fleettui is a terminal console for the machines under Kubernetes clusters on Azure.
package main

import (
	"os"
	"runtime/debug"

	"github.com/fleettui/fleettui/internal/cli"
)

// gcPercent trades a little CPU while a large cluster loads for a peak of memory a fifth lower than Go's default gives.
const gcPercent = 60

// version is set by a release build, with -ldflags "-X main.version=v1.2.3".
var version string

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	os.Exit(cli.Main(version))
}
