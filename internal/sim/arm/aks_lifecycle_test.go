package arm_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestPoolsAreCreatedAndDeleted(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, count: 1, system: true}]"), func(t *testing.T, a azure) {
		next := cluster + "/agentPools/next"
		body := `{"properties": {"vmSize": "Standard_D8s_v5", "count": 2, "mode": "System", "osSKU": "AzureLinux", "availabilityZones": ["2"], "nodeLabels": {"tier": "a"}}}`
		a.do("DELETE", apps, "").is(400, "OperationNotAllowed").says("at least one system agent pool")
		a.do("PUT", apps, body, "If-None-Match", "*").is(412, "PreconditionFailed")
		creating := a.do("PUT", next, body, "If-None-Match", "*").is(201, "").has("properties.provisioningState", "Creating")
		a.do("DELETE", next, "").is(409, "OperationNotAllowed").says("in progress")
		a.finish(creating).has("status", "Succeeded")
		a.get(next).has("properties.count", "2", "properties.osSKU", "AzureLinux")
		node := a.nodes()[a.VMs("next")[1].Node]
		equal(t, "labels", node.Labels["tier"]+" "+node.Labels["agentpool"]+" "+node.Labels["topology.kubernetes.io/zone"], "a next eastus2-2")

		a.do("DELETE", apps, "", "If-Match", "stale").is(412, "PreconditionFailed")
		a.finish(a.do("DELETE", apps, "").is(202, "")).has("status", "Succeeded")
		a.do("DELETE", apps, "").is(204, "")
		equal(t, "VMs, Nodes and the old pool's GET", fmt.Sprint(len(a.VMs("")), len(a.nodes()), a.do("GET", apps, "").status), "2 2 404")
	})
}

func TestBadNewPoolsAreRefused(t *testing.T) {
	simulate(t, prod(twoNodes, "quotas: [{name: cores, free: 8}]"), func(t *testing.T, a azure) {
		a.do("PUT", cluster+"/agentPools/new-pool", `{"properties": {}}`).is(400, "InvalidParameter").says("lower-case")
		a.do("PUT", cluster+"/agentPools/next", `{"properties": {"count": 3}}`).is(409, "OperationNotAllowed").says("quota")
		for body, code := range map[string]string{
			`"vmSize": "Standard_Z9"`:                                "VMSizeNotSupported",
			`"nodeImageVersion": "` + oldImage + `"`:                 "InvalidParameter",
			`"maxPods": 251`:                                         "InvalidParameter",
			`"osSKU": "Windows2022"`:                                 "InvalidParameter",
			`"availabilityZones": ["4"]`:                             "AvailabilityZoneNotSupported",
			`"vmSize": "Standard_D4s_v5", "osDiskType": "Ephemeral"`: "VMCannotFitEphemeralOSDisk",
			`"mode": "System", "vmSize": "Standard_D2s_v5"`:          "SystemPoolSkuTooLow",
			`"mode": "System", "scaleSetPriority": "Spot"`:           "InvalidParameter",
			`"mode": "System", "nodeTaints": ["a=b:NoSchedule"]`:     "SystemPoolHasRestrictedTaint",
		} {
			a.do("PUT", cluster+"/agentPools/next", `{"properties": {`+body+`}}`).is(400, code)
		}
		equal(t, "VMs, and the pool's GET", fmt.Sprint(len(a.VMs("")), a.do("GET", cluster+"/agentPools/next", "").status), "2 404")
	})
}

func TestAPutOfAnotherSizeRollsThePoolAtNewAPIVersions(t *testing.T) {
	simulate(t, prod(twoNodes), func(t *testing.T, a azure) {
		body := `{"properties": {"vmSize": "Standard_D8s_v5"}}`
		a.do("PUT", apps+"?api-version=2025-03-01", body).is(400, "PropertyChangeNotAllowed")
		a.do("PUT", apps, strings.Replace(body, "D8s", "D8ps", 1)).is(400, "InvalidParameter")
		a.finish(a.do("PUT", apps, body).is(200, "")).has("status", "Succeeded")
		vms := a.VMs("apps")
		equal(t, "sizes", fmt.Sprint(len(vms), vms[0].Size, " ", vms[1].Size), "2Standard_D8s_v5 Standard_D8s_v5")
	})
}
