package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// join sets the observation's machines. The VMs' addresses cost a read, so they
// are added only when the other evidence leaves a machine unmatched.
func (e *Env) join(ctx context.Context, seen *Observation, pool model.PoolRef, nodes []*model.Node, claims []*model.NodeClaim, goal model.Goal) error {
	seen.Machines = join.Pool(pool, seen.State, nodes, claims, goal, time.Now())
	if !slices.ContainsFunc(seen.Machines, func(m *model.Machine) bool { return m.VM != nil && len(m.Unmatched) > 0 || m.Ambiguous }) {
		return nil
	}
	vms, err := e.Cloud.WithAddresses(ctx, seen.State.VMs)
	if err != nil {
		return fmt.Errorf("reading the addresses of pool %s, to match its VMs to their Nodes: %w", pool, err)
	}
	seen.State.VMs = vms
	seen.Machines = join.Pool(pool, seen.State, nodes, claims, goal, time.Now())
	return nil
}
