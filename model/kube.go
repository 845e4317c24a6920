package model

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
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

// Covers reports whether the budget selects the pod.
func (b *PDB) Covers(pod *Pod) bool {
	return b.Namespace == pod.Namespace && b.Selector != nil && b.Selector.Matches(labels.Set(pod.Labels))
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
	Name           string
	ProviderID     string
	Infrastructure string // the name of its AzureMachine, after which the VM is named
	NodeName       string
}

// Service is a Kubernetes Service.
type Service struct {
	Name      string   // namespace/name
	PublicIPs []string // the names and addresses of those that it refers to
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
