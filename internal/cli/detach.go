package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/ops"
)

const (
	handOverPoll  = 25 * time.Millisecond
	handOverLimit = 3 * time.Minute
)

// canDetach reports whether --detach was given and can be honoured.
func (c *cli) canDetach(wanted bool) bool {
	if wanted && c.flags.demo {
		c.notef("The demo's jobs end with the process, so this one stays in the foreground.")
	}
	return wanted && !c.flags.demo
}

// detachJob is the end of a command that was given --detach.
func (s *session) detachJob(id string) error {
	if err := s.detach([]string{id}); err != nil {
		return err
	}
	status, err := s.app.Engine.Status(id)
	if err != nil {
		return err
	}
	if !status.Owned {
		err = s.outcome(status, []ops.State{ops.StateSucceeded, ops.StateCancelled})
	}
	return errors.Join(err, s.printResult(status.Plan, &status))
}

// detach starts one background process for jobs that no process has, and returns once it has taken them.
func (s *session) detach(ids []string) error {
	before := s.app.Engine.Jobs()
	child, logPath, err := s.startBackground(ids)
	if err != nil {
		return fmt.Errorf("the background process did not start: %w%s", err, s.nextSteps(ids[0]))
	}
	exited := make(chan struct{})
	go func() {
		_ = child.Wait() // the journals tell how far it got
		close(exited)
	}()
	waiting := func(id string) bool {
		was, _ := before.Find(id)
		status, err := s.app.Engine.Status(id)
		return err != nil || status.Changed.Equal(was.Changed) && !status.State.Final()
	}
	for deadline, gone := time.Now().Add(handOverLimit), false; slices.ContainsFunc(ids, waiting); {
		if gone || time.Now().After(deadline) {
			said, _ := os.ReadFile(logPath) // its path is given either way
			return fmt.Errorf("the background process did not take the job; its output is in %s\n%s%s", logPath, strings.TrimSpace(string(said)), s.nextSteps(ids[0]))
		}
		select {
		case <-exited:
			gone = true
		case <-time.After(handOverPoll):
		}
	}
	for _, id := range ids {
		fmt.Fprintf(s.commentary(), "Job %s goes on in the background (process %d). Follow it with: %s\n", id, child.Process.Pid, s.commandLine("job", "logs", "--follow", id))
	}
	return nil
}

func (s *session) startBackground(ids []string) (child *exec.Cmd, logPath string, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, "", err
	}
	log, err := s.createKept("logs", ids[0]+".log")
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = log.Close() }()

	args := slices.Concat([]string{"job", "run"}, ids, s.flags.fleetArgs())
	if s.flags.metricsAddr != "" {
		s.stopMetrics()
		args = append(args, "--metrics-addr="+s.flags.metricsAddr)
	}
	if s.flags.debug {
		args = append(args, "--debug")
	}
	child = exec.Command(program, args...)
	child.Stdout, child.Stderr = log, log
	child.SysProcAttr = process.OwnSession()
	return child, log.Name(), child.Start()
}

// runJobs is the background process.
func runJobs(ctx context.Context, s *session, ids []string) error {
	if err := s.serveMetrics(); err != nil {
		return err
	}
	failures := make([]error, len(ids))
	var running sync.WaitGroup
	for i, id := range ids {
		running.Go(func() {
			if failures[i] = s.app.Send(ctx, id, ops.Control{Verb: ops.VerbResume}); failures[i] != nil {
				return
			}
			status, err := s.app.Engine.Follow(ctx, id, func(ops.Status) {})
			if failures[i] = err; status.JournalLost { // only the process's log can tell of it
				failures[i] = s.outcome(status, nil)
			}
		})
	}
	running.Wait()
	return errors.Join(failures...)
}
