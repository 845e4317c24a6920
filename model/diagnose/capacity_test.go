package diagnose_test

import (
	"testing"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestAKarpenterNodeOnAFlatNetworkTakesAnAddressForEachPod(t *testing.T) {
	const subnet model.ID = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v/subnets/nodes"
	for name, c := range map[string]struct {
		flat    bool
		machine model.Machine
		fits    int
	}{
		"by its Node":   {true, model.Machine{Node: &model.Node{MaxPods: 30}}, 0},
		"by its NIC":    {true, model.Machine{NIC: &model.NIC{Addresses: make([]string, 6)}}, 3},
		"by default":    {true, model.Machine{}, 0},
		"on an overlay": {false, model.Machine{Node: &model.Node{MaxPods: 30}}, 19},
	} {
		pool := &model.Pool{PoolRef: model.PoolRef{Kind: model.KindKarpenter}, Subnets: []model.ID{subnet}, Machines: []*model.Machine{&c.machine}}
		rooms := diagnose.Rooms(&model.Snapshot{
			Clusters: []*model.Cluster{{AKS: &model.AKSCluster{PodsUseNodeSubnet: c.flat}, Pools: []*model.Pool{pool}}},
			Capacity: model.Capacity{Subnets: []model.SubnetUsage{{ID: subnet, Used: 232, Limit: 251}}},
		})
		modeltest.Equal(t, name, modeltest.Only(t, rooms).Fits(), c.fits)
	}
}
