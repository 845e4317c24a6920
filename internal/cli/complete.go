package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
)

const completionLimit = 15 * time.Second

// completeLookups has the shell complete a flag such as --size with what the console's form suggests.
func (c *cli) completeLookups(command *cobra.Command, job ops.Definition) {
	for _, o := range job.Draft(nil).Options {
		if !o.Lookup {
			continue
		}
		_ = command.RegisterFlagCompletionFunc(o.Flag(), func(command *cobra.Command, names []string, typed string) ([]string, cobra.ShellCompDirective) {
			found, err := c.suggest(command, job, names, o.Name)
			if err != nil {
				cobra.CompDebugln(err.Error(), false)
			}
			return completions(found, typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		}) // the command has that flag, and nothing else completes it
	}
}

// suggest makes a request of the flags that have been typed so far.
func (c *cli) suggest(command *cobra.Command, job ops.Definition, names []string, name string) (found option.Suggestions, err error) {
	draft := job.Draft(nil)
	if err := draft.Names.Replace(names...); err != nil || len(names) == 0 {
		return found, err
	}
	for _, o := range draft.Options {
		if flag := command.Flags().Lookup(o.Flag()); flag != nil {
			if typed, ours := flag.Value.(*option.Value); ours {
				_ = o.Value.Replace(typed.Texts()...) // they have passed this parser
			}
		}
	}
	ctx, cancel := context.WithTimeout(command.Context(), completionLimit)
	defer cancel()
	err = c.withSession(ctx, func(s *session) (err error) {
		found, err = s.app.Suggest(ctx, draft.Request(), name)
		return err
	})
	return found, err
}

func completions(found option.Suggestions, typed string) (choices []string) {
	for _, row := range found.Rows {
		var facts []string
		for i, cell := range row[1:] {
			facts = append(facts, found.Columns[1+i]+" "+cell)
		}
		if strings.HasPrefix(strings.ToLower(row[0]), strings.ToLower(typed)) {
			choices = append(choices, cobra.CompletionWithDesc(model.Clean(row[0]), model.Clean(strings.Join(facts, ", "))))
		}
	}
	return choices
}
