package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/model"
)

// grant is something that a user does, with what it takes in Azure and the shipped roles that give it.
type grant struct {
	name    string
	scope   model.ID
	roles   []role
	actions []string
}

// role is one of examples/roles.
type role struct{ file, name string }

var (
	operator    = role{"operator.json", "fleettui operator"}
	selfManaged = role{"self-managed.json", "fleettui self-managed pools"}
)

func (g grant) remedy() string {
	var files, commands []string
	for _, role := range g.roles {
		files = append(files, "examples/roles/"+role.file)
		commands = append(commands, fmt.Sprintf("az role assignment create --assignee USER --role %q --scope %s", role.name, g.scope))
	}
	return strings.Join(commands, " && ") + " (first define " + strings.Join(files, " and ") + ", as docs/access.md shows)"
}

func grantsIn(cluster *model.Cluster) []grant {
	const (
		agentPools = "Microsoft.ContainerService/managedClusters/agentPools/"
		scaleSets  = "Microsoft.Compute/virtualMachineScaleSets/"
		vms        = "Microsoft.Compute/virtualMachines/"
		nics       = "Microsoft.Network/networkInterfaces/"
	)
	var grants []grant
	if cluster.AKS != nil {
		actions := []string{agentPools + "write", agentPools + "deleteMachines/action", agentPools + "upgradeNodeImageVersion/action", agentPools + "abort/action"}
		if slices.ContainsFunc(cluster.Pools, func(pool *model.Pool) bool { return pool.Kind.Has(model.GrowsByBatch) }) {
			actions = append(actions, agentPools+"machines/write")
		}
		grants = append(grants,
			grant{"change AKS pools", cluster.ID, []role{operator}, actions},
			grant{"sweep", cluster.AKS.NodeGroup(), []role{operator}, []string{nics + "delete", vms + "delete", "Microsoft.Compute/disks/delete", "Microsoft.Network/publicIPAddresses/delete"}})
	}
	for _, pool := range cluster.Pools {
		switch {
		case pool.Spec == nil:
		case pool.Kind.Has(model.GrowsByVM):
			grants = append(grants, grant{"change pool " + pool.Name, pool.Spec.Group, []role{operator, selfManaged}, []string{vms + "write", vms + "delete", nics + "write", nics + "delete"}})
		case pool.Kind.Has(model.ScaleSetModel):
			grants = append(grants, grant{"change pool " + pool.Name, pool.Spec.ScaleSet, []role{selfManaged}, []string{scaleSets + "write", scaleSets + "delete/action"}})
		}
	}
	return grants
}

func (c *checks) azureAccess(ctx context.Context, client *azure.Client, cluster *model.Cluster) {
	name := "Azure roles for " + cluster.Name
	var allowed []string
	for _, grant := range grantsIn(cluster) {
		permissions, err := client.Permissions(ctx, grant.scope)
		lacking := slices.DeleteFunc(grant.actions, permissions.Allow)
		switch {
		case err != nil && model.ClassOf(err) != model.FaultForbidden:
			c.fault(Warning, name, err)
		case len(lacking) > 0:
			c.add(Warning, name, "to "+grant.name+", the login needs: "+strings.Join(lacking, ", "), grant.remedy())
		default:
			allowed = append(allowed, grant.name)
		}
	}
	if len(allowed) > 0 {
		c.add(OK, name, strings.Join(allowed, "; "), "")
	}
	if cluster.AKS != nil {
		c.lockdown(ctx, client, cluster)
	}
}

func (c *checks) lockdown(ctx context.Context, client *azure.Client, cluster *model.Cluster) {
	name := "node resource group of " + cluster.Name
	if cluster.AKS.Lockdown {
		c.add(Warning, name, "it is in lockdown, so a sweep there can only report",
			azAKS("update", cluster.ID)+" --nrg-lockdown-restriction-level Unrestricted")
		return
	}
	switch locks, err := client.Locks(ctx, cluster.AKS.NodeGroup()); {
	case err != nil:
		c.fault(Warning, name, err)
	case len(locks) > 0:
		c.add(Warning, name, model.Count(len(locks), "resource lock")+" may stop deletes there",
			fmt.Sprintf("az lock list --subscription %s --resource-group %s", cluster.ID.Subscription(), cluster.AKS.NodeResourceGroup))
	default:
		c.add(OK, name, "no lockdown and no locks", "")
	}
}
