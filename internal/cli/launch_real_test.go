//go:build e2e && unix

package cli

import (
	"testing"

	"github.com/fleettui/fleettui/internal/testing/rig"
)

func TestE2EYShowsTheAPIServersNodeAndPod(t *testing.T) {
	t.Parallel()
	l := lab{rig.Real(t, guardedPod), t}
	s := inTerminal(t, l.Command())
	s.shows("Running")
	s.types("/pods>0")
	s.shows(`Machines \[1 of 3\]`)
	s.check(s.Press("y"))
	s.shows(`(?s)apiVersion: v1.*kind: Node.*resourceVersion:`)
	s.types(":po")
	pod := s.shows(`(pg-\S+) +Ready`)
	s.check(s.Press("y"))
	s.shows(`(?s)kind: Pod.*name: ` + pod)
}
