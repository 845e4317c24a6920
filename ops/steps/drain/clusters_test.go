package drain_test

import (
	"slices"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// twins run a pod of the same name, which its budget never lets go.
const twins = `
clusters:
  - name: east
    context: east
    pools: [{name: apps, kind: aks-scaleset, count: 1}]
    workloads: [{name: db, namespace: data, kind: StatefulSet, budget: {minAvailable: "1"}}]
  - name: west
    context: west
    pools: [{name: apps, kind: aks-scaleset, count: 1}]
    workloads: [{name: db, namespace: data, kind: StatefulSet, budget: {minAvailable: "1"}}]
`

func drainTwins(r *rig.Rig, atOnce int) (id string) {
	id = r.Start(drainjob.Request{
		Machines: []string{"east/" + r.Machines("east/apps")[0], "west/" + r.Machines("west/apps")[0]},
		Drain:    drain.Options{WaitBlocked: true, MaxDraining: atOnce, Timeout: 5 * time.Minute},
	})
	r.WaitFor(id, "the budgets hold the pods", func(status ops.Status) bool { return len(heldIn(status)) == atOnce })
	return id
}

// heldIn lists the clusters in which the job offers a bypass.
func heldIn(status ops.Status) (clusters []string) {
	for _, step := range status.Progress.Steps {
		if step.Offer == ops.VerbBypass {
			clusters = append(clusters, step.Scope)
		}
	}
	return clusters
}

func TestABypassDoesNotPassToAnotherClustersPodOfThatName(t *testing.T) {
	rig.Run(t, twins, func(t *testing.T, r *rig.Rig) {
		id := drainTwins(r, 1)
		r.Send(id, ops.Control{Verb: ops.VerbBypass, Target: "data/db-0"})
		status := r.Expect(r.Wait(id), ops.StateFailed)
		if held := heldIn(status); !slices.Equal(held, []string{"west"}) {
			t.Errorf("pods are held in %v, want west alone:\n%s", held, rig.JobText(status))
		}
	})
}

func TestABypassThatFitsTwoClustersHasToNameOne(t *testing.T) {
	rig.Run(t, twins, func(t *testing.T, r *rig.Rig) {
		id := drainTwins(r, 2)
		bypass := func(pod string) error {
			return r.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbBypass, Target: pod})
		}
		rig.Says(t, bypass("data/db-0"), "east/data/db-0, west/data/db-0")
		rig.Says(t, bypass("data/db-1"), "not waiting for")
		rig.Must(t, bypass("west/data/db-0"))
		status := r.Expect(r.Wait(id), ops.StateFailed)
		rig.Says(t, status.Log, "asked: bypass data/db-0 in west")
		if held := heldIn(status); !slices.Equal(held, []string{"east"}) {
			t.Errorf("pods are held in %v, want east alone:\n%s", held, rig.JobText(status))
		}
	})
}
