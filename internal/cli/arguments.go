package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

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
