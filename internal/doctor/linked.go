package doctor

import (
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// linkedGrants lists what ARM checks on the other resources that a write to a pool names.
func linkedGrants(cluster *model.Cluster) (grants []ops.Grant) {
	add := func(id model.ID, noun, action string, role ops.AzureRole) {
		if id != "" && !slices.ContainsFunc(grants, func(g ops.Grant) bool { return g.Scope.Is(id) }) {
			grants = append(grants, ops.Grant{Action: "use " + noun + " " + id.Name(), Scope: id, Roles: []ops.AzureRole{role}, Actions: []string{action}})
		}
	}
	const joinSubnet = "Microsoft.Network/virtualNetworks/subnets/join/action"
	for _, pool := range cluster.Pools {
		if agent := pool.Agent; agent != nil && pool.Kind.Has(model.MadeByAKS) {
			add(agent.Subnet, "subnet", joinSubnet, ops.OperatorRole)
			add(agent.PodSubnet, "subnet", joinSubnet, ops.OperatorRole)
		}
		if pool.Spec == nil {
			continue
		}
		for _, region := range pool.Spec.Template.Regions {
			add(region.Subnet, "subnet", joinSubnet, ops.OperatorRole)
		}
		if !pool.Kind.Has(model.GrowsByVM) {
			continue
		}
		build := pool.Spec.Template.Build
		add(build.SecurityGroup, "security group", "Microsoft.Network/networkSecurityGroups/join/action", ops.SelfManagedRole)
		add(build.EncryptionSet, "encryption set", "Microsoft.Compute/diskEncryptionSets/read", ops.SelfManagedRole)
		for _, id := range build.BackendPools {
			add(id, "backend pool", "Microsoft.Network/loadBalancers/backendAddressPools/join/action", ops.SelfManagedRole)
		}
		for _, id := range build.Identities {
			add(id, "identity", "Microsoft.ManagedIdentity/userAssignedIdentities/assign/action", ops.SelfManagedRole)
		}
	}
	return grants
}
