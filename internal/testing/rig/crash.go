package rig

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/ops"
)

// Moment says on which side of a write a crash falls.
type Moment string

// The moments.
const (
	Before Moment = "before" // the write never leaves
	After  Moment = "after"  // it takes effect, and its reply never arrives
)

var errCut = errors.New("the process has crashed")

// wire is one process's way to the world. A crash cuts it, and copies the state folder as it then is.
type wire struct {
	next     http.RoundTripper
	stateDir string
	copyDir  func() string

	mu      sync.Mutex
	writes  []string
	crashAt int
	moment  Moment
	remains string // the copy, once the wire is cut
	copyErr error
}

// IsJournalWrite reports whether a request writes a job's journal in a cluster.
func IsJournalWrite(request *http.Request) bool {
	return request.Method != http.MethodGet && request.URL.Query().Get("fieldManager") == kube.JournalManager
}

// isWrite leaves out the POSTs that only read, and the Lease renewals and journal writes that go out every few seconds.
func isWrite(request *http.Request) bool {
	path := request.URL.Path
	return request.Method != http.MethodGet && request.URL.Query().Get("dryRun") != "All" && !IsJournalWrite(request) &&
		!strings.Contains(path, "/Microsoft.ResourceGraph/") && !strings.Contains(path, "/selfsubject") && !strings.HasSuffix(path, "/listClusterUserCredential") &&
		(request.Method != http.MethodPut || !strings.Contains(path, "/leases/"))
}

func (w *wire) RoundTrip(request *http.Request) (*http.Response, error) {
	w.mu.Lock()
	fatal := false
	if w.remains == "" && isWrite(request) {
		w.writes = append(w.writes, request.Method+" "+request.URL.Path)
		if fatal = len(w.writes) == w.crashAt; fatal {
			w.cut()
		}
	}
	passes := w.remains == "" || fatal && w.moment == After
	w.mu.Unlock()
	if !passes {
		return nil, errCut
	}
	response, err := w.next.RoundTrip(request)
	if fatal && err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		return nil, errCut
	}
	return response, err
}

// cut is called with the lock held, so no request leaves between the cut and the copy.
func (w *wire) cut() {
	w.remains = w.copyDir()
	w.copyErr = filepath.WalkDir(w.stateDir, func(path string, entry fs.DirEntry, err error) error {
		target := filepath.Join(w.remains, strings.TrimPrefix(path, w.stateDir))
		var data []byte
		if err == nil && entry.IsDir() {
			return os.MkdirAll(target, 0o700)
		} else if err == nil {
			data, err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) { // a temporary file that has just been renamed
			return nil
		}
		return errors.Join(err, os.WriteFile(target, data, 0o600))
	})
}

// Writes lists, as "METHOD path", what this process has sent to ARM and the clusters. Lease renewals are left out.
func (r *Rig) Writes() []string {
	r.wire.mu.Lock()
	defer r.wire.mu.Unlock()
	return r.wire.writes[:len(r.wire.writes):len(r.wire.writes)]
}

// CrashAt kills the process at its nth write from now. The wait that notices starts a new process.
func (r *Rig) CrashAt(n int, moment Moment) {
	r.wire.mu.Lock()
	defer r.wire.mu.Unlock()
	r.wire.crashAt, r.wire.moment = len(r.wire.writes)+n, moment
}

// Crash kills the process now, and starts a new one.
func (r *Rig) Crash() {
	r.t.Helper()
	r.wire.mu.Lock()
	if r.wire.remains == "" {
		r.wire.cut()
	}
	r.wire.mu.Unlock()
	r.recoverFromCrash()
}

// Crashes counts the crashes so far.
func (r *Rig) Crashes() int { return r.crashes }

// recoverFromCrash discards a process whose wire is cut, and starts another on the copy of its state.
func (r *Rig) recoverFromCrash() bool {
	r.t.Helper()
	r.wire.mu.Lock()
	remains, err := r.wire.remains, r.wire.copyErr
	r.wire.mu.Unlock()
	if remains == "" {
		return false
	}
	Must(r.t, err)
	r.crashes++
	r.Options.StateDir = remains
	r.Restart()
	return true
}

// EachCrash runs a job undisturbed, and then once for a crash before and after each of its
// writes, resuming it each time. It must succeed, and then check is called, in every run.
// prepare sets the world up and returns the request.
func EachCrash(t *testing.T, scenarioYAML string, prepare func(*testing.T, *Rig) ops.Request, check func(*testing.T, *Rig, ops.Status)) {
	t.Helper()
	writes := 0
	undisturbed := t.Run("undisturbed", func(t *testing.T) {
		Run(t, scenarioYAML, func(t *testing.T, r *Rig) {
			request := prepare(t, r)
			before := len(r.Writes())
			status := r.Succeed(request)
			if writes = len(r.Writes()) - before; writes == 0 {
				t.Fatal("the job wrote nothing")
			}
			check(t, r, status)
		})
	})
	for n := 1; undisturbed && n <= writes; n++ {
		for _, moment := range []Moment{Before, After} {
			t.Run(fmt.Sprintf("%s write %d", moment, n), func(t *testing.T) {
				Run(t, scenarioYAML, func(t *testing.T, r *Rig) {
					request := prepare(t, r)
					r.CrashAt(n, moment)
					first := r.wire
					status := r.Do(request)
					if r.wire != first {
						t.Logf("crashed %s %s", moment, first.writes[len(first.writes)-1])
						status = r.Resume(r.Expect(status, ops.StateInterrupted).ID)
					}
					// A run can take fewer writes than the first, and the check must not meet the crash.
					r.CrashAt(0, moment)
					check(t, r, r.Expect(status, ops.StateSucceeded))
				})
			})
		}
	}
}
