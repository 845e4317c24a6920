package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/describe"
)

func (c *cli) describeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "describe MACHINE|POOL|CLUSTER",
		Short:   "Say why a machine, pool or cluster is unwell, and what happened to it",
		Long:    describeHelp,
		Example: "  fleettui describe aks-apps-12345678-vmss000003\n  fleettui describe prod/apps\n  fleettui describe prod/ -o json",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: c.inSession(func(ctx context.Context, s *session, args []string) error { return s.describe(ctx, args[0]) }),
	}
}

func (s *session) describe(ctx context.Context, name string) error {
	if err := s.needFleet(); err != nil {
		return err
	}
	sources, err := s.app.Load(ctx, model.CauseFeeds...)
	if err != nil {
		return err
	}
	s.app.AwaitHealth(ctx)
	fleet := s.app.Store.Snapshot()
	target, err := describe.Find(fleet, name)
	if err != nil {
		return err
	}
	history := s.app.History().Read(ctx, target)
	if err := context.Cause(ctx); err != nil {
		return err
	}
	now := time.Now()
	report := describe.Build(fleet, target, history, s.app.Engine.Jobs(), now)
	switch {
	case s.flags.output.isObject():
		err = s.printValue(report)
	case s.flags.output.structured():
		err = s.printCSV(&ops.Table{Columns: []string{"time", "source", "text", "actor"}, Rows: model.Map(report.Timeline, func(e describe.Entry) []string {
			return []string{e.Time.Format(time.RFC3339), e.Source, e.Text, e.Actor}
		})})
	default:
		err = printReport(s.out, report, now)
	}
	// Health and history only add detail, so only a source that lists the machines makes it fail.
	return cmp.Or(err, sourcesError(describe.Needed(sources, target)))
}

func printReport(out io.Writer, r *describe.Report, now time.Time) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if r.First() == nil {
		fmt.Fprintln(w, "Cause:\tNone. No source that was read says that anything is wrong.")
	}
	for _, f := range slices.Concat([]*describe.Finding{r.Cause}, r.Others, []*describe.Finding{r.Unexplained}) {
		if f == nil {
			continue
		}
		left := ""
		if f.Due.After(now) {
			left = " That is in " + model.Short(f.Due.Sub(now)) + "."
		}
		fmt.Fprintf(w, "Cause:\t%s%s\nRemedy:\t%s\n", f.Text, left, f.Remedy)
	}
	for _, source := range r.Unread() {
		fmt.Fprintf(w, "Not read:\t%s (%s)\n", source.Name, strings.TrimSuffix(string(source.State)+": "+source.Error, ": "))
	}
	fmt.Fprintf(w, "Name:\t%s (%s)\nState:\t%s\n\nTimeline (UTC):\n", r.Name, strings.TrimSuffix(r.Kind+" in "+r.Cluster, " in "+r.Name), r.State)
	if r.Omitted > 0 {
		fmt.Fprintf(w, "  %d older entries are left out.\n", r.Omitted)
	} else if len(r.Timeline) == 0 {
		fmt.Fprintln(w, "  No source that was read has an entry.")
	}
	for _, e := range r.Timeline {
		fmt.Fprintf(w, "  %s\t%s\t%s\n", e.Time.Format(time.DateTime), e.Source, e.Words())
	}
	if len(r.Pods) > 0 {
		fmt.Fprintln(w, "\nPods:")
	}
	for _, pod := range r.Pods {
		fmt.Fprintf(w, "  %s\t%s\n", pod.Name, pod.State)
	}
	return w.Flush()
}

func readChanges(ctx context.Context, s *session) ([]*describe.Change, []model.Source, error) {
	clusters, sources, err := fromFleet(model.MachineFeeds, func(s *model.Snapshot) []*model.Cluster { return s.Clusters })(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	if s.flags.noAzure {
		s.notef("With --no-azure, the Activity Log is not read.")
	}
	changes, read := s.app.History().Changes(ctx, clusters)
	return changes, append(sources, read...), context.Cause(ctx)
}
