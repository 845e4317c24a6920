package model

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// Owner is the controller of a pod or of a PDB.
type Owner struct {
	Kind string
	Name string
	UID  string
}

// Pod is a Kubernetes pod, trimmed. Replicas share their Labels, Owner and Placement.
type Pod struct {
	Namespace string
	Name      string
	UID       string
	Node      string
	Phase     string
	Created   time.Time
	Labels    map[string]string
	Owner     *Owner
	Placement *Placement
	Requests  Amounts
	Priority  int32
	Ready     bool
	Mirror    bool
	EmptyDir  bool
	Rare      *RarePodFields // nil if it has none of them
}

// RarePodFields are those that most pods lack. Kept apart, they make a large cluster's pods a third smaller.
type RarePodFields struct {
	Deleted     time.Time // the deletion timestamp, which includes the grace period
	Finalizers  []string
	Claims      []string     // PersistentVolumeClaims, generic ephemeral ones too
	Protections []Protection // expired ones too: see ProtectedBy
}

func (p *Pod) rare() RarePodFields {
	if p.Rare == nil {
		return RarePodFields{}
	}
	return *p.Rare
}

// Deleted is when a terminating pod's grace period ends, or zero.
func (p *Pod) Deleted() time.Time { return p.rare().Deleted }

// Claims names the pod's PersistentVolumeClaims.
func (p *Pod) Claims() []string { return p.rare().Claims }

// Ref is namespace/name.
func (p *Pod) Ref() string { return p.Namespace + "/" + p.Name }

// Finished reports whether the pod has run to its end.
func (p *Pod) Finished() bool { return p.Phase == "Succeeded" || p.Phase == "Failed" }

// Terminating reports whether the pod has been told to go.
func (p *Pod) Terminating() bool { return !p.Deleted().IsZero() }

// jobTracking is the finalizer that the Job controller takes off a pod as soon as it has stopped.
const jobTracking = "batch.kubernetes.io/job-tracking"

// HeldBy lists the finalizers that keep a terminating pod. None does while its containers are still stopping.
func (p *Pod) HeldBy(now time.Time) []string {
	switch {
	case !p.Terminating() || now.Before(p.Deleted()) && !p.Finished():
		return nil
	case p.Finished() && now.Sub(p.Deleted()) > time.Minute:
		return p.rare().Finalizers
	}
	return slices.DeleteFunc(slices.Clone(p.rare().Finalizers), func(name string) bool { return name == jobTracking })
}

// Daemon reports whether a DaemonSet controls the pod.
func (p *Pod) Daemon() bool { return p.Owner != nil && p.Owner.Kind == "DaemonSet" }

// Placement holds a pod's hard constraints on where it runs.
type Placement struct {
	// AnyOf joins the node selector and the required node affinity: a node fits
	// if one term matches its labels. Empty fits every node.
	AnyOf       []labels.Selector
	Tolerations []Toleration
}

// DaemonSet says on which nodes a DaemonSet wants a pod.
type DaemonSet struct {
	Namespace string
	Name      string
	UID       string
	Placement Placement
}

// PDB is a PodDisruptionBudget.
type PDB struct {
	Namespace      string
	Name           string
	Selector       labels.Selector // nil selects no pod; empty selects the whole namespace
	Operator       *Owner          // the resource that owns it, unless that is a plain workload
	MinAvailable   string
	MaxUnavailable string
	AlwaysAllow    bool // unhealthyPodEvictionPolicy
	Allowed        int
	Healthy        int
	Desired        int
	Expected       int
	Stale          bool   // the status is behind the spec
	Failure        string // why the disruption controller could not compute the status
}

// Ref is namespace/name.
func (b *PDB) Ref() string { return b.Namespace + "/" + b.Name }

// SelectsPrimary reports whether the budget picks its pods by a role such as spilo-role=master, which an operator may move.
func (b *PDB) SelectsPrimary() bool {
	if b.Selector == nil {
		return false
	}
	requirements, _ := b.Selector.Requirements()
	return slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		value, exact := b.Selector.RequiresExactMatch(r.Key())
		return exact && strings.HasSuffix(strings.ToLower(r.Key()), "role") && slices.Contains([]string{"primary", "master", "leader"}, strings.ToLower(value))
	})
}

// Covers reports whether the budget selects the pod.
func (b *PDB) Covers(pod *Pod) bool {
	return b.Namespace == pod.Namespace && b.Selector != nil && b.Selector.Matches(labels.Set(pod.Labels))
}

// Volume is a PersistentVolume.
type Volume struct {
	Name         string
	Created      time.Time
	Claim        string            // namespace/name
	Driver       string            // CSI
	Handle       string            // for an Azure disk, its ID
	Local        bool              // a local or hostPath volume
	SingleAttach bool              // no ReadWriteMany or ReadOnlyMany
	AnyOf        []labels.Selector // its node affinity
}

// String names the volume with its claim.
func (v *Volume) String() string {
	if v.Claim == "" {
		return v.Name + " (unclaimed)"
	}
	return v.Name + " (claim " + v.Claim + ")"
}

// UsedBy reports whether the pod mounts the volume's claim.
func (v *Volume) UsedBy(pod *Pod) bool {
	return slices.ContainsFunc(pod.Claims(), func(claim string) bool { return pod.Namespace+"/"+claim == v.Claim })
}

// PinnedTo reports whether the volume's data is on the node, and so is lost with its machine.
// Each driver has its own topology key, so a label counts if it holds the node's name, or if
// none of the cluster's other nodes has it. others may include the node.
func (v *Volume) PinnedTo(node *Node, others []*Node) bool {
	return slices.ContainsFunc(v.AnyOf, func(term labels.Selector) bool {
		matches := term.Matches(labels.Set(node.Labels))
		return matches && v.Local || slices.ContainsFunc(ValueRequirements(term), func(r labels.Requirement) bool {
			if isSharedLabel(r.Key()) {
				return false
			}
			return slices.ContainsFunc(r.ValuesUnsorted(), node.isNamed) ||
				matches && !slices.ContainsFunc(others, func(other *Node) bool { return other.Name != node.Name && r.Matches(labels.Set(other.Labels)) })
		})
	})
}

// isSharedLabel reports whether a label names a place or a class of machines, even where only one node has it.
func isSharedLabel(key string) bool {
	name := key[strings.LastIndexByte(key, '/')+1:]
	return slices.Contains([]string{"zone", "region", "os", "arch", "instance-type", "agentpool", "nodepool"}, name)
}

// Attachment is a VolumeAttachment.
type Attachment struct {
	Volume   string
	Node     string
	Attached bool
	Error    string
}
