package azure

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// checkRoles fails the test for any request that the shipped roles do not allow. Reads must need only the viewer's.
func (w *world) checkRoles() {
	w.t.Helper()
	role := func(name string) (grant Grant) {
		w.check(json.Unmarshal(must(os.ReadFile("../examples/roles/"+name+".json"))(w.t), &grant))
		return grant
	}
	viewer := Permissions{role("viewer")}
	operator := Permissions{role("operator"), role("self-managed")}
	for _, request := range w.Requests() {
		// These two need no role, and show what the login can read.
		if request.Path == "/subscriptions" || strings.EqualFold(request.Path, graphPath) {
			continue
		}
		if request.Write() && !operator.Allow(request.Action) || !request.Write() && !viewer.Allow(request.Action) {
			w.t.Errorf("examples/roles lacks %s, for %s %s", request.Action, request.Method, request.Path)
		}
	}
}

func TestPowerStatesNeedNoRoleOnTheSubscription(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		w.check(w.AddFault(scenario.Fault{Path: `^/subscriptions/[^/]+/providers/Microsoft.Compute/virtualMachines$`, Status: 403, Code: "AuthorizationFailed"}))
		running := 0
		for _, vm := range w.read("edge").VMs {
			if vm.Power == "running" {
				running++
			}
		}
		equal(t, "running VMs", running, 2)
		equal(t, "reads of single VMs", w.count("GET", "/virtualMachines/edge-"), 3)
	})
}

func TestPermissionsHonourWildcardsAndExceptions(t *testing.T) {
	simulate(t, strings.Replace(everyKind, "pageSize: 2", `notActions: ["Microsoft.Network/*/delete"]`, 1), func(t *testing.T, w *world) {
		equal(t, "subscription", must(w.client.Subscriptions(w.ctx))(t)[0].ID, subscription)
		permissions := must(w.client.Permissions(w.ctx, prodID))(t)
		equal(t, "delete a VM", permissions.Allow("Microsoft.Compute/virtualMachines/delete"), true)
		equal(t, "delete a subnet", permissions.Allow("microsoft.network/virtualNetworks/subnets/delete"), false)
	})
}
