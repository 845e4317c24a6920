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
func (m *Machine) phase(sure certainty, now time.Time) (Phase, time.Time) {
	vm, aks := cmp.Or(m.VM, &noVM), cmp.Or(m.AKS, &noAKS)
	in := func(state string) bool { return vm.State == state || aks.State == state }
	ready := m.Node.Ready()
	switch {
	case in(StateDeleting):
		return PhaseDeleting, time.Time{}
	case aks.VMGone, m.Node != nil && !m.InAzure() && sure.vmGone:
		// To an onlooker this is a step of a removal. The job needs to know that the VM has gone.
		if !sure.direct && m.Node != nil && m.Node.MarkedBy(MarkTerminating) != "" {
			return PhaseDeleting, time.Time{}
		}
		return PhaseNoVM, time.Time{}
	case vm.Off() && (sure.direct || !ready):
		return PhaseStopped, time.Time{}
	case len(m.Unmatched) > 0:
		return PhaseUnknown, time.Time{}
	case in(StateFailed) && !ready: // Failed is only the result of the last operation
		return PhaseFailed, time.Time{}
	case m.Node != nil:
		return m.nodePhase(sure, now)
	case m.Claim != nil && m.Claim.Deleting:
		return PhaseDeleting, time.Time{}
	case in(StateCreating), m.VM == nil && aks.State == "":
		return PhaseCreating, time.Time{}
	case !sure.nodes:
		return PhaseUnknown, time.Time{}
	case in(StateUpdating): // as in a reimage
		return PhaseJoining, time.Time{}
	}
	if limit := m.Created.Add(JoinTime); now.Before(limit) {
		return PhaseJoining, limit
	}
	return PhaseNoNode, time.Time{}
}

func (m *Machine) nodePhase(sure certainty, now time.Time) (Phase, time.Time) {
	node := m.Node
	switch {
	case node.MarkedBy(MarkDraining) != "" || slices.ContainsFunc(node.Taints, isLeavingTaint):
		return PhaseDraining, time.Time{}
	case node.Deleting || m.Claim != nil && m.Claim.Deleting:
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

// neverReady reports whether the Node is as its kubelet registered it.
func (n *Node) neverReady() bool {
	const clockSkew = 5 * time.Second
	ready := n.Condition("Ready")
	return ready.Type == "" || ready.Status == "False" && ready.Since.Sub(n.Created).Abs() < clockSkew
}
