package auth

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// withoutTerminal keeps the command away from our console.
func withoutTerminal(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
