//go:build unix

package process

import "syscall"

// OwnSession frees a process from our terminal and its signals.
func OwnSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
