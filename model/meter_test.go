package model

import "testing"

func TestAMachinesMeter(t *testing.T) {
	const size = "Standard_D4s_v5"
	pool := PoolRef{Kind: KindAKSScaleSet, Location: "eastus"}
	agent := PoolState{Agent: &AgentPool{Size: size, OS: "Windows", Spot: true}}
	node := &Node{Labels: map[string]string{"kubernetes.io/os": "linux"}}
	free := Meter{Kind: MeterFree}
	for name, c := range map[string]struct {
		machine Machine
		state   PoolState
		want    Meter
	}{
		"running":                      {Machine{Size: size, VM: &VM{OS: "Linux"}}, PoolState{}, VMMeter(size, "eastus", "Linux", false)},
		"stopped is still billed":      {Machine{Size: size, VM: &VM{OS: "Linux", Power: PowerStopped}}, PoolState{}, VMMeter(size, "eastus", "Linux", false)},
		"deallocated":                  {Machine{Size: size, VM: &VM{OS: "Linux", Power: PowerDeallocated}}, PoolState{}, free},
		"its VM is gone":               {Machine{Size: size, Phase: PhaseNoVM, Node: node}, agent, free},
		"spot by its scale set":        {Machine{Size: size, VM: &VM{}, Node: node}, PoolState{ScaleSet: &ScaleSet{Spot: true}}, VMMeter(size, "eastus", "Linux", true)},
		"known only from AKS's list":   {Machine{AKS: &AKSMachine{}}, agent, VMMeter(size, "eastus", "Windows", true)},
		"of unknown OS":                {Machine{Size: size, VM: &VM{}}, PoolState{}, Meter{}},
		"a Node that Azure never knew": {Machine{Size: size, Region: "eastus", Node: node}, PoolState{}, Meter{}},
	} {
		if got := pool.MeterOf(&c.machine, c.state); got != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}

func TestADiskIsBilledByItsTier(t *testing.T) {
	for _, c := range []struct {
		disk Disk
		want string
	}{
		{Disk{SKU: "Premium_LRS", SizeGB: 128}, "P10 LRS"}, {Disk{SKU: "Premium_ZRS", SizeGB: 129}, "P15 ZRS"},
		{Disk{SKU: "Premium_LRS", SizeGB: 30, Tier: "P30"}, "P30 LRS"}, {Disk{SKU: "standardssd_lrs", SizeGB: 30}, "E4 LRS"},
		{Disk{SKU: "Standard_LRS", SizeGB: 1}, "S4 LRS"}, {Disk{SKU: "Standard_LRS", SizeGB: 32767}, "S80 LRS"},
		{Disk{SKU: "PremiumV2_LRS", SizeGB: 128}, ""}, {Disk{SKU: "UltraSSD_LRS", SizeGB: 128}, ""}, {Disk{SKU: "Premium_LRS"}, ""},
	} {
		if got := c.disk.Meter(); got.SKU != c.want || (got.Kind == MeterUnknown) != (c.want == "") {
			t.Errorf("%s of %d GiB: %+v, want %q", c.disk.SKU, c.disk.SizeGB, got, c.want)
		}
	}
}

func TestSpendingCountsNothingTwice(t *testing.T) {
	meter := VMMeter("Standard_D4s_v5", "eastus", "Linux", false)
	pool := &Pool{}
	for _, m := range []*Machine{
		{Phase: PhaseRunning, LoadKnown: true, Load: Load{Pods: 3, Daemons: 2}},
		{Phase: PhaseRunning}, // its pods are not watched
		{Phase: PhaseJoining},
		{Phase: PhaseRunning, LoadKnown: true, Load: Load{Pods: 2, Daemons: 2}},
		{Phase: PhaseNoNode},
		{Phase: PhaseNoNode, ID: "/vm/Stray"},
	} {
		m.Meter, m.Cost = meter, Known(MoneyOf(1))
		pool.Machines = append(pool.Machines, m)
		pool.Tally(m, 1)
	}
	fleet := Snapshot{
		Prices:   &Prices{Rates: map[Meter]Money{meter: MoneyOf(1)}},
		Clusters: []*Cluster{{AKS: &AKSCluster{}, Pools: []*Pool{pool}, Machines: pool.Machines}},
		Orphans:  []*Orphan{{ID: "/vm/stray", Kind: OrphanVM, Verdict: VerdictOrphan, Meter: meter}, {Verdict: VerdictOrphan}, {Verdict: VerdictProtected, Meter: meter}},
	}
	if got := fleet.Spending(); got.Machines.String() != "6.00" || got.Idle.String() != "2.00" || got.IdleCount != 2 || got.Orphans.String() != "1.00+?" {
		t.Errorf("spending is %+v", got)
	}
}
