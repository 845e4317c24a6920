package cli

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

type listedJobs struct {
	Items []struct{ ID, State, Operator, Note string }
}

func TestAColleaguesJobIsListedSteeredAndTakenOver(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		id := r.Start(drainjob.Request{Machines: r.Machines("db"), Drain: drain.Options{WaitBlocked: true}})
		time.Sleep(10 * time.Second)
		bob := r.Colleague("bob")
		if own := rig.Decode[listedJobs](invoke(t.Context(), t, nil, append(bob.Flags(), "get", "jobs", "-o", "json")...).Exits(0)); len(own.Items) > 0 {
			t.Errorf("bob's own jobs are %v", own)
		}
		rig.Says(t, rig.Decode[listedJobs](fleettui(t, bob, "get", "jobs", "--all", "-o", "json").Exits(0)).Items, id+" running operator (alice@test)", "pg")
		fleettui(t, bob, "job", "show", id).Exits(0, "Plan: drain", "blocked", "ConfigMap kube-system/fleettui-job-"+id)
		fleettui(t, bob, "job", "pause", id).Exits(0)
		fleettui(t, bob, "job", "logs", id).Exits(0, "asked: pause", "paused")
		fleettui(t, bob, "job", "handover", id).Exits(0, "holds no Lease")

		fleettui(t, bob, "job", "cancel", id).Exits(3, "Plan: cancel job "+id, "--yes")
		fleettui(t, bob, "job", "cancel", id, "--yes", "--readonly").Exits(3, "read-only")
		wantNoWrites(t, bob)
		fleettui(t, bob, "job", "cancel", id, "--yes").Exits(0, "cancelled")
		fleettui(t, r, "job", "report", id).Exits(0, "# Job "+id, "**State:** cancelled", "| handed over |", "## Bypasses", "## What is left")
		fleettui(t, r, "get", "jobs").Exits(0, "cancelled")

		r.World.BreakAPIServer("prod")
		fleettui(t, bob, "get", "jobs", "--all").Exits(1, id, "bob-lab")
	})
}

func TestAFleetJobIsTakenOverFromItsLastCluster(t *testing.T) {
	rig.Run(t, strings.Replace(twoClusters, "kind: aks-scaleset, count: 2", "kind: aks-machines, outdated: true, count: 1", 1), func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgrade.Request{Pools: []string{"prod/apps", "edge/apps"}})
		time.Sleep(time.Second)
		last := r.Status(id).Plan.Clusters[1].Name
		r.Restart()
		fleettui(t, r.Colleague("bob"), "job", "resume", id, "--yes", "--cluster", last).Exits(0, "cluster prod", "cluster edge")
		r.Expect(r.Find(id), ops.StateSucceeded)
	})
}

func TestInClusterChecksItsFlags(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		fleettui(t, r, "upgrade", "prod/apps", "--in-cluster").Exits(2, "make image", "--runner-image")
		fleettui(t, r, "upgrade", "prod/apps", "--runner-image=x").Exits(2, "--in-cluster")
		fleettui(t, r, "upgrade", "prod/apps", "--in-cluster", "--runner-image=a b").Exits(2, "not an image")
		fleettui(t, r, "upgrade", "prod/apps", "--in-cluster", "--runner-image=localhost:5000/fleettui:1", "--yes").Exits(3, "fleettui/fleettui-runner")
		fleettui(t, r, "job", "run-in-cluster").Exits(2, "only in the pod")
		wantNoWrites(t, r)
	})
}

func TestAColleaguesBlockedJobIsAProblem(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		id := r.Start(drainjob.Request{Machines: r.Machines("db"), Drain: drain.Options{WaitBlocked: true}})
		time.Sleep(10 * time.Second)
		fleettui(t, r.Colleague("bob"), "get", "problems", "-o", "json").Exits(0, "job "+id, "is blocked")
	})
}

func TestTheLogHasAWriteThatGotNoAnswer(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(resize.CreateRequest{Pool: "edge/apps", Count: 1})
		r.CrashAt(2, rig.After) // the first takes the Lease
		id, bob := r.Wait(r.StartPlan(plan)).ID, r.Colleague("bob")
		const line = "raise-count apps#1 (from 2 to 3) (may have been sent; no answer is recorded)"
		fleettui(t, bob, "job", "logs", id).Exits(0, line)
		time.Sleep(time.Minute)
		bob.Expect(bob.TakeOver(id, ops.VerbResume), ops.StateSucceeded)
		if log := fleettui(t, bob, "job", "logs", id).Exits(0).Stdout; strings.Count(log, line) != 1 {
			t.Errorf("the log is:\n%s", log)
		}
	})
}

func TestASlowTakeOverSaysWhatItWaitsForAndEndsAtASignal(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgrade.Request{Pools: []string{"prod/apps"}})
		time.Sleep(time.Second)
		r.Restart()
		for stalled, says := range map[string]string{"/configmaps": "Looking for job", "/agentPools/": "Reading the clusters and pools", "/configmaps/": "interrupted"} {
			ctx, signal := context.WithCancelCause(t.Context())
			time.AfterFunc(4*time.Second, func() { signal(process.ErrInterrupted) })
			var out strings.Builder
			bob := r.Colleague("bob")
			c := &cli{out: &out, errOut: &out, transport: stalling{bob.Transport(), stalled}}
			code := c.run(ctx, append(bob.Flags(), "job", "resume", id))
			if rig.Says(t, out.String(), says); code != exitInterrupted || strings.Contains(out.String(), "context canceled") {
				t.Errorf("stalled at %s, it exits %d with:\n%s", stalled, code, &out)
			}
		}
	})
}

// stalling never answers the requests whose path has that part.
type stalling struct {
	next http.RoundTripper
	part string
}

func (s stalling) RoundTrip(request *http.Request) (*http.Response, error) {
	if !strings.Contains(request.URL.Path, s.part) {
		return s.next.RoundTrip(request)
	}
	<-request.Context().Done()
	return nil, request.Context().Err()
}

func TestBoundsAreSetTogetherAndNeverBothZero(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgrade.Request{Pools: []string{"prod/apps"}})
		fleettui(t, r, "job", "set", id, "max-draining=2", "max-surge=0").Exits(3, "both zero")
		rig.Says(t, r.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbSet, Target: "max-surge", Value: "0%"}), "both zero")
		if controls := r.Status(id).Controls; len(controls) > 0 {
			t.Errorf("it was told %v", controls)
		}
		fleettui(t, r, "job", "set", id, "max-surge=0", "max-unavailable=1").Exits(0)
		time.Sleep(time.Second)
		fleettui(t, r.Colleague("bob"), "job", "set", id, "max-unavailable=10%").Exits(3, "both zero")
		r.Expect(r.Wait(id), ops.StateSucceeded)
	})
}

func TestAnApprovalCountsOrIsRefused(t *testing.T) {
	rig.Run(t, strings.Replace(twoClusters, "kind: aks-scaleset, count: 2", "kind: aks-machines, outdated: true, count: 1", 1), func(t *testing.T, r *rig.Rig) {
		id, bob := r.Start(upgrade.Request{Pools: []string{"prod/apps", "edge/apps"}, Stages: "1,rest", Approve: true}), r.Colleague("bob")
		time.Sleep(time.Second)
		fleettui(t, bob, "job", "approve", id).Exits(3, "would not count")
		r.WaitFor(id, "it waits for an approval", func(s ops.Status) bool { return s.Progress.Blocked() })
		time.Sleep(5 * time.Second)
		_, status, _ := strings.Cut(fleettui(t, bob, "job", "show", id).Exits(0).Stdout, "waiting: ")
		if strings.Count(status, "job approve "+id) != 1 {
			t.Errorf("it shows: %s", status)
		}
		r.Restart()
		fleettui(t, bob, "job", "approve", id).Exits(0)
		r.Expect(r.Resume(id), ops.StateSucceeded)
	})
}
