package app_test

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// stuckFleet has a budget that lets no pod go, so that a job which drains stays at work.
const stuckFleet = `
clusters:
  - name: prod
    context: prod-admin
    pools: [{name: apps, kind: aks-machines, count: 3, size: Standard_D4s_v5, outdated: true}]
    workloads: [{name: web, replicas: 6, budget: {maxUnavailable: 0}}]
`

var waitBlocked = drain.Options{WaitBlocked: true, Timeout: ops.NoLimit}

// longJobs run until they are stopped. Only the first locks a pool.
var longJobs = map[string]func(*rig.Rig) ops.Request{
	"delete": func(r *rig.Rig) ops.Request {
		return deletejob.Request{Machines: r.Machines("apps")[:1], Drain: waitBlocked}
	},
	"drain": func(r *rig.Rig) ops.Request {
		return drainjob.Request{Machines: r.Machines("apps")[:1], Drain: waitBlocked}
	},
	"sweep":  func(*rig.Rig) ops.Request { return sweep.Request{Every: time.Minute} },
	"repair": func(*rig.Rig) ops.Request { return repair.Request{Pool: "apps", Watch: true} },
}

func eachLongJob(t *testing.T, test func(t *testing.T, r *rig.Rig, request ops.Request)) {
	for name, request := range longJobs {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, stuckFleet, func(t *testing.T, r *rig.Rig) { test(t, r, request(r)) })
		})
	}
}

func startFor(r *rig.Rig, request ops.Request, d time.Duration) string {
	id := r.Start(request)
	time.Sleep(d)
	r.Expect(r.Status(id), ops.StateRunning)
	return id
}

// changes leaves out the writes to Leases.
func changes(r *rig.Rig) (writes []string) {
	for _, write := range r.Writes() {
		if !strings.Contains(write, "/leases") {
			writes = append(writes, write)
		}
	}
	return writes
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	rig.Must(t, err)
	return data
}

func TestAJobStopsBeforeItsNextWriteWhenItsJournalIsLost(t *testing.T) {
	for name, test := range map[string]struct {
		harm func(t *testing.T, stateDir, journal string) error
		says string
	}{
		"folder deleted":  {func(_ *testing.T, dir, _ string) error { return os.RemoveAll(dir) }, "deleted or moved"},
		"folder moved":    {func(t *testing.T, dir, _ string) error { return os.Rename(dir, filepath.Join(t.TempDir(), "moved")) }, "deleted or moved"},
		"journal deleted": {func(_ *testing.T, _, journal string) error { return os.Remove(journal) }, "deleted or moved"},
		"replaced": {func(t *testing.T, _, journal string) error {
			return errors.Join(os.WriteFile(journal+".new", read(t, journal), 0o600), os.Rename(journal+".new", journal))
		}, "replaced"},
		"cut back": {func(t *testing.T, _, journal string) error {
			return os.Truncate(journal, int64(bytes.IndexByte(read(t, journal), '\n')+1))
		}, "cut short"},
		"appended to": {func(t *testing.T, _, journal string) error {
			file, err := os.OpenFile(journal, os.O_WRONLY|os.O_APPEND, 0)
			rig.Must(t, err)
			_, err = file.WriteString(`{"log":"hello"}` + "\n")
			return errors.Join(err, file.Close())
		}, "another process"},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
				id := startFor(r, upgrade.Request{Pools: []string{"apps"}}, 5100*time.Millisecond)
				rig.Must(t, test.harm(t, r.Options.StateDir, r.Status(id).Journal))
				before := len(changes(r))
				status, err := r.App.Engine.Follow(t.Context(), id, func(ops.Status) {})
				rig.Must(t, err)
				rig.Says(t, r.Expect(status, ops.StateFailed).Error, test.says, "stopped before its next write", "resume")
				if time.Sleep(time.Hour); len(changes(r)) > before || !r.Status(id).JournalLost {
					t.Errorf("it went on to write %v:\n%s", changes(r)[before:], rig.JobText(r.Status(id)))
				}
			})
		})
	}
}

func TestDeletingTheLockFileFreesNoJob(t *testing.T) {
	eachLongJob(t, func(t *testing.T, r *rig.Rig, request ops.Request) {
		id := startFor(r, request, 10100*time.Millisecond)
		runDir := filepath.Join(r.Options.StateDir, "jobs", "run")
		rig.Must(t, os.RemoveAll(runDir))
		second := r.Shell()
		second.Send(id, ops.Control{Verb: ops.VerbResume})
		time.Sleep(time.Minute)
		if status := second.Status(id); status.Local || !status.Owned || len(second.Writes()) > 0 {
			t.Fatalf("the second process wrote %v:\n%s", second.Writes(), rig.JobText(status))
		}
		read(t, filepath.Join(runDir, id, "lock"))
		second.Expect(second.Cancel(id), ops.StateCancelled)
	})
}

// withCopy starts a process on a copy of the state directory.
func withCopy(t *testing.T, r *rig.Rig) *rig.Rig {
	second := r.Operator("bob")
	rig.Must(t, os.CopyFS(second.Options.StateDir, os.DirFS(r.Options.StateDir)))
	return second
}

func TestACopyOfTheStateDirectoryIsNoSecondRunner(t *testing.T) {
	eachLongJob(t, func(t *testing.T, r *rig.Rig, request ops.Request) {
		id := startFor(r, request, 10100*time.Millisecond)
		second := withCopy(t, r)
		journal := read(t, second.Status(id).Journal)
		err := second.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbResume})
		rig.Says(t, err, "already being run by alice@test", r.Options.StateDir)
		if !ops.IsRefusal(err) || len(second.Writes()) > 0 || !bytes.Equal(journal, read(t, second.Status(id).Journal)) {
			t.Fatalf("%v, after the writes %v", err, second.Writes())
		}
		r.Expect(r.Status(id), ops.StateRunning)

		r.Crash()
		began := time.Now()
		second.Expect(second.Cancel(id), ops.StateCancelled)
		if took := time.Since(began); took > 3*time.Second {
			t.Errorf("it waited %s for a runner that is dead", took)
		}
	})
}

// stoppable holds every request while it is stopped, as a process that is frozen sends none.
type stoppable struct {
	next    http.RoundTripper
	stopped atomic.Pointer[chan struct{}]
}

func (s *stoppable) RoundTrip(request *http.Request) (*http.Response, error) {
	if woken := s.stopped.Load(); woken != nil {
		<-*woken
		return nil, errors.New("connection reset")
	}
	return s.next.RoundTrip(request)
}

func TestARunnerThatWakesAfterAnotherHasItsJobStops(t *testing.T) {
	eachLongJob(t, func(t *testing.T, r *rig.Rig, request ops.Request) {
		network, options := &stoppable{next: r.Transport()}, r.Options
		options.Transport = network
		first, err := app.New(options)
		rig.Must(t, err)
		r.App.Close()
		r.App = first
		id := startFor(r, request, 10100*time.Millisecond)
		second, woken := withCopy(t, r), make(chan struct{})
		network.stopped.Store(&woken)
		time.Sleep(time.Minute)
		second.Send(id, ops.Control{Verb: ops.VerbResume})
		time.Sleep(10 * time.Second)

		before := len(r.Writes())
		network.stopped.Store(nil)
		close(woken)
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "lost its Lease", "bob@test")
		if len(r.Writes()) > before {
			t.Errorf("it wrote %v", r.Writes()[before:])
		}
		time.Sleep(time.Minute)
		second.Expect(second.Status(id), ops.StateRunning)
	})
}

func TestALeaseThatAnOlderVersionRenewsIsRespected(t *testing.T) {
	rig.Run(t, stuckFleet, func(t *testing.T, r *rig.Rig) {
		id := startFor(r, longJobs["delete"](r), 10*time.Second)
		r.Crash()
		leases := r.World.Client("prod").CoordinationV1().Leases("kube-system")
		renew := func() {
			lease, err := leases.Get(t.Context(), "fleettui-pool-apps", metav1.GetOptions{})
			if err != nil || *lease.Spec.HolderIdentity != id {
				t.Errorf("older versions would not know the holder: %v, %v", lease, err)
				return
			}
			lease.Spec.RenewTime = new(metav1.NowMicro())
			if _, err = leases.Update(t.Context(), lease, metav1.UpdateOptions{}); err != nil {
				t.Error(err)
			}
		}
		renew()
		time.AfterFunc(3*time.Second, renew)
		rig.Says(t, r.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbCancel}), "already being run")

		began := time.Now()
		r.Expect(r.Cancel(id), ops.StateCancelled)
		if took := time.Since(began); took > 10*time.Second {
			t.Errorf("it waited %s for a runner that renews no more", took)
		}
	})
}
