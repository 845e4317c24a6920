package azure

import (
	"net/http"
	"testing"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/model"
)

func TestNoMachineGoesWithoutTheGate(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		vm := refsOf(w.read("edge"))[0].ID
		azuretest.WantFault(t, azuretest.ErrOf(w.client.Delete(w.Ctx, vm, "")), model.FaultInvalid)
		w.Succeed(w.client.DeleteVM(w.Ctx, gate.Pass{}))
		for _, name := range []string{"sets", "plain", "own"} {
			azuretest.WantFault(t, azuretest.ErrOf(w.client.ChangePool(w.Ctx, w.ref(name), model.PoolChange{Count: new(1)})), model.FaultConflict)
			azuretest.Equal(t, name, w.Pool(name).InAzure, 3)
		}

		var cluster gatetest.Cluster
		pass := cluster.Pass(t, w.ref("edge"), &model.Machine{ID: vm})
		time.Sleep(time.Minute) // as behind a rate limit
		cluster.Pods = []*model.Pod{{Namespace: "default", Name: "late"}}
		azuretest.WantFault(t, azuretest.ErrOf(w.client.RemoveMachines(w.Ctx, pass)), model.FaultConflict)
		azuretest.Equal(t, "VM deletes", w.Count(http.MethodDelete, "/virtualMachines/"), 0)
	})
}
