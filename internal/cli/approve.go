package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
)

func (c *cli) approveCommand() *cobra.Command {
	var how changeFlags
	command := c.jobSubcommand("approve ID", "Show how a stage is doing, and let the next one start", func(ctx context.Context, s *session, status ops.Status, _ []string) error {
		return s.approve(ctx, status, how)
	})
	command.Long = "Reads the Nodes, pending pods and problems of the stage that has ended, prints them, and approves. " +
		"At a terminal it asks first if a node is not Ready, a pod is pending, or a cluster cannot be read."
	command.Flags().BoolVar(&how.dryRun, "dry-run", false, "print how the stage is doing, and approve nothing")
	command.Flags().BoolVarP(&how.yes, "yes", "y", false, "approve without asking, however the stage is doing")
	return command
}

func (s *session) approve(ctx context.Context, job ops.Status, how changeFlags) error {
	approval := ops.Control{Verb: ops.VerbApprove}
	if job.State.Final() || len(job.EndedStage()) == 0 {
		if !how.dryRun {
			if err := s.send(ctx, job.ID, approval); err != nil {
				return err
			}
		}
		s.notef("Job %s has nothing to approve yet: %s.", job.ID, present.NoStageEnded)
		return nil
	}
	health := s.readStage(ctx, job)
	printLines(s.commentary(), present.StageHealth(job, health))
	if how.dryRun || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !how.yes && process.IsTerminal(s.in) && slices.ContainsFunc(health, func(h ops.ClusterHealth) bool { return !h.Well() }) {
		if err := s.confirm(ctx, present.Confirmation{Prompt: present.Approval(job)}); err != nil {
			return err
		}
	}
	// A colleague may have approved meanwhile, and this approval is not for the stage after that.
	if now, err := s.app.FindJob(ctx, job.ID); err == nil && now.Progress.StageEnded != job.Progress.StageEnded {
		return exitf(exitRefused, "job %s has gone on meanwhile, so nothing was approved", job.ID)
	}
	return s.send(ctx, job.ID, approval)
}

func (s *session) readStage(ctx context.Context, job ops.Status) []ops.ClusterHealth {
	const limit = 15 * time.Second
	loading, cancel := context.WithTimeoutCause(ctx, limit, errors.New("it did not answer in "+model.Short(limit)))
	defer cancel()
	if _, err := s.app.Load(loading, model.ProblemFeeds...); err != nil && ctx.Err() == nil {
		s.notef("The fleet was not read in full, so problems may be missing: %v", err)
	}
	return s.app.Workloads().Stage(ctx, s.app.Store.Snapshot(), job)
}
