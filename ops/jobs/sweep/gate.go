package sweep

import (
	"cmp"
	"context"
	"strings"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// machineOf gives a VM the name that its Node had, by which a volume may still be pinned to it.
func machineOf(vm *model.VM) *model.Machine {
	return &model.Machine{Name: strings.ToLower(cmp.Or(vm.ComputerName, vm.Name)), ID: vm.ID, VM: vm}
}

// askGate skips a VM that the gate holds.
func (d *deletion) askGate(ctx context.Context, vm *model.VM) (gate.Pass, error) {
	cluster, err := d.siteRun.job.Cluster(d.siteRun.site.Cluster)
	if err != nil {
		return gate.Pass{}, err
	}
	machine := machineOf(vm)
	pass, holds, err := d.siteRun.job.AskGate(ctx, cluster, gate.Request{
		Machines: []*model.Machine{machine}, Consent: d.siteRun.job.Consent(gate.Consent{}, d.sweeper.spec.DeleteLocalData),
	})
	if hold := holds[machine]; hold != nil {
		d.sweeper.job.Logf("skipped %s: %v", d.label(), hold)
		d.end(outcomeSkipped, hold.Error())
	}
	return pass, err
}

// checkLosses names in the plan the data that goes with its VMs.
func checkLosses(ctx context.Context, env *ops.Env, s spec, taken []finding, p *ops.Plan) error {
	for _, site := range s.Sites {
		var machines []*model.Machine
		for _, f := range taken {
			if f.candidate.VM != nil && f.Cluster == site.Cluster.Name {
				machines = append(machines, machineOf(f.candidate.VM))
			}
		}
		if len(machines) == 0 {
			continue
		}
		cluster, err := env.Cluster(site.Cluster)
		if err == nil {
			err = remove.CheckLosses(ctx, cluster, p, machines, &drain.Report{}, drain.Check{Options: drain.Options{DeleteLocalData: s.DeleteLocalData}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
