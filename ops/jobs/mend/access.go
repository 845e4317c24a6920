package mend

import (
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// access has the pool's Lease, and no goal record: these jobs change no count, image or version.
var access = slices.Concat(drain.Access, []ops.Access{
	ops.LeaseAccess,
	{Action: ops.ChangePools, Role: "operator", Permissions: ops.Allow("apps", "daemonsets", "list")},
})

// grants is what the three jobs take in Azure. A node resource group in lockdown allows them to nobody.
func grants(cluster *model.Cluster) (grants []ops.Grant) {
	add := func(what string, scope model.ID, resourceTypes ...string) {
		grant := ops.Grant{Action: "restart, reimage and redeploy " + what, Scope: scope, Roles: []ops.AzureRole{ops.OperatorRole}}
		for _, resourceType := range resourceTypes {
			for _, action := range []model.VMAction{model.Restart, model.Reimage, model.Redeploy} {
				grant.Actions = append(grant.Actions, "Microsoft.Compute/"+resourceType+"/"+string(action)+"/action")
			}
		}
		grants = append(grants, grant)
	}
	const vms, instances = "virtualMachines", "virtualMachineScaleSets/virtualMachines"
	if aks := cluster.AKS; aks != nil && !aks.Lockdown {
		add("AKS nodes", aks.NodeGroup(), vms, instances)
	}
	for _, pool := range cluster.Pools {
		switch set := pool.ScaleSet; {
		case pool.Kind.Has(model.StandaloneVMs) && pool.Group != "":
			add("in pool "+pool.Name, pool.Group, vms)
		case pool.Kind.Has(model.ScaleSetModel) && set != "":
			// The members of a Flexible set are VMs beside it, so the scope is its resource group.
			add("in pool "+pool.Name, model.GroupID(set.Subscription(), set.Group()), vms, instances)
		}
	}
	return grants
}
