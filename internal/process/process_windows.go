package process

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// OwnSession frees a process from our console and its events.
func OwnSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// GuardTerminal does nothing: a Windows shell sets the console's modes itself when a program ends.
func GuardTerminal() (release func()) { return func() {} }
