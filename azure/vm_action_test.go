package azure

import (
	"net/http"
	"testing"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/model"
)

func actionPass(t *testing.T, pool model.PoolRef, vm *model.VM, action model.VMAction) gate.Pass {
	node := &model.Node{Name: vm.Name, Unschedulable: true, Conditions: []model.Condition{{Type: "Ready", Status: "True"}}}
	machine := &model.Machine{Name: vm.Name, ID: vm.ID, VM: vm, Node: node}
	pass, holds, err := gate.Check(t.Context(), &gatetest.Cluster{Nodes: []*model.Node{node}}, gate.Request{Pool: pool, Machines: []*model.Machine{machine}, Action: action})
	if err != nil || len(holds) > 0 {
		t.Fatal(holds, err)
	}
	return pass
}

// simulate also holds each request to the shipped roles.
func TestAnActionGoesToOneVMOrInstance(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		for _, name := range []string{"sets", "plain", "own", "flex"} {
			vm := w.read(name).VMs[0]
			for _, action := range []model.VMAction{model.Restart, model.Reimage, model.Redeploy} {
				w.Succeed(w.client.ActOnVM(w.Ctx, actionPass(t, w.ref(name), vm, action)))
				azuretest.Equal(t, name+" "+string(action), w.Count(http.MethodPost, "/virtualMachines/"+vm.ID.Name()+"/"+string(action)) > 0, true)
			}
		}
		azuretest.Equal(t, "writes", w.Count(http.MethodPost, "/Microsoft.Compute/"), 12)
	})
}

func TestAPassIsGoodOnlyForItsOwnHarmAndItsOwnVM(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		pool, vm := w.ref("own"), w.read("own").VMs[0]
		w.Succeed(w.client.RemoveMachines(w.Ctx, actionPass(t, pool, vm, model.Restart)))
		azuretest.WantFault(t, azuretest.ErrOf(w.client.ActOnVM(w.Ctx, actionPass(t, pool, vm, ""))), model.FaultInvalid)
		azuretest.WantFault(t, azuretest.ErrOf(w.client.ActOnVM(w.Ctx, actionPass(t, w.ref("karp"), vm, model.Restart))), model.FaultInvalid)
		vm.UID = "an earlier VM's"
		azuretest.WantFault(t, azuretest.ErrOf(w.client.ActOnVM(w.Ctx, actionPass(t, pool, vm, model.Reimage))), model.FaultConflict)
		azuretest.Equal(t, "writes", w.Count(http.MethodPost, "/Microsoft.Compute/"), 0)
	})
}

func TestTheTransportSendsNoSetWideActionAndNoReimageAll(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		instance := w.read("own").VMs[0].ID
		set := instance.Parent()
		for _, path := range []model.ID{
			set + "/restart", set + "/Reimage", set + "/redeploy/", set + "/reimageall", set + "/deallocate", set + "/manualupgrade",
			instance + "/reimageAll", instance + "/../../restart", set + "/virtualMachines/*/restart",
		} {
			_, _, err := w.client.send(w.Ctx, http.MethodPost, w.client.link(path, "2024-11-01"), nil)
			azuretest.WantFault(t, err, model.FaultInvalid)
		}
		azuretest.Equal(t, "writes", w.Count(http.MethodPost, "/Microsoft.Compute/"), 0)
	})
}
