package azure

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/model"
)

const twoAgentPools = `
clusters:
  - name: prod
    pools: [{name: apps, kind: aks-scaleset, count: 1, outdated: true}, {name: other, kind: aks-scaleset, count: 1}]
`

func TestACopyNeverWritesToAPoolThatExists(t *testing.T) {
	simulate(t, twoAgentPools, func(t *testing.T, w *world) {
		for _, to := range []model.PoolCopy{{Name: "apps"}, {Name: "OTHER"}, {Name: "next", ETag: "stale"}} {
			to.Size, to.Count = "Standard_D8s_v5", 1
			azuretest.WantFault(t, azuretest.ErrOf(w.client.CopyPool(w.Ctx, w.ref("apps"), to)), model.FaultConflict)
		}
		azuretest.Equal(t, "writes", w.Count("PUT", "/agentPools/"), 0)
		w.Succeed(w.client.CopyPool(w.Ctx, w.ref("apps"), model.PoolCopy{Name: "next", Size: "Standard_D8s_v5", Count: 1}))
		azuretest.Equal(t, "sizes", w.VMs("apps")[0].Size+" "+w.VMs("next")[0].Size, "Standard_D4s_v5 Standard_D8s_v5")
	})
}

func TestAPoolIsDeletedOnlyAsTheGateSawIt(t *testing.T) {
	simulate(t, twoAgentPools, func(t *testing.T, w *world) {
		cluster := &gatetest.Cluster{}
		check := func() gate.PoolPass {
			return azuretest.Must(gate.CheckPool(w.Ctx, cluster, w.ref("apps"), w.read("apps"), gate.Consent{}))(t)
		}
		azuretest.WantFault(t, azuretest.ErrOf(w.client.DeletePool(w.Ctx, gate.PoolPass{})), model.FaultInvalid)

		pass := check()
		cluster.Pods = []*model.Pod{{Namespace: "shop", Name: "late"}}
		time.Sleep(time.Minute)
		azuretest.WantFault(t, azuretest.ErrOf(w.client.DeletePool(w.Ctx, pass)), model.FaultConflict)
		azuretest.Equal(t, "deletes sent under a pod", w.Count("DELETE", "/agentPools/"), 0)

		cluster.Pods = nil
		pass = check()
		w.Succeed(w.client.ChangePool(w.Ctx, w.ref("apps"), model.PoolChange{Count: new(2)}))
		azuretest.WantFault(t, azuretest.ErrOf(w.client.DeletePool(w.Ctx, pass)), model.FaultConflict)
		azuretest.Equal(t, "VMs after a stale delete", len(w.VMs("apps")), 2)

		w.Succeed(w.client.DeletePool(w.Ctx, check()))
		azuretest.Equal(t, "VMs", len(w.VMs("apps")), 0)
	})
}

func TestTheGateHoldsAPoolThatMayGrow(t *testing.T) {
	simulate(t, twoAgentPools, func(t *testing.T, w *world) {
		receipt := azuretest.Must(w.client.ChangePool(w.Ctx, w.ref("apps"), model.PoolChange{Autoscale: new(true), Min: new(1), Max: new(3)}))(t)
		held := func() string {
			_, err := gate.CheckPool(w.Ctx, &gatetest.Cluster{}, w.ref("apps"), w.read("apps"), gate.Consent{})
			return err.Error()
		}
		w.Succeed(receipt, nil)
		azuretest.Equal(t, "autoscaled", held(), "pool prod/apps is kept: its autoscaler is on, and may add a node at any moment")
		azuretest.Must(w.client.ChangePool(w.Ctx, w.ref("apps"), model.PoolChange{Autoscale: new(false)}))(t)
		azuretest.Equal(t, "busy", held(), "pool prod/apps is kept: AKS is busy with it: Updating")
	})
}
