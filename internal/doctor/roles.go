package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

func remedyFor(g ops.Grant) string {
	var files, commands []string
	for _, role := range g.Roles {
		files = append(files, "examples/roles/"+role.File)
		commands = append(commands, fmt.Sprintf("az role assignment create --assignee USER --role %q --scope %s", role.Name, g.Scope))
	}
	return strings.Join(commands, " && ") + " (first define " + strings.Join(files, " and ") + ", as docs/access.md shows)"
}

// grantsIn lists what the jobs take in Azure, with that which needs the role for self-managed pools last.
func grantsIn(cluster *model.Cluster, jobs ops.Definitions) []ops.Grant {
	var usual, selfManaged []ops.Grant
	for _, job := range jobs {
		if job.Grants == nil {
			continue
		}
		for _, grant := range job.Grants(cluster) {
			list := &usual
			if slices.Contains(grant.Roles, ops.SelfManagedRole) {
				list = &selfManaged
			}
			if !slices.ContainsFunc(*list, func(g ops.Grant) bool { return g.Action == grant.Action }) {
				*list = append(*list, grant)
			}
		}
	}
	return append(usual, selfManaged...)
}

func (c *checks) azureAccess(ctx context.Context, client *azure.Client, cluster *model.Cluster, jobs ops.Definitions) {
	name := "Azure roles for " + cluster.Name
	var allowed []string
	for _, grant := range slices.Concat(grantsIn(cluster, jobs), linkedGrants(cluster)) {
		permissions, err := client.Permissions(ctx, grant.Scope)
		lacking := slices.DeleteFunc(grant.Actions, permissions.Allow)
		switch {
		case err != nil && model.ClassOf(err) != model.FaultForbidden:
			c.fault(Warning, name, err)
		case len(lacking) > 0:
			c.add(Warning, name, "to "+grant.Action+", the login needs: "+strings.Join(lacking, ", "), remedyFor(grant))
		default:
			allowed = append(allowed, grant.Action)
		}
	}
	if len(allowed) > 0 {
		c.add(OK, name, strings.Join(allowed, "; "), "")
	}
	if cluster.AKS != nil && c.nodeGroupReadable(ctx, client, cluster) {
		c.lockdown(ctx, client, cluster)
	}
}

// nodeGroupReadable tries a read, since Resource Graph leaves out in silence what the login may not see.
func (c *checks) nodeGroupReadable(ctx context.Context, client *azure.Client, cluster *model.Cluster) bool {
	group := cluster.AKS.NodeGroup()
	if model.ClassOf(client.ProbeGroup(ctx, group)) != model.FaultForbidden {
		return true
	}
	c.add(Warning, "node resource group of "+cluster.Name,
		"the login lacks Microsoft.Compute/virtualMachineScaleSets/read on "+cluster.AKS.NodeResourceGroup+
			", so power states, locks and orphans there are unknown; upgrade, scale and delete work through AKS",
		remedyFor(ops.Grant{Scope: group, Roles: []ops.AzureRole{{File: "viewer.json", Name: "fleettui viewer"}}}))
	return false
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
