package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/present"
)

func (c *cli) jobCommand() *cobra.Command {
	job := &cobra.Command{
		Use:   "job",
		Short: "Show, steer and take over jobs, whoever runs them",
		Long:  jobHelp,
	}
	var follow, yes, detach bool
	logs := c.jobSubcommand("logs ID", "Print a job's log, with each write and its request ID", func(ctx context.Context, s *session, status ops.Status, _ []string) error {
		return s.printJobLog(ctx, status, follow)
	})
	logs.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the job ends")
	resume := c.jobSubcommand("resume ID", "Go on with a paused, failed or interrupted job, to its end", func(ctx context.Context, s *session, status ops.Status, _ []string) error {
		if status.Foreign && !status.State.Final() {
			return s.takeOver(ctx, status, ops.VerbResume, changeFlags{yes: yes, detach: detach})
		}
		if !status.Owned && !status.State.Final() && c.canDetach(detach) && s.app.Writable(ctx, status.Plan) {
			return s.detachJob(status.ID)
		}
		return s.finishJob(ctx, status, ops.VerbResume, !detach || c.flags.demo)
	})
	resume.Flags().BoolVar(&detach, "detach", false, detachHelp)
	cancel := c.jobSubcommand("cancel ID", "Stop a job and undo what can be undone", func(ctx context.Context, s *session, status ops.Status, _ []string) error {
		if status.Foreign && !status.State.Final() {
			return s.takeOver(ctx, status, ops.VerbCancel, changeFlags{yes: yes})
		}
		return s.finishJob(ctx, status, ops.VerbCancel, true)
	})
	resume.Flags().BoolVarP(&yes, "yes", "y", false, takeOverHelp)
	cancel.Flags().BoolVarP(&yes, "yes", "y", false, takeOverHelp)
	report := c.jobSubcommand("report ID", "Print an incident summary in Markdown", printIncidentReport)
	report.Annotations = map[string]string{takesEveryFormat: "yes"}
	bypass := c.jobSubcommand("bypass ID POD", "Delete one pod, as namespace/name, despite its PDB", func(ctx context.Context, s *session, status ops.Status, args []string) error {
		if !yes {
			if err := c.confirm(ctx, present.Confirmation{Prompt: present.Bypass(args[0]), Word: args[0]}); err != nil {
				return err
			}
		}
		return steer(ops.VerbBypass)(ctx, s, status, args)
	})
	bypass.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for the pod's name to be typed")
	set := c.jobSubcommand("set ID BOUND=VALUE...", "Change the bounds of a job while it runs", setBounds)
	set.Example = "  fleettui job set upgrade-k2m9xq max-surge=5 max-draining=2"
	var options option.List
	for _, definition := range c.jobs() {
		options = append(options, definition.Draft(nil).Options...)
	}
	bounds := options.Settings()
	set.Long = fmt.Sprintf("A bound has the name of its flag: %s or %s.", strings.Join(bounds[:len(bounds)-1], ", "), bounds[len(bounds)-1])

	job.AddCommand(
		c.jobSubcommand("show ID", "Show a job's plan, state and steps", showJob), logs, report,
		c.jobSubcommand("pause ID", "Stop a job from starting anything new", steer(ops.VerbPause)), resume, cancel,
		c.jobSubcommand("handover ID", "Pause a job and free its Lease, for anyone to resume", handOver),
		c.approveCommand(),
		c.jobSubcommand("skip ID MACHINE", "Have a job leave a machine alone", steer(ops.VerbSkip)), set, bypass,
		&cobra.Command{Use: "run ID...", Short: "Be the background process of jobs", Hidden: true, Args: takes("ID..."), RunE: c.inSession(runJobs)},
		c.runInClusterCommand(),
	)
	return job
}

// jobAction is a command on one job. Its args are those after the ID.
type jobAction func(ctx context.Context, s *session, status ops.Status, args []string) error

func (c *cli) jobSubcommand(use, short string, action jobAction) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Long: jobCommandHelp[strings.Fields(use)[0]], Args: takes(strings.Fields(use)[1:]...), ValidArgsFunction: c.completeJobs,
		RunE: c.inSession(func(ctx context.Context, s *session, args []string) error {
			found := s.noteIfSlow("Looking for job %s in the clusters.", args[0])
			status, err := s.app.FindJob(ctx, args[0])
			if found(); err != nil {
				return err
			}
			return action(ctx, s, status, args[1:])
		}),
	}
}

func (c *cli) completeJobs(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var ids []string
	if len(args) == 0 && !c.flags.demo {
		for _, job := range ops.NewEngine(ops.Env{}, journal.NewFileStore(c.stateFolder())).Jobs().Jobs {
			ids = append(ids, cobra.CompletionWithDesc(job.ID, job.Title+", "+string(job.State)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func steer(verb ops.Verb) jobAction {
	return func(ctx context.Context, s *session, status ops.Status, args []string) error {
		return s.send(ctx, status.ID, ops.Control{Verb: verb, Target: strings.Join(args, "")})
	}
}

func setBounds(ctx context.Context, s *session, status ops.Status, args []string) error {
	var controls []ops.Control
	for _, arg := range args {
		bound, value, ok := strings.Cut(arg, "=")
		if !ok {
			return ops.Usagef("%q is not BOUND=VALUE; write it as max-surge=5", arg)
		}
		controls = append(controls, ops.Control{Verb: ops.VerbSet, Target: bound, Value: value})
	}
	controls, err := s.app.Engine.OrderSets(status, controls)
	if err != nil {
		return err
	}
	for _, control := range controls {
		if err := s.send(ctx, status.ID, control); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) send(ctx context.Context, id string, control ops.Control) error {
	if err := s.app.Send(ctx, id, control); err != nil {
		return err
	}
	if control.Verb == ops.VerbPause {
		s.awaitPause(ctx, id)
	}
	s.notef("Job %s has been told: %s", id, present.Control(control))
	return nil
}

// awaitPause gives the writes in flight their time, so that a script can rely on none following.
func (s *session) awaitPause(ctx context.Context, id string) {
	const limit = 15 * time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, _ = s.app.Engine.Follow(ctx, id, func(status ops.Status) { // the pause is in the journal either way
		if status.State != ops.StateRunning {
			cancel()
		}
	})
}

// finishJob resumes or cancels a job, in this process if no other has it.
func (s *session) finishJob(ctx context.Context, status ops.Status, verb ops.Verb, follow bool) error {
	if !status.Owned {
		if err := s.serveMetrics(); err != nil {
			return err
		}
	}
	if err := s.app.Send(ctx, status.ID, ops.Control{Verb: verb}); err != nil || !follow {
		return err
	}
	if status.State.Final() { // its steps, printed again, would read as new work
		s.notef("Job %s is over, so there is nothing to %s. Its state is %s.", status.ID, verb, status.State)
		return s.printResult(status.Plan, &status)
	}
	logged := 0
	if len(status.Log) > 0 {
		logged = status.Log[len(status.Log)-1].Seq
	}
	return s.follow(ctx, status.ID, logged, ops.StateSucceeded, ops.StateCancelled)
}
