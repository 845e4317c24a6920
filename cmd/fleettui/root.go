package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// cli is one run of the program.
type cli struct {
	in          io.Reader
	out, errOut io.Writer
	transport   http.RoundTripper // nil is the network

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

func (c *cli) run(ctx context.Context, args []string) int {
	root := c.rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	command, err := root.ExecuteContextC(ctx)
	if err != nil && !c.parsed {
		err = exitf(exitUsage, "%s\nsee `%s --help`", strings.TrimSpace(err.Error()), command.CommandPath())
	}
	c.report(err)
	return exitCode(err)
}

func (c *cli) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "fleettui",
		Short: "A console for the machines under your Kubernetes clusters on Azure",
		Long: "With no command, fleettui opens the console. Each action there is also a command.\n" +
			"Every change prints its plan first, and runs as a job that is safe to interrupt.",
		Example:          "  fleettui --demo\n  fleettui get machines --filter phase=NotReady\n  fleettui upgrade prod/apps --max-surge 3 --dry-run",
		Version:          buildInfo().String(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { c.parsed = true },
		RunE:             func(command *cobra.Command, _ []string) error { return c.console(command.Context()) },
	}
	root.SetIn(c.in)
	root.SetOut(c.out)
	root.SetErr(c.errOut)
	root.SetVersionTemplate("{{.Version}}\n")
	c.flags.bind(root)

	addGroup(root, groupView, "Look:", c.getCommand(), c.jobCommand())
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

// requireSubcommand makes a missing or misspelt subcommand an error, where cobra would print help and succeed.
func requireSubcommand(parent *cobra.Command) {
	parent.Args = cobra.ArbitraryArgs
	parent.RunE = func(_ *cobra.Command, args []string) error {
		var names []string
		for _, command := range parent.Commands() {
			if command.IsAvailableCommand() {
				names = append(names, command.Name())
			}
		}
		return notOneOf("`"+parent.CommandPath()+"`", strings.Join(args[:min(len(args), 1)], ""), names)
	}
}

// notOneOf is the error for a word that should have been one of the choices.
func notOneOf(what, word string, choices []string) error {
	list := strings.Join(choices, ", ")
	if word == "" {
		return ops.Usagef("%s takes one of: %s", what, list)
	}
	if nearest := model.Nearest(word, choices); nearest != "" {
		return ops.Usagef("%s has no %q; did you mean %q?", what, word, nearest)
	}
	return ops.Usagef("%s has no %q; it takes one of: %s", what, word, list)
}

// takes accepts exactly the named arguments. A last name that ends in "..." may repeat.
func takes(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s", command.Name(), strings.Join(names[len(args):], " "))
		case len(args) > len(names) && (len(names) == 0 || !strings.HasSuffix(names[len(names)-1], "...")):
			return fmt.Errorf("%s does not take the argument %q", command.Name(), args[len(names)])
		}
		return nil
	}
}

// terminalOf is the stream's file descriptor, if it is a terminal.
func terminalOf[S any](stream S) (fd int, ok bool) {
	file, isFile := any(stream).(*os.File)
	if !isFile {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

func isTerminal[S any](stream S) bool {
	_, ok := terminalOf(stream)
	return ok
}
