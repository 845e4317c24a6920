//go:build unix

package auth

import (
	"os/exec"
	"syscall"
)

// withoutTerminal gives the command a session of its own, where /dev/tty
// cannot be opened, and ends its children along with it.
func withoutTerminal(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
