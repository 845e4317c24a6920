package aksroll

import (
	"context"
	"errors"
	"slices"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// askGate repeats the plan's checks of the machines just before AKS is asked to reimage them.
func (r *runner) askGate(ctx context.Context, seen *nodepool.Observation, machines []*model.Machine) (passed bool, err error) {
	if rollout.Closed(r.job, r.spec.Windows) {
		return false, nil
	}
	if r.spec.AzureOnly { // the user agreed to go without them
		return true, nil
	}
	_, holds, err := r.job.AskGate(ctx, r.cluster, gate.Request{
		Pool: r.spec.Pool, State: seen.State, Machines: machines, OwnerDrains: true, Consent: r.job.Consent(gate.Consent{}, r.spec.DeleteLocalData),
	})
	if errors.Is(err, ops.ErrWaited) {
		return false, nil
	}
	for _, machine := range machines {
		if hold := holds[machine]; hold != nil {
			err = errors.Join(err, ops.Refuse(hold.Machine, hold.Problem, hold.Remedy))
		}
	}
	return err == nil, err
}

// mayReimage is the machines that are behind, and in a change of version those that have no Node to tell theirs.
func (s *Spec) mayReimage(machines []*model.Machine, agent *model.AgentPool) []*model.Machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m *model.Machine) bool {
		untold := s.Mode != ToImage && m.Version == ""
		return !m.InAzure() || !untold && !s.behind(m, agent)
	})
}
