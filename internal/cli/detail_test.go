package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
)

// Beside Resource Graph's health, a feed of each other origin stands in for one that only adds detail.
func TestADetailFeedHoldsUpNoCommandAndDecidesNothing(t *testing.T) {
	table := slices.Clone(model.FeedTable)
	t.Cleanup(func() { copy(model.FeedTable, table) })
	for _, feed := range []model.Feed{model.FeedPools, model.FeedBudgets} {
		model.FeedTable[feed.Order()].Detail = true
	}
	const fleet = `
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, kind: aks-scaleset, count: 2}]
    leakedNICs: [{count: 2, origin: karpenter, age: 3h}]
`
	for name, delay := range map[string]time.Duration{"hangs": time.Hour, "fails": 0} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
				r.World.APIServer("prod").Deny(kubeapi.Rule{Resource: "poddisruptionbudgets"})
				for _, fault := range []scenario.Fault{{Query: "HealthResources"}, {Path: "/upgradeProfiles/"}} {
					fault.Status, fault.Delay = 500, delay
					if err := r.World.AddFault(fault); err != nil {
						t.Fatal(err)
					}
				}
				run := func(args ...string) rig.Result {
					time.Sleep(time.Minute) // for Resource Graph's quota
					began := time.Now()
					o := fleettui(t, r, args...).Exits(exitDone)
					if took := time.Since(began); took > min(delay, model.DetailWait)+200*time.Millisecond {
						t.Errorf("%v took %s", args, took)
					}
					return o
				}
				run("get", "machines")
				run("sweep", "--dry-run").Exits(exitDone, "2 NICs")
				if verdicts := rig.Decode[printedList](run("get", "orphans", "-ojson")).column("verdict"); !slices.Equal(verdicts, []string{"orphan", "orphan"}) {
					t.Errorf("verdicts = %v", verdicts)
				}
				var down []string
				for _, source := range rig.Decode[printedList](run("get", "problems", "-ojson")).Sources {
					if source.State != string(model.SourceLive) {
						down = append(down, source.Name)
					}
				}
				if !slices.Equal(down, []string{"azure/pools", "azure/health/" + scenario.DefaultSubscription, "azure/versions", "lab/budgets"}) {
					t.Errorf("the sources that are not live are %v", down)
				}
				fleettui(t, r, "sweep", "--yes").Exits(exitDone)
				if nics := r.World.NICs(); len(nics) != 0 {
					t.Errorf("%d NICs are left", len(nics))
				}
			})
		})
	}
}

func TestProblemsThatRestOnASlowDetailAreNotLostInSilence(t *testing.T) {
	const fleet = `
clusters:
  - {name: prod, context: lab, pools: [{name: apps, count: 2, notReady: 1}]}
health:
  - {pool: apps, machine: 1, type: availabilitystatuses, properties: {availabilityState: Unavailable}}
faults:
  - {query: HealthResources, delay: 4s}
`
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		o := fleettui(t, r, "get", "problems").Exits(exitDone)
		if !strings.Contains(o.Stderr, "Not read: azure/health") || strings.Contains(o.Stderr, "azure/versions") {
			t.Errorf("it should say that it lacks the health, and that alone:\n%s", o.Stderr)
		}
		fleettui(t, r, "get", "problems", "--filter", "unavailable", "--expect-none").Exits(exitUnexpectedRows, "reported the VM unavailable")
	})
}
