package remove

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// CheckLosses tells a plan what the gate would say of machines that are to be deleted
// or reimaged, and names the data that goes with them. report is that of their drains.
func CheckLosses(ctx context.Context, cluster ops.Cluster, plan *ops.Plan, machines []*model.Machine, report *drain.Report, check drain.Check) error {
	if len(machines) == 0 {
		return nil
	}
	block := func(hold *gate.Hold) { plan.Block(hold.Machine, hold.Problem, hold.Remedy) }
	volumes, err := check.ListVolumes(ctx, cluster)
	switch {
	case err == nil:
	case model.ClassOf(err) != model.FaultForbidden:
		return fmt.Errorf("reading the PersistentVolumes: %w", err)
	case check.Options.DeleteLocalData:
		plan.LocalData.Any = true
		plan.Irreversible = append(plan.Irreversible, "The PersistentVolumes cannot be listed, and the data of any that are pinned to these machines is lost")
	default:
		block(gate.VolumesUnknown(machines[0].Name, err))
	}
	allNodes := sync.OnceValues(func() ([]*model.Node, error) { return ops.RetryBriefly(ctx, cluster.ListNodes) })
	for _, machine := range machines {
		if len(machine.Unmatched) > 0 {
			block(gate.Unmatched(machine, machine.Unmatched))
		}
		if !machine.InAzure() && machine.Claim == nil && gate.HasVM(machine) && machine.Node.Ready() {
			plan.Block(machine.Name, "its Node is Ready and matches no VM, so its machine is unknown", "`fleettui get problems` says why the match failed")
		} else if machine.Ambiguous && !machine.InAzure() {
			plan.Block(machine.Name, "its Node might be that of a VM that has none, so its machine is unknown", "`fleettui get problems` says why the match failed")
		}
		node := gate.NodeOrName(machine, machine.Node)
		pods := report.PodsOn(node.Name)
		if machine.Node == nil && !check.Advisory {
			pods, err = ops.RetryBriefly(ctx, func(ctx context.Context) ([]*model.Pod, error) { return gate.PodsWithoutNode(ctx, cluster, machine) })
			if err != nil {
				return fmt.Errorf("reading the pods of %s: %w", machine.Name, err)
			}
			if hold := gate.NodeDeleted(machine.Name, pods, check.Options.Consent()); hold != nil {
				block(hold)
			}
		}
		if !gate.HasVM(machine) && !node.Ready() {
			continue
		}
		switch local, err := gate.LocalVolumes(volumes, node, pods, allNodes); {
		case err != nil:
			return fmt.Errorf("reading the Nodes: %w", err)
		case len(local) == 0:
		case check.Options.DeleteLocalData:
			for _, volume := range local {
				plan.LocalData.Volumes = append(plan.LocalData.Volumes, volume.Name)
			}
			plan.Irreversible = append(plan.Irreversible, machine.Name+": "+gate.DescribeLoss(local))
			warnOfStranded(plan, local, pods)
		default:
			block(gate.LocalData(machine.Name, local))
		}
	}
	return nil
}

func warnOfStranded(plan *ops.Plan, volumes []*model.Volume, pods []*model.Pod) {
	var names []string
	for _, pod := range pods {
		if pod.Owner != nil && slices.ContainsFunc(volumes, func(volume *model.Volume) bool { return len(volume.AnyOf) > 0 && volume.UsedBy(pod) }) {
			names = append(names, pod.Ref())
		}
	}
	if len(names) > 0 {
		plan.Warn(drain.Some(names), "cannot start on another node, and the job does not wait for that: only a PodDisruptionBudget holds the next machine back",
			"delete each pod's PersistentVolumeClaim once its machine is gone")
	}
}
