package azure

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/model"
)

func TestPowerStatesNeedNoRoleOnTheSubscription(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		w.Check(w.AddFault(scenario.Fault{Path: `^/subscriptions/[^/]+/providers/Microsoft.Compute/virtualMachines$`, Status: 403, Code: "AuthorizationFailed"}))
		running := 0
		for _, vm := range w.read("edge").VMs {
			if vm.Power == "running" {
				running++
			}
		}
		azuretest.Equal(t, "running VMs", running, 2)
		azuretest.Equal(t, "reads of single VMs", w.Count("GET", "/virtualMachines/edge-"), 3)
	})
}

func TestPermissionsHonourWildcardsAndExceptions(t *testing.T) {
	simulate(t, strings.Replace(everyKind, "pageSize: 2", `notActions: ["Microsoft.Network/*/delete"]`, 1), func(t *testing.T, w *world) {
		azuretest.Equal(t, "subscription", azuretest.Must(w.client.Subscriptions(w.Ctx))(t)[0].ID, azuretest.Subscription)
		permissions := azuretest.Must(w.client.Permissions(w.Ctx, azuretest.ProdID))(t)
		azuretest.Equal(t, "delete a VM", permissions.Allow("Microsoft.Compute/virtualMachines/delete"), true)
		azuretest.Equal(t, "delete a subnet", permissions.Allow("microsoft.network/virtualNetworks/subnets/delete"), false)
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
		w.Succeed(w.client.PutPublicIP(w.Ctx, vm))
		w.Succeed(w.client.PutNIC(w.Ctx, vm))
		w.Succeed(w.client.PutVM(w.Ctx, vm))
		linked := 0
		for _, request := range w.Requests() {
			linked += len(request.Linked)
		}
		azuretest.Equal(t, "linked actions", linked, 8)
	})
}

func TestAMissingLinkedActionIsNamed(t *testing.T) {
	simulate(t, strings.Replace(everyKind, "pageSize: 2", `notActions: ["*/subnets/join/action"]`, 1), func(t *testing.T, w *world) {
		fault := azuretest.WantFault(t, azuretest.ErrOf(w.client.PutNIC(w.Ctx, w.newVM("new"))), model.FaultForbidden)
		azuretest.Equal(t, "names the action", strings.Contains(fault.Message, "Microsoft.Network/virtualNetworks/subnets/join/action"), true)
		azuretest.Equal(t, "sends the user to the doctor, which does not check links", strings.Contains(fault.Remedy, "doctor"), false)
	})
}

func TestAViewerReadsWhatASweepPlansOn(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		nic := model.ID(w.NICs()[0].ID)
		group := model.GroupID(azuretest.Subscription, nic.Group())
		w.Check(w.AddResource(scenario.Document{"id": string(nic) + "/providers/Microsoft.Authorization/locks/keep", "properties": map[string]any{"level": "CanNotDelete"}}))
		azuretest.Equal(t, "locks", fmt.Sprint(azuretest.Must(w.client.Locks(w.Ctx, group))(t)), fmt.Sprint([]model.Lock{{Name: "keep", Scope: nic, Level: "CanNotDelete"}}))
		azuretest.Equal(t, "the NIC has an age", azuretest.Must(w.client.CreationTimes(w.Ctx, group))(t)[nic.Key()].IsZero(), false)
		nics := azuretest.Must(w.client.ListGroup(w.Ctx, group, model.TypeNIC))(t).NICs
		azuretest.Equal(t, "the NIC is listed", slices.ContainsFunc(nics, func(n *model.NIC) bool { return n.ID.Is(nic) }), true)
	})
}
