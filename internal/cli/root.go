// Package cli holds fleettui's commands and flags, and starts the console.
package cli

import (
	"context"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/ops"
)

// cli is one run of the program.
type cli struct {
	in          io.Reader
	out, errOut io.Writer
	transport   http.RoundTripper                      // nil is the network
	adjust      func(app.Options) (app.Options, error) // if set, it has the last word on the app's options
	moreJobs    ops.Definitions                        // beside those of app.Jobs

	flags  globalFlags
	parsed bool // cobra has accepted the command line
	// writesConfig lets --config name a file that is not there yet.
	writesConfig bool
}

// The groups of the help page.
const (
	groupView   = "view"
	groupChange = "change"
	groupSetUp  = "set-up"
)

// Main runs the process's command line, and returns its exit code.
func Main(release string) int {
	version = release
	c := &cli{in: os.Stdin, out: os.Stdout, errOut: os.Stderr}
	return c.run(process.WithSignals(context.Background()), os.Args[1:])
}

func (c *cli) run(ctx context.Context, args []string) int {
	c.checkOutput()
	root := c.rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !c.parsed && c.outputError() == nil {
		err = exitf(exitUsage, "%s\nsee `%s --help`", strings.TrimSpace(err.Error()), command.CommandPath())
	}
	err = c.withOutputError(withSignal(ctx, err))
	c.report(err)
	return exitCode(err)
}

func (c *cli) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "fleettui",
		Short: "A console for the machines under your Kubernetes clusters on Azure",
		Long: "With no command, fleettui opens the console. Each action there is also a command.\n" +
			"Every change prints its plan first, and runs as a job that is safe to interrupt.",
		Example:       "  fleettui --demo\n  fleettui get machines --filter phase=NotReady\n  fleettui upgrade prod/apps --max-surge 3 --dry-run",
		Version:       buildInfo().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			c.parsed = true
			return c.flags.output.check(command)
		},
		RunE: c.inSession(func(ctx context.Context, s *session, _ []string) error { return s.console(ctx) }),
	}
	root.SetIn(c.in)
	root.SetOut(c.out)
	root.SetErr(c.errOut)
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetHelpTemplate(helpTemplate)
	c.flags.bind(root)

	addGroup(root, groupView, "Look:", c.getCommand(), c.describeCommand(), c.jobCommand())
	addGroup(root, groupChange, "Change:", c.changeCommands()...)
	addGroup(root, groupSetUp, "Set up:", c.doctorCommand(), c.configCommand(), c.simCommand(), c.versionCommand())
	root.SetHelpCommandGroupID(groupSetUp)
	root.SetCompletionCommandGroupID(groupSetUp)
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.HasSubCommands() {
			requireSubcommand(command)
		}
	}
	return root
}

func addGroup(root *cobra.Command, id, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: id, Title: title})
	for _, command := range commands {
		command.GroupID = id
		root.AddCommand(command)
	}
}
