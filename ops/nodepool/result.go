package nodepool

import (
	"context"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// ObserveFinal is Observe for a job's result.
func ObserveFinal(ctx context.Context, job *ops.Job, pool model.PoolRef, goal model.Goal) (*Observation, error) {
	cluster, err := job.Cluster(pool.Cluster)
	if err != nil {
		return nil, err
	}
	return ops.FinalRead(ctx, job, func(ctx context.Context) (*Observation, error) {
		if err := job.NeedAzure(); err != nil {
			return nil, err
		}
		seen, err := readPool(ctx, job.Env, cluster, pool)
		if err != nil {
			return nil, err
		}
		nodes, err := cluster.ListNodes(ctx)
		if err != nil {
			return nil, err
		}
		return joinNodes(ctx, job.Env, seen, pool, nodes, goal)
	})
}

// ObserveFinalInAzure is ObserveFinal for a cluster with no kubeconfig context, so its machines have no Nodes.
func ObserveFinalInAzure(ctx context.Context, job *ops.Job, pool model.PoolRef, goal model.Goal) (*Observation, error) {
	if err := job.NeedAzure(); err != nil {
		return nil, err
	}
	return ops.FinalRead(ctx, job, func(ctx context.Context) (*Observation, error) { return observeInAzure(ctx, job.Env, pool, goal) })
}

// Remains is what is left of a machine that was to be removed, or nil. A newer VM or Node with its name or ID is not that.
func (o *Observation) Remains(ref model.MachineRef) *model.Machine {
	hadVM := ref.UID != "" || ref.AKSName != ""
	for _, machine := range o.Machines {
		sameNode := machine.Node != nil && machine.Node.UID == ref.NodeUID
		sameClaim := machine.Claim != nil && machine.Claim.Name == ref.Claim
		if sameClaim || ref.Is(machine) && (sameNode || hadVM && machine.InAzure()) {
			return machine
		}
	}
	return nil
}

// StillThere says how a machine stands that was to be removed.
func StillThere(machine *model.Machine) string {
	switch {
	case machine.Phase == model.PhaseDeleting:
		return "it is still being deleted"
	case machine.Phase == model.PhaseNoVM:
		return "its VM is gone, and its Node is still there"
	case machine.Cordoned():
		return "it is still there, cordoned"
	}
	return "it is still there, " + string(machine.Phase)
}
