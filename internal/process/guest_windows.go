package process

import (
	"os"
	"os/exec"

	"golang.org/x/sys/windows"
)

// runInForeground shares the console. Its ctrl+c reaches this process too, which guestHasTerminal allows for.
func runInForeground(command *exec.Cmd, _ int) error { return command.Run() }

func runInBackground(command *exec.Cmd) error {
	command.SysProcAttr = OwnSession()
	return command.Run()
}

// wasInterrupted reports whether ctrl+c ended a program. state is nil for one that never started.
func wasInterrupted(state *os.ProcessState) bool {
	return state != nil && uint32(state.ExitCode()) == uint32(windows.STATUS_CONTROL_C_EXIT)
}
