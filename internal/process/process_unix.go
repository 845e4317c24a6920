//go:build unix

package process

import (
	"bufio"
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"

	"github.com/charmbracelet/x/ansi"
)

// guardScript saves the terminal's settings and waits on descriptor 3, which gets
// the crash report or is closed by our death. Then it puts the terminal right: the
// screen first, since whatever the user's shell prints on the alternate screen is lost. Last
// it prints the report, whole and on a fresh line, once the dying process has stopped printing its own.
const guardScript = `trap '' HUP INT TERM TTOU
saved=$(stty -g) || exit
echo >&4
IFS= read -r first <&3
printf %s "$1"
stty "$saved"
[ -z "$first" ] || printf '\n%s\n%s\n' "$first" "$(cat <&3)" >&2`

const leaveConsole = ansi.ResetModifyOtherKeys + "\x1b[<u" + // and pop the keyboard protocol
	ansi.ResetModeAltScreenSaveCursor + resetModes

// GuardTerminal restores the terminal if the process dies before release is called. A panic
// in another goroutine, or a fatal error, runs no code of ours, so a small shell stands by.
func GuardTerminal() (release func()) {
	crashes, crashOutput, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	ready, readyOutput, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	guard := exec.Command("/bin/sh", "-c", guardScript, "fleettui-guard", leaveConsole)
	guard.Stdin, guard.Stdout, guard.Stderr = os.Stdin, os.Stdout, os.Stderr
	guard.ExtraFiles = []*os.File{crashes, readyOutput}
	err = guard.Start()
	_, _ = crashes.Close(), readyOutput.Close()
	_, _ = bufio.NewReader(ready).ReadByte() // the settings are saved, or the guard has given up
	_ = ready.Close()
	if err != nil {
		return func() {}
	}
	_ = debug.SetCrashOutput(crashOutput, debug.CrashOptions{}) // without it, our death still closes the pipe
	return func() {
		_ = guard.Process.Kill()
		_ = guard.Wait()
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_ = crashOutput.Close()
	}
}

// OwnSession frees a process from our terminal and its signals.
func OwnSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
