package model

import (
	"cmp"
	"strings"
	"time"
)

// Phase sums up what Azure and the cluster say of a machine.
type Phase string

// The phases.
const (
	PhaseCreating Phase = "Creating" // It is being made in Azure.
	PhaseJoining  Phase = "Joining"  // It is under 20 minutes old, or is being reimaged, and its Node has not yet been Ready.
	PhaseRunning  Phase = "Running"  // It has a Ready Node, cordoned or not.
	PhaseNotReady Phase = "NotReady" // It has a Node that is not Ready, even in mid-drain.
	PhaseDraining Phase = "Draining" // It is Ready, and a job, Karpenter or the cluster autoscaler is emptying it.
	PhaseDeleting Phase = "Deleting" // It is being deleted.
	PhaseStopped  Phase = "Stopped"  // It is stopped or deallocated.
	PhaseFailed   Phase = "Failed"   // It failed in Azure, and has no Ready Node.
	PhaseNoNode   Phase = "NoNode"   // It is over 20 minutes old, and a live read of the cluster has no Node for it.
	PhaseNoVM     Phase = "NoVM"     // It has a Node or an AKS machine, and a live read of Azure has no VM for it.
	PhaseUnknown  Phase = "Unknown"  // It is in Azure, and its cluster's Nodes cannot be read, or a Ready Node that matches no VM might be its own.
)

// Ailing reports whether a machine in this phase needs someone's attention.
func (p Phase) Ailing() bool {
	return p == PhaseNotReady || p == PhaseFailed || p == PhaseNoNode || p == PhaseNoVM
}

// Machine joins what each source knows of one machine. Any part may be nil.
type Machine struct {
	Key     string // unique in the fleet, and the same as parts come and go
	Name    string // the Node's, else the name that the Node will have
	Cluster string
	Pool    string
	Kind    PoolKind
	Phase   Phase

	VM    *VM
	AKS   *AKSMachine
	Node  *Node
	NIC   *NIC
	Claim *NodeClaim

	// These come from the best part that has them.
	ID      ID // the VM's
	Size    string
	Region  string
	Zone    string // "1", or "" for none
	Spot    bool
	Image   Image
	Version string
	Created time.Time

	// Unlisted says that its Node names a VM which the graph lacks, so that only ARM can tell whether it exists.
	Unlisted bool

	// Unmatched lists, for a machine with no Node, the Ready Nodes that match no VM and might be this one's; the first 50 by name.
	Unmatched []*Node
	// Ambiguous says, of a Node with no VM, that it might be the Node of a VM that has none.
	Ambiguous bool
	// Drift says why an upgrade would replace it. UpToDate says what an empty one means.
	Drift []string
	// DriftUnknown says that Drift may lack a reason, since the latest image or the owner's verdict was not read.
	DriftUnknown bool
	// Health only adds detail: no job decides by it.
	Health Health
	// HealthUnknown says that Resource Health has not been read for it, as opposed to having nothing to say.
	HealthUnknown bool
	// Meter and Cost, which is by the hour, only add detail too. The store sets them.
	Meter Meter
	Cost  Maybe[Money]
	// Load is known once the cluster's pods are synced.
	Load      Load
	LoadKnown bool
	// Cached says that the machine is from the console's last run. Its VM and Node hold next to nothing.
	Cached bool
}

// InAzure reports whether Azure holds a VM or an AKS machine for it, in any state.
func (m *Machine) InAzure() bool { return m.VM != nil || m.AKS != nil }

// Cordoned reports whether it has a Node that takes no new pods.
func (m *Machine) Cordoned() bool { return m.Node != nil && m.Node.Unschedulable }

// Tags are the AKS machine's tags, else the VM's.
func (m *Machine) Tags() Tags {
	switch {
	case m.AKS != nil && len(m.AKS.Tags) > 0:
		return m.AKS.Tags
	case m.VM != nil:
		return m.VM.Tags
	}
	return nil
}

// Labels are the Node's labels.
func (m *Machine) Labels() map[string]string {
	if m.Node == nil {
		return nil
	}
	return m.Node.Labels
}

// MachineRef freezes a machine's identity for a plan or a journal.
type MachineRef struct {
	Name    string `json:"name"`
	ID      ID     `json:"id,omitempty"`
	UID     string `json:"uid,omitempty"`     // the VM's
	AKSName string `json:"aksName,omitempty"` // as the pool's machines list gives it
	Node    string `json:"node,omitempty"`
	NodeUID string `json:"nodeUid,omitempty"`
	Claim   string `json:"claim,omitempty"`
	Zone    string `json:"zone,omitempty"`
}

// Ref freezes the machine's identity.
func (m *Machine) Ref() MachineRef {
	ref := MachineRef{Name: m.Name, ID: m.ID, Zone: m.Zone}
	if m.VM != nil {
		ref.UID = m.VM.UID
	}
	if m.AKS != nil {
		ref.AKSName = m.AKS.Name
	}
	if m.Node != nil {
		ref.Node, ref.NodeUID = m.Node.Name, m.Node.UID
	}
	if m.Claim != nil {
		ref.Claim = m.Claim.Name
	}
	return ref
}

// Is reports whether m is the machine that was frozen, and not a later one in its place.
func (r MachineRef) Is(m *Machine) bool {
	if r.UID != "" && m.VM != nil && m.VM.UID != "" && m.VM.UID != r.UID {
		return false
	}
	return r.ID.Is(m.ID) ||
		r.AKSName != "" && m.AKS != nil && m.AKS.Name == r.AKSName ||
		r.NodeUID != "" && m.Node != nil && m.Node.UID == r.NodeUID
}

// Ailment says what is wrong with an ailing machine, and since when if that is known.
func (m *Machine) Ailment() (what string, since time.Time) {
	switch m.Phase {
	case PhaseNotReady:
		ready := m.Node.Condition("Ready")
		return strings.TrimSuffix("not Ready: "+cmp.Or(ready.Message, ready.Reason), ": "), ready.Since
	case PhaseFailed:
		if fault := cmp.Or(cmp.Or(m.AKS, &AKSMachine{}).Fault, cmp.Or(m.VM, &VM{}).Fault); fault != nil {
			return "failed in Azure: " + fault.Error(), time.Time{}
		}
		return "failed in Azure", time.Time{}
	case PhaseNoNode:
		return "the VM is there, but it has no Node", m.Created
	case PhaseNoVM:
		return "the VM is gone", cmp.Or(m.Node, &Node{}).Condition("Ready").Since
	}
	return "", time.Time{}
}
