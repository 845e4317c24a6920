package drain

import (
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// Group is the frozen machines of one cluster, as a spec holds them.
type Group struct {
	Cluster  model.ClusterRef   `json:"cluster"`
	Machines []model.MachineRef `json:"machines"`
}

// MachinesOf lists the machines of all the groups.
func MachinesOf(groups []Group) []model.MachineRef {
	var machines []model.MachineRef
	for _, group := range groups {
		machines = append(machines, group.Machines...)
	}
	return machines
}

// Picked is the chosen Nodes of one cluster, read directly.
type Picked struct {
	Ref     model.ClusterRef
	Cluster ops.Cluster
	Nodes   []*model.Node
}

// Freeze names the Nodes for a spec.
func (p *Picked) Freeze(nodes []*model.Node) Group {
	group := Group{Cluster: p.Ref}
	for _, node := range nodes {
		group.Machines = append(group.Machines, model.MachineRef{Name: node.Name, Node: node.Name, NodeUID: node.UID})
	}
	return group
}

// PickNodes finds the Nodes of the named machines, and titles the plan after them.
// A machine with no Node blocks the plan.
func PickNodes(ctx context.Context, env *ops.Env, plan *ops.Plan, names []string) ([]*Picked, error) {
	picks, err := nodepool.PickMachines(env, names)
	if err != nil {
		return nil, err
	}
	Title(plan, picks)
	var all []*Picked
	for _, pick := range picks {
		ref := pick.Pool.Cluster
		plan.AddCluster(ref)
		at := slices.IndexFunc(all, func(p *Picked) bool { return p.Ref == ref })
		if at < 0 {
			cluster, err := env.Cluster(ref)
			if err != nil {
				return nil, err
			}
			at, all = len(all), append(all, &Picked{Ref: ref, Cluster: cluster})
		}
		for _, machine := range pick.Machines {
			node, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*model.Node, error) { return all[at].Cluster.ReadNode(ctx, machine.Name) })
			switch {
			case model.ClassOf(err) == model.FaultNotFound:
				plan.Block(machine.Name, "it has no Node, so there is nothing to "+string(plan.Kind), "leave it out, or remove it with fleettui delete")
			case err != nil:
				return nil, fmt.Errorf("reading Node %s: %w", machine.Name, err)
			default:
				all[at].Nodes = append(all[at].Nodes, node)
			}
		}
	}
	return all, nil
}

// Title names a plan after its machine, or after their number.
func Title(plan *ops.Plan, picks []nodepool.Pick) {
	count := 0
	for _, pick := range picks {
		count += len(pick.Machines)
	}
	switch first := picks[0]; {
	case count == 1:
		plan.Title = fmt.Sprintf("%s %s/%s", plan.Kind, first.Pool.Cluster.Name, first.Machines[0].Name)
	case len(picks) == 1:
		plan.Title = fmt.Sprintf("%s %d machines of %s", plan.Kind, count, first.Pool.PoolRef)
	default:
		plan.Title = fmt.Sprintf("%s %d machines", plan.Kind, count)
	}
}
