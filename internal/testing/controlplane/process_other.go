//go:build !linux

package controlplane

import "os/exec"

// dieWithParent needs Linux. Elsewhere a parent that is killed leaves its children running.
func dieWithParent(*exec.Cmd) {}
