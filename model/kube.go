package model

import (
	"fmt"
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
	Daemons  int // those of Pods that a DaemonSet or the kubelet itself put there
}

// Counting is the load with a pod counted in, with n = 1, or out, with n = -1.
func (l Load) Counting(pod *Pod, n int) Load {
	if l.Pods += n; n > 0 {
		l.Requests = l.Requests.Plus(pod.Requests)
	} else {
		l.Requests = l.Requests.Minus(pod.Requests)
	}
	if pod.Mirror || pod.Daemon() {
		l.Daemons += n
	}
	return l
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

// Lease tells other operators that a job is at work, on a pool or on single nodes.
type Lease struct {
	Name     string // PoolLease or JobLease
	Job      string
	Operator string // user@host
	Title    string
	Acquired time.Time
	Renewed  time.Time
	Duration time.Duration

	Runner Runner // zero if a version that names no run wrote it last
	// Replaces, in a request, is an ended run of the same job whose Lease may be taken before it lapses.
	Replaces *Runner
}

// Runner is one run of a job: its time in one process.
type Runner struct {
	ID     string `json:"id"`
	Host   string `json:"host"`
	Folder string `json:"folder"` // where on that host its journal and its locks are
}

// SameHolder reports whether both are of one run of one job.
func (l Lease) SameHolder(other Lease) bool { return l.Job == other.Job && l.Runner == other.Runner }

// Yields reports whether a request may have the Lease.
func (l Lease) Yields(request Lease, now time.Time) bool {
	return l.SameHolder(request) || !l.Live(now) || l.Job == request.Job && request.Replaces != nil && *request.Replaces == l.Runner
}

// PoolLease names the Lease that allows one size-changing job on a pool. With no name, it allows one upgrade of the cluster.
func PoolLease(pool string) string {
	if pool == "" {
		return "cluster"
	}
	return "pool-" + pool
}

// JobLease names the Lease by which a job shows that it has a runner, and that its marks are in use.
func JobLease(job string) string { return "job-" + job }

// Live reports whether the holder has renewed it in time.
func (l Lease) Live(now time.Time) bool { return l.Job != "" && now.Before(l.Renewed.Add(l.Duration)) }

// Holder says who holds it, for a message.
func (l Lease) Holder() string {
	return fmt.Sprintf("job %s (%s), run by %s since %s", l.Job, l.Title, l.Operator, l.Acquired.UTC().Format(time.RFC3339))
}
