package arm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	oldImage = "AKSUbuntu-2204gen2containerd-202610.06.0"
	newImage = "AKSUbuntu-2204gen2containerd-202612.08.0"
	blocked  = "pools: [{name: apps, count: 3, outdated: true}], workloads: [{name: db, budget: {minAvailable: 1}}]"
)

func (a azure) putPool(properties string, headers ...string) response {
	a.t.Helper()
	return a.do("PUT", apps, `{"properties": {`+properties+`}}`, headers...)
}

// tally counts the Nodes: all, those on the new image, and those cordoned.
func (a azure) tally() string {
	upgraded, cordoned := 0, 0
	nodes := a.nodes()
	for _, node := range nodes {
		if node.Labels["kubernetes.azure.com/node-image-version"] == newImage {
			upgraded++
		}
		if node.Spec.Unschedulable {
			cordoned++
		}
	}
	return fmt.Sprintf("%d nodes, %d new, %d cordoned", len(nodes), upgraded, cordoned)
}

func TestScalingUsesThePoolsImageAndOneOperationAtATime(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, count: 2, zones: [1, 2], outdated: true}]", "stockouts: [{zone: 2}]"), func(t *testing.T, a azure) {
		before := a.get(apps)
		etag := before.at("properties.eTag")
		a.putPool(`"count": 4`, "If-Match", etag, "If-None-Match", "*").is(400, "BadRequest")
		scaling := a.do("PUT", apps, strings.Replace(before.text, `"count":2`, `"count":4`, 1), "If-Match", etag).is(200, "").has("properties.provisioningState", "Scaling")
		a.putPool(`"count": 5`).is(409, "OperationNotAllowed").says("in progress")
		a.do("POST", apps+"/deleteMachines", `{"machineNames": ["a"]}`).is(409, "OperationNotAllowed")
		a.get(apps+"/operations?activeOnly=true").has("value.#", "1", "value.0.operationType", "PutAgentPool")
		a.finish(scaling).has("status", "Succeeded")
		equal(t, "after scaling", a.tally(), "4 nodes, 0 new, 0 cordoned")
		equal(t, "zones of the new", a.VMs("apps")[2].Zone+a.VMs("apps")[3].Zone, "11")
		a.putPool(`"count": 5`, "If-Match", etag).is(412, "PreconditionFailed")

		a.finish(a.do("PATCH", apps, `{"properties": {"count": 1}}`))
		equal(t, "after scaling in", a.tally(), "1 nodes, 0 new, 0 cordoned")
	})
}

func TestAScaleUpWithNoStockFailsInThePoll(t *testing.T) {
	simulate(t, prod(twoNodes, "stockouts: [{size: Standard_D4s_v5}]"), func(t *testing.T, a azure) {
		a.finish(a.putPool(`"count": 3`)).has("status", "Failed", "error.code", "AllocationFailed")
		a.get(apps).has("properties.provisioningState", "Failed", "properties.count", "3", "properties.status.provisioningError.code", "AllocationFailed")
		a.ClearStockouts()
		a.finish(a.putPool("")).has("status", "Succeeded")
		equal(t, "VMs and Nodes", fmt.Sprint(len(a.VMs("")), len(a.nodes())), "3 3")
	})
}

func TestBadPoolChangesAreRefused(t *testing.T) {
	simulate(t, prod("version: 1.33, pools: [{name: apps, count: 2, system: true}, {name: spot, spot: true}]"), func(t *testing.T, a azure) {
		for body, code := range map[string]string{
			`"count": 0`:                                       "InvalidParameter",
			`"count": 1001`:                                    "InvalidParameter",
			`"maxPods": 50`:                                    "PropertyChangeNotAllowed",
			`"orchestratorVersion": "1.34"`:                    "NodePoolMcVersionIncompatible",
			`"orchestratorVersion": "next"`:                    "AgentPoolK8sVersionNotSupported",
			`"orchestratorVersion": "1.32"`:                    "InvalidParameter",
			`"nodeImageVersion": "` + oldImage + `"`:           "InvalidParameter",
			`"nodeLabels": {"kubernetes.azure.com/mode": "a"}`: "InvalidParameter",
			`"upgradeSettings": {"maxSurge": "0"}`:             "InvalidParameter",
			`"upgradeSettings": {"maxSurge": "101%"}`:          "InvalidParameter",
			`"upgradeSettings": {"maxUnavailable": "1"}`:       "InvalidParameter",
			`"upgradeSettings": {"drainTimeoutInMinutes": 4}`:  "InvalidParameter",
			`"upgradeSettings": {"maxBlockedNodes": "2"}`:      "InvalidParameter",
		} {
			a.putPool(body).is(400, code)
		}
		a.do("PUT", cluster+"/agentPools/spot", `{"properties": {"upgradeSettings": {"maxSurge": "1"}}}`).is(400, "InvalidParameter")
		a.do("PUT", apps+"/machines/a", "{}").is(400, "BadRequest")
		a.do("POST", apps+"/abort", "").is(409, "OperationNotAllowed")
		a.get(apps).has("properties.provisioningState", "Succeeded", "properties.count", "2")
	})
}

func TestAutoscaledPoolsGrowByTheirMinimumAlone(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, count: 2, autoscaled: true, min: 1, max: 9}]"), func(t *testing.T, a azure) {
		a.finish(a.putPool(`"count": 5`))
		equal(t, "after a count", len(a.nodes()), 2)
		a.finish(a.putPool(`"minCount": 4`))
		equal(t, "when the operation ends", len(a.VMs("apps")), 2)
		pass(time.Minute)
		equal(t, "after the autoscaler's scan", len(a.nodes()), 4)
	})
}

func TestVirtualMachinesPoolsHaveAProfileInsteadOfACount(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, kind: aks-vms, count: 1}]"), func(t *testing.T, a azure) {
		a.get(apps).has("properties.count", "", "properties.vmSize", "", "properties.virtualMachinesProfile.scale.manual.0.size", "standard_d4s_v5",
			"properties.virtualMachineNodesStatus.0.size", "Standard_D4s_v5")
		a.putPool(`"count": 2`).is(400, "InvalidParameter")
		a.finish(a.putPool(`"virtualMachinesProfile": {"scale": {"manual": [{"size": "standard_d4s_v5", "count": 2}, {"size": "Standard_E4s_v5", "count": 1}]}}`))
		last := a.VMs("apps")[2]
		equal(t, "the last VM", last.Size+last.Name[len(last.Name)-5:]+last.Tags["aks-managed-agentpool-type"], "Standard_E4s_v5-vms2VirtualMachines")
	})
}

func TestDeleteMachinesLowersTheCountAndDoesNotDrain(t *testing.T) {
	simulate(t, prod(blocked), func(t *testing.T, a azure) {
		pods, err := a.Client("prod").CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})
		a.must(err)
		node := pods.Items[0].Spec.NodeName
		a.get(apps+"/machines/"+node).has("properties.hardware", "").says("/virtualMachineScaleSets/")
		a.do("POST", apps+"/deleteMachines", `{"machineNames": ["none"]}`).is(400, "InvalidParameter").says("Cannot find any valid machines")
		deleting := a.do("POST", apps+"/deleteMachines", `{"machineNames": ["`+node+`"]}`).is(202, "")
		a.finish(deleting).has("status", "Succeeded")
		a.do("GET", deleting.header.Get("Location"), "").is(204, "")
		a.get(apps).has("properties.count", "2")
		equal(t, "Nodes", a.tally(), "2 nodes, 0 new, 0 cordoned")
	})
}

func TestAKSRollsWithinItsSurgeAndKeepsNames(t *testing.T) {
	for settings, peak := range map[string]int{`"maxSurge": "34%"`: 9, `"maxSurge": "0", "maxUnavailable": "2"`: 6} {
		simulate(t, prod("pools: [{name: apps, count: 6, outdated: true}], workloads: [{name: web, replicas: 6, startDelay: 5s, budget: {maxUnavailable: 1}}]"), func(t *testing.T, a azure) {
			before, most := a.nodes(), 0
			a.Observe(func(truth arm.Truth) { most = max(most, truth.Pool("apps").InAzure) })
			a.get(apps+"/upgradeProfiles/default").has("properties.latestNodeImageVersion", newImage, "properties.upgrades", "")
			a.finish(a.putPool(`"upgradeSettings": {` + settings + `}`))
			rolling := a.do("POST", apps+"/upgradeNodeImageVersion", "").is(202, "").has("properties.provisioningState", "UpgradingNodeImageVersion")
			pass(time.Second)
			a.get(rolling.header.Get("Azure-AsyncOperation")).has("status", "UpgradingNodes: 0/6 nodes completed")
			a.finish(rolling).has("status", "Succeeded")

			equal(t, "Nodes", a.tally(), "6 nodes, 6 new, 0 cordoned")
			equal(t, "most VMs at once", most, peak)
			for name, node := range a.nodes() {
				if old, kept := before[name]; !kept || old.UID == node.UID {
					t.Errorf("%s should be a new Node under an old name", name)
				}
			}
			events, err := a.Client("prod").CoreV1().Events("").List(t.Context(), metav1.ListOptions{})
			a.must(err)
			reasons := map[string]int{}
			for _, event := range events.Items {
				reasons[event.Reason]++
			}
			if reasons["Surge"] != peak-6 || reasons["Upgrade"] != 6 || reasons["Drain"] < 6 {
				t.Errorf("events: %v", reasons)
			}
		})
	}
}

func TestABlockedUpgradeFailsAndAnyPutResumesIt(t *testing.T) {
	simulate(t, prod(blocked), func(t *testing.T, a azure) {
		began := time.Now()
		a.must(a.UpgradePool("apps"))
		pass(29 * time.Minute)
		a.get(apps).has("properties.provisioningState", "UpgradingNodeImageVersion")
		pass(time.Until(began.Add(31 * time.Minute)))
		a.get(apps+"/operations/latest").has("status", "Failed", "error.code", "UpgradeFailed").says("default/db-")
		if tally := a.tally(); !strings.HasPrefix(tally, "3 nodes") || !strings.HasSuffix(tally, " 0 cordoned") || strings.Contains(tally, "3 new") {
			t.Fatal(tally)
		}

		a.must(a.Client("prod").PolicyV1().PodDisruptionBudgets("default").Delete(t.Context(), "db", metav1.DeleteOptions{}))
		a.finish(a.putPool(`"tags": {"only": "a tag"}`).has("properties.provisioningState", "Upgrading")).has("status", "Succeeded")
		equal(t, "Nodes", a.tally(), "3 nodes, 3 new, 0 cordoned")
	})
}

func TestUndrainableNodesCanBeQuarantined(t *testing.T) {
	simulate(t, prod(blocked, "azure: {aksMinute: 1s}"), func(t *testing.T, a azure) {
		a.finish(a.putPool(`"upgradeSettings": {"undrainableNodeBehavior": "Cordon", "drainTimeoutInMinutes": 5}`))
		a.finish(a.do("POST", apps+"/upgradeNodeImageVersion", "")).has("status", "Failed")
		equal(t, "Nodes", a.tally(), "4 nodes, 3 new, 1 cordoned")
		for name, node := range a.nodes() {
			equal(t, name+" is quarantined", node.Labels["kubernetes.azure.com/upgrade-status"] == "Quarantined", node.Spec.Unschedulable)
		}
	})
}

func TestAbortUndoesNothing(t *testing.T) {
	simulate(t, prod(blocked), func(t *testing.T, a azure) {
		rolling := a.do("POST", apps+"/upgradeNodeImageVersion", "")
		pass(time.Minute)
		stuck := a.tally()
		aborting := a.do("POST", apps+"/abort", "").is(202, "")
		a.get(apps).has("properties.provisioningState", "Canceling")
		a.finish(aborting).has("status", "Succeeded")
		a.finish(rolling).has("status", "Canceled")
		pass(time.Hour)
		a.get(apps).has("properties.provisioningState", "Canceled", "properties.count", "3")
		equal(t, "Nodes", a.tally(), stuck)
		equal(t, "the surge node and the cordon stay", stuck[:7]+stuck[len(stuck)-11:], "4 nodes 1 cordoned")
	})
}

func TestSurgeFallsBackOnlyWhenBothBoundsAreSet(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, count: 4, outdated: true}]", "quotas: [{name: cores, free: 0}]"), func(t *testing.T, a azure) {
		a.finish(a.do("POST", apps+"/upgradeNodeImageVersion", "")).has("status", "Failed").says("Total Regional Cores quota")
		a.finish(a.putPool(`"upgradeSettings": {"maxSurge": "3", "maxUnavailable": "1"}`)).has("status", "Succeeded")
		equal(t, "Nodes", a.tally(), "4 nodes, 4 new, 0 cordoned")
	})
}

func TestVersionUpgradeTakesTheLatestImageAndRollsBackOnce(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, count: 2, version: 1.33, outdated: true}]"), func(t *testing.T, a azure) {
		versions := func() string { return a.VMs("apps")[1].Version + " " + a.VMs("apps")[1].Image }
		const profile = apps + "/upgradeProfiles/default"
		a.get(profile).has("properties.upgrades.0.kubernetesVersion", "1.34.3")
		a.finish(a.putPool(`"orchestratorVersion": "1.33"`))
		equal(t, "the same minor again", versions(), "1.33.5 202610.06.0")

		a.finish(a.putPool(`"orchestratorVersion": "1.34", "nodeImageVersion": "`+oldImage+`"`).has("properties.currentOrchestratorVersion", "1.33.5"))
		equal(t, "upgraded", versions(), "1.34.3 202612.08.0")
		a.get(profile).has("properties.recentlyUsedVersions.0.orchestratorVersion", "1.33.5", "properties.recentlyUsedVersions.0.nodeImageVersion", oldImage)

		a.finish(a.putPool(`"orchestratorVersion": "1.33.5", "nodeImageVersion": "` + oldImage + `"`))
		equal(t, "rolled back", versions(), "1.33.5 202610.06.0")
		a.get(profile).has("properties.recentlyUsedVersions", "")
	})
}

const (
	machinesPool = "pools: [{name: apps, kind: aks-machines}]"
	template     = `{"zones": ["3"], "properties": {"hardware": {"vmSize": "Standard_D4s_v5"}, "kubernetes": {"nodeLabels": {"team": "a"}}, "tags": {"from": "body"}}}`
)

func (a azure) putBatch(names ...string) response {
	a.t.Helper()
	var entries []string
	for _, name := range names {
		entries = append(entries, fmt.Sprintf(`{"machineName": %q, "zones": ["1"], "tags": {"name": %[1]q}}`, name))
	}
	return a.do("PUT", apps+"/machines/"+names[0], template, "BatchPutMachine", `{"batchMachines": [`+strings.Join(entries, ",")+`]}`)
}

func (a azure) machineNames() (names string) {
	for _, m := range a.Machines("apps") {
		names += m.Name
	}
	return names
}

func TestAMachinesLife(t *testing.T) {
	simulate(t, prod(machinesPool), func(t *testing.T, a azure) {
		a.get(apps).has("properties.mode", "Machines", "properties.count", "", "properties.nodeImageVersion", "")
		a.do("PUT", apps+"/machines/"+strings.Repeat("a", 35), template).is(400, "InvalidParameter")
		a.do("PUT", apps+"/machines/a", strings.Replace(template, "team", "kubernetes.azure.com/mode", 1)).is(400, "InvalidParameter")
		a.finish(a.do("PUT", apps+"/machines/a", template).is(201, "").has("properties.provisioningState", "Creating", "properties.priority", ""))
		m := a.get(apps+"/machines/a").has("properties.provisioningState", "Succeeded", "properties.nodeImageVersion", newImage)
		node := a.nodes()[m.at("properties.kubernetes.nodeName")]
		equal(t, "labels", node.Labels["team"]+node.Labels["kubernetes.azure.com/agentpool"]+node.Labels["topology.kubernetes.io/zone"], "aappseastus2-3")

		a.do("PUT", apps+"/machines/a", strings.Replace(m.text, "D4s", "D8s", 1)).is(400, "OperationNotAllowed")
		retagged := strings.Replace(m.text, `"body"`, `"retag"`, 1)
		a.finish(a.do("PUT", apps+"/machines/a", retagged, "If-Match", m.at("properties.eTag")).is(200, ""))
		a.do("PUT", apps+"/machines/a", retagged, "If-Match", m.at("properties.eTag")).is(412, "PreconditionFailed")
		a.get(m.at("properties.resourceId")).has("tags.from", "retag")

		a.must(a.RemoveVM(node.Name))
		a.get(apps+"/machines").has("value.0.properties.status.vmState", "")
		a.get(apps+"/machines?$expand=instanceView").has("value.0.properties.status.vmState", "Deleted")
		a.finish(a.do("POST", apps+"/deleteMachines", `{"machineNames": ["a"]}`))
		equal(t, "what is left", len(a.Machines(""))+len(a.nodes())+len(a.NICs())+len(a.Disks()), 0)
	})
}

func TestBatchesStartWhatTheyDoNotList(t *testing.T) {
	simulate(t, prod(machinesPool), func(t *testing.T, a azure) {
		equal(t, "operation header", a.putBatch("a", "b").is(200, "").header.Get("Azure-AsyncOperation"), "")
		a.get(apps+"/machines/b").has("zones.0", "1", "properties.tags.name", "b", "properties.tags.from", "")

		a.putBatch("b", "c").is(400, "BatchMachineClientError").has("details.#", "1", "details.0.target", "b")
		a.must(a.AddMishap(scenario.Mishap{Kind: scenario.BatchCrashed, Skip: 1, Times: 1}))
		crashed := a.putBatch("d", "e", "f").is(500, "BatchMachineInternalServerError").has("details", "")
		crashed.text = crashed.at("message")
		crashed.has("details.#", "1", "details.0.target", "e")
		equal(t, "machines", a.machineNames(), "abcdf")

		a.putBatch(strings.Split(strings.Repeat("x", 51), "")...).is(400, "BadRequest")
		a.putBatch("y", strings.Repeat("z", 7000)).is(431, "").says("<html>")
		a.do("PUT", apps+"/machines/y", strings.Replace(template, "D4s_v5", "Z9", 1), "BatchPutMachine", `{"batchMachines": [{"machineName": "y"}]}`).is(400, "VMSizeNotSupported")
		equal(t, "machines", a.machineNames(), "abcdf")
	})
	simulate(t, prod(machinesPool, "azure: {refuseBatches: true}"), func(t *testing.T, a azure) {
		a.putBatch("a").is(400, "BadRequest")
		a.do("PUT", apps+"/machines/a", template).is(201, "")
	})
}

func TestFailedMachinesStayWithComputesError(t *testing.T) {
	simulate(t, prod(machinesPool, "stockouts: [{zone: 1, left: 1}]", "quotas: [{name: cores, limit: 8}]"), func(t *testing.T, a azure) {
		a.putBatch("a", "b", "c").is(200, "")
		a.do("PUT", apps+"/machines/d", strings.Replace(template, `"3"`, `"9"`, 1)).is(201, "")
		pass(time.Hour)
		const failure = ".properties.status.provisioningError."
		a.get(apps+"/machines").has("value.0.properties.provisioningState", "Succeeded", "value.1.properties.provisioningState", "Failed",
			"value.1"+failure+"details.0.code", "ZonalAllocationFailed", "value.2"+failure+"details.0.code", "OperationNotAllowed",
			"value.3"+failure+"code", "FailedToCreateOrUpdateVirtualMachine", "value.3"+failure+"details", "")
		a.do("POST", apps+"/deleteMachines", `{"machineNames": ["b"]}`).is(202, "")
		a.finish(a.do("POST", apps+"/deleteMachines", `{"machineNames": ["c", "d"]}`).is(202, ""))
		equal(t, "machines and VMs", fmt.Sprint(a.machineNames(), len(a.VMs(""))), "a1")
	})
}

func TestMaintenanceWindowsAreServed(t *testing.T) {
	simulate(t, prod(`maintenance: [{name: default, properties: {maintenanceWindow: {startDate: 2026-01-01, startTime: "02:00", durationHours: 4}}}]`), func(t *testing.T, a azure) {
		a.get(cluster+"/maintenanceConfigurations").has("value.0.name", "default", "value.0.properties.maintenanceWindow.startDate", "2026-01-01")
	})
}

func TestSomeUpgradeSettingsCannotBeUnset(t *testing.T) {
	simulate(t, prod(twoNodes), func(t *testing.T, a azure) {
		a.finish(a.putPool(`"upgradeSettings": {"maxSurge": "2", "drainTimeoutInMinutes": 10, "undrainableNodeBehavior": "Cordon"}`))
		a.putPool(`"upgradeSettings": {"maxSurge": "1"}`).is(200, "").
			has("properties.upgradeSettings", "map[drainTimeoutInMinutes:10 maxSurge:1 maxUnavailable:0 undrainableNodeBehavior:Cordon]")
	})
}

func TestTheOlderPreviewHoldsOneAutoscaleProfile(t *testing.T) {
	const (
		older   = apps + "?api-version=2025-09-02-preview"
		profile = `{"size": "Standard_D4s_v5", "minCount": 2, "maxCount": 4}`
		scale   = "properties.virtualMachinesProfile.scale."
	)
	body := func(autoscale string) string {
		return `{"properties": {"virtualMachinesProfile": {"scale": {"autoscale": ` + autoscale + `}}}}`
	}
	simulate(t, prod("pools: [{name: apps, kind: aks-vms, count: 2, autoscaled: true, min: 1, max: 4}]"), func(t *testing.T, a azure) {
		a.do("PUT", older, body("["+profile+"]")).is(400, "UnmarshalError")
		a.do("PUT", apps, body(profile)).is(400, "InvalidRequestContent")
		a.do("PUT", older, body(profile)).is(200, "").has(scale+"autoscale.minCount", "2")
		a.get(apps).has(scale+"autoscale.0.minCount", "2")
	})
}
