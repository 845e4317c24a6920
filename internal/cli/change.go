package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/present"
)

// changeFlags are those that every change takes.
type changeFlags struct {
	dryRun, yes, detach, inCluster bool
	runnerImage                    string
}

const detachHelp = "run the job in a background process, and return at once"

// jobs are the kinds of job, without the defaults of the config, which is read later.
func (c *cli) jobs() ops.Definitions { return append(app.Jobs(config.Default()), c.moreJobs...) }

func (c *cli) changeCommands() []*cobra.Command {
	run := func(ctx context.Context, request ops.Request, how changeFlags) error {
		return c.withSession(ctx, func(s *session) error { return s.change(ctx, request, how) })
	}
	var commands []*cobra.Command
	for _, job := range c.jobs() {
		command := changeCommand(job, &c.flags, run)
		c.completeLookups(command, job)
		commands = append(commands, command)
	}
	return commands
}

// changeCommand is the command that plans and starts a job.
func changeCommand(job ops.Definition, global *globalFlags, run func(context.Context, ops.Request, changeFlags) error) *cobra.Command {
	argument, draft := job.Target.Argument(), job.Draft(nil)
	switch {
	case job.Target == ops.OnClusters:
		argument = ""
	case job.AllFlag != "" || slices.ContainsFunc(draft.Options, func(o option.Option) bool { return o.PicksTargets }):
		argument = "[" + argument + "]"
	}
	var how changeFlags
	command := &cobra.Command{
		Use:               strings.TrimSpace(string(job.Kind) + " " + argument),
		Short:             job.Summary,
		Long:              job.Help,
		Example:           "  fleettui " + job.Example,
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(command *cobra.Command, args []string) error {
			if err := draft.CheckRequired(); err != nil || job.AllFlag != "" || draft.Options.PickTargets() {
				return err
			}
			return takes(strings.Fields(strings.Trim(argument, "[]"))...)(command, args)
		},
		RunE: func(command *cobra.Command, names []string) error {
			if job.Target == ops.OnClusters {
				names = global.clusters
			}
			if err := draft.Names.Replace(names...); err != nil {
				return ops.Usagef("the name %v", err)
			}
			return run(command.Context(), draft.Request(), how)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	// The command inherits --cluster, which also narrows what is read.
	flags.AddFlagSet(slices.DeleteFunc(slices.Clone(draft.Options), func(o option.Option) bool { return o.Name == "cluster" }).Flags())
	flags.BoolVar(&how.dryRun, "dry-run", false, "print the plan, and change nothing")
	flags.BoolVarP(&how.yes, "yes", "y", false, "start without asking")
	flags.BoolVar(&how.detach, "detach", false, detachHelp)
	flags.BoolVar(&how.inCluster, "in-cluster", false, "run the job as a Kubernetes Job, so that it needs no laptop")
	flags.StringVar(&how.runnerImage, "runner-image", "", "the `image` for --in-cluster (default runner.image in the config)")
	return command
}

// change plans a request, has it confirmed, and follows its job.
func (s *session) change(ctx context.Context, request ops.Request, how changeFlags) error {
	image, err := s.runnerImage(how)
	if err = cmp.Or(err, s.needFleet()); err != nil {
		return err
	}
	plan, err := s.planAloud(ctx, request)
	if err != nil {
		return refuseIfBlind(err, s.app.Store.Snapshot())
	}

	if how.inCluster {
		s.app.PlanInCluster(ctx, plan, image)
	}
	if starts, err := s.showAndConfirm(ctx, plan, how); !starts || err != nil {
		return errors.Join(err, s.printResult(plan, nil))
	}

	s.app.Prune()
	if how.inCluster {
		return s.startInCluster(ctx, plan, image, how.detach)
	}
	if s.canDetach(how.detach) {
		id, err := s.app.Engine.Submit(plan)
		if err != nil {
			return ops.Refusing(err)
		}
		return s.detachJob(id)
	}
	if err := s.serveMetrics(); err != nil {
		return err
	}
	id, err := s.app.Start(plan)
	if err != nil {
		return ops.Refusing(err)
	}
	return s.follow(ctx, id, 0, ops.StateSucceeded)
}

// planAloud says so if a plan is slow, as one of many pools in one subscription is.
func (s *session) planAloud(ctx context.Context, request ops.Request) (*ops.Plan, error) {
	const slow = 10 * time.Second
	if _, watched := process.TerminalOf(s.errOut); watched {
		defer time.AfterFunc(slow, func() {
			s.notef("Still planning. Each pool is read directly, within Azure's request limits. Nothing has been changed.")
		}).Stop()
	}
	return s.app.Plan(ctx, request)
}

// showAndConfirm prints a plan, and reports whether it is to start.
func (s *session) showAndConfirm(ctx context.Context, plan *ops.Plan, how changeFlags) (starts bool, err error) {
	starts = !plan.Refused() && !plan.Empty() && !how.dryRun
	if starts || !s.flags.output.structured() {
		printPlan(s.commentary(), plan)
	}
	switch lost := s.outputError(); {
	case starts && lost != nil && !errors.Is(lost, syscall.EPIPE):
		return false, errors.New("the plan could not be printed, so nothing was changed")
	case plan.Refused():
		err = exitf(exitRefused, "refused, and nothing was changed: %s", model.List(blockers(plan), 3))
	case starts && !how.yes:
		s.recap(plan)
		err = s.confirm(ctx, present.Confirmations(plan)...)
	}
	return starts, err
}

func blockers(plan *ops.Plan) []string {
	var texts []string
	for _, blocker := range plan.Blockers {
		texts = append(texts, ops.Finding{Subject: blocker.Subject, Problem: blocker.Problem}.String())
	}
	return texts
}

// refuseIfBlind keeps a name from counting as the user's mistake when no machine at all could be read.
func refuseIfBlind(err error, snapshot *model.Snapshot) error {
	unknown, ok := errors.AsType[*model.NameError](err)
	if ok && slices.ContainsFunc(unknown.Unread, model.Source.Troubled) && len(snapshot.Machines()) == 0 {
		return &exitError{exitRefused, err}
	}
	return err
}
