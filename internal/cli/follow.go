package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// follow shows a job until it ends or a signal comes, and fails unless it ends in one of
// the wanted states. It does not repeat the first logged lines of the log.
func (s *session) follow(ctx context.Context, id string, logged int, wanted ...ops.State) error {
	display := s.newDisplay(logged)
	status, err := s.app.Engine.Follow(ctx, id, display.show)
	var interrupted []string
	if ctx.Err() != nil {
		interrupted = s.app.Engine.Shutdown()
		status, err = s.app.Engine.Status(id)
	}
	if err != nil {
		return err
	}
	display.finish(status)
	if len(interrupted) > 0 {
		err = s.afterSignal(context.Cause(ctx), interrupted)
	} else {
		err = s.outcome(status, wanted)
	}
	return errors.Join(err, s.printResult(status.Plan, &status))
}

// outcome is the error, and so the exit code, for the state in which a job was left.
func (s *session) outcome(status ops.Status, wanted []ops.State) error {
	switch {
	case slices.Contains(wanted, status.State):
		return nil
	case status.Elsewhere && status.Error != "":
		return fmt.Errorf("job %s: %s; follow it with: %s", status.ID, status.Error, s.commandLine("job", "logs", "--follow", status.ID))
	case status.AwaitsPod:
		return exitf(exitInterrupted, "job %s waits for its pod; follow it with: %s\nor run it from here instead:%s", status.ID, s.commandLine("job", "logs", "--follow", status.ID), s.nextSteps(status.ID))
	case status.Owned:
		return exitf(exitInterrupted, "job %s goes on in another process; follow it with: %s", status.ID, s.commandLine("job", "logs", "--follow", status.ID))
	case status.JournalLost:
		return fmt.Errorf("job %s failed: %s", status.ID, status.Error)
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
	return fmt.Sprintf("\nto go on:   %s\nto give up: %s", s.commandLine("job", "resume", id), s.commandLine("job", "cancel", id))
}

func (c *cli) commandLine(args ...string) string {
	return ops.CommandLine(append(args, c.flags.fleetArgs()...))
}

// afterSignal says how to go on with the jobs that a signal has interrupted. After a hang-up they go on in the background.
func (s *session) afterSignal(cause error, ids []string) error {
	switch {
	case len(ids) == 0:
		return cause
	case s.flags.demo:
		return fmt.Errorf("%w; the demo's jobs end with the process", cause)
	case errors.Is(cause, process.ErrHungUp):
		return errors.Join(cause, s.detach(ids))
	}
	text := ""
	for _, id := range ids {
		text += s.nextSteps(id)
	}
	return fmt.Errorf("%w job %s%s", cause, model.List(ids, len(ids)), text)
}
