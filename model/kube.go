package model

import (
	"slices"
	"time"
)

// Amounts are the resources that pods request and nodes offer.
type Amounts struct {
	MilliCPU int64
	Memory   int64 // bytes
	GPUs     int64
}

// Plus is the sum of both.
func (a Amounts) Plus(b Amounts) Amounts {
	return Amounts{a.MilliCPU + b.MilliCPU, a.Memory + b.Memory, a.GPUs + b.GPUs}
}

// Minus is what is left of a after b.
func (a Amounts) Minus(b Amounts) Amounts {
	return Amounts{a.MilliCPU - b.MilliCPU, a.Memory - b.Memory, a.GPUs - b.GPUs}
}

// Load is what the unfinished pods of a node add up to.
type Load struct {
	Pods     int
	Requests Amounts
}

// Condition is a condition of a Node. Heartbeats are left out.
type Condition struct {
	Type    string
	Status  string // True, False or Unknown
	Reason  string
	Message string
	Since   time.Time
}

// Node is a Kubernetes Node, trimmed.
type Node struct {
	Name          string
	UID           string
	ProviderID    string
	Created       time.Time
	Deleting      bool
	Unschedulable bool
	Labels        map[string]string
	Annotations   map[string]string
	Taints        []Taint
	Conditions    []Condition
	Allocatable   Amounts
	MaxPods       int
	Version       string // the kubelet's, without the leading v
	OSImage       string
	Address       string
	Attached      []string // status.volumesAttached, by name
}

// Condition is the condition of that type, or the zero value.
func (n *Node) Condition(conditionType string) Condition {
	if i := slices.IndexFunc(n.Conditions, func(c Condition) bool { return c.Type == conditionType }); i >= 0 {
		return n.Conditions[i]
	}
	return Condition{}
}

// Ready reports whether there is a Node and it is Ready.
func (n *Node) Ready() bool { return n != nil && n.Condition("Ready").Status == "True" }

// Owner is the controller of a pod.
type Owner struct {
	Kind string
	Name string
	UID  string
}

// Pod is a Kubernetes pod, trimmed. Replicas share their Labels, Owner and Placement.
type Pod struct {
	Namespace    string
	Name         string
	UID          string
	Node         string
	Phase        string
	Created      time.Time
	Deleted      time.Time // the deletion timestamp, which includes the grace period
	Labels       map[string]string
	Owner        *Owner
	Placement    *Placement
	Requests     Amounts
	Claims       []string // PersistentVolumeClaims, generic ephemeral ones too
	Finalizers   []string
	Priority     int32
	Ready        bool
	Mirror       bool
	EmptyDir     bool
	DoNotDisrupt bool // Karpenter's mark
	NotSafe      bool // the autoscaler's safe-to-evict: "false"
}

// Ref is namespace/name.
func (p *Pod) Ref() string { return p.Namespace + "/" + p.Name }

// Finished reports whether the pod has run to its end.
func (p *Pod) Finished() bool { return p.Phase == "Succeeded" || p.Phase == "Failed" }

// Terminating reports whether the pod has been told to go.
func (p *Pod) Terminating() bool { return !p.Deleted.IsZero() }

// Daemon reports whether a DaemonSet controls the pod.
func (p *Pod) Daemon() bool { return p.Owner != nil && p.Owner.Kind == "DaemonSet" }

// Placement holds a pod's hard constraints on where it runs.
type Placement struct {
	// AnyOf joins the node selector and the required node affinity: a node fits
	// if one term matches its labels. Empty fits every node.
	AnyOf       []Selector
	Tolerations []Toleration
}

// DaemonSet says on which nodes a DaemonSet wants a pod.
type DaemonSet struct {
	Namespace string
	Name      string
	UID       string
	Placement Placement
}

// Budget is a PodDisruptionBudget.
type Budget struct {
	Namespace      string
	Name           string
	Selector       *Selector // nil selects no pod; empty selects the whole namespace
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
func (b *Budget) Ref() string { return b.Namespace + "/" + b.Name }

// Covers reports whether the budget selects the pod.
func (b *Budget) Covers(pod *Pod) bool {
	return b.Namespace == pod.Namespace && b.Selector != nil && b.Selector.Matches(pod.Labels)
}

// Volume is a PersistentVolume.
type Volume struct {
	Name         string
	Claim        string     // namespace/name
	Driver       string     // CSI
	Handle       string     // for an Azure disk, its ID
	SingleAttach bool       // no ReadWriteMany or ReadOnlyMany
	AnyOf        []Selector // its node affinity
}

// Attachment is a VolumeAttachment.
type Attachment struct {
	Volume   string
	Node     string
	Attached bool
	Error    string
}

// Event is a Kubernetes event about a Node.
type Event struct {
	Time    time.Time
	Node    string
	Warning bool
	Reason  string
	Message string
	Count   int
}

// NodeClaim is Karpenter's claim on a machine.
type NodeClaim struct {
	Name       string
	UID        string
	Pool       string
	NodeName   string
	ProviderID string
	AKSMachine ID
	Image      Image
	Created    time.Time
	Deleting   bool
	Ready      bool
	Drift      string // the reason, when Drifted
}

// NodePool is a Karpenter NodePool.
type NodePool struct {
	Name    string
	Budgets []DisruptionBudget
}

// DisruptionBudget is one of a NodePool's limits on disruption.
type DisruptionBudget struct {
	Nodes    string // a number or a percentage
	Reasons  []string
	Schedule string // cron, in UTC
	Duration time.Duration
}

// ManagedMachine is a Cluster API or Gardener Machine in a management cluster.
type ManagedMachine struct {
	Name       string
	ProviderID string
}

// Permission is something an identity may be allowed to do in a cluster.
type Permission struct {
	Verb      string
	Group     string
	Resource  string // with its subresource, as pods/eviction
	Namespace string
}

func (p Permission) String() string {
	text := p.Verb + " " + p.Resource
	if p.Group != "" {
		text += "." + p.Group
	}
	if p.Namespace != "" {
		text += " in " + p.Namespace
	}
	return text
}

// JoinInfo is what a new node needs, beside its token, to find and trust the cluster.
type JoinInfo struct {
	Server     string
	CACert     []byte   // PEM
	CACertHash string   // sha256:…, as kubeadm takes it
	Missing    []string // the prerequisites of a join that the cluster lacks
}

// BootstrapToken lets one node join until it expires.
type BootstrapToken struct {
	ID      string
	Secret  Secret
	Expires time.Time
	For     string // the machine
}
