package azure

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resourcegraph/armresourcegraph"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/model"
)

func refsOf(state model.PoolState) []model.MachineRef {
	var refs []model.MachineRef
	for _, machine := range state.Machines {
		refs = append(refs, model.MachineRef{Name: machine.Name, AKSName: machine.Name, ID: machine.VM})
	}
	for _, vm := range state.VMs[min(len(refs), len(state.VMs)):] {
		refs = append(refs, model.MachineRef{Name: vm.Name, ID: vm.ID, UID: vm.UID})
	}
	return refs
}

func TestEachKindOfPoolIsReadWhole(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		for _, name := range []string{"sets", "plain", "edge", "own", "flex", "karp"} {
			state := w.read(name)
			azuretest.Equal(t, name+" VMs", len(state.VMs), 3)
			for _, truth := range w.VMs(name) {
				i := slices.IndexFunc(state.VMs, func(vm *model.VM) bool { return vm.ID.Is(model.ID(truth.ID)) })
				if i < 0 {
					t.Fatalf("%s lacks %s", name, truth.Name)
				}
				vm := state.VMs[i]
				azuretest.Equal(t, vm.Name, fmt.Sprint(vm.Size, vm.Zone, vm.Power, vm.Image.Version()), fmt.Sprint(truth.Size, truth.Zone, truth.Power, truth.Image))
			}
		}
		sets := w.read("sets")
		azuretest.Equal(t, "an AKS instance's image", sets.VMs[0].Image, sets.Agent.Image)
		azuretest.Equal(t, "machines", len(sets.Machines), 3)
		azuretest.Equal(t, "a VirtualMachines pool's count", w.read("plain").Agent.Count, 3)
		azuretest.Equal(t, "a Karpenter VM's image source", w.read("karp").VMs[0].Image.Source(), model.ImageAKS)

		w.Check(w.EvictVM(w.VMs("apps")[0].Name))
		before := len(w.Requests())
		gone := slices.DeleteFunc(w.read("apps").Machines, func(m *model.AKSMachine) bool { return !m.VMGone })
		azuretest.Equal(t, "machines that outlived their VM", len(gone), 1)
		azuretest.Equal(t, "requests other than the list", slices.ContainsFunc(w.Requests()[before:], func(r arm.Request) bool { return !strings.HasSuffix(r.Path, "/machines") }), false)

		w.Check(w.AddFault(scenario.Fault{Path: "/machines$", Status: 500, Skip: 1}))
		state, err := w.client.ReadPool(w.Ctx, w.ref("apps"))
		azuretest.WantFault(t, err, model.FaultTransient)
		azuretest.Equal(t, "machines from a list cut short", len(state.Machines), 0)
	})
}

func TestAKSIsAskedForNamesOnlyWhenAVMIsNew(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		for _, name := range []string{"sets", "plain"} {
			w.read(name)
			lists := w.Count(http.MethodGet, "/machines")
			w.Check(w.RemoveVM(w.VMs(name)[0].ID))
			azuretest.Equal(t, "machines after one has gone", len(w.read(name).Machines), 2)
			azuretest.Equal(t, "further lists", w.Count(http.MethodGet, "/machines")-lists, 0)

			w.Check(w.ScalePool(name, 4))
			time.Sleep(time.Minute)
			azuretest.Equal(t, "machines after two have come", len(w.read(name).Machines), 4)
		}
	})
}

func TestCountsChangeOnlyOnAFreshRead(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		for _, name := range []string{"sets", "plain", "own", "flex"} {
			before := w.read(name)
			etag := value(before.ScaleSet).ETag
			if before.Agent != nil {
				etag = before.Agent.ETag
			}
			w.Succeed(w.client.ChangePool(w.Ctx, w.ref(name), model.PoolChange{ETag: etag, Count: new(5)}))
			azuretest.Equal(t, name, len(w.VMs(name)), 5)
			azuretest.WantFault(t, azuretest.ErrOf(w.client.ChangePool(w.Ctx, w.ref(name), model.PoolChange{ETag: etag, Count: new(4)})), model.FaultConflict)
		}
		agent := w.read("sets").Agent
		azuretest.Equal(t, "what was not changed", fmt.Sprint(agent.Labels, agent.Taints, agent.Zones, w.VMs("sets")[4].Outdated), "map[team:a] [k=v:NoSchedule] [1 2] true")

		auto := w.ref("auto")
		azuretest.WantFault(t, azuretest.ErrOf(w.client.ChangePool(w.Ctx, auto, model.PoolChange{Count: new(4)})), model.FaultInvalid)
		azuretest.WantFault(t, azuretest.ErrOf(w.client.ChangePool(w.Ctx, auto, model.PoolChange{Min: new(6)})), model.FaultInvalid)
		w.Succeed(w.client.ChangePool(w.Ctx, auto, model.PoolChange{Min: new(4)}))
		time.Sleep(time.Minute) // for the autoscaler
		azuretest.Equal(t, "raised minimum", fmt.Sprint(w.read("auto").Agent.Min, len(w.VMs("auto"))), "4 4")
		for _, name := range []string{"apps", "edge", "karp"} {
			azuretest.WantFault(t, azuretest.ErrOf(w.client.ChangePool(w.Ctx, w.ref(name), model.PoolChange{Count: new(4)})), model.FaultInvalid)
		}
	})
}

func TestAnAKSUpgradeIsStartedFollowedAbortedAndRolledBack(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		pool, before := w.ref("sets"), w.read("sets").Agent
		w.Succeed(w.client.ChangePool(w.Ctx, pool, model.PoolChange{Upgrade: &model.UpgradeSettings{MaxSurge: "2", DrainTimeoutMinutes: 10}}))
		azuretest.Equal(t, "surge", w.Pool("sets").UpgradeSettings.MaxSurge, "2")

		receipt := azuretest.Must(w.client.UpgradeImage(w.Ctx, pool))(t)
		azuretest.Equal(t, "the last operation is over", azuretest.Must(w.client.LastOperation(w.Ctx, pool))(t).Done, false)
		azuretest.WantFault(t, azuretest.ErrOf(w.client.ChangePool(w.Ctx, pool, model.PoolChange{Count: new(9)})), model.FaultBusy)
		w.End(w.client.Abort(w.Ctx, pool))
		azuretest.Equal(t, "status", w.End(receipt, nil).Status, model.StateCanceled)

		w.Succeed(w.client.UpgradeImage(w.Ctx, pool))
		profile := azuretest.Must(w.client.UpgradeProfile(w.Ctx, pool))(t)
		w.Succeed(w.client.ChangePool(w.Ctx, pool, model.PoolChange{Upgrade: &before.Upgrade}))
		after := w.read("sets").Agent
		azuretest.Equal(t, "image", after.Image, profile.LatestImage)
		azuretest.Equal(t, "restored surge", after.Upgrade.MaxSurge, before.Upgrade.MaxSurge)
		azuretest.Equal(t, "a drain time-out that was unset is back at its default", after.Upgrade.DrainTimeoutMinutes, 30)

		w.Succeed(w.client.ChangePool(w.Ctx, pool, model.PoolChange{Version: profile.Recent[0].Version, Image: profile.Recent[0].Image}))
		azuretest.Equal(t, "rolled back", w.read("sets").VMs[0].Image, before.Image)
	})
}

func TestAPoolPUTCarriesNoImageAndKeepsTheOlderAutoscaleForm(t *testing.T) {
	var sent, ifMatch string
	client := stub(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			sent, ifMatch = string(azuretest.Must(io.ReadAll(r.Body))(t)), r.Header.Get("If-Match")
		}
		azuretest.Answer(200, `{"properties":{"type":"VirtualMachines","eTag":"e1","nodeImageVersion":"AKSUbuntu-x-1.2.3","messageOfTheDay":"aGk=",
			"virtualMachinesProfile":{"scale":{"autoscale": {"size":"s","minCount":1,"maxCount":6}}}}}`)(w, r)
	})
	azuretest.Must(client.ChangePool(t.Context(), stubPool(model.KindAKSVMs), model.PoolChange{Min: new(3)}))(t)
	azuretest.Equal(t, "If-Match", ifMatch, "e1")
	azuretest.Equal(t, "body", sent, `{"properties":{"messageOfTheDay":"aGk=","type":"VirtualMachines","virtualMachinesProfile":{"scale":{"autoscale":{"maxCount":6,"minCount":3,"size":"s"}}}}}`)
}

func TestRaisingTheMinimumLeavesTheCountToTheAutoscaler(t *testing.T) {
	client, sent := stubAgentPool(t, `"count":2,"enableAutoScaling":true,"minCount":1,"maxCount":6`)
	azuretest.Must(client.ChangePool(t.Context(), stubPool(model.KindAKSScaleSet), model.PoolChange{Min: new(4)}))(t)
	azuretest.Equal(t, "body", *sent, `{"properties":{"count":2,"enableAutoScaling":true,"maxCount":6,"minCount":4}}`)
}

// stubAgentPool serves a pool with these properties, and keeps the body of the last PUT.
func stubAgentPool(t *testing.T, properties string) (client *Client, sent *string) {
	sent = new("")
	return stub(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			*sent = string(azuretest.Must(io.ReadAll(r.Body))(t))
		}
		azuretest.Answer(200, `{"properties":{`+properties+`}}`)(w, r)
	}), sent
}

func TestOnlyAnUpgradeDropsThePoolsSnapshot(t *testing.T) {
	client, sent := stubAgentPool(t, `"orchestratorVersion":"1.33","creationData":{"sourceResourceId":"snapshot"}`)
	pool := stubPool(model.KindAKSScaleSet)
	azuretest.Must(client.ChangePool(t.Context(), pool, model.PoolChange{Count: new(3)}))(t)
	azuretest.Equal(t, "a scale", *sent, `{"properties":{"count":3,"creationData":{"sourceResourceId":"snapshot"},"orchestratorVersion":"1.33"}}`)
	azuretest.Must(client.ChangePool(t.Context(), pool, model.PoolChange{Version: "1.34.3"}))(t)
	azuretest.Equal(t, "an upgrade", *sent, `{"properties":{"orchestratorVersion":"1.34.3"}}`)
}

func TestAPoolSaysHowItUpgradesAndScalesDown(t *testing.T) {
	client := stub(t, azuretest.Answer(200, `{"properties":{"agentPoolProfiles":[
		{"name":"a","upgradeStrategy":"BlueGreen","scaleDownMode":"Delete"},{"name":"b","upgradeStrategy":"Rolling","scaleDownMode":"Deallocate"}]}}`))
	pools := azuretest.Must(client.ReadCluster(t.Context(), azuretest.StubCluster))(t).Pools
	azuretest.Equal(t, "blue-green", fmt.Sprint(pools[0].BlueGreen, pools[1].BlueGreen), "true false")
	azuretest.Equal(t, "deallocates", fmt.Sprint(pools[0].Deallocates, pools[1].Deallocates), "false true")
}

func TestMachinesGoThroughTheirOwnerAndOnlyOnce(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		for _, name := range []string{"sets", "plain", "apps", "own", "flex", "edge"} {
			pool, refs := w.ref(name), refsOf(w.read(name))
			for range 2 {
				w.Succeed(w.client.RemoveMachines(w.Ctx, gatetest.Machines(t, pool, refs[:1]...)))
			}
			azuretest.Equal(t, name+" after one", w.Pool(name).InAzure, 2)
			if name != "edge" {
				w.Succeed(w.client.RemoveMachines(w.Ctx, gatetest.Machines(t, pool, refs[:2]...)))
				azuretest.Equal(t, name+" after a list with one that is gone", w.Pool(name).InAzure, 1)
			}
			if name == "own" {
				w.Succeed(w.client.ChangePool(w.Ctx, pool, model.PoolChange{Count: new(3)}))
				w.Succeed(w.client.RemoveMachines(w.Ctx, gatetest.Machines(t, pool, refs[:2]...)))
				azuretest.Equal(t, "instances that took over the IDs", w.Pool(name).InAzure, 3)
			}
		}
		azuretest.Equal(t, "direct VM deletes", w.Count(http.MethodDelete, "/virtualMachines/"), 1)
		azuretest.WantFault(t, azuretest.ErrOf(w.client.RemoveMachines(w.Ctx, gatetest.Machines(t, w.ref("karp"), refsOf(w.read("karp"))...))), model.FaultInvalid)
	})
}

func TestRetagReachesEveryPartAndThenWritesNothing(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		tag := func(tags model.Tags) model.Tags {
			tags["cost"] = "42"
			return tags
		}
		retagAll := func() int {
			for _, name := range []string{"apps", "edge", "own", "flex"} {
				w.Succeed(w.client.RetagMachine(w.Ctx, w.ref(name), refsOf(w.read(name))[0], tag))
			}
			return w.Count(http.MethodPut, "") + w.Count(http.MethodPatch, "")
		}
		writes := retagAll()
		azuretest.Equal(t, "writes after a second round", retagAll(), writes)

		azuretest.Equal(t, "machine", w.read("apps").Machines[0].Tags["cost"], "42")
		azuretest.Equal(t, "scale set", w.read("own").ScaleSet.Tags["cost"], "42")
		vm := w.read("edge").VMs[0]
		azuretest.Equal(t, "VM", vm.Tags["cost"]+vm.Tags[model.TagPool], "42edge")
		azuretest.Equal(t, "NIC", azuretest.Must(w.client.ReadNIC(w.Ctx, vm.NICs[0]))(t).Tags["cost"], "42")
		azuretest.Equal(t, "extension", slices.ContainsFunc(w.Extensions(), func(p arm.Part) bool { return p.Tags["cost"] == "42" }), true)
	})
}

func TestTheCatalog(t *testing.T) {
	const more = `
restrictions: [{size: Standard_D4s_v5, zones: ["2"]}, {size: Standard_D8s_v5}]
quotas: [{name: cores, free: 8}]
images:
  - {id: "pub:offer:sku", versions: ["1.9.0", "1.10.0"]}
  - {id: /CommunityGalleries/g/Images/i, versions: ["1.9.0", "1.10.0"], excluded: ["2.0.0"]}
  - {id: /subscriptions/` + azuretest.Subscription + `/resourceGroups/rg-prod/providers/Microsoft.Compute/galleries/g/images/i, versions: ["1.9.0", "1.10.0"], excluded: ["2.0.0"]}
`
	simulate(t, everyKind+more, func(t *testing.T, w *world) {
		sizes := map[string]model.Size{}
		for _, size := range azuretest.Must(w.client.Sizes(w.Ctx, eastus2))(t) {
			sizes[size.Name] = size
		}
		azuretest.Equal(t, "size", fmt.Sprint(sizes["Standard_D4s_v5"].VCPUs, sizes["Standard_D4s_v5"].Zones), "4 [1 3]")
		azuretest.Equal(t, "restriction", sizes["Standard_D8s_v5"].Restricted, "NotAvailableForSubscription")
		quotas := azuretest.Must(w.client.Quotas(w.Ctx, eastus2))(t)
		cores := quotas[slices.IndexFunc(quotas, func(q model.Quota) bool { return q.Name == model.QuotaRegional })]
		azuretest.Equal(t, "free vCPUs", cores.Limit-cores.Used, 8)
		usage := azuretest.Must(w.client.SubnetUsage(w.Ctx, model.ID(w.Pool("sets").SubnetID).Key()))(t)
		azuretest.Equal(t, "free addresses", usage.Limit-usage.Used, w.Pool("sets").FreeAddresses)

		gallery := model.Image(azuretest.ProdID.Parent().Parent()) + "/providers/Microsoft.Compute/galleries/g/images/i"
		for _, family := range []model.Image{"pub:offer:sku", "/CommunityGalleries/g/Images/i", gallery} {
			azuretest.Equal(t, "versions", fmt.Sprint(azuretest.Must(w.client.ImageVersions(w.Ctx, eastus2, family))(t)), fmt.Sprint([]model.Image{family.At("1.9.0"), family.At("1.10.0")}))
		}
		azuretest.Equal(t, "maintenance", string(azuretest.Must(json.Marshal(azuretest.Must(w.client.Maintenance(w.Ctx, azuretest.ProdID))(t)[0]))(t)),
			`{"name":"aksManagedNodeOSUpgradeSchedule","every":"relativeMonthly","interval":2,"weekday":1,"week":2,"startDate":"2030-02-01T03:30:00Z",`+
				`"startTime":80100000000000,"duration":14400000000000,"offset":-12600000000000,"blocked":[{"start":"2030-12-24T03:30:00Z","end":"2030-12-27T03:30:00Z"}]}`)
	})
}

func TestReadOnlySendsNoWriteOfAnyKind(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		w.client = w.newClient(Options{ReadOnly: true})
		c, vm := w.client, w.newVM("new")
		writes := []error{
			azuretest.ErrOf(c.UpgradeImage(w.Ctx, w.ref("sets"))), azuretest.ErrOf(c.Abort(w.Ctx, w.ref("sets"))), azuretest.ErrOf(c.PutMachines(w.Ctx, w.ref("apps"), batchOf(2))),
			azuretest.ErrOf(c.PutPublicIP(w.Ctx, vm)), azuretest.ErrOf(c.PutNIC(w.Ctx, vm)), azuretest.ErrOf(c.PutVM(w.Ctx, vm)), azuretest.ErrOf(c.Delete(w.Ctx, vm.DiskID(), "")),
		}
		for _, name := range []string{"sets", "own"} {
			writes = append(writes, azuretest.ErrOf(c.ChangePool(w.Ctx, w.ref(name), model.PoolChange{Count: new(9)})))
		}
		for _, name := range []string{"apps", "own", "edge"} {
			refs := refsOf(w.read(name))[:1]
			writes = append(writes, azuretest.ErrOf(c.RemoveMachines(w.Ctx, gatetest.Machines(t, w.ref(name), refs...))),
				azuretest.ErrOf(c.RetagMachine(w.Ctx, w.ref(name), refs[0], func(model.Tags) model.Tags { return model.Tags{"a": "b"} })))
		}
		for _, err := range writes {
			azuretest.WantFault(t, err, model.FaultReadOnly)
		}
		w.Check(c.QueryGraph(w.Ctx, armresourcegraph.QueryRequest{Query: new("Resources | project id")}, new(any)))
		azuretest.Equal(t, "a write arrived", slices.ContainsFunc(w.Requests(), arm.Request.Write), false)
	})
}
