package model

// VMAction is something that Compute does to one VM, which stays. Its value is Azure's name for it, and journals hold it.
type VMAction string

// The actions.
const (
	Restart  VMAction = "restart"
	Reimage  VMAction = "reimage"
	Redeploy VMAction = "redeploy"
)

// Past is the action as in "it was restarted".
func (a VMAction) Past() string {
	if a == Reimage {
		return "reimaged"
	}
	return string(a) + "ed"
}

// KeepsLocalData reports whether the machine's own disks come through the action as they were.
func (a VMAction) KeepsLocalData() bool { return a == Restart }

// Wipes reports whether the action gives the VM a fresh OS disk, so that it has to join its cluster anew.
func (a VMAction) Wipes(vm *VM) bool { return a == Reimage || a == Redeploy && vm.EphemeralOS }

// Strands reports whether the action would leave a VM of such a pool unable to join:
// the bootstrap token in a standalone VM's user data is deleted once it has joined.
func (a VMAction) Strands(kind PoolKind, vm *VM) bool { return kind.Has(GrowsByVM) && a.Wipes(vm) }

// Unavailable reports whether a machine should be serving in its pool, and is not. A person's cordon does not make it so.
// That of an unfinished job does, since Azure may yet act on what the job sent. agent is the pool in AKS, or nil.
func (m *Machine) Unavailable(agent *AgentPool) bool {
	switch m.Phase {
	case PhaseRunning:
		return m.Cordoned() && len(m.Node.MarkingJobs()) > 0
	case PhaseCreating, PhaseJoining, PhaseDeleting:
		return false
	case PhaseStopped:
		return agent == nil || !agent.Deallocates
	}
	return true
}
