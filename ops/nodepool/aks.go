package nodepool

import (
	"context"
	"errors"
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Agent is the pool in AKS if AKS counts and rolls its machines, else nil.
func (s *Survey) Agent() *model.AgentPool {
	if !s.Pool.Kind.Has(model.RolledByAKS) {
		return nil
	}
	return s.Seen.State.Agent
}

// Autoscaled reports whether the cluster autoscaler owns the pool's count.
func (s *Survey) Autoscaled() bool { return s.Agent() != nil && s.Agent().Autoscaled }

// ReadAKS reads the AKS cluster that the pool belongs to.
func (s *Survey) ReadAKS(ctx context.Context) (*model.AKSCluster, error) {
	ref := s.Pool.Cluster
	cluster, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*model.AKSCluster, error) { return s.Env.Cloud.ReadCluster(ctx, ref.ID) })
	if err != nil {
		return nil, fmt.Errorf("reading cluster %s: %w", ref.Name, err)
	}
	return cluster, nil
}

// ReadProfile reads what AKS offers the pool: images and versions.
func (s *Survey) ReadProfile(ctx context.Context) (model.UpgradeProfile, error) {
	profile, err := ops.RetryBriefly(ctx, func(ctx context.Context) (model.UpgradeProfile, error) {
		return s.Env.Cloud.UpgradeProfile(ctx, s.Pool)
	})
	if err != nil {
		return profile, fmt.Errorf("reading what pool %s can upgrade to: %w", s.Pool, err)
	}
	return profile, nil
}

// CheckIdle refuses a pool that is stopped or that AKS is at work on, and names the operation.
func (s *Survey) CheckIdle(ctx context.Context) error {
	agent := s.Agent()
	switch {
	case agent == nil:
		return nil
	case agent.Stopped:
		return ops.Refuse(s.Subject(), "it is stopped", "start it with az aks nodepool start")
	case model.Settled(agent.State):
		return nil
	}
	operation := agent.State
	if last, err := s.Env.Cloud.LastOperation(ctx, s.Pool); err == nil && !last.Done && last.Status != "" {
		operation += " (" + last.Status + ")"
	}
	return ops.Refuse(s.Subject(), "AKS is busy with it: "+operation, "wait for that operation to end, or stop it with az aks nodepool operation-abort")
}

// CheckResume refuses a write to a Failed or Canceled AKS pool, unless the user has consented to what that resumes.
func (s *Survey) CheckResume(consented bool) error {
	if agent := s.Agent(); agent != nil && agent.State != model.StateSucceeded && model.Settled(agent.State) && !consented {
		return ops.Refuse(s.Subject(), CutShort(agent.State), "add --resume-failed-upgrade to accept that")
	}
	return nil
}

// CutShort says why an AKS pool in that state, Failed or Canceled, is not written to.
func CutShort(state string) string {
	return fmt.Sprintf("it is %s, and any write to it resumes the operation that was cut short", state)
}

// WarnOfHiddenVMs says what a plan cannot check when the login has no role on the node resource group.
func (s *Survey) WarnOfHiddenVMs(plan *ops.Plan) {
	if s.Seen.State.VMsHidden {
		plan.Warn(s.Subject(), "not checked: the power state, instance protection and locks of its VMs, since the login may not read the node resource group "+s.Pool.Group.Group(),
			"the job goes by AKS's list of machines and their Nodes; `fleettui doctor` names the role that is missing")
	}
}

// errNodes tells a failure of the API server from one of Azure.
var errNodes = errors.New("reading the Nodes")

// OutOfReach says why a cluster that failed an Inspect may be well all the same, and only closed to this network, or "".
func OutOfReach(ctx context.Context, env *ops.Env, ref model.ClusterRef, failure error) string {
	if !errors.Is(failure, errNodes) || model.ClassOf(failure) != model.FaultUnreachable {
		return ""
	}
	cluster, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*model.AKSCluster, error) { return env.Cloud.ReadCluster(ctx, ref.ID) })
	switch {
	case err != nil:
	case cluster.API.Private:
		return "it is a private cluster, and its API server does not answer here"
	case len(cluster.API.AuthorizedIPRanges) > 0:
		return "its API server takes only its authorized IP ranges, and does not answer here"
	}
	return ""
}

// InspectInAzure is Inspect for a cluster with no kubeconfig context, or out of reach. The survey has no Cluster, no Nodes and an empty record.
func InspectInAzure(ctx context.Context, env *ops.Env, pool model.PoolRef, goal model.Goal) (*Survey, error) {
	seen, err := ops.RetryBriefly(ctx, func(ctx context.Context) (*Observation, error) { return observeInAzure(ctx, env, pool, goal) })
	return &Survey{Env: env, Pool: pool, Seen: seen, Record: &model.GoalRecord{}}, err
}

func observeInAzure(ctx context.Context, env *ops.Env, pool model.PoolRef, goal model.Goal) (*Observation, error) {
	read, err := readPool(ctx, env, nil, pool)
	if err != nil {
		return nil, err
	}
	return joinNodes(ctx, env, read, pool, nil, goal)
}
