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

// LeaseAccess is what it takes to hold a pool's Lease.
var LeaseAccess = Access{
	Action: ChangePools, Role: "operator", Permissions: Allow("coordination.k8s.io", "leases", "get", "create", "update", "delete"),
	For: func(model.PoolRef) bool { return true },
}

// PoolAccess is what every job that locks a pool takes: its Lease, and the goal record of a declared pool.
var PoolAccess = []Access{
	LeaseAccess,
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

// checkAccess blocks the plan of a user who lacks a permission that the job is sure to need in the cluster.
func (e *Engine) checkAccess(ctx context.Context, plan *Plan, accesses []Access, ref model.ClusterRef) {
	locks := slices.DeleteFunc(slices.Clone(plan.Locks), func(pool model.PoolRef) bool { return pool.Cluster.Context != ref.Context })
	accesses = slices.DeleteFunc(slices.Clone(accesses), func(access Access) bool { return access.ByStep || !access.Applies(locks) })
	if len(accesses) == 0 {
		return
	}
	if cluster, err := e.env.Cluster(ref); err != nil {
		plan.BlockOn(Refusing(err))
	} else {
		plan.Require(ctx, cluster, accesses...)
	}
}

// Authorizer answers what a user may do in a cluster.
type Authorizer interface {
	// Lacks returns those of the permissions that the user does not have.
	Lacks(ctx context.Context, permissions ...model.Permission) ([]model.Permission, error)
}

// MissingAccess is the one check of Kubernetes permissions, for plans and doctor. It has a finding for each Action that the user may not take.
func MissingAccess(ctx context.Context, cluster Authorizer, accesses ...Access) (findings []Finding, err error) {
	var actions []Access
	for _, access := range accesses {
		at := slices.IndexFunc(actions, func(a Access) bool { return a.Action == access.Action })
		if at < 0 {
			at, actions = len(actions), append(actions, Access{Action: access.Action, Role: access.Role})
		}
		for _, permission := range access.Permissions {
			actions[at].Permissions = model.AppendNew(actions[at].Permissions, permission)
		}
	}
	for _, action := range actions {
		lacking, err := cluster.Lacks(ctx, action.Permissions...)
		if err != nil {
			return findings, err
		}
		if len(lacking) > 0 {
			findings = append(findings, Finding{
				Subject: "missing permission",
				Problem: "to " + action.Action + ", the user needs: " + strings.Join(model.Map(lacking, model.Permission.String), ", "),
				Remedy:  "have an administrator apply examples/rbac/" + action.Role + ".yaml, and bind its roles to the user",
			})
		}
	}
	return findings, nil
}

// Require blocks the plan if the user lacks any of the accesses. If that cannot be asked, it warns, and the job's first write tells.
func (p *Plan) Require(ctx context.Context, cluster Authorizer, accesses ...Access) {
	findings, err := MissingAccess(ctx, cluster, accesses...)
	if err != nil {
		p.Warn("", "your permissions could not be checked: "+err.Error(), "")
	}
	for _, finding := range findings {
		p.Block(finding.Subject, finding.Problem, finding.Remedy)
	}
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
