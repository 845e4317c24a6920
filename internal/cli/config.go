package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui"
)

func (c *cli) configCommand() *cobra.Command {
	parent := &cobra.Command{Use: "config", Short: "Write or check the config file"}
	var dryRun bool
	initialize := &cobra.Command{
		Use:   "init",
		Short: "Write a commented config from the clusters that can be found",
		Long:  "It writes to --config, or to the default path, and never over a file. With --demo it prints the config instead.",
		Args:  takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			dryRun, c.writesConfig, c.flags.readOnly = dryRun || c.flags.demo, true, true
			if _, err := os.Lstat(c.configPath()); err == nil && !dryRun {
				return existingConfig(c.configPath())
			}
			return c.withSession(command.Context(), func(s *session) error { return s.initConfig(command.Context(), dryRun) })
		},
	}
	initialize.Flags().BoolVar(&dryRun, "dry-run", false, "print the config, and write nothing")
	parent.AddCommand(initialize, &cobra.Command{
		Use:   "check [FILE]",
		Short: "Check a config file, and give the line of each mistake",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return c.checkConfig(append(args, c.configPath())[0])
		},
	})
	return parent
}

func (s *session) initConfig(ctx context.Context, dryRun bool) error {
	sources, err := s.app.Load(ctx, model.MachineFeeds...)
	if err != nil {
		return err
	}
	if err := sourcesError(sources); err != nil {
		s.report(fmt.Errorf("the config may leave clusters out: %w", err))
	}
	found := config.Found{Cloud: s.config.Azure.Cloud, Clusters: s.app.Store.Snapshot().Clusters}
	if s.app.Azure != nil {
		subscriptions, _ := s.app.Azure.Subscriptions(ctx) // they are only listed in a comment
		for _, subscription := range subscriptions {
			found.Subscriptions = append(found.Subscriptions, config.Subscription{ID: subscription.ID, Name: subscription.Name})
		}
	}
	text := config.Render(found)
	if dryRun {
		_, err := s.out.Write(text)
		return err
	}
	path := s.configPath()
	if err := writeNew(path, text); errors.Is(err, fs.ErrExist) {
		return existingConfig(path)
	} else if err != nil {
		return fmt.Errorf("cannot write the config: %w; name another path with --config", err)
	}
	fmt.Fprintf(s.out, "Wrote %s, with %s.\n", path, model.Count(len(found.Clusters), "cluster"))
	return nil
}

func existingConfig(path string) error {
	return exitf(exitRefused, "%s exists, and was left as it is; name a new file with --config, or print one with --dry-run", path)
}

func (c *cli) checkConfig(path string) error {
	settings, err := config.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return missingConfig(path)
	}
	if err != nil {
		return badInput(err)
	}
	_, themeErr := loadTheme(settings.Theme)
	_, azureErr := azure.New(app.AzureOptions(settings))
	if err := errors.Join(themeErr, azureErr, ui.CheckKeys(c.jobs(), settings.Keys, settings.UserCommands()...), ui.CheckColumns(settings.Columns)); err != nil {
		return ops.Usagef("%s: %v", path, err)
	}
	pools := 0
	for _, spec := range settings.Specs() {
		pools += len(spec.Pools)
	}
	fmt.Fprintf(c.out, "%s is valid: %s, %s.\n", path, model.Count(len(settings.Specs()), "cluster"), model.Count(pools, "declared pool"))
	return nil
}
