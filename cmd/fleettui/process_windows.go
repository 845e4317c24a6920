package main

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// ownSession frees a process from our console and its events.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// guardTerminal does nothing: a Windows shell sets the console's modes itself when a program ends.
func guardTerminal() (release func()) { return func() {} }
