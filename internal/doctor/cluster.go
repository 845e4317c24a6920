package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

func (c *checks) cluster(ctx context.Context, a *app.App, cluster *model.Cluster, signedIn bool) {
	name := "cluster " + cluster.Name
	switch {
	case cluster.Context == "":
		remedy := "add its context to the kubeconfig, and name it under clusters in the config"
		if id := cluster.ID; id != "" {
			remedy = fmt.Sprintf("az aks get-credentials --subscription %s --resource-group %s --name %s", id.Subscription(), id.Group(), id.Name())
		}
		c.add(Warning, name, "no kubeconfig context leads to it, so it is seen from Azure alone", remedy)
	case cluster.AKS != nil:
		c.add(OK, name, fmt.Sprintf("context %s leads to %s", cluster.Context, cluster.ID), "")
	case signedIn && cluster.Spec == nil:
		c.add(Warning, name, "its context matches no AKS cluster that the login can see",
			"if it is on AKS, `az login` to its tenant, ask for the role in examples/roles/viewer.json, or give its id under clusters in the config")
	}
	if cluster.AKS != nil && cluster.AKS.Stopped {
		c.add(Warning, name, "it is stopped", fmt.Sprintf("az aks start --resource-group %s --name %s", cluster.ID.Group(), cluster.ID.Name()))
	} else if cluster.Context != "" {
		c.kubernetes(ctx, a, cluster)
	}
	if signedIn {
		c.azureAccess(ctx, a.Azure, cluster)
	}
}

// action is something that a user does, with what it takes in the cluster.
type action struct {
	name  string
	role  string // the file under examples/rbac that grants it
	needs []model.Permission
}

func allow(group, resource string, verbs ...string) []model.Permission {
	var permissions []model.Permission
	for _, verb := range verbs {
		permissions = append(permissions, model.Permission{Verb: verb, Group: group, Resource: resource})
	}
	return permissions
}

// actionsIn lists viewing first. Each later action names only what it adds to those before it.
func actionsIn(cluster *model.Cluster) []action {
	has := func(wanted func(*model.Pool) bool) bool { return slices.ContainsFunc(cluster.Pools, wanted) }
	view := slices.Concat(allow("", "nodes", "get", "list", "watch"), allow("", "pods", "list", "watch"), allow("policy", "poddisruptionbudgets", "list", "watch"))
	resize := slices.Concat(allow("", "nodes", "delete"), allow("coordination.k8s.io", "leases", "get", "create", "update", "delete"),
		allow("", "configmaps", "create", "update"), allow("apps", "daemonsets", "list"))
	if has(func(pool *model.Pool) bool { return pool.Kind == model.KindKarpenter }) {
		view = append(view, allow("karpenter.sh", "nodeclaims", "list", "watch")...)
		resize = slices.Concat(resize, allow("karpenter.sh", "nodeclaims", "delete"), allow("karpenter.sh", "nodepools", "get"))
	}
	actions := []action{
		{"view", "viewer", view},
		{"see events, volumes, goals and others' jobs", "viewer", slices.Concat(
			allow("", "events", "list"), allow("", "persistentvolumes", "list"), allow("storage.k8s.io", "volumeattachments", "list", "watch"),
			allow("coordination.k8s.io", "leases", "list", "watch"), allow("", "configmaps", "get", "list", "watch"))},
		{"cordon", "operator", allow("", "nodes", "patch")},
		{"drain", "operator", allow("", "pods/eviction", "create")},
		{"bypass budgets", "operator", allow("", "pods", "delete")},
		{"add, remove and upgrade", "operator", resize},
	}
	if has(func(pool *model.Pool) bool { return pool.Kind == model.KindVMs }) {
		tokens := allow("", "secrets", "get", "create", "delete")
		for i := range tokens {
			tokens[i].Namespace = "kube-system"
		}
		actions = append(actions, action{"join standalone VMs", "join", tokens})
	}
	return actions
}

func (c *checks) kubernetes(ctx context.Context, a *app.App, view *model.Cluster) {
	name := "context " + view.Context
	var user string
	cluster, err := a.Engine.Env().Cluster(view.ClusterRef)
	if err == nil {
		user, err = cluster.Identity(ctx)
	}
	if err != nil {
		c.fault(Failure, name, err)
		return
	}
	c.add(OK, name, user+" at "+view.Server, "")
	c.permissions(ctx, cluster, view)
}

func (c *checks) permissions(ctx context.Context, cluster ops.Cluster, view *model.Cluster) {
	name := "permissions in " + view.Name
	var allowed []string
	for i, action := range actionsIn(view) {
		lacking, err := cluster.Lacks(ctx, action.needs...)
		if err != nil {
			c.fault(Warning, name, err)
			return
		}
		if len(lacking) == 0 {
			allowed = append(allowed, action.name)
			continue
		}
		result := Warning
		if i == 0 {
			result = Failure
		}
		var names []string
		for _, permission := range lacking {
			names = append(names, permission.String())
		}
		c.add(result, name, "to "+action.name+", the user needs: "+strings.Join(names, ", "),
			fmt.Sprintf("have an administrator run `kubectl --context %s apply -f examples/rbac/%s.yaml`, and bind its roles to the user", view.Context, action.role))
	}
	if len(allowed) > 0 {
		c.add(OK, name, strings.Join(allowed, "; "), "")
	}
}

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
		if slices.ContainsFunc(cluster.Pools, func(pool *model.Pool) bool { return pool.Kind == model.KindAKSMachines }) {
			actions = append(actions, agentPools+"machines/write")
		}
		grants = append(grants,
			grant{"change AKS pools", cluster.ID, []role{operator}, actions},
			grant{"sweep", cluster.AKS.NodeGroup(), []role{operator}, []string{nics + "delete", vms + "delete", "Microsoft.Compute/disks/delete", "Microsoft.Network/publicIPAddresses/delete"}})
	}
	for _, pool := range cluster.Pools {
		switch {
		case pool.Spec == nil:
		case pool.Kind == model.KindVMs:
			grants = append(grants, grant{"change pool " + pool.Name, pool.Spec.Group, []role{operator, selfManaged}, []string{vms + "write", vms + "delete", nics + "write", nics + "delete"}})
		case pool.Kind == model.KindScaleSet:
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
			fmt.Sprintf("az aks update --resource-group %s --name %s --nrg-lockdown-restriction-level Unrestricted", cluster.ID.Group(), cluster.ID.Name()))
		return
	}
	switch locks, err := client.Locks(ctx, cluster.AKS.NodeGroup()); {
	case err != nil:
		c.fault(Warning, name, err)
	case len(locks) > 0:
		c.add(Warning, name, model.Count(len(locks), "resource lock")+" may stop deletes there", "az lock list --resource-group "+cluster.AKS.NodeResourceGroup)
	default:
		c.add(OK, name, "no lockdown and no locks", "")
	}
}
