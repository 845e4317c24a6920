package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Access is what a part of a job takes in a cluster. Plans and doctor check it.
type Access struct {
	Action      string // completes "to ..., the user needs"; doctor joins those with the same one
	Role        string // the file under examples/rbac that grants it
	Permissions []model.Permission
	// For limits it to some pools. A plan then checks it only if it locks such a pool.
	For func(model.PoolRef) bool
	// ByStep leaves the plan's check to the step, which knows whether the need arises.
	ByStep bool
}

// Allow is a permission for each of the verbs.
func Allow(group, resource string, verbs ...string) (permissions []model.Permission) {
	for _, verb := range verbs {
		permissions = append(permissions, model.Permission{Verb: verb, Group: group, Resource: resource})
	}
	return permissions
}

// ChangePools is the Action of the jobs that change a pool's machines.
const ChangePools = "add, remove and upgrade"

// PoolAccess is what every job that locks a pool takes: its Lease, and the goal record of a declared pool.
var PoolAccess = []Access{
	{
		Action: ChangePools, Role: "operator", Permissions: Allow("coordination.k8s.io", "leases", "get", "create", "update", "delete"),
		For: func(model.PoolRef) bool { return true },
	},
	RecordAccess(func(pool model.PoolRef) bool { return pool.Spec != nil }),
}

// RecordAccess is what it takes to keep a goal record for those pools.
func RecordAccess(pools func(model.PoolRef) bool) Access {
	return Access{Action: ChangePools, Role: "operator", Permissions: Allow("", "configmaps", "get", "create", "update"), For: pools}
}

// Applies reports whether a job on those pools needs the access.
func (a Access) Applies(pools []model.PoolRef) bool {
	return a.For == nil || slices.ContainsFunc(pools, a.For)
}

// checkAccess refuses a user who lacks a permission that the job is sure to need in the cluster.
func (e *Engine) checkAccess(ctx context.Context, accesses []Access, ref model.ClusterRef, locks []model.PoolRef) error {
	locks = slices.DeleteFunc(slices.Clone(locks), func(pool model.PoolRef) bool { return pool.Cluster.Context != ref.Context })
	var needed []model.Permission
	var role string
	for _, access := range accesses {
		if !access.ByStep && access.Applies(locks) {
			role = access.Role
			for _, permission := range access.Permissions {
				needed = appendNew(needed, permission)
			}
		}
	}
	if len(needed) == 0 {
		return nil
	}
	cluster, err := e.env.Cluster(ref)
	if err != nil {
		return Refusing(err)
	}
	lacking, _ := cluster.Lacks(ctx, needed...) // if that cannot be asked, the job's first write tells
	if len(lacking) == 0 {
		return nil
	}
	return Refuse("missing permission", JoinPermissions(lacking), "have it granted; examples/rbac/"+role+".yaml has the roles")
}

// JoinPermissions lists permissions for a message.
func JoinPermissions(permissions []model.Permission) string {
	names := make([]string, len(permissions))
	for i, permission := range permissions {
		names[i] = permission.String()
	}
	return strings.Join(names, ", ")
}

// Grant is what a job takes at one scope in Azure, and the shipped roles that give it.
type Grant struct {
	Action  string // completes "to ..., the login needs"
	Scope   model.ID
	Roles   []AzureRole
	Actions []string
}

// AzureRole is one of examples/roles.
type AzureRole struct{ File, Name string }

// The shipped Azure roles that allow changes.
var (
	OperatorRole    = AzureRole{"operator.json", "fleettui operator"}
	SelfManagedRole = AzureRole{"self-managed.json", "fleettui self-managed pools"}
)

// PoolGrants is what it takes in Azure to change the machines of a cluster's pools.
func PoolGrants(cluster *model.Cluster) (grants []Grant) {
	const (
		agentPools = "Microsoft.ContainerService/managedClusters/agentPools/"
		scaleSets  = "Microsoft.Compute/virtualMachineScaleSets/"
		vms        = "Microsoft.Compute/virtualMachines/"
		nics       = "Microsoft.Network/networkInterfaces/"
	)
	if cluster.AKS != nil {
		actions := []string{agentPools + "write", agentPools + "deleteMachines/action", agentPools + "upgradeNodeImageVersion/action", agentPools + "abort/action"}
		if slices.ContainsFunc(cluster.Pools, func(pool *model.Pool) bool { return pool.Kind.Has(model.GrowsByBatch) }) {
			actions = append(actions, agentPools+"machines/write")
		}
		grants = append(grants, Grant{"change AKS pools", cluster.ID, []AzureRole{OperatorRole}, actions})
	}
	for _, pool := range cluster.Pools {
		switch {
		case pool.Spec == nil:
		case pool.Kind.Has(model.GrowsByVM):
			grants = append(grants, Grant{"change pool " + pool.Name, pool.Spec.Group, []AzureRole{OperatorRole, SelfManagedRole}, []string{vms + "write", vms + "delete", nics + "write", nics + "delete"}})
		case pool.Kind.Has(model.ScaleSetModel):
			grants = append(grants, Grant{"change pool " + pool.Name, pool.Spec.ScaleSet, []AzureRole{SelfManagedRole}, []string{scaleSets + "write", scaleSets + "delete/action"}})
		}
	}
	return grants
}
