package aksroll

import (
	"context"
	"errors"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// Observe reads the pool, and gives the outcome of each machine that AKS was to upgrade. A reimage keeps a machine's name.
func Observe(ctx context.Context, job *ops.Job, spec Spec) []ops.TargetResult {
	observe := nodepool.ObserveFinal
	if spec.AzureOnly {
		observe = nodepool.ObserveFinalInAzure
	}
	seen, err := observe(ctx, job, spec.Pool, spec.Goal)
	if err == nil && seen.State.Agent == nil {
		err = errors.New("AKS no longer lists the pool")
	}
	byName := map[string]*model.Machine{}
	if err == nil {
		for _, machine := range seen.Machines {
			if machine.InAzure() {
				byName[machine.Name] = machine
			}
		}
	}
	targets := make([]ops.TargetResult, len(spec.Machines))
	for i, ref := range spec.Machines {
		if target := ops.TargetOf(ref, spec.Pool.String()); err != nil {
			targets[i] = job.Unread(target, err)
		} else {
			targets[i] = spec.outcome(job, target, byName[ref.Name], seen.State.Agent)
		}
	}
	return targets
}

// outcome judges one machine, which is nil if the pool no longer has it. Once the pool has settled, a cordon is not AKS's.
func (s *Spec) outcome(job *ops.Job, target ops.TargetResult, machine *model.Machine, agent *model.AgentPool) ops.TargetResult {
	if machine == nil {
		return target.As(ops.Done, "it is no longer in the pool")
	}
	settled := agent.State == model.StateSucceeded
	cordoned := machine.Cordoned() && !slices.Contains(s.Cordoned, machine.Name)
	unknown := machine.Image == "" || s.Mode != ToImage && machine.Version == ""
	switch {
	case s.AzureOnly && !s.behind(machine, agent):
		return target.As(ops.Done, "Azure has it up to date; its Node was not checked")
	case s.AzureOnly && unknown:
		return job.Undone(target, "AKS has not finished with its pool, and nothing says what it runs", job.Touched())
	case s.behind(machine, agent) && cordoned:
		return job.Undone(target, "it is cordoned, and still runs "+runs(machine), true)
	case s.behind(machine, agent):
		return job.Undone(target, "it still runs "+runs(machine), settled && job.Touched() && !job.Cancelling())
	case unknown:
		return job.Unread(target, errors.New("nothing says what it runs"))
	case !machine.Node.Ready() && machine.Phase != model.PhaseStopped:
		return target.As(ops.Held, "it is up to date, but it is "+string(machine.Phase))
	case cordoned && !settled:
		return target.As(ops.Held, "it is up to date, but AKS has left it cordoned")
	}
	return target.As(ops.Done, "it runs "+runs(machine))
}

func runs(machine *model.Machine) string {
	if machine.Version == "" {
		return machine.Image.Short()
	}
	return machine.Image.Short() + " with Kubernetes " + machine.Version
}
