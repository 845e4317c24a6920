package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// PoolPass is the gate's answer that a whole agent pool may be deleted. The zero PoolPass names no pool.
type PoolPass struct {
	cluster  Cluster
	request  Request
	machines []*model.Machine
	checked  time.Time
}

// CheckPool asks whether an agent pool may be deleted with every machine that it still has. The machines
// come from state and a direct list of the Nodes, so a caller cannot leave one out. A refusal is a *Hold.
func CheckPool(ctx context.Context, cluster Cluster, pool model.PoolRef, state model.PoolState, consent Consent) (PoolPass, error) {
	// A pool that is changing, or may start to, could gain a node between this check and its delete.
	switch subject, agent := "pool "+pool.String(), state.Agent; {
	case agent == nil:
		return PoolPass{}, &Hold{Machine: subject, Problem: "it is not an AKS agent pool"}
	case agent.Autoscaled:
		return PoolPass{}, &Hold{Machine: subject, Problem: "its autoscaler is on, and may add a node at any moment"}
	case !model.Settled(agent.State):
		return PoolPass{}, &Hold{Machine: subject, Problem: "AKS is busy with it: " + agent.State, Passing: true}
	}
	nodes, err := cluster.ListNodes(ctx)
	if err != nil {
		return PoolPass{}, fmt.Errorf("reading the Nodes: %w", err)
	}
	machines := join.Pool(pool, state, nodes, nil, model.Goal{}, time.Now())
	request := Request{Pool: pool, State: state, Consent: consent, Machines: machines}
	_, holds, err := Check(ctx, cluster, request)
	if err != nil {
		return PoolPass{}, err
	}
	for _, machine := range machines {
		if hold := holds[machine]; hold != nil {
			return PoolPass{}, hold
		}
	}
	return PoolPass{cluster: cluster, request: request, machines: machines, checked: time.Now()}, nil
}

// Pool is the pool that passed.
func (p PoolPass) Pool() model.PoolRef { return p.request.Pool }

// ETag is that of the read of the pool that was checked. The delete must carry it.
func (p PoolPass) ETag() string { return p.request.State.Agent.ETag }

// Machines names the machines that go with the pool.
func (p PoolPass) Machines() []model.MachineRef { return model.Map(p.machines, (*model.Machine).Ref) }

// Confirm is Pass.Confirm for a pool.
func (p PoolPass) Confirm(ctx context.Context) error {
	if time.Since(p.checked.Round(0)) < passLife {
		return nil
	}
	if _, err := CheckPool(ctx, p.cluster, p.request.Pool, p.request.State, p.request.Consent); err != nil {
		return notSent("delete", err)
	}
	return nil
}
