//go:build unix

package main

import "syscall"

// ownSession frees a process from our terminal and its signals.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
