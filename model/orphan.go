package model

import "time"

// OrphanKind is the type of thing that may be swept.
type OrphanKind string

// The kinds of orphan, as --kinds names them.
const (
	OrphanNIC  OrphanKind = "nic"
	OrphanDisk OrphanKind = "disk"
	OrphanIP   OrphanKind = "ip"
	OrphanVM   OrphanKind = "vm"
	OrphanNode OrphanKind = "node"
)

// OrphanKinds lists the kinds in the order in which they can be deleted.
var OrphanKinds = []OrphanKind{OrphanVM, OrphanNIC, OrphanDisk, OrphanIP, OrphanNode}

// Noun is the kind as a sentence names it.
func (k OrphanKind) Noun() string {
	switch k {
	case OrphanNIC:
		return "NIC"
	case OrphanIP:
		return "public IP"
	case OrphanVM:
		return "VM"
	case OrphanNode:
		return "Node"
	case OrphanDisk:
	}
	return string(k)
}

// Verdict says whether a candidate may be deleted. Only VerdictOrphan allows it.
type Verdict string

// The verdicts.
const (
	VerdictOrphan    Verdict = "orphan"    // A provisioner of a readable cluster made it, nothing claims it, and it is old enough to sweep.
	VerdictWaiting   Verdict = "waiting"   // It is too young, it is a disk that was detached too recently, or Azure is at work on it.
	VerdictProtected Verdict = "protected" // Something uses or claims it, or it is of a sort that is never swept.
	VerdictUnknown   Verdict = "unknown"   // Its origin is unproven, or someone who might claim it could not be asked.
)

// Orphan is something that seems to belong to no machine, with the verdict on it.
type Orphan struct {
	ID        ID // for a Node, cluster/name
	Name      string
	Kind      OrphanKind
	Cluster   string
	Verdict   Verdict
	Reason    string   // the verdict's cause, in one line
	Evidence  []string // who made it, its age, who was asked, and what failed
	Unproven  bool     // unknown only for want of proof of its origin, so it may be picked by hand
	Unjudged  bool     // unknown because something that may claim it was not read or matched
	Maker     string
	Since     time.Time // made, or first seen
	Undated   bool      // Since is only when it was first seen
	Subnet    ID
	Addresses []string
	HeldBy    string // of a NIC: the service that it belongs to, such as a private endpoint
	Barred    string // what would refuse its delete: a lock, lockdown or a read-only cluster
	Failure   string // the read that failed, and so left the verdict unknown
	Meter     Meter
	Cost      Maybe[Money] // by the month; the store sets it
}
