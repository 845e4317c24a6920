package azure

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/azure/ratelimit"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/model"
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
		if request.Path == "/subscriptions" || strings.EqualFold(request.Path, ratelimit.GraphPath) {
			continue
		}
		roles := viewer
		if request.Write() {
			roles = operator
		}
		for _, action := range append([]string{request.Action}, request.Linked...) {
			if !roles.Allow(action) {
				w.t.Errorf("examples/roles lacks %s, for %s %s", action, request.Method, request.Path)
			}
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

// simulate checks the roles against each request, and these name all that a template can.
func TestTheRolesCoverWhatATemplateNames(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		vm := w.newVM("linked")
		in := func(name model.ID) model.ID { return vm.Group + "/providers/" + name }
		vm.Template.Image = vm.Template.Image.Family()
		build := &vm.Template.Build
		build.PublicIP, build.SecurityGroup = true, in("Microsoft.Network/networkSecurityGroups/g")
		build.EncryptionSet = in("Microsoft.Compute/diskEncryptionSets/e")
		build.BackendPools = []model.ID{in("Microsoft.Network/loadBalancers/l/backendAddressPools/p")}
		build.Identities = []model.ID{in("Microsoft.ManagedIdentity/userAssignedIdentities/i")}
		w.succeed(w.client.PutPublicIP(w.ctx, vm))
		w.succeed(w.client.PutNIC(w.ctx, vm))
		w.succeed(w.client.PutVM(w.ctx, vm))
		linked := 0
		for _, request := range w.Requests() {
			linked += len(request.Linked)
		}
		equal(t, "linked actions", linked, 8)
	})
}

func TestAMissingLinkedActionIsNamed(t *testing.T) {
	simulate(t, strings.Replace(everyKind, "pageSize: 2", `notActions: ["*/subnets/join/action"]`, 1), func(t *testing.T, w *world) {
		fault := wantFault(t, errOf(w.client.PutNIC(w.ctx, w.newVM("new"))), model.FaultForbidden)
		equal(t, "names the action", strings.Contains(fault.Message, "Microsoft.Network/virtualNetworks/subnets/join/action"), true)
		equal(t, "sends the user to the doctor, which does not check links", strings.Contains(fault.Remedy, "doctor"), false)
	})
}

func TestAViewerReadsWhatASweepPlansOn(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		nic := model.ID(w.NICs()[0].ID)
		group := model.GroupID(subscription, nic.Group())
		w.check(w.AddResource(scenario.Document{"id": string(nic) + "/providers/Microsoft.Authorization/locks/keep", "properties": map[string]any{"level": "CanNotDelete"}}))
		equal(t, "locks", fmt.Sprint(must(w.client.Locks(w.ctx, group))(t)), fmt.Sprint([]model.Lock{{Name: "keep", Scope: nic, Level: "CanNotDelete"}}))
		equal(t, "the NIC has an age", must(w.client.CreationTimes(w.ctx, group))(t)[nic.Key()].IsZero(), false)
		nics := must(w.client.ListGroup(w.ctx, group, model.TypeNIC))(t).NICs
		equal(t, "the NIC is listed", slices.ContainsFunc(nics, func(n *model.NIC) bool { return n.ID.Is(nic) }), true)
	})
}
