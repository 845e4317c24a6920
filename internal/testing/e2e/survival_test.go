//go:build e2e

package e2e

import (
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
)

const threeOldPools = `
azure: {createLatency: 1s, deleteLatency: 300ms, limits: none}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: killed, kind: aks-machines, count: 2, outdated: true}
      - {name: restarted, kind: aks-machines, count: 2, outdated: true}
      - {name: raced, kind: aks-machines, count: 2, outdated: true}
    workloads:
      - {name: web, replicas: 4, pool: killed, startDelay: 2s, stopDelay: 1s, budget: {maxUnavailable: "1"}}
`

func upgrade(pool string) []string {
	return []string{"upgrade", pool, "--max-surge=1", "--min-ready=0s", "--yes"}
}

func TestE2EUpgradeSurvives(t *testing.T) {
	t.Parallel()
	shared := start(t, threeOldPools)
	for _, test := range []struct {
		pool    string
		trouble func(world)
	}{{"killed", killInMidDrain}, {"restarted", restartAPIServer}, {"raced", raceTwoOperators}} {
		t.Run("being "+test.pool, func(t *testing.T) {
			w := shared.in(t)
			w.boundInAzure(test.pool, 3)
			test.trouble(w)
			w.expectSettled(test.pool, 2)
			w.expectUpToDate(test.pool)
			if booted := len(w.World.BootTimes(test.pool)); booted != 2 {
				t.Errorf("%d machines were made to replace 2", booted)
			}
		})
	}
}

func killInMidDrain(w world) {
	command := w.command(operator, upgrade("killed")...)
	wait := rig.Launch(w.t, command)
	// An eviction that is cut off in flight would hold the budget for two minutes, so the kill
	// comes just after one, while the slow start of its replacement keeps the budget shut.
	w.Until("a pod is leaving", func() bool {
		return slices.ContainsFunc(w.nodes("killed"), func(node corev1.Node) bool {
			return slices.ContainsFunc(w.podsOn(node.Name), func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		})
	})
	rig.Must(w.t, command.Process.Kill())
	wait().Exits(-1)
	id := w.job().ID
	w.as(operator, "get", "jobs").Exits(0, id, "interrupted")
	w.in(w.t).as(operator, upgrade("killed")...).Exits(3, id)
	w.as(operator, "job", "resume", id).Exits(0)
}

func restartAPIServer(w world) {
	// Azure stands still while an observer runs, so the server stops before the new machine can join.
	stopped := make(chan struct{})
	stop := sync.OnceFunc(func() {
		w.ControlPlane.StopAPIServer()
		close(stopped)
	})
	w.World.Observe(func(truth arm.Truth) {
		if truth.Pool("restarted").InAzure == 3 {
			stop()
		}
	})
	wait := rig.Launch(w.t, w.command(operator, upgrade("restarted")...))
	w.Until("a machine is surging", func() bool { return w.World.Pool("restarted").InAzure == 3 })
	<-stopped
	w.WaitFor(w.job().ID, "it freezes", func(status ops.Status) bool { return status.Progress.Frozen() != "" })
	w.expectLogged("^POST .*/restarted/deleteMachines", 0)
	rig.Must(w.t, w.ControlPlane.StartAPIServer(w.t.Context()))
	wait().Exits(0, "frozen")
}

func raceTwoOperators(w world) {
	// The winner cannot finish before the loser has been refused, however late that starts.
	rig.Must(w.t, w.World.AddMishap(scenario.Mishap{Kind: scenario.DeleteHangs, Pool: "raced"}))
	type run struct {
		world
		result rig.Result
	}
	ended := make(chan run, 2)
	for _, rival := range []world{w, w.in(w.t)} {
		wait := rig.Launch(w.t, rival.command(operator, upgrade("raced")...))
		go func() { ended <- run{rival, wait()} }()
	}
	w.Until("one of them ends", func() bool { return len(ended) > 0 })
	w.World.ClearMishaps()
	loser, winner := <-ended, <-ended
	winner.result.Exits(0)
	loser.result.Exits(3, "held by job "+winner.job().ID)
}
