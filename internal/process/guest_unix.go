//go:build unix

package process

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// runInForeground makes the command the terminal's foreground group, as a shell does. Ctrl+c then
// reaches it alone, and neither this process nor an `az` that is fetching a job's token.
func runInForeground(command *exec.Cmd, terminal int) error {
	ours := syscall.Getpgrp()
	if foreground, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP); err != nil || foreground != ours {
		return command.Run() // the terminal does not control this process, so it sends no signals
	}
	command.SysProcAttr = &syscall.SysProcAttr{Foreground: true, Ctty: terminal}
	command.Cancel = signalGroup(command, syscall.SIGTERM)
	defer func() {
		signal.Ignore(syscall.SIGTTOU) // or asking for the terminal back would stop this process
		_ = unix.IoctlSetPointerInt(terminal, unix.TIOCSPGRP, ours)
	}()
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, syscall.SIGCHLD)
	defer signal.Stop(changes)
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	// No shell stands by to continue a group that ctrl+z has stopped. The delay lets all of it stop first.
	var wake <-chan time.Time
	for {
		select {
		case err := <-ended:
			return err
		case <-changes:
			wake = time.After(250 * time.Millisecond)
		case <-wake:
			_ = signalGroup(command, syscall.SIGCONT)() // it does nothing to a group that runs
		}
	}
}

// runInBackground keeps the command from the terminal, and ends its children along with it.
func runInBackground(command *exec.Cmd) error {
	command.SysProcAttr, command.Cancel = OwnSession(), signalGroup(command, syscall.SIGKILL)
	return command.Run()
}

func signalGroup(command *exec.Cmd, with syscall.Signal) func() error {
	return func() error { return syscall.Kill(-command.Process.Pid, with) }
}

// wasInterrupted reports whether ctrl+c ended a program. state is nil for one that never started.
func wasInterrupted(state *os.ProcessState) bool {
	if state == nil {
		return false
	}
	status, _ := state.Sys().(syscall.WaitStatus)
	return status.Signaled() && status.Signal() == syscall.SIGINT || state.ExitCode() == ExitInterrupted
}
