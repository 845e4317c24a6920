package cli

import (
	"fmt"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

// AKS answers 60 questions at once and then one a second, so a question for each pool would take over two minutes.
func TestFiftyClustersOfFourPoolsAreListedAtOnce(t *testing.T) {
	var world scenario.Scenario
	for i := range 50 {
		cluster := scenario.Cluster{Name: fmt.Sprint("c", i), Context: fmt.Sprint("c", i), Location: []string{"eastus2", "westus3"}[i%2]}
		for p := range 4 {
			cluster.Pools = append(cluster.Pools, scenario.Pool{Name: fmt.Sprint("p", p), Kind: scenario.AKSScaleSet, Count: 1, Size: "Standard_D2s_v5", Outdated: p == 3})
		}
		world.Clusters = append(world.Clusters, cluster)
	}
	rig.RunScenario(t, world, func(t *testing.T, r *rig.Rig) {
		began := time.Now()
		listed := rig.Decode[printedList](fleettui(t, r, "get", "machines", "-ojson").Exits(exitDone))
		outdated := 0
		for _, upToDate := range listed.column("upToDate") {
			if upToDate == "false" {
				outdated++
			}
		}
		if took, rows := time.Since(began), len(listed.column("name")); took > 2*time.Second || rows != 200 || outdated != 50 {
			t.Errorf("%d rows, %d of them outdated, came after %s; want 200 and 50 at once", rows, outdated, took)
		}
	})
}
