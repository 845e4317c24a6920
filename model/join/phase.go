package join

import (
	"cmp"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// JoinTime is how long a new machine counts as Joining.
const JoinTime = 20 * time.Minute

// Certainty says which absences a phase may rest on.
type Certainty struct {
	Nodes  bool // every Node is known
	VMGone bool // a machine with no part in Azure is known to have none
	direct bool // Azure's side is fresh from ARM
	Joined bool // its Node has been seen Ready
}

// DecidePhase is the machine's phase, and when the passing of time alone will change it, if ever.
func (r *Row) DecidePhase(sure Certainty, now time.Time) (model.Phase, time.Time) {
	vm, aks := cmp.Or(r.VM, &noVM), cmp.Or(r.AKS, &noAKS)
	in := func(state string) bool { return vm.State == state || aks.State == state }
	ready := r.Node.Ready()
	switch {
	case in(model.StateDeleting):
		return model.PhaseDeleting, time.Time{}
	case aks.VMGone, r.Node != nil && !r.InAzure() && sure.VMGone:
		// A view shows this as a step of a removal. The job itself needs to know that the VM has gone.
		if !sure.direct && r.Node != nil && r.Node.MarkedBy(model.MarkTerminating) != "" {
			return model.PhaseDeleting, time.Time{}
		}
		return model.PhaseNoVM, time.Time{}
	case vm.Off() && (sure.direct || !ready):
		return model.PhaseStopped, time.Time{}
	case len(r.Unmatched) > 0:
		return model.PhaseUnknown, time.Time{}
	case in(model.StateFailed) && !ready: // Failed is only the result of the last operation
		return model.PhaseFailed, time.Time{}
	case r.Node != nil:
		return r.nodePhase(sure, now)
	case r.Claim != nil && r.Claim.Deleting:
		return model.PhaseDeleting, time.Time{}
	case r.VM == nil && aks.VMHidden: // it may be booting, stopped or broken
		return model.PhaseUnknown, time.Time{}
	case in(model.StateCreating), r.VM == nil && aks.State == "":
		return model.PhaseCreating, time.Time{}
	case !sure.Nodes:
		return model.PhaseUnknown, time.Time{}
	case in(model.StateUpdating): // as in a reimage
		return model.PhaseJoining, time.Time{}
	}
	if limit := r.Created.Add(JoinTime); now.Before(limit) {
		return model.PhaseJoining, limit
	}
	return model.PhaseNoNode, time.Time{}
}

func (r *Row) nodePhase(sure Certainty, now time.Time) (model.Phase, time.Time) {
	node := r.Node
	switch {
	case node.Ready() && (node.MarkedBy(model.MarkDraining) != "" || slices.ContainsFunc(node.Taints, isLeavingTaint)):
		return model.PhaseDraining, time.Time{}
	case node.Deleting || r.Claim != nil && r.Claim.Deleting:
		return model.PhaseDeleting, time.Time{}
	case node.Ready():
		return model.PhaseRunning, time.Time{}
	}
	if limit := node.Created.Add(JoinTime); !sure.Joined && node.NeverReady() && now.Before(limit) {
		return model.PhaseJoining, limit
	}
	return model.PhaseNotReady, time.Time{}
}

// isLeavingTaint reports whether Karpenter or the autoscaler is emptying the node.
func isLeavingTaint(t model.Taint) bool {
	return t.Key == "karpenter.sh/disrupted" || t.Key == "ToBeDeletedByClusterAutoscaler"
}
