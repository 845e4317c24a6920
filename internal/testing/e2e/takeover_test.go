//go:build e2e

package e2e

import (
	"os"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/internal/testing/rig"
)

const twoWaysToRoll = `
azure: {createLatency: 1s, deleteLatency: 300ms, limits: none}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: ours, kind: aks-machines, count: 2, outdated: true}
      - {name: theirs, kind: aks-scaleset, count: 2, outdated: true}
`

func TestE2EAnUpgradeIsFinishedFromAnotherHome(t *testing.T) {
	shared := start(t, twoWaysToRoll)
	for pool, flags := range map[string][]string{"ours": {"--min-ready=0s"}, "theirs": nil} {
		t.Run(pool, func(t *testing.T) {
			w := shared.in(t)
			w.boundInAzure(pool, 3)
			command := w.command(operator, append([]string{"upgrade", pool, "--max-surge=1", "--yes"}, flags...)...)
			wait := rig.Launch(t, command)
			w.Until("the pool has surged", func() bool { return w.World.Pool(pool).InAzure == 3 })
			rig.Must(t, command.Process.Kill())
			wait().Exits(-1)
			id := w.job().ID
			rig.Must(t, os.RemoveAll(w.Options.StateDir))

			colleague := w.Colleague("bob")
			bob := func(args ...string) rig.Result {
				return rig.Launch(t, rig.Command(t, slices.Concat(colleague.Flags(), args)...))()
			}
			w.in(t).as(viewer, "get", "jobs", "--all").Exits(0, id, "interrupted", operator)
			w.in(t).as(viewer, "job", "resume", id, "--yes").Exits(3, "missing permission")
			bob("job", "resume", id).Exits(3, "Plan: resume job "+id, "context bob-lab")
			bob("job", "resume", id, "--yes").Exits(0)
			bob("job", "report", id).Exits(0, "**State:** succeeded", "taken over after its runner fell silent")

			w.Until("the surge has gone", func() bool {
				return !slices.ContainsFunc(w.nodes(pool), func(n corev1.Node) bool { return n.Spec.Unschedulable })
			})
			w.expectSettled(pool, 2)
			w.expectUpToDate(pool)
			if agent := colleague.Pool(pool).Agent; pool == "theirs" && agent.Upgrade.MaxSurge == "1" {
				t.Errorf("the pool keeps the dead job's settings: %+v", agent.Upgrade)
			}
		})
	}
}
