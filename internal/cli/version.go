package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/internal/config"
)

// version is a release build's, or "".
var version string

type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func buildInfo() build {
	b := build{Version: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = cmp.Or(version, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				b.Commit = setting.Value
			}
		}
	}
	return b
}

func (b build) String() string {
	commit := ""
	if b.Commit != "" {
		commit = fmt.Sprintf("commit %.12s, ", b.Commit)
	}
	return fmt.Sprintf("fleettui %s (%s%s, %s)", cmp.Or(b.Version, "(devel)"), commit, b.Go, b.Platform)
}

func (c *cli) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of this build", Args: takes(),
		RunE: func(*cobra.Command, []string) error {
			// A config that was named is checked, as by every command. The default one must not hide the version.
			if c.flags.config != "" {
				if _, err := config.Load(c.flags.config); err != nil {
					return badInput(err)
				}
			}
			if c.flags.output.isObject() {
				return c.printValue(buildInfo())
			}
			_, err := fmt.Fprintln(c.out, buildInfo())
			return err
		},
	}
}
