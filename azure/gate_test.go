package azure

import (
	"net/http"
	"testing"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/model"
)

func TestNoMachineGoesWithoutTheGate(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		vm := refsOf(w.read("edge"))[0].ID
		wantFault(t, errOf(w.client.Delete(w.ctx, vm, "")), model.FaultInvalid)
		w.succeed(w.client.DeleteVM(w.ctx, gate.Pass{}))
		for _, name := range []string{"sets", "plain", "own"} {
			wantFault(t, errOf(w.client.ChangePool(w.ctx, w.ref(name), model.PoolChange{Count: new(1)})), model.FaultConflict)
			equal(t, name, w.Pool(name).InAzure, 3)
		}

		var cluster gatetest.Cluster
		pass := cluster.Pass(t, w.ref("edge"), &model.Machine{ID: vm})
		time.Sleep(time.Minute) // as behind a rate limit
		cluster.Pods = []*model.Pod{{Namespace: "default", Name: "late"}}
		wantFault(t, errOf(w.client.RemoveMachines(w.ctx, pass)), model.FaultConflict)
		equal(t, "VM deletes", w.count(http.MethodDelete, "/virtualMachines/"), 0)
	})
}
