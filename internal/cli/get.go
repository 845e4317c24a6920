package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/pending"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops/describe"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ops/workload"
)

// getFlags say which rows and columns are printed.
type getFlags struct {
	filters   []string
	sort      string
	columns   []string
	selectors []string

	noHeaders, watch, expectNone bool
	timeout                      time.Duration
}

// reader reads the rows of a list, and the sources on which they rest.
type reader[R any] func(context.Context, *session) ([]R, []model.Source, error)

func (c *cli) getCommand() *cobra.Command {
	get := &cobra.Command{
		Use:   "get",
		Short: "List clusters, pools, machines, orphans, images, versions, capacity, problems, pending pods, budgets, changes or jobs",
		Long: "With -o json or yaml it prints one object, with the rows under items and the state of each source under sources.\n" +
			"If a source has failed, or a filter cannot judge a row, it prints the rest and exits with 1. docs/filters.md describes filters.",
		Example: "  fleettui get machines --filter 'phase=NotReady zone=2' --sort -age\n  fleettui get orphans -o csv\n" +
			"  fleettui get problems --filter 'severity>=warning' --expect-none -o markdown",
	}
	var flags getFlags
	get.PersistentFlags().Var(option.WholeStrings(&flags.filters), "filter", "print only the rows that match this `filter`; repeats")
	get.PersistentFlags().StringVar(&flags.sort, "sort", "", "sort by this `column`; a leading - reverses the order")
	get.PersistentFlags().Var(option.Strings(&flags.columns), "column", "add a `column`: label:KEY, tag:NAME, or one of the wide view; repeats")
	get.PersistentFlags().VarP(option.WholeStrings(&flags.selectors), "selector", "l", "print only the rows whose labels meet this `selector`")
	get.PersistentFlags().BoolVar(&flags.noHeaders, "no-headers", false, "leave out the column headings")
	get.PersistentFlags().BoolVar(&flags.expectNone, "expect-none", false, "exit with 4 if any row is printed; an incomplete answer is still 1")
	get.PersistentFlags().BoolVarP(&flags.watch, "watch", "w", false, "go on printing the rows that change, until interrupted or --timeout")
	get.PersistentFlags().Var(option.Duration(&flags.timeout), "timeout", "after this `duration`, print what has been read and exit with 1; ends a --watch")

	get.AddCommand(
		list(c, &flags, "clusters", "List clusters", table.Clusters, fromFleet(model.WithPrices(model.PodFeeds), func(s *model.Snapshot) []*model.Cluster { return s.Clusters })),
		list(c, &flags, "pools", "List pools, with their kinds", table.Pools, fromFleet(model.WithPrices(model.PodFeeds), (*model.Snapshot).Pools)),
		list(c, &flags, "machines", "List machines, as Azure and the clusters see them", table.Machines, fromFleet(model.WithPrices(model.HealthFeeds), (*model.Snapshot).Machines), "nodes"),
		list(c, &flags, "orphans", "List what seems to belong to no machine, with verdicts", table.Orphans, readOrphans),
		list(c, &flags, "images", "List each pool's image against the latest", table.Images, readImages),
		list(c, &flags, "versions", "List each cluster's Kubernetes versions, upgrades and end of support", table.Versions, readVersions),
		list(c, &flags, "capacity", "List subnet addresses, vCPU quota and the sizes that are out of stock", table.Capacity,
			fromFleet(model.CapacityFeeds, diagnose.Rooms)),
		list(c, &flags, "problems", "List what is wrong, worst first", table.Problems, readProblemsWithJobs),
		list(c, &flags, "pending", "List the pods that have no node, by workload and reason, with the cause", pending.Table, readPending),
		list(c, &flags, "budgets", "List PodDisruptionBudgets, and whether each lets a drain through", workload.BudgetTable, readBudgets, "pdb", "pdbs"),
		list(c, &flags, "changes", "List who did what to clusters, pools and machines, newest first", describe.ChangeTable, atMostEvery(describe.RereadAfter, readChanges)),
		getJobsCommand(c, &flags),
	)
	return get
}

func list[R any](c *cli, flags *getFlags, name, short string, base *table.Table[R], read reader[R], aliases ...string) *cobra.Command {
	if singular, plural := strings.CutSuffix(name, "s"); plural {
		aliases = append(aliases, singular)
	}
	return &cobra.Command{
		Use: name, Short: short, Long: listHelp[name], Annotations: map[string]string{takesEveryFormat: "yes"}, Aliases: aliases, ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("get %s takes no argument; to pick rows, use --filter %q", name, args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			return printList(command.Context(), c, flags, base, read)
		},
	}
}

// fromFleet reads the feeds, and surveys orphans if they include all that a survey takes.
func fromFleet[R any](feeds []model.Feed, rows func(*model.Snapshot) []R) reader[R] {
	return func(ctx context.Context, s *session) ([]R, []model.Source, error) {
		if err := s.needFleet(); err != nil {
			return nil, nil, err
		}
		if s.flags.noAzure && slices.Contains(feeds, model.FeedDisks) {
			s.notef("With --no-azure, orphans and capacity are not known.")
		}
		sources, err := s.app.Load(ctx, slices.DeleteFunc(slices.Clone(feeds), func(feed model.Feed) bool { return slices.Contains(s.unneeded, feed) })...)
		if err == nil && slices.Contains(feeds, model.FeedDisks) {
			var orphans []*model.Orphan
			orphans, err = s.app.Orphans(ctx)
			if at := slices.IndexFunc(orphans, func(o *model.Orphan) bool { return o.Failure != "" }); at >= 0 {
				sources = append(sources, model.Source{Context: "orphans", Feed: "verdicts", State: model.SourcePartial, Error: orphans[at].Failure})
			}
		}
		return rows(s.app.Store.Snapshot()), sources, err
	}
}

// readOrphans prices them last, since only the survey says which there are.
func readOrphans(ctx context.Context, s *session) ([]*model.Orphan, []model.Source, error) {
	orphansOf := func(snapshot *model.Snapshot) []*model.Orphan { return snapshot.Orphans }
	_, sources, err := fromFleet(model.OrphanFeeds, orphansOf)(ctx, s)
	if err == nil {
		s.app.PriceOrphans(ctx)
	}
	return orphansOf(s.app.Store.Snapshot()), sources, err
}

// readImages also rests on the latest image of a pinned pool, which no other list needs.
func readImages(ctx context.Context, s *session) ([]*model.Pool, []model.Source, error) {
	pools, sources, err := fromFleet(model.MachineFeeds, (*model.Snapshot).Pools)(ctx, s)
	if at := slices.IndexFunc(pools, func(p *model.Pool) bool { return p.ImageDenied && !p.Follows }); at >= 0 {
		sources = append(sources, model.Source{Context: "images", Feed: "latest", State: model.SourcePartial, Error: "pool " + pools[at].String() + ": " + pools[at].ImageProblem})
	}
	return pools, sources, err
}

// readVersions rests on what AKS offers. Without Azure's notices it still has the calendar's dates.
func readVersions(ctx context.Context, s *session) ([]*diagnose.Versions, []model.Source, error) {
	_, sources, err := fromFleet(model.MachineFeeds, (*model.Snapshot).Pools)(ctx, s)
	if err == nil {
		details := s.app.LoadDetails(ctx, model.VersionFeeds...)
		sources = append(sources, slices.DeleteFunc(details, func(source model.Source) bool { return source.Feed != model.FeedVersions })...)
	}
	return diagnose.AllVersions(s.app.Store.Snapshot()), sources, cmp.Or(err, context.Cause(ctx))
}

func readJobs(_ context.Context, s *session) ([]*present.JobRow, []model.Source, error) {
	listing := s.app.Engine.Jobs()
	source := model.Source{Context: "local", Feed: "jobs", State: model.SourceLive, Updated: time.Now()}
	if err := errors.Join(listing.Unreadable...); err != nil {
		source.State, source.Error = model.SourcePartial, err.Error()
	}
	return present.LocalJobs(listing), []model.Source{source}, nil
}

// sourcesError names the sources that are not live. Those that share a cause share a line.
func sourcesError(sources []model.Source) error {
	var causes []string
	names := map[string][]string{}
	for _, source := range sources {
		if source.State == model.SourceLive {
			continue
		}
		cause := fmt.Sprintf("%s: %s", source.State, cmp.Or(source.Error, "it did not finish in time"))
		if names[cause] == nil {
			causes = append(causes, cause)
		}
		names[cause] = append(names[cause], source.Name())
	}
	var lines []error
	for _, cause := range causes {
		lines = append(lines, fmt.Errorf("%s: %s", model.List(names[cause], 2), cause))
	}
	return errors.Join(lines...)
}
