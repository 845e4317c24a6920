package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
)

const takeOverHelp = "take over a colleague's job without asking"

// getJobsCommand is `get jobs`, which --all widens from this machine to the clusters.
func getJobsCommand(c *cli, flags *getFlags) *cobra.Command {
	var all bool
	command := list(c, flags, "jobs", "List the jobs of this machine, newest first", present.CommandJobs, readJobs)
	command.Flags().BoolVarP(&all, "all", "A", false, "add every operator's jobs, from the clusters")
	local := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if all {
			return printList(command.Context(), c, flags, present.TeamJobs, readTeamJobs)
		}
		return local(command, args)
	}
	return command
}

func readTeamJobs(ctx context.Context, s *session) ([]*present.JobRow, []model.Source, error) {
	if err := s.needFleet(); err != nil {
		return nil, nil, err
	}
	sources, err := s.app.ReadTeam(ctx)
	listing := s.app.Engine.AllJobs()
	journals := model.Source{Context: "journals", Feed: "jobs", State: model.SourceLive, Updated: time.Now()}
	if err := errors.Join(listing.Unreadable...); err != nil {
		journals.State, journals.Error = model.SourcePartial, err.Error()
	}
	return present.LocalJobs(listing), append(sources, journals), err
}

// readProblemsWithJobs reads a cluster's jobs only if a colleague runs one there, which may be
// blocked, or if one has left marks, whose remedy depends on whether it can be resumed.
func readProblemsWithJobs(ctx context.Context, s *session) ([]*diagnose.Problem, []model.Source, error) {
	problems, sources, err := readProblems(ctx, s)
	var clusters []model.ClusterRef
	for _, cluster := range s.app.Store.Snapshot().Clusters {
		if slices.ContainsFunc(cluster.Leases, func(l model.Lease) bool { return l.Live(time.Now()) && s.app.Engine.Env().RunsElsewhere(l) }) ||
			slices.ContainsFunc(problems, func(p *diagnose.Problem) bool {
				return p.Cluster == cluster.Name && p.Remedy.Action == diagnose.ActionClearMarks
			}) {
			clusters = append(clusters, cluster.ClusterRef)
		}
	}
	if err != nil || len(clusters) == 0 {
		return problems, sources, err
	}
	for _, source := range s.app.ReadUnfinished(ctx, clusters) {
		if source.Troubled() {
			s.notef("The jobs of context %s were not read, so a colleague's may be blocked there: %s", source.Context, source.Error)
		}
	}
	return s.problemsOf(s.app.Store.Snapshot()), sources, context.Cause(ctx)
}

// takeOver resumes or cancels a job that has no journal here, once its plan has been confirmed.
func (s *session) takeOver(ctx context.Context, status ops.Status, verb ops.Verb, how changeFlags) error {
	if contexts := s.app.WiderView(status); contexts != nil && !s.flags.demo && !status.Owned {
		s.app.Close()
		s.flags.clusters, s.flags.contexts = nil, contexts
		if err := s.wire(ctx); err != nil {
			return err
		}
	}
	planned := s.noteIfSlow("Reading the clusters and pools of job %s, for its plan.", status.ID)
	plan, err := s.app.Plan(ctx, ops.TakeOver{ID: status.ID, Verb: verb})
	planned()
	if err != nil {
		return err
	}
	if starts, err := s.showAndConfirm(ctx, plan, how); !starts || err != nil {
		return errors.Join(err, s.printResult(plan, nil))
	}
	if status, err = s.app.Engine.Status(status.ID); err != nil {
		return err
	}
	if !status.Owned && s.canDetach(how.detach) {
		if _, err := s.app.Engine.Submit(plan); err != nil {
			return ops.Refusing(err)
		}
		return s.detachJob(status.ID)
	}
	if err := s.serveMetrics(); err != nil {
		return err
	}
	if _, err := s.app.Start(plan); err != nil || how.detach && !s.flags.demo {
		return err
	}
	return s.follow(ctx, status.ID, len(status.Log), ops.StateSucceeded, ops.StateCancelled)
}

// handOver returns once the job's process has let go of it and its Leases.
func handOver(ctx context.Context, s *session, status ops.Status, _ []string) error {
	const limit = 30 * time.Second
	if !status.Foreign || status.Owned || status.AwaitsPod || status.State.Final() || status.Home != nil {
		if err := s.app.Send(ctx, status.ID, ops.Control{Verb: ops.VerbHandover}); err != nil {
			return err
		}
	}
	waiting, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("job %s has been told to hand over, and its process has not let go yet", status.ID))
	defer cancel()
	status, err := s.app.Engine.Follow(waiting, status.ID, func(status ops.Status) {
		if status.AwaitsPod {
			cancel()
		}
	})
	if err != nil && !status.AwaitsPod {
		return err
	}
	if status.State.Final() {
		s.notef("Job %s has just %s, so there is nothing to hand over.", status.ID, status.State)
		return nil
	}
	if err := s.app.Engine.CheckShared(ctx, status.ID); err != nil {
		return fmt.Errorf("job %s has stopped, but nobody can take it over: %w%s", status.ID, err, s.nextSteps(status.ID))
	}
	s.notef("Job %s is %s, and holds no Lease. Anyone can go on with: fleettui job resume %[1]s", status.ID, status.State)
	return nil
}

func printIncidentReport(_ context.Context, s *session, status ops.Status, _ []string) error {
	if s.flags.output.structured() && s.flags.output.Format != table.FormatMarkdown {
		return ops.Usagef("a report is Markdown; leave out -o %s, or use `fleettui job show`", s.flags.output.Format)
	}
	_, err := fmt.Fprint(s.out, present.IncidentReport(status, time.Now()))
	return err
}
