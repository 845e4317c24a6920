package sweep_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

// written is a scenario whose leftovers are ARM documents with as few fields as will do.
var written = strings.NewReplacer("GROUP", "/subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/MC_lab_prod_eastus2/providers",
	"TAGS", "tags: {karpenter.sh_nodepool: default, karpenter.azure.com_cluster: prod}", "OLD", `createdTime: "1999-01-01T00:00:00Z"`).Replace(`
subscription: 11111111-2222-3333-4444-555555555555
clusters:
  - name: prod
    context: lab
    nodeResourceGroup: MC_lab_prod_eastus2
    pools: [{name: apps, kind: aks-scaleset, count: 2}]
resources:
  - {id: GROUP/Microsoft.Network/networkInterfaces/aks-leak, TAGS, OLD}
  - {id: GROUP/Microsoft.Network/networkInterfaces/aks-pool-tag, tags: {karpenter.sh_nodepool: default}, OLD}
  - {id: GROUP/Microsoft.Network/networkInterfaces/aks-young, TAGS}
  - {id: GROUP/Microsoft.Network/networkInterfaces/untagged, OLD}
  - {id: GROUP/Microsoft.Network/networkInterfaces/aks-other, tags: {karpenter.sh_nodepool: default, karpenter.azure.com_cluster: other}, OLD}
  - {id: GROUP/Microsoft.Network/networkInterfaces/endpoint, TAGS, OLD, properties: {privateEndpoint: {id: GROUP/Microsoft.Network/privateEndpoints/db}}}
  - {id: GROUP/Microsoft.Network/networkInterfaces/netapp, TAGS, OLD, properties: {hostedWorkloads: [GROUP/Microsoft.NetApp/netAppAccounts/a]}}
  - {id: GROUP/Microsoft.Network/networkInterfaces/aks-live, TAGS, OLD, properties: {virtualMachine: {id: GROUP/Microsoft.Compute/virtualMachines/aks-live}}}
  - {id: GROUP/Microsoft.Compute/virtualMachines/aks-live, TAGS, OLD, properties: {hardwareProfile: {vmSize: Standard_D4s_v5}}}
  - {id: GROUP/Microsoft.Compute/virtualMachines/aks-stray, TAGS, OLD}
  - {id: GROUP/Microsoft.Compute/virtualMachines/jumpbox, OLD}
  - {id: GROUP/Microsoft.Compute/disks/aks-os, TAGS, OLD, properties: {diskState: Unattached, osType: Linux}}
  - {id: GROUP/Microsoft.Compute/disks/aks-sas, TAGS, OLD, properties: {diskState: ActiveSAS, osType: Linux}}
  - {id: GROUP/Microsoft.Compute/disks/pvc-1, tags: {karpenter.sh_nodepool: default, kubernetes.io-created-for-pv-name: pvc-1}, OLD, properties: {diskState: Unattached}}
  - {id: GROUP/Microsoft.Network/publicIPAddresses/aks-ip, TAGS, OLD}
  - {id: GROUP/Microsoft.Network/publicIPAddresses/nat, TAGS, OLD, properties: {natGateway: {id: GROUP/Microsoft.Network/natGateways/n}}}
graphHides: [GROUP/Microsoft.Compute/virtualMachines/aks-live]
graphShows: [{id: GROUP/Microsoft.Network/networkInterfaces/aks-live, TAGS, properties: {}}]
`)

// bootWritten registers a Ready Node for the VM that the graph hides, and one for a VM that does not exist.
func bootWritten(t *testing.T, r *rig.Rig) {
	for _, name := range []string{"aks-live", "aks-ghost"} {
		id := "azure:///subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/mc_lab_prod_eastus2/providers/Microsoft.Compute/virtualMachines/" + name
		rig.Must(t, r.World.Kubelet("prod").Boot(t.Context(), kubelet.Node{Name: name, ProviderID: id}))
	}
	time.Sleep(time.Second)
}

func TestWrittenDocumentsGetTheirVerdictsAndOnlyOrphansGo(t *testing.T) {
	rig.Run(t, written, func(t *testing.T, r *rig.Rig) {
		bootWritten(t, r)
		names := map[model.Verdict][]string{}
		for _, orphan := range survey(t, r) {
			names[orphan.Verdict] = append(names[orphan.Verdict], orphan.Name)
		}
		equal(t, "verdicts", fmt.Sprint(names), "map[orphan:[aks-stray aks-leak aks-pool-tag aks-os aks-ip] protected:[aks-live endpoint netapp pvc-1 nat] "+
			"unknown:[jumpbox aks-other untagged] waiting:[aks-young aks-ghost]]")

		r.Succeed(sweep.Request{Kinds: allKinds})
		var deleted []string
		for _, request := range deletes(r) {
			deleted = append(deleted, model.ID(request.Path).Name())
		}
		equal(t, "deleted", fmt.Sprint(slices.Sorted(slices.Values(deleted))), "[aks-ip aks-leak aks-os aks-pool-tag aks-stray]")
	})
}

func TestOnlyADirectReadTellsALostVMFromOneThatTheGraphOmits(t *testing.T) {
	rig.Run(t, written, func(t *testing.T, r *rig.Rig) {
		bootWritten(t, r)
		shown := func(name string) string {
			machine, _, err := r.App.Store.Snapshot().FindMachine(name)
			rig.Must(t, err)
			return strings.TrimSpace(fmt.Sprint(machine.Phase, " ", machine.Size))
		}
		r.Load()
		equal(t, "the Node with no VM", shown("aks-ghost"), "NoVM")
		equal(t, "the Node whose VM is hidden", shown("aks-live"), "Running Standard_D4s_v5")

		r.Restart()
		before := len(r.World.Requests())
		r.App.Live()
		time.Sleep(20 * time.Second)
		equal(t, "the Node with no VM, live", shown("aks-ghost"), "NoVM")
		reads := 0
		for _, request := range r.World.Requests()[before:] {
			if request.Method == http.MethodGet && strings.Contains(request.Path, "/virtualMachines/aks-ghost") {
				reads++
			}
		}
		if reads > 2 { // the poller's, and the orphan survey's
			t.Errorf("the VM was read %d times", reads)
		}
	})
}

func TestOnlyMaxDeleteBoundsNICsAndThePlanSaysWhenItLiftsTheLimitOnVMs(t *testing.T) {
	rig.Run(t, prod("count: 2", "{count: 250}"), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(sweep.Request{Kinds: allKinds})
		rig.Must(t, plan.Err())
		equal(t, "deletes", plan.Deletes, 250)
		r.Refused(sweep.Request{MaxDelete: 249}, "--max-delete 250")

		standing := sweep.Request{MaxDelete: 300, Every: time.Hour}
		equal(t, "warnings for NICs alone", len(r.Plan(standing).Warnings), 0)
		standing.Kinds = allKinds
		rig.Says(t, fmt.Sprint(r.Plan(standing).Warnings), "up to 300 VMs", "in place of 3")
	})
}

func TestADeleteThatNeedsALoginSaysSo(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 1}", "faults: [{method: DELETE, status: 401, code: ExpiredAuthenticationToken}]"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(sweep.Request{})
		time.Sleep(2 * time.Second)
		rig.Says(t, r.Status(id).Progress.Frozen(), "login needed", "az login")
		equal(t, "deletes", len(deletes(r)), 1)
		r.World.ClearFaults()
		r.Expect(r.Wait(id), ops.StateSucceeded)
	})
}
