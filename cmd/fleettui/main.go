// Command fleettui is a terminal console for the machines under Kubernetes clusters on Azure.
package main

import (
	"os"
	"runtime/debug"

	"github.com/fleettui/fleettui/internal/cli"
	"github.com/fleettui/fleettui/ui"
)

// version is set by a release build, with -ldflags "-X main.version=v1.2.3".
var version string

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(ui.GCPercent)
	}
	os.Exit(cli.Main(version))
}
