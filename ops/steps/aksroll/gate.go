package aksroll

import (
	"context"
	"errors"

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
