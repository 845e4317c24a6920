package model

import (
	"cmp"
	"slices"
	"time"
)

// JoinTime is how long a new machine counts as Joining.
const JoinTime = 20 * time.Minute

// certainty says which absences a phase may rest on.
type certainty struct {
	nodes  bool // every Node is known
	vmGone bool // a machine with no part in Azure is known to have none
	direct bool // Azure's side is fresh from ARM
	joined bool // its Node has been seen Ready
}

// phase is the machine's phase, and when the passing of time alone will change it, if ever.
func (r *row) phase(sure certainty, now time.Time) (Phase, time.Time) {
	vm, aks := cmp.Or(r.VM, &noVM), cmp.Or(r.AKS, &noAKS)
	in := func(state string) bool { return vm.State == state || aks.State == state }
	ready := r.Node.Ready()
	switch {
	case in(StateDeleting):
		return PhaseDeleting, time.Time{}
	case aks.VMGone, r.Node != nil && !r.InAzure() && sure.vmGone:
		// To an onlooker this is a step of a removal. The job needs to know that the VM has gone.
		if !sure.direct && r.Node != nil && r.Node.MarkedBy(MarkTerminating) != "" {
			return PhaseDeleting, time.Time{}
		}
		return PhaseNoVM, time.Time{}
	case vm.Off() && (sure.direct || !ready):
		return PhaseStopped, time.Time{}
	case len(r.Unmatched) > 0:
		return PhaseUnknown, time.Time{}
	case in(StateFailed) && !ready: // Failed is only the result of the last operation
		return PhaseFailed, time.Time{}
	case r.Node != nil:
		return r.nodePhase(sure, now)
	case r.Claim != nil && r.Claim.Deleting:
		return PhaseDeleting, time.Time{}
	case in(StateCreating), r.VM == nil && aks.State == "":
		return PhaseCreating, time.Time{}
	case !sure.nodes:
		return PhaseUnknown, time.Time{}
	case in(StateUpdating): // as in a reimage
		return PhaseJoining, time.Time{}
	}
	if limit := r.Created.Add(JoinTime); now.Before(limit) {
		return PhaseJoining, limit
	}
	return PhaseNoNode, time.Time{}
}

func (r *row) nodePhase(sure certainty, now time.Time) (Phase, time.Time) {
	node := r.Node
	switch {
	case node.MarkedBy(MarkDraining) != "" || slices.ContainsFunc(node.Taints, isLeavingTaint):
		return PhaseDraining, time.Time{}
	case node.Deleting || r.Claim != nil && r.Claim.Deleting:
		return PhaseDeleting, time.Time{}
	case node.Ready():
		return PhaseRunning, time.Time{}
	}
	if limit := node.Created.Add(JoinTime); !sure.joined && node.neverReady() && now.Before(limit) {
		return PhaseJoining, limit
	}
	return PhaseNotReady, time.Time{}
}

// isLeavingTaint reports whether Karpenter or the autoscaler is emptying the node.
func isLeavingTaint(t Taint) bool {
	return t.Key == "karpenter.sh/disrupted" || t.Key == "ToBeDeletedByClusterAutoscaler"
}
