//go:build unix

package cli

import "syscall"

// ownSession frees a process from our terminal and its signals.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
