package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/syncjob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/present"
)

// change describes the command for one kind of request.
type change struct {
	zero     ops.Request
	argument string // in brackets when a flag can take its place
	required string // a flag
	short    string
	example  string
}

var changes = []change{
	{cordon.Request{}, "MACHINE...", "", "Stop new pods landing on machines", "cordon prod/apps-k2m9x"},
	{cordon.UncordonRequest{}, "[MACHINE...]", "", "Let pods onto machines again", "uncordon --abandoned"},
	{drainjob.Request{}, "MACHINE...", "", "Move the pods off machines, and leave them cordoned", "drain apps-k2m9x --delete-emptydir-data --timeout 10m"},
	{resize.CreateRequest{}, "POOL", "count", "Add machines to a pool", "create prod/gpu --count 20 --zone 1 --zone 3 --partial"},
	{resize.ScaleRequest{}, "POOL", "to", "Bring a pool to a count", "scale prod/apps --to 30"},
	{deletejob.Request{}, "MACHINE...", "", "Drain machines and remove them", "delete prod/apps-k2m9x"},
	{upgrade.ReplaceRequest{}, "MACHINE...", "", "Swap machines for new ones, draining the old", "replace apps-k2m9x apps-t7w4c"},
	{upgrade.Request{}, "[POOL...]", "", "Roll pools to a new image, version or template", "upgrade --all --stages 1,3,rest --soak 30m"},
	{sweep.Request{}, "", "", "Delete NICs, disks, addresses, VMs and Nodes that belong to nothing", "sweep --kinds nic,disk --dry-run"},
	{repair.Request{}, "POOL", "", "Replace a pool's unhealthy machines", "repair prod/apps --watch --detach"},
	{syncjob.Request{}, "POOL", "", "Bring a pool's labels, annotations, taints and tags to its machines in place", "sync prod/apps"},
}

// changeFlags are those that every change takes.
type changeFlags struct {
	dryRun, yes, detach bool
}

const detachHelp = "run the job in a background process, and return at once"

func (c *cli) changeCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, change := range changes {
		commands = append(commands, change.command(&c.flags, c.change))
	}
	return commands
}

func (ch change) command(global *globalFlags, run func(context.Context, ops.Request, changeFlags) error) *cobra.Command {
	command := &cobra.Command{
		Use:               strings.TrimSpace(string(ch.zero.Kind()) + " " + ch.argument),
		Short:             ch.short,
		Example:           "  fleettui " + ch.example,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	command.Args = func(command *cobra.Command, args []string) error {
		if ch.required != "" && !command.Flags().Changed(ch.required) {
			return errors.New(command.Name() + " needs --" + ch.required)
		}
		if strings.HasPrefix(ch.argument, "[") {
			return nil
		}
		return takes(strings.Fields(ch.argument)...)(command, args)
	}
	flags := command.Flags()
	flags.SortFlags = false
	bound := bindRequest(flags, ch.zero)
	var how changeFlags
	flags.BoolVar(&how.dryRun, "dry-run", false, "print the plan, and change nothing")
	flags.BoolVarP(&how.yes, "yes", "y", false, "start without asking")
	flags.BoolVar(&how.detach, "detach", false, detachHelp)
	command.RunE = func(command *cobra.Command, args []string) error {
		return run(command.Context(), bound.request(args, global.clusters), how)
	}
	return command
}

// change plans a request, has it confirmed, and follows its job.
func (c *cli) change(ctx context.Context, request ops.Request, how changeFlags) error {
	s, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.needFleet(); err != nil {
		return err
	}
	plan, err := s.app.Plan(ctx, request)
	if err != nil {
		return refuseIfBlind(err, s.app.Store.Snapshot())
	}

	starts := !plan.Refused() && !plan.Empty() && !how.dryRun
	if starts || !c.flags.output.structured() {
		printPlan(c.commentary(), plan)
	}
	switch {
	case plan.Refused():
		err = exitf(exitRefused, "refused, and nothing was changed: %s", model.List(blockers(plan), 3))
	case starts && !how.yes:
		err = c.confirm(ctx, present.Confirmations(plan)...)
	}
	if !starts || err != nil {
		return errors.Join(err, c.printResult(plan, nil))
	}

	s.app.Prune()
	if c.canDetach(how.detach) {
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
