package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// follow shows a job until it ends or a signal comes, and fails unless it ends in one of
// the wanted states. The first logged lines of its log are old news.
func (s *session) follow(ctx context.Context, id string, logged int, wanted ...ops.State) error {
	display := s.newDisplay(logged)
	status, err := s.app.Engine.Follow(ctx, id, display.show)
	if ctx.Err() != nil {
		err = s.stopJobs(context.Cause(ctx))
		status, _ = s.app.Engine.Status(id) // it was read a moment ago
	}
	if status.Plan == nil {
		return err
	}
	display.finish(status)
	if err == nil {
		err = s.verdict(status, wanted)
	}
	return errors.Join(err, s.printResult(status.Plan, &status))
}

func (s *session) verdict(status ops.Status, wanted []ops.State) error {
	switch {
	case slices.Contains(wanted, status.State):
		return nil
	case status.Owned:
		return exitf(exitInterrupted, "job %s goes on in another process; follow it with: %s", status.ID, s.commandLine("job", "logs", "--follow", status.ID))
	case status.Refused:
		return exitf(exitRefused, "job %s was refused, and nothing was changed: %s", status.ID, status.Error)
	case status.State == ops.StateCancelled:
		return fmt.Errorf("job %s was cancelled", status.ID)
	case status.State == ops.StateFailed:
		return fmt.Errorf("job %s failed: %s%s", status.ID, status.Error, s.nextSteps(status.ID))
	}
	return exitf(exitInterrupted, "job %s is %s%s", status.ID, status.State, s.nextSteps(status.ID))
}

// nextSteps is lines that give the commands for a job that has stopped short.
func (s *session) nextSteps(id string) string {
	if s.flags.demo {
		return ""
	}
	return fmt.Sprintf("\nto go on:   %s\nto undo it: %s", s.commandLine("job", "resume", id), s.commandLine("job", "cancel", id))
}

func (c *cli) commandLine(args ...string) string {
	return ops.CommandLine(append(args, c.flags.fleetArgs()...))
}

// stopJobs interrupts the jobs of this process. After a hang-up they go on in the background.
func (s *session) stopJobs(cause error) error {
	ids := s.app.Engine.Shutdown()
	switch {
	case len(ids) == 0:
		return nil
	case s.flags.demo:
		return fmt.Errorf("%w; the demo's jobs end with the process", cause)
	case errors.Is(cause, errHungUp):
		return errors.Join(cause, s.detach(ids))
	}
	text := ""
	for _, id := range ids {
		text += s.nextSteps(id)
	}
	return fmt.Errorf("%w job %s%s", cause, model.List(ids, len(ids)), text)
}
