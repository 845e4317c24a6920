//go:build e2e && unix

package cli

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
)

func TestE2EOneRunner(t *testing.T) {
	t.Parallel()
	l := lab{rig.Real(t, guardedPod), t}
	first := l.Command(l.blockedDrain()...)
	wait := rig.Launch(t, first)
	id := l.awaitBlocked()
	copied := t.TempDir()
	l.check(first.Process.Signal(syscall.SIGSTOP))
	l.check(os.RemoveAll(filepath.Join(l.Options.StateDir, "jobs", "run")))
	l.check(os.CopyFS(copied, os.DirFS(l.Options.StateDir)))
	if !l.Status(id).Owned {
		t.Error("the job counts as free without its lock file")
	}
	l.Exec("job", "resume", id, "--state-dir", copied).Exits(exitRefused, "already being run")

	l.check(first.Process.Kill())
	wait()
	began := time.Now()
	l.Exec("job", "cancel", id, "--state-dir", copied).Exits(exitDone, "cancelled")
	if took := time.Since(began); took > 20*time.Second {
		t.Errorf("it waited %s for the Lease of a dead process", took)
	}
}
