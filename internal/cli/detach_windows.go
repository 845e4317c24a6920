package cli

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// ownSession frees a process from our console and its events.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}
