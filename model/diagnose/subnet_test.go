package diagnose

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestASubnetsAddressesAndItsLeak(t *testing.T) {
	now, room := time.Now(), &Room{Subnet: "/v/subnets/nodes", Used: 10, Limit: 20}
	pool := &model.Pool{Count: 2, Subnets: []model.ID{room.Subnet}, Machines: []*model.Machine{{}, {NIC: &model.NIC{Subnet: room.Subnet, Addresses: []string{"a", "b"}}}}}
	for want, nic := range map[string]model.Orphan{
		"The leak goes on":        {Verdict: model.VerdictOrphan, Since: now.Add(-time.Hour)},
		"No sign that the leak":   {Verdict: model.VerdictOrphan, Since: now.Add(-9 * time.Hour)},
		"is not known":            {Verdict: model.VerdictOrphan, Since: now.Add(-time.Hour), Undated: true},
		"cannot be judged yet":    {Verdict: model.VerdictWaiting, Since: now},
		"No leaked NIC has been ": {Verdict: model.VerdictProtected, Since: now},
	} {
		nic.Kind, nic.Subnet, nic.Addresses = model.OrphanNIC, room.Subnet, []string{"c"}
		use := UseOf(&model.Snapshot{Clusters: []*model.Cluster{{Pools: []*model.Pool{pool}}}, Orphans: []*model.Orphan{&nic}}, room, now)
		modeltest.Contains(t, use.Leak, want)
		modeltest.Equal(t, "leaking", use.Leaking, want == "The leak goes on")
		modeltest.Equal(t, "shares", model.List(model.Map(use.Shares, func(s Share) string { return s.Addresses.String() }), 9), model.List([]string{"3", "1", "6"}, 9))
	}
}

func TestAPrivateEndpointsNICCountsAmongOtherServices(t *testing.T) {
	room := &Room{Subnet: "/v/subnets/nodes", Used: 1, Limit: 20}
	nic := &model.Orphan{Kind: model.OrphanNIC, Verdict: model.VerdictProtected, Subnet: room.Subnet, Addresses: []string{"a"}, HeldBy: "a private endpoint"}
	share := modeltest.Only(t, UseOf(&model.Snapshot{Orphans: []*model.Orphan{nic}}, room, time.Now()).Shares)
	modeltest.Equal(t, "share", share.Holder+" "+share.Addresses.String(), "Other services 1")
}
