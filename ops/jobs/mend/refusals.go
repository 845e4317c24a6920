package mend

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/cause"
	"github.com/fleettui/fleettui/ops"
)

// The checks here are made in the plan, and again when a machine's turn comes.

func checkCluster(cluster *model.AKSCluster) error {
	switch {
	case cluster.Lockdown:
		return ops.Refuse("cluster "+cluster.Name, "its node resource group is in lockdown, so only AKS may change its VMs", "use fleettui replace")
	case cluster.Stopped:
		return ops.Refuse("cluster "+cluster.Name, "it is stopped", "start it with az aks start")
	}
	return nil
}

func offerReplace(m *model.Machine) string {
	return "replace it with " + ops.CommandLine([]string{"replace", m.Cluster + "/" + m.Name})
}

// checkVM needs the machine's VM from a direct read.
func checkVM(action model.VMAction, pool model.PoolRef, m *model.Machine) error {
	switch vm := m.VM; {
	case vm.State == model.StateDeleting || m.Phase == model.PhaseDeleting:
		return ops.Refuse(m.Name, "it is being deleted", "leave it out")
	case vm.State == model.StateCreating:
		return ops.Refuse(m.Name, "Azure is still creating it", "wait for that to end")
	case vm.Off():
		return ops.Refuse(m.Name, fmt.Sprintf("its VM is %s, and a %s does not start it", vm.Power, action), "start it in Azure, or "+offerReplace(m))
	case action.Strands(pool.Kind, vm):
		wipe := "a reimage wipes its OS disk"
		if action != model.Reimage {
			wipe = "a redeploy wipes its ephemeral OS disk"
		}
		return ops.Refuse(m.Name, wipe+", and it could not join again: its bootstrap token is gone", offerReplace(m))
	}
	return nil
}

// repairStepLimit is how long a step of AKS's repair that has reported no end counts as under way.
const repairStepLimit = time.Hour

// checkAutoRepair refuses a node that AKS is repairing. readErr is why its events are unknown, if they are.
func checkAutoRepair(m *model.Machine, events []model.Event, readErr error) error {
	if readErr != nil {
		if m.Node.Ready() { // AKS repairs only nodes that are NotReady
			return nil
		}
		return ops.Refuse(m.Name, "whether AKS is repairing it is unknown, since its events cannot be read: "+readErr.Error(), "have list events granted to you, or "+offerReplace(m))
	}
	now := time.Now()
	repair, active := cause.AutoRepair(cause.Evidence{Now: now, Machine: m, Events: events})
	// A step that has begun ends in a reboot, even if the Node has recovered meanwhile.
	for _, event := range slices.Backward(events) {
		if cause.IsAutoRepair(event) {
			active = active || repair.Action != "" && strings.HasSuffix(event.Reason, "Start") && now.Sub(event.Time) < repairStepLimit
			break
		}
	}
	if active {
		return ops.Refuse(m.Name, repair.String(), "wait for AKS's auto-repair to end, or "+offerReplace(m))
	}
	return nil
}
