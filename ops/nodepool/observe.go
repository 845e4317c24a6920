package nodepool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
	"github.com/fleettui/fleettui/ops"
)

// Observation is a pool as ARM and the API server have it.
type Observation struct {
	Read     time.Time // when ARM was asked
	State    model.PoolState
	Machines []*model.Machine

	claims []*model.NodeClaim
}

// NodesOf lists the Nodes of those machines that have one.
func NodesOf(machines []*model.Machine) (nodes []*model.Node) {
	for _, machine := range machines {
		if machine.Node != nil {
			nodes = append(nodes, machine.Node)
		}
	}
	return nodes
}

// Find returns a machine of the plan as it is now, or nil if nothing is left of it.
func (o *Observation) Find(ref model.MachineRef) *model.Machine {
	if at := slices.IndexFunc(o.Machines, ref.Is); at >= 0 {
		return o.Machines[at]
	}
	return nil
}

// InAzure counts the machines that Azure holds: creating, failed and deleting ones too.
func (o *Observation) InAzure() int {
	count := 0
	for _, machine := range o.Machines {
		if machine.InAzure() {
			count++
		}
	}
	return count
}

// Observe reads a pool from ARM and its Nodes from the API server, directly and once.
func Observe(ctx context.Context, env *ops.Env, cluster ops.Cluster, pool model.PoolRef, goal model.Goal) (*Observation, error) {
	if err := env.NeedAzure(); err != nil {
		return nil, err
	}
	read, err := ops.RetryBriefly(ctx, func(ctx context.Context) (Observation, error) { return readPool(ctx, env, cluster, pool) })
	if err != nil {
		return nil, err
	}
	nodes, err := ops.RetryBriefly(ctx, cluster.ListNodes)
	if err != nil {
		return nil, fmt.Errorf("%w of %s: %w", errNodes, pool.Cluster.Name, err)
	}
	seen, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*Observation, error) { return joinNodes(ctx, env, read, pool, nodes, goal) })
	if err != nil {
		return nil, err
	}
	if err := checkLost(ctx, env, pool, seen.Machines); err != nil {
		return nil, err
	}
	return seen, nil
}

// ObserveWatched joins a direct read of the pool to the watched Nodes. The caller keeps the cluster watched.
func ObserveWatched(ctx context.Context, job *ops.Job, cluster ops.Cluster, pool model.PoolRef) (*Observation, error) {
	return ops.Retry(ctx, job, func(ctx context.Context) (*Observation, error) {
		seen, err := readPool(ctx, job.Env, cluster, pool)
		if err != nil {
			return nil, err
		}
		return joinNodes(ctx, job.Env, seen, pool, cluster.CachedNodes(), model.Goal{})
	})
}

// checkLost reads the VM of each Node that seems to have none. A vms pool is listed by its tags and
// resource group, so the list also lacks a live VM that was retagged or moved.
func checkLost(ctx context.Context, env *ops.Env, pool model.PoolRef, machines []*model.Machine) error {
	for _, machine := range machines {
		if !pool.Kind.Has(model.StandaloneVMs) || machine.Phase != model.PhaseNoVM {
			continue
		}
		// Without a providerID, the Node's name is the best guess at its VM's.
		host, _, _ := strings.Cut(machine.Name, ".")
		id := cmp.Or(machine.ID, model.NewVM{Group: pool.Group, Name: host}.VMID())
		vm, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*model.VM, error) { return env.Cloud.ReadVM(ctx, id) })
		switch {
		case model.ClassOf(err) == model.FaultNotFound:
		case err != nil:
			return fmt.Errorf("reading the VM of Node %s: %w", machine.Name, err)
		case !pool.Holds(vm):
			return ops.Refuse("pool "+pool.String(),
				fmt.Sprintf("the VM of its Node %s exists, but is not in resource group %s with the tags %s=%s and %s=%s",
					machine.Name, pool.Group.Name(), model.TagCluster, pool.Cluster.Name, model.TagPool, pool.Name),
				"restore the VM's tags, or the names and resource group that the config had when it was made")
		}
	}
	return nil
}

func readPool(ctx context.Context, env *ops.Env, cluster ops.Provisioners, pool model.PoolRef) (seen Observation, err error) {
	seen.Read = time.Now()
	if seen.State, err = env.Cloud.ReadPool(ctx, pool); err != nil {
		return seen, fmt.Errorf("reading pool %s from Azure: %w", pool, err)
	}
	env.Fleet.Learn(pool, seen.State, seen.Read)
	if pool.Kind.Has(model.NodeClaims) {
		if seen.claims, err = cluster.ListNodeClaims(ctx); err != nil {
			return seen, fmt.Errorf("reading the NodeClaims of %s: %w", pool.Cluster.Name, err)
		}
	}
	return seen, nil
}

// joinNodes completes a read with its machines. The VMs' addresses cost a read, so they
// are added only when the other evidence leaves a machine unmatched.
func joinNodes(ctx context.Context, env *ops.Env, seen Observation, pool model.PoolRef, nodes []*model.Node, goal model.Goal) (*Observation, error) {
	seen.Machines = join.Pool(pool, seen.State, nodes, seen.claims, goal, time.Now())
	if !slices.ContainsFunc(seen.Machines, func(m *model.Machine) bool { return m.VM != nil && len(m.Unmatched) > 0 || m.Ambiguous }) {
		return &seen, nil
	}
	vms, err := env.Cloud.WithAddresses(ctx, seen.State.VMs)
	if err != nil {
		return nil, fmt.Errorf("reading the addresses of pool %s, to match its VMs to their Nodes: %w", pool, err)
	}
	seen.State.VMs = vms
	seen.Machines = join.Pool(pool, seen.State, nodes, seen.claims, goal, time.Now())
	return &seen, nil
}
