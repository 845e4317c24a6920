package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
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
