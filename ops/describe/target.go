// Package describe tells the story of a machine, a pool or a cluster: its cause and remedy, one
// timeline from every source, and who changed what. A Reader reads on demand and stores nothing
// on disk; Build is a pure function of what it read. The console and the commands share both.
package describe

import (
	"errors"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Target is what is described. A machine's has its pool too, and every one has its cluster.
type Target struct {
	Cluster *model.Cluster
	Pool    *model.Pool
	Machine *model.Machine
}

// Find looks a name up as a pool's, a machine's, then a cluster's. NAME/ is always a cluster. Errors are *model.NameError.
func Find(fleet *model.Snapshot, name string) (Target, error) {
	if cluster, isCluster := strings.CutSuffix(name, "/"); isCluster {
		found, err := fleet.FindCluster(cluster)
		return Target{Cluster: found}, err
	}
	pool, poolErr := fleet.FindPool(name)
	if poolErr == nil {
		return Target{Cluster: fleet.Cluster(pool.Cluster.Name), Pool: pool}, nil
	} else if ambiguous(poolErr) {
		return Target{}, poolErr
	}
	m, pool, machineErr := fleet.FindMachine(name)
	if machineErr == nil {
		return Target{Cluster: fleet.Cluster(m.Cluster), Pool: pool, Machine: m}, nil
	} else if ambiguous(machineErr) {
		return Target{}, machineErr
	}
	cluster, clusterErr := fleet.FindCluster(name)
	if clusterErr == nil || ambiguous(clusterErr) {
		return Target{Cluster: cluster}, clusterErr
	}
	for _, err := range []error{poolErr, clusterErr} {
		if unknown, ok := errors.AsType[*model.NameError](err); ok && unknown.Nearest != "" {
			return Target{}, err
		}
	}
	return Target{}, machineErr
}

func ambiguous(err error) bool {
	unknown, ok := errors.AsType[*model.NameError](err)
	return ok && len(unknown.Matches) > 0
}

// Kind is machine, pool or cluster.
func (t Target) Kind() string {
	switch {
	case t.Machine != nil:
		return "machine"
	case t.Pool != nil:
		return "pool"
	}
	return "cluster"
}

// Name is the target's own name, without its cluster's.
func (t Target) Name() string {
	switch {
	case t.Machine != nil:
		return t.Machine.Name
	case t.Pool != nil:
		return t.Pool.Name
	}
	return t.Cluster.Name
}

func (t Target) machines() []*model.Machine {
	switch {
	case t.Machine != nil:
		return []*model.Machine{t.Machine}
	case t.Pool != nil:
		return t.Pool.Machines
	}
	return t.Cluster.Machines
}

// Groups are the resource groups that hold a cluster and its machines.
func Groups(cluster *model.Cluster) []model.ID {
	groups := model.AppendID(nil, groupOf(cluster.ID))
	if cluster.AKS != nil && cluster.AKS.NodeResourceGroup != "" {
		groups = model.AppendID(groups, cluster.AKS.NodeGroup())
	}
	for _, pool := range cluster.Pools {
		groups = poolGroups(groups, pool)
	}
	return groups
}

func poolGroups(groups []model.ID, pool *model.Pool) []model.ID {
	groups = model.AppendID(groups, groupOf(pool.Group))
	for _, m := range pool.Machines {
		if !slices.ContainsFunc(groups, m.ID.Within) {
			groups = model.AppendID(groups, groupOf(m.ID))
		}
	}
	return groups
}

func groupOf(id model.ID) model.ID {
	if id.Group() == "" {
		return ""
	}
	return model.GroupID(id.Subscription(), id.Group())
}

// logScopes are where the Activity Log is asked. A VM is asked about by itself too, since
// a busy group's newest pages may not reach back to it.
func (t Target) logScopes() []model.ID {
	switch {
	case t.Machine != nil:
		return model.AppendID(model.AppendID(model.AppendID(nil, groupOf(t.Cluster.ID)), groupOf(t.Machine.ID)), t.Machine.ID)
	case t.Pool != nil:
		return poolGroups(model.AppendID(nil, groupOf(t.Cluster.ID)), t.Pool)
	}
	return Groups(t.Cluster)
}

// tracked are the target's resources that have a change history. An instance of a
// scale set has none, and an agent pool's is part of its cluster's.
func (t Target) tracked() []model.ID {
	switch {
	case t.Machine != nil && t.Machine.ID.Type() == model.TypeVM:
		return []model.ID{t.Machine.ID}
	case t.Machine != nil:
		return nil
	case t.Pool != nil && t.Pool.Agent == nil:
		return model.AppendID(nil, t.Pool.ScaleSet)
	case t.Pool != nil:
		return model.AppendID(model.AppendID(nil, t.Cluster.ID), t.Pool.ScaleSet)
	}
	return model.AppendID(nil, t.Cluster.ID)
}
