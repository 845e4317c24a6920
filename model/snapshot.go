package model

import "time"

// Snapshot is the fleet at one moment. It is never changed, and shares what
// has not changed with the snapshot before it.
type Snapshot struct {
	Taken    time.Time
	Identity string // the Azure login, once known
	NoAzure  bool
	Clusters []*Cluster // by name
	Sources  []Source   // Azure's, then each cluster's
	Orphans  []*Orphan
	Capacity Capacity
	SetAside []SetAside
}

// Cluster is a Kubernetes cluster with the machines under it.
type Cluster struct {
	ClusterRef
	AKS      *AKSCluster  // nil when Azure does not show it
	Spec     *ClusterSpec // nil unless config names it
	Sources  []Source     // of its context
	Pools    []*Pool      // by name
	Machines []*Machine   // by name
	Budgets  []*Budget
	Leases   []Lease
}

// Any, as the Size or Zone of a SetAside, stands for every size or every zone.
const Any = "*"

// SetAside is an offering that failed and is not tried again for a time. Nor
// are the sizes of its Family with at least as many VCPUs.
type SetAside struct {
	Offering
	Family       string    `json:"family,omitempty"`
	VCPUs        int       `json:"vcpus,omitempty"`
	Subscription string    `json:"subscription"`
	Code         string    `json:"code"`
	Until        time.Time `json:"until"`
}
