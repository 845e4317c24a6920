package model

import (
	"slices"
	"time"
)

// Snapshot is the fleet at one moment. It is never changed, and shares what
// has not changed with the snapshot before it.
type Snapshot struct {
	Taken    time.Time
	Identity string // the Azure login, once known
	NoAzure  bool
	Clusters []*Cluster // by name
	Sources  []Source   // Azure's, then each cluster's
	Details  []Source   // of the feeds that only add detail, which are in no list of Sources
	Orphans  []*Orphan
	Capacity Capacity
	SetAside []SetAside
	Prices   *Prices // nil when they are switched off
	Versions VersionFacts

	// Cached is the time of the oldest part that is from the console's last run, and Live is
	// the snapshot without those parts. Both are zero in the store's own snapshots.
	Cached time.Time
	Live   *Snapshot
}

// Uncached is the snapshot that verdicts may rest on.
func (s *Snapshot) Uncached() *Snapshot {
	if s.Live != nil {
		return s.Live
	}
	return s
}

// Cluster is a Kubernetes cluster with the machines under it.
type Cluster struct {
	ClusterRef
	AKS      *AKSCluster  // nil when Azure does not show it
	Spec     *ClusterSpec // nil unless config names it
	Sources  []Source     // of its context
	Pools    []*Pool      // by name
	Machines []*Machine   // by name
	Budgets  []*PDB
	Leases   []Lease
	// Resumable lists the unfinished jobs that have a record in the cluster, if those have been read.
	Resumable []string
	// Autoscaler is nil if the cluster has no status of one, or it was not read.
	Autoscaler *AutoscalerStatus

	// AKSUnknown says that AKS may be nil only because Azure's list of clusters is not live.
	AKSUnknown bool
	// Cached is the time of its machines that are from the console's last run, if it has any.
	Cached time.Time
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
	Quota        bool      `json:"quota,omitempty"` // the cause was quota, which no zone is to blame for
	Until        time.Time `json:"until"`
}

// Cluster is the cluster of exactly that name, or nil.
func (s *Snapshot) Cluster(name string) *Cluster {
	if i := slices.IndexFunc(s.Clusters, func(c *Cluster) bool { return c.Name == name }); i >= 0 {
		return s.Clusters[i]
	}
	return nil
}

// PoolOf is the pool of a machine, or nil if the snapshot has no such pool.
func (s *Snapshot) PoolOf(m *Machine) *Pool {
	if cluster := s.Cluster(m.Cluster); cluster != nil {
		for _, pool := range cluster.Pools {
			if pool.Name == m.Pool && pool.Kind == m.Kind {
				return pool
			}
		}
	}
	return nil
}

// Pools is a new slice of every pool, by cluster and name.
func (s *Snapshot) Pools() []*Pool {
	var pools []*Pool
	for _, cluster := range s.Clusters {
		pools = append(pools, cluster.Pools...)
	}
	return pools
}

// Machines is a new slice of every machine, by cluster and name.
func (s *Snapshot) Machines() []*Machine {
	count := 0
	for _, cluster := range s.Clusters {
		count += len(cluster.Machines)
	}
	machines := make([]*Machine, 0, count)
	for _, cluster := range s.Clusters {
		machines = append(machines, cluster.Machines...)
	}
	return machines
}

// Source is the state of one of the cluster's feeds. Its State is "" if the feed is not read.
func (c *Cluster) Source(feed Feed) Source {
	if i := slices.IndexFunc(c.Sources, func(s Source) bool { return s.Feed == feed }); i >= 0 {
		return c.Sources[i]
	}
	return Source{Feed: feed, Context: c.Context}
}
