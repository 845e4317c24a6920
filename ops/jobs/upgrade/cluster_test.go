package upgrade_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

const twoPools = `{name: apps, kind: aks-scaleset, count: 2, boot: {median: 20s}}, {name: system, kind: aks-scaleset, system: true, count: 1}`

// at132 is a scenario with the cluster prod at Kubernetes 1.32.
func at132(pools string, more ...string) string {
	return "azure: {controlPlaneLatency: 30s}\nclusters:\n- name: prod\n  context: lab\n  version: \"1.32\"\n  pools: [" + pools + "]\n  " + strings.Join(more, "\n  ") + "\n"
}

func prodTo(version string) upgrade.Request {
	return upgrade.Request{Pools: []string{"prod"}, Version: version}
}

// expectVersions checks a control plane and the machines of pools, as in "1.34.3 apps=1.34.3".
func expectVersions(t testing.TB, r *rig.Rig, cluster, want string) {
	t.Helper()
	got := r.World.ControlPlane(cluster).Version
	for _, field := range strings.Fields(want)[1:] {
		pool, _, _ := strings.Cut(field, "=")
		var versions []string
		for _, vm := range r.World.VMs(cluster + "/" + pool) {
			versions = append(versions, vm.Version)
		}
		slices.Sort(versions)
		got += " " + pool + "=" + strings.Join(slices.Compact(versions), ",")
	}
	if got != want {
		t.Errorf("%s is at %s, want %s", cluster, got, want)
	}
}

// expectPUTs checks which clusters and agent pools this process has written, in order.
func expectPUTs(t testing.TB, r *rig.Rig, want string) {
	t.Helper()
	var got []string
	for _, write := range r.Writes() {
		if strings.HasPrefix(write, "PUT ") && strings.Contains(write, "/managedClusters/") && !strings.Contains(write, "/machines/") {
			got = append(got, write[strings.LastIndex(write, "/")+1:])
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the PUTs were %q, want %q", got, want)
	}
}

func TestTwoMinorVersionsRollEachPoolOnce(t *testing.T) {
	const pools = twoPools + `, {name: idle, kind: aks-scaleset, count: 0}, {name: mach, kind: aks-machines, count: 2}, {name: edge, kind: vms, count: 1},
	  {name: nap, kind: karpenter, count: 1}, {name: capi, kind: foreign, count: 1}, {name: set, kind: scaleset, count: 1}`
	rig.Run(t, at132(strings.ReplaceAll(pools, "\n\t", "")), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(prodTo("1.34"))
		rig.Says(t, rig.PlanText(plan), "from Kubernetes 1.32.9 to 1.34.3: 2 control plane hops and 7 machine rolls", "hop 2 of 2, from 1.33.5 to 1.34.3", "can never go back",
			"comes with its image", "is a hint")
		if len(r.Writes()) > 0 {
			t.Fatalf("the plan wrote %v", r.Writes())
		}
		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		expectVersions(t, r, "prod", "1.34.3 system=1.34.3 apps=1.34.3 mach=1.34.3 edge=1.34.3 nap=1.34.3 capi=1.32.9 set=1.32.9")
		expectPUTs(t, r, "prod prod system apps idle")
		if len(r.World.BootTimes("mach")) != 2 {
			t.Error(rig.JobText(status))
		}
		rig.Says(t, status.Progress.Table.Rows, "[1 prod 2/2 1.34 6/6 nap done]")
		if again := r.Plan(prodTo("1.34")); !again.Empty() || again.Refused() {
			t.Error(rig.PlanText(again))
		}
	})
}

func TestAPoolAtTheEdgeOfTheSkewGoesFirst(t *testing.T) {
	const pools = `{name: system, system: true, count: 1}, {name: apps, count: 1, version: "1.30"}, {name: mach, kind: aks-machines, count: 1, version: "1.30"}`
	rig.Run(t, at132(pools), func(t *testing.T, r *rig.Rig) {
		only := prodTo("1.34")
		only.ControlPlaneOnly = true
		r.Refused(only, "pool prod/apps", "more than 3 minor versions behind")
		status := r.Succeed(prodTo("1.34"))
		rig.Says(t, rig.PlanText(status.Plan), "prod/apps is rolled 2 times")
		expectPUTs(t, r, "prod apps prod system apps")
		expectVersions(t, r, "prod", "1.34.3 system=1.34.3 apps=1.34.3 mach=1.34.3")
	})
}

func TestAPoolGoesThroughTheVersionsThatAKSMakesIt(t *testing.T) {
	rig.Run(t, at132(twoPools, "poolsSkipNoMinor: true"), func(t *testing.T, r *rig.Rig) {
		r.Succeed(prodTo("1.34"))
		expectPUTs(t, r, "prod prod system system apps apps")
		expectVersions(t, r, "prod", "1.34.3 system=1.34.3 apps=1.34.3")
	})
}

func TestANodeThatIsProtectedAfterThePlanIsHeld(t *testing.T) {
	rig.Run(t, at132("{name: nap, kind: karpenter, count: 2}"), func(t *testing.T, r *rig.Rig) {
		id, node := r.Start(prodTo("1.33")), r.World.VMs("nap")[0].Node
		rig.Must(t, r.World.Kubelet("prod").Annotate(t.Context(), node, "karpenter.sh/do-not-disrupt", "true"))
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "partly done", node, "do-not-disrupt")
		rig.Must(t, r.World.Kubelet("prod").Annotate(t.Context(), node, "karpenter.sh/do-not-disrupt", "false"))
		r.Expect(r.Resume(id), ops.StateSucceeded)
		expectVersions(t, r, "prod", "1.33.5 nap=1.33.5")
	})
}

func TestLongTermSupportSkipsMinorVersions(t *testing.T) {
	rig.Run(t, at132(twoPools, "longTermSupport: true"), func(t *testing.T, r *rig.Rig) {
		request := prodTo("1.34.3")
		request.ControlPlaneOnly = true
		r.Succeed(request)
		expectPUTs(t, r, "prod")
		expectVersions(t, r, "prod", "1.34.3 system=1.32.9 apps=1.32.9")
		rig.Says(t, r.Succeed(prodTo("1.34")).Plan.Summary, "Take the pools of prod to Kubernetes 1.34.3: 3 machine rolls.")
		expectPUTs(t, r, "prod system apps")
	})
}

func TestOnePUTMovesThePoolsWhereAKSInsists(t *testing.T) {
	for cluster, c := range map[string]struct{ why, puts string }{
		"upgradeChannel: patch": {"auto-upgrade channel patch", "prod prod"},
		"unsupported: true":     {"jumps from 1.32 to 1.34", "prod"},
	} {
		rig.Run(t, at132(twoPools+", {name: mach, kind: aks-machines, count: 1}", cluster), func(t *testing.T, r *rig.Rig) {
			request := prodTo("1.34")
			request.ControlPlaneOnly = true
			r.Refused(request, "will not move its control plane alone", c.why)
			plan := r.Plan(prodTo("1.34"))
			if rig.Says(t, rig.PlanText(plan), c.why); len(plan.Consents) != 1 || plan.Consents[0].Word != "pools" {
				t.Errorf("consents = %v", plan.Consents)
			}
			id := r.StartPlan(plan)
			waitForStep(r, id, "reimaging")
			r.Expect(r.Wait(id), ops.StateSucceeded)
			expectPUTs(t, r, c.puts)
			expectVersions(t, r, "prod", "1.34.3 system=1.34.3 apps=1.34.3 mach=1.34.3")
		})
	}
}

func TestAClusterIsRefusedWithNothingWritten(t *testing.T) {
	const stuck = `workloads: [{name: db, pool: apps, replicas: 1, budget: {minAvailable: "1"}}]`
	for _, c := range []struct{ more, version, want string }{
		{"stopped: true", "1.33", "cluster prod: it is stopped"},
		{"state: Updating", "1.33", "cluster prod: AKS is busy with it: Updating"},
		{"state: Failed", "1.33", "cluster prod: it is Failed"},
		{"", "1.36", "Kubernetes 1.36 is not offered: from 1.35.1"},
		{"", "1.33.99", "from 1.32.9, AKS offers 1.33.5"},
		{"", "1.31", "cannot go back"},
		{stuck, "1.34", "PDB default/db"},
		{"\nquotas: [{name: cores, free: 0}]", "1.34", "the surge needs room"},
	} {
		rig.Run(t, at132(twoPools, c.more), func(t *testing.T, r *rig.Rig) { r.Refused(prodTo(c.version), c.want) })
	}
}

func TestNamesOfClustersAndPools(t *testing.T) {
	rig.Run(t, at132(twoPools+", {name: prod, count: 1, outdated: true}")+"- {name: other, context: other, pools: [{name: web, count: 1}]}", func(t *testing.T, r *rig.Rig) {
		r.Refused(prodTo("1.33"), "pool prod/prod", "fleettui upgrade prod/ --kubernetes-version 1.33")
		rig.Says(t, r.Plan(upgrade.Request{Pools: []string{"prod/"}, Version: "v1.33"}).Summary, "Take prod from")
		rig.Says(t, r.Plan(upgrade.Request{Pools: []string{"prod/"}}).Summary, "Roll 1 machine of prod/prod")
		for want, request := range map[string]upgrade.Request{
			"other is a cluster":         {Pools: []string{"other"}},
			"but not both":               {Pools: []string{"other", "apps"}, Version: "1.35"},
			"takes clusters":             {Pools: []string{"apps"}, Version: "1.33", ControlPlaneOnly: true},
			"needs --kubernetes-version": {Pools: []string{"prod/"}, ControlPlaneOnly: true},
			"--image is for pools":       {Pools: []string{"other"}, Version: "1.35", Image: "latest"},
			`did you mean "other"`:       {Pools: []string{"othr"}, Version: "1.35"},
		} {
			_, err := r.TryPlan(request)
			rig.Says(t, err, want)
		}
	})
}

func TestDeprecatedAPIsStopTheHopThatRemovesThem(t *testing.T) {
	const api = `deprecatedAPIs: [{group: example.io, version: v1beta1, resource: widgets, removedIn: "1.33"}, {version: v1, resource: endpoints}]`
	rig.Run(t, at132(twoPools, api), func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(prodTo("1.34")), ops.StateFailed)
		if text := rig.PlanText(status.Plan); !strings.Contains(text, "widgets.v1beta1.example.io has been requested") || strings.Contains(text, "endpoints") || !status.Refused {
			t.Errorf("refused = %t after:\n%s", status.Refused, text)
		}
		rig.Says(t, status.Error, "upgrade insights report APIBreakingChange", "Migrate to a served version")
		expectPUTs(t, r, "")

		// Where insights are not served, AKS refuses the PUT.
		rig.Must(t, r.World.AddFault(scenario.Fault{Path: "generateUpgradeInsights", Status: 404, Code: "InvalidResourceType"}))
		rig.Says(t, r.Expect(r.Resume(status.ID), ops.StateFailed).Error, "ValidationError: Control Plane upgrade is blocked", "audit log", "never sets forceUpgrade")
		expectVersions(t, r, "prod", "1.32.9 apps=1.32.9")
	})
	rig.Run(t, at132(twoPools, api, "forceUpgrade: 24h"), func(t *testing.T, r *rig.Rig) {
		rig.Says(t, rig.PlanText(r.Succeed(prodTo("1.33")).Plan), "will not stop for deprecated APIs", "will ignore PDBs")
	})
}

func TestAFailedHopIsTriedAgainOnResume(t *testing.T) {
	rig.Run(t, at132(twoPools, "failedUpgrades: 1"), func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(prodTo("1.33")), ops.StateFailed)
		rig.Says(t, status.Error, "ControlPlaneAddOnsNotReady", "resuming")
		rig.Says(t, status.Result.Targets[0].Reason, "AKS has it Failed at 1.33.5, and its API server still runs 1.32.9")
		r.Operator("bob").Refused(prodTo("1.33"), "it is Failed")
		r.Expect(r.Resume(status.ID), ops.StateSucceeded)
		expectPUTs(t, r, "prod prod system apps")
	})
}

func TestSuccessNeedsAnAPIServerAtTheVersion(t *testing.T) {
	rig.Run(t, at132(twoPools), func(t *testing.T, r *rig.Rig) {
		id := r.Start(prodTo("1.33"))
		r.Until("AKS is done", func() bool { return r.World.ControlPlane("prod").Version == "1.33.5" })
		r.World.APIServer("prod").Upgrade("v1.32.9")
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "its API server still runs 1.32.9")
		expectPUTs(t, r, "prod")
		r.World.APIServer("prod").Upgrade("v1.33.5")
		r.Expect(r.Resume(id), ops.StateSucceeded)
	})
}

func TestPauseAndCancelActBetweenSteps(t *testing.T) {
	rig.Run(t, at132(twoPools), func(t *testing.T, r *rig.Rig) {
		id := r.Start(prodTo("1.34"))
		waitForStep(r, id, "upgrading to Kubernetes 1.33.5")
		rig.Says(t, r.Status(id).Progress.Table.Rows, "[1 prod 1/2 1.33 0/2 upgrading]")
		r.Operator("bob").Refused(prodTo("1.34"), "AKS is busy")
		r.Send(id, ops.Control{Verb: ops.VerbPause})
		expectStill(t, r, 2*time.Minute)
		expectVersions(t, r, "prod", "1.33.5 apps=1.32.9")
		r.Operator("bob").Refused(prodTo("1.34"), "cluster prod: its Lease is held")
		r.Send(id, ops.Control{Verb: ops.VerbResume})
		waitForStep(r, id, "upgrading to Kubernetes 1.34.3")
		status := r.Expect(r.Cancel(id), ops.StateCancelled)
		if want := "stays upgraded: prod: control plane at 1.34"; status.Progress.Summary != want || r.World.ControlPlane("prod").State != "Succeeded" {
			t.Error(rig.JobText(status))
		}
		expectPUTs(t, r, "prod prod")
	})
}

func TestCancelAbortsThePoolsOfAFullUpgrade(t *testing.T) {
	rig.Run(t, at132(twoPools, "upgradeChannel: stable"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(prodTo("1.33"))
		waitForStep(r, id, "with its pools")
		status := r.Expect(r.Cancel(id), ops.StateCancelled)
		rig.Says(t, rig.JobText(status), "stays upgraded: prod: control plane at 1.33", "ended as Canceled")
		old := slices.ContainsFunc(r.World.VMs("apps"), func(vm arm.VM) bool { return vm.Version == "1.32.9" })
		if plane := r.World.ControlPlane("prod"); plane.Version != "1.33.5" || plane.State != "Canceled" || !old {
			t.Errorf("the control plane is %+v, and apps has an old machine: %t", plane, old)
		}
	})
}

func TestAHopHoldsOnlyForTheClusterThatWasPlanned(t *testing.T) {
	rig.Run(t, at132(twoPools), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(prodTo("1.34"))
		r.World.SetUpgradeChannel("prod", "stable")
		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed)
		rig.Says(t, status.Error, "cluster prod: it has changed since the plan", "channel stable")
		expectPUTs(t, r, "")

		// A colleague's hop is waited for, and not made again.
		r.World.SetUpgradeChannel("prod", "none")
		rig.Must(t, r.World.UpgradeControlPlane("prod", "1.33.5"))
		r.Expect(r.Resume(status.ID), ops.StateSucceeded)
		expectPUTs(t, r, "prod system apps")
	})
}

func TestAPoolIsCheckedAgainAtItsTurn(t *testing.T) {
	rig.Run(t, at132("{name: mach, kind: aks-machines, count: 1}"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(prodTo("1.33"))
		waitForStep(r, id, "upgrading")
		r.Operator("bob").Succeed(resize.ScaleRequest{Pool: "mach", To: new(2)})
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "it is to have 2 machines, and the plan was for 1")
		expectVersions(t, r, "prod", "1.33.5 mach=1.32.9")
	})
}

func TestAHopWaitsForTheWindow(t *testing.T) {
	const window = `maintenance: [{name: aksManagedAutoUpgradeSchedule, properties: {maintenanceWindow: {schedule: {daily: {intervalDays: 1}}, startTime: "00:05", durationHours: 4, utcOffset: "+00:00"}}}]`
	rig.Run(t, at132(twoPools, window), func(t *testing.T, r *rig.Rig) {
		request := prodTo("1.33")
		request.Rollout.InWindow = true
		id := r.Start(request)
		waitForHold(r, id, "outside the maintenance window")
		expectStill(t, r, 4*time.Minute)
		r.Expect(r.Wait(id), ops.StateSucceeded)
	})
}

func TestTheFleetGoesUpInStages(t *testing.T) {
	fleet := "clusters:\n"
	for name, more := range map[string]string{
		"a": `version: "1.32"`, "b": `version: "1.33"`, "c": `version: "1.35"`, "d": `version: "1.33", stopped: true`, "e": `version: "1.33", state: Failed`,
	} {
		fleet += fmt.Sprintf("- {name: %s, context: %[1]s, %s, pools: [{name: system, system: true, count: 1}]}\n", name, more)
	}
	fleet += `- {name: f, context: f, selfManaged: true, version: "1.33", pools: [{name: edge, kind: vms, count: 1}]}
- {name: g, version: "1.33", pools: [{name: system, system: true, count: 1}]}`
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.Refused(upgrade.Request{Pools: []string{"a", "f"}, Version: "1.34"}, "cluster f: it is self-managed")
		r.Refused(upgrade.Request{All: true, Version: "1.40"}, "cluster a: Kubernetes 1.40 is not offered")
		id := r.Start(upgrade.Request{All: true, Version: "1.34", Stages: "1,rest", Approve: true})
		rig.Says(t, rig.PlanText(r.Status(id).Plan), "Take 2 clusters", "cluster d: left out: it is stopped", "cluster e: left out: it is Failed", "cluster f: left out", "cluster g: unknown")
		rig.Says(t, waitForHold(r, id, "job approve").Progress.Table.Rows, "[1 a 2/2 1.34 1/1 system done] [2 b 0/1 0/1 waiting] [- g - - unknown]")
		r.Send(id, ops.Control{Verb: ops.VerbApprove})
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "not known to be done", "cluster g")
		expectPUTs(t, r, "a a system b system")

		// Named, a cluster with no context goes without the checks on pods.
		status := r.Succeed(upgrade.Request{Pools: []string{"g"}, Version: "1.34"})
		rig.Says(t, status.Plan.Consents, "unchecked")
		expectVersions(t, r, "g", "1.34.3 system=1.34.3")
		if again := r.Plan(upgrade.Request{All: true, Version: "1.34"}); !again.Empty() || again.Refused() && !strings.Contains(again.Err().Error(), "cluster g") {
			t.Error(rig.PlanText(again))
		}
	})
}

func TestAClusterUpgradeSurvivesACrashAtEveryWrite(t *testing.T) {
	for _, c := range []struct {
		more     string
		reimages int
	}{{"", 1}, {"upgradeChannel: patch", 2}} {
		world := strings.Replace(at132("{name: system, system: true, count: 1}", c.more), "30s", "10s", 1)
		rig.EachCrash(t, world, func(*testing.T, *rig.Rig) ops.Request {
			request := prodTo("1.34")
			request.Rollout = rollout.Options{MaxSurge: "1"}
			return request
		}, func(t *testing.T, r *rig.Rig, status ops.Status) {
			expectVersions(t, r, "prod", "1.34.3 system=1.34.3")
			puts := slices.DeleteFunc(r.World.Requests(), func(q arm.Request) bool { return q.Method != http.MethodPut || !strings.HasSuffix(q.Path, "/prod") })
			if reimages := r.World.ControlPlane("prod").Reimages; len(puts) != 2 || reimages != c.reimages {
				t.Errorf("%d PUTs of the cluster and %d reimages:\n%s", len(puts), reimages, rig.JobText(status))
			}
		})
	}
}
