package modeltest

import (
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Large is a healthy fleet of that many machines, shared among the clusters and four kinds of pool.
func Large(now time.Time, clusters, machines int) *Fleet {
	f := &Fleet{Now: now}
	each := machines / clusters
	for i := range clusters {
		c := f.AddCluster(fmt.Sprintf("cluster-%03d", i))
		c.AddPool("apps", model.KindAKSScaleSet, each-3*(each/5))
		c.AddPool("batch", model.KindAKSMachines, each/5)
		c.AddPool("general", model.KindKarpenter, each/5)
		for _, m := range c.AddPool("web", model.KindAKSScaleSet, each/5) {
			m.SetImage(OldImage)
		}
	}
	return f
}

// Small is three clusters with every kind of pool, every phase and most kinds
// of problem. Pass the store's present time, since phases depend on age.
func Small(now time.Time) *Fleet {
	f := &Fleet{Now: now}
	prod := f.AddCluster("prod")
	prod.AddPool("system", model.KindAKSScaleSet, 3)
	prod.AKS.Pools[0].Mode = model.ModeSystem
	apps := prod.AddPool("apps", model.KindAKSMachines, 9)
	for _, m := range apps[:4] {
		m.SetImage(OldImage)
	}
	apps[0].Node.Unschedulable, apps[0].Node.Annotations[string(model.MarkDraining)] = true, "upgrade-k2m9xq"
	prod.Leases = []model.Lease{{
		Name: model.JobLease("upgrade-k2m9xq"), Job: "upgrade-k2m9xq", Operator: "ops@bastion", Title: "upgrade prod/apps",
		Acquired: now.Add(-9 * time.Minute), Renewed: now, Duration: 24 * time.Hour,
	}}
	apps[1].Halt(now.Add(-12 * time.Minute))
	apps[2].Node = nil
	apps[5].Node, apps[5].AKS.Created = nil, now.Add(-time.Minute)
	apps[6].Node, apps[6].AKS.Created, apps[6].AKS.State = nil, now.Add(-20*time.Second), model.StateCreating
	apps[7].Node, apps[7].VM, apps[7].NIC, apps[7].AKS.State = nil, nil, nil, model.StateFailed
	apps[7].AKS.Fault = &model.Fault{Class: model.FaultCapacity, Code: "ZonalAllocationFailed", Message: "Allocation failed in zone 2."}
	apps[8].AKS.State = model.StateDeleting
	for i, m := range prod.AddPool("gpu", model.KindVMs, 2) {
		m.VM.Size, m.VM.Spot, m.Node.Allocatable.GPUs, m.Load.Requests.GPUs = "Standard_NC96ads_A100_v4", true, 4, int64(4-3*i)
		prod.Spec.Pools[len(prod.Spec.Pools)-1].Template.Sizes = []string{m.VM.Size}
	}
	prod.Budgets = []*model.PDB{
		{Namespace: "data", Name: "ledger", MinAvailable: "1", Healthy: 1, Desired: 1, Expected: 1},
		{Namespace: "web", Name: "shop", MaxUnavailable: "1", Allowed: 1, Healthy: 6, Desired: 5, Expected: 6},
	}

	staging := f.AddCluster("staging")
	web := staging.AddPool("web", model.KindAKSVMs, 3)
	web[0].VM.Power = model.PowerDeallocated
	web[0].Halt(now.Add(-5 * time.Hour))
	web[1].Node.Unschedulable, web[1].Node.Annotations[string(model.MarkCordon)] = true, "drain-b8n3qa"
	general := staging.AddPool("general", model.KindKarpenter, 3)
	general[0].Claim.Drift = "ImageDrift"
	general[1].VM, general[1].NIC = nil, nil
	general[1].Halt(now.Add(-40 * time.Minute))
	staging.AddPool("edge", model.KindScaleSet, 2)
	staging.AddPool("capi", model.KindForeign, 1)

	dev := f.AddCluster("dev")
	dev.Context = ""
	dev.AddPool("system", model.KindAKSScaleSet, 2)

	region := model.Region{Subscription: Subscription, Location: Region}
	f.Capacity = model.Capacity{
		Subnets: []model.SubnetUsage{{ID: prod.Subnet, Used: 27, Limit: 27}, {ID: staging.Subnet, Used: 9, Limit: 251}},
		Quotas: []model.Quota{
			{Region: region, Name: model.QuotaRegional, Label: "Total Regional vCPUs", Used: 560, Limit: 1000},
			{Region: region, Name: "standardDSv5Family", Label: "Standard DSv5 Family vCPUs", Used: 368, Limit: 400},
		},
	}
	f.SetAside = []model.SetAside{{
		Offering: model.Offering{Size: size, Region: Region, Zone: "2"}, Subscription: Subscription, Code: "ZonalAllocationFailed", Until: now.Add(42 * time.Minute),
	}}
	for i, verdict := range []struct {
		model.Verdict
		reason string
	}{
		{model.VerdictOrphan, "its VM was never made"}, {model.VerdictOrphan, "its VM was never made"}, {model.VerdictOrphan, "its VM was never made"},
		{model.VerdictWaiting, "it is too young to judge"}, {model.VerdictProtected, "a private endpoint uses it"}, {model.VerdictUnknown, "nothing proves who made it"},
	} {
		name := "aks-general-" + suffix(900+i)
		f.Orphans = append(f.Orphans, &model.Orphan{
			ID: prod.AKS.NodeGroup() + model.ID("/providers/Microsoft.Network/networkInterfaces/"+name), Name: name, Kind: model.OrphanNIC,
			Cluster: "prod", Verdict: verdict.Verdict, Reason: verdict.reason, Evidence: []string{verdict.reason}, Unproven: verdict.Verdict == model.VerdictUnknown,
			Since: now.Add(-time.Duration(8-i) * time.Hour), Subnet: prod.Subnet, Addresses: []string{fmt.Sprintf("10.0.0.%d", 20+i)},
		})
	}
	return f
}
