package cli

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

const currentFleet = `
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, kind: aks-scaleset, count: 2}, {name: edge, kind: vms, count: 1}]
    leakedNICs: [{count: 1, origin: karpenter, age: 3h}]
`

// The latest image comes last, and changes nothing else about a machine that runs it.
func TestWhatIsUpToDateIsKnownOnceTheLatestImageIsRead(t *testing.T) {
	rig.Run(t, currentFleet, func(t *testing.T, r *rig.Rig) {
		wantColumn(t, fleettui(t, r, "get", "images", "-ojson").Exits(exitDone), "outdated", "0", "0")
		fleettui(t, r, "get", "images", "--filter", "outdated>0", "--expect-none").Exits(exitDone)
	})
}

func TestATimeOutIsNotSpentOnADetailSource(t *testing.T) {
	rig.Run(t, currentFleet, func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddFault(scenario.Fault{Query: "HealthResources", Status: 500, Delay: time.Hour}))
		rig.Must(t, r.World.AddFault(scenario.Fault{Path: "/retail/prices", Status: 500, Delay: time.Hour}))
		for _, list := range []string{"machines", "pools", "orphans", "problems"} {
			time.Sleep(time.Minute) // for Resource Graph's quota
			began := time.Now()
			fleettui(t, r, "get", list, "--timeout", "1500ms").Exits(exitDone, "prod")
			if took := time.Since(began); took > 1500*time.Millisecond {
				t.Errorf("get %s took %s", list, took)
			}
		}
	})
}

func TestHealthThatWasNotReadIsUnknown(t *testing.T) {
	rig.Run(t, currentFleet, func(t *testing.T, r *rig.Rig) {
		get := func(args ...string) rig.Result {
			time.Sleep(time.Minute) // for Resource Graph's quota
			return fleettui(t, r, append([]string{"get", "machines"}, args...)...)
		}
		get("--filter", "health=Unavailable", "--expect-none").Exits(exitDone)
		rig.Must(t, r.World.AddFault(scenario.Fault{Query: "HealthResources", Status: 403}))
		get("--filter", "health=Unavailable", "--expect-none").Exits(exitFailed, "could not judge 3 rows with unknown health")
		get("-owide").Exits(exitDone, " ? ")
	})
}

func TestAListThatWasNotReadIsNotEmpty(t *testing.T) {
	rig.Run(t, currentFleet, func(t *testing.T, r *rig.Rig) {
		for _, list := range []string{"orphans", "capacity"} {
			fleettui(t, r, "get", list, "--no-azure").Exits(exitDone, "not known")
			fleettui(t, r, "get", list, "--no-azure", "--expect-none", "-omarkdown").Exits(exitFailed, "This list is incomplete", "leave out --no-azure")
		}
		fleettui(t, r, "get", "machines", "--no-azure", "--filter", "phase=NotReady", "--expect-none").Exits(exitDone)
	})
}

func TestAMisspeltStateIsRefusedAndANewOneIsNot(t *testing.T) {
	for _, c := range [][3]string{
		{"pools", "state=Faild", `"Failed"`}, {"pools", "state!=Suceeeded", `"Succeeded"`}, {"clusters", "state=liv", `"live"`},
		{"machines", "health=Unavaylable", `"Unavailable"`}, {"images", "policy=folows", `"follows"`}, {"jobs", "kind=upgrad", `"upgrade"`},
		{"changes", "status=Faild", `"Failed"`}, {"changes", "kind=machines", `"machine"`}, {"machines", "phase=", `phase is never ""`},
	} {
		fleettui(t, nil, "get", c[0], "--filter", c[1]).Exits(exitUsage, c[2])
	}
	rig.Run(t, currentFleet, func(t *testing.T, r *rig.Rig) {
		for _, filter := range []string{"state=failed", "state=Rebalancing", `state="Faild"`, "state=Fai*"} {
			fleettui(t, r, "get", "pools", "--filter", filter, "--expect-none").Exits(exitDone)
		}
		for _, job := range app.Jobs(config.Default()) {
			fleettui(t, r, "get", "jobs", "--filter", "kind="+string(job.Kind)).Exits(exitDone)
		}
	})
}

func TestAClusterThatOnlyAzureKnowsIsNotItsOwnSuggestion(t *testing.T) {
	rig.Run(t, "clusters: [{name: prod, context: lab, pools: [{name: apps, count: 1}]}, {name: far, pools: [{name: apps, count: 1}]}]", func(t *testing.T, r *rig.Rig) {
		fleettui(t, r, "get", "machines", "--no-azure", "--cluster", "far").Exits(exitUsage, `no cluster named "far" in view`, "--no-azure")
	})
}

func TestASyncOfATagWithALineBreakEnds(t *testing.T) {
	rig.Run(t, "clusters: [{name: prod, context: lab, pools: [{name: edge, kind: vms, count: 1, tags: {note: first}}]}]", func(t *testing.T, r *rig.Rig) {
		r.EditConfig("note: first", `note: "one\ntwo"`)
		fleettui(t, r, "sync", "edge", "--yes").Exits(exitDone, "1 updated")
		fleettui(t, r, "sync", "edge", "--yes").Exits(exitDone, "Nothing to do")
	})
}

func TestATargetThatAFailureCutShortSaysSo(t *testing.T) {
	const fleet = `
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, kind: aks-machines, count: 3}]
    workloads: [{name: kafka, budget: {minAvailable: 1}}]
`
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		fleettui(t, r, append([]string{"delete", "--yes", "--wait-blocked", "--drain-timeout", "1m"}, r.Machines("apps")...)...).Exits(exitFailed, "held: the job stopped before it was done; it is still there")
	})
}
