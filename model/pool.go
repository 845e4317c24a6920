package model

import "strings"

// ClusterRef binds a view or a job to one cluster.
type ClusterRef struct {
	Name    string `json:"name"`
	ID      ID     `json:"id,omitempty"`      // "" when seen from Kubernetes alone
	Context string `json:"context,omitempty"` // "" when seen from Azure alone
	Server  string `json:"server,omitempty"`  // the API server that the context named
}

// PoolRef is all that is needed to read or change a pool. Journals hold it.
type PoolRef struct {
	Cluster  ClusterRef `json:"cluster"`
	Name     string     `json:"name"`
	Kind     PoolKind   `json:"kind"`
	Owner    string     `json:"owner"`              // in words: AKS, Karpenter, Cluster API, fleettui, …
	Location string     `json:"location,omitempty"` // of the cluster, else of the pool's first region
	Group    ID         `json:"group,omitempty"`    // the resource group that holds its VMs
	ScaleSet ID         `json:"scaleSet,omitempty"`
	Spec     *PoolSpec  `json:"spec,omitempty"` // nil unless config declares it
	// Namesake is set when a pool of another kind in the cluster has the same name.
	Namesake bool `json:"namesake,omitempty"`
}

// String is cluster/pool, or cluster/pool:kind where the name is shared.
func (p PoolRef) String() string {
	if p.Namesake {
		return p.Cluster.Name + "/" + p.Name + ":" + string(p.Kind)
	}
	return p.Cluster.Name + "/" + p.Name
}

// Subject names the pool in a message. A PoolRef with no Name stands for its cluster.
func (p PoolRef) Subject() string {
	if p.Name == "" {
		return "cluster " + p.Cluster.Name
	}
	return "pool " + p.String()
}

// Pool is a group of like machines under one owner.
type Pool struct {
	PoolRef
	Agent   *AgentPool
	Set     *ScaleSet
	Record  *GoalRecord
	Lease   *Lease // held by a job, ours or another operator's
	Subnets []ID
	// NodeOSChannel is its AKS cluster's.
	NodeOSChannel string

	// Goal is what a machine made now would be: pinned by config or a job, else
	// the newest version in use, else the latest.
	Goal Goal
	// Latest is the newest version of the goal's image, or "" with ImageProblem saying why.
	Latest       Image
	ImageProblem string
	ImageDenied  bool // the problem is that the login may not read it
	Follows      bool // the image is not pinned, so an upgrade goes to Latest

	Desired  int // from the owner, the goal record or config; else Count
	Min      int // a removal may not go below it
	Count    int
	Ready    int
	Outdated int // known to be; OutdatedTotal is the figure to show
	Unjudged int // machines that are not known to be up to date or outdated
	Machines []*Machine
	Usage    Usage
	Cost     Total[Money] // by the hour; CostTotal is the figure to show

	// These say that a Count or Ready of 0 rests on a source that is not live.
	CountUnknown, ReadyUnknown bool
	// These say the same of a greater one, which may be too low.
	CountPartial, ReadyPartial bool

	// Healthy counts the machines that have no problem, so that a search for problems can skip the pool.
	Healthy int
}

// Usage sets what pods request against what their Nodes offer, over the machines whose load is known.
type Usage struct {
	Nodes       int
	Load        Load
	Allocatable Amounts
	Lacks       int // machines whose load is not known
}

// Plus is the sum of both.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Nodes + v.Nodes, Load{u.Load.Pods + v.Load.Pods, u.Load.Requests.Plus(v.Load.Requests), u.Load.Daemons + v.Load.Daemons}, u.Allocatable.Plus(v.Allocatable), u.Lacks + v.Lacks}
}

func (u Usage) minus(v Usage) Usage {
	return Usage{u.Nodes - v.Nodes, Load{u.Load.Pods - v.Load.Pods, u.Load.Requests.Minus(v.Load.Requests), u.Load.Daemons - v.Load.Daemons}, u.Allocatable.Minus(v.Allocatable), u.Lacks - v.Lacks}
}

// Usage is the machine's own. One that is known to have no Node has none, and of a virtual node only the pods count.
func (m *Machine) Usage() Usage {
	switch {
	case m.NodeUnknown() || m.Node != nil && !m.LoadKnown:
		return Usage{Lacks: 1}
	case m.Node == nil:
		return Usage{}
	case m.Node.VirtualKubelet():
		return Usage{Nodes: 1, Load: Load{Pods: m.Load.Pods}}
	}
	return Usage{Nodes: 1, Load: m.Load, Allocatable: m.Node.Allocatable}
}

// Tally counts a machine in, with n = 1, or out, with n = -1.
func (p *Pool) Tally(m *Machine, n int) {
	p.Count += n
	if m.Node.Ready() && m.Phase != PhaseNoVM {
		p.Ready += n
	}
	if len(m.Drift) > 0 {
		p.Outdated += n
	} else if m.DriftUnknown {
		p.Unjudged += n
	}
	if !m.Phase.Ailing() && !m.Flagged() && len(m.Unmatched) == 0 && len(m.Node.MarkingJobs()) == 0 {
		p.Healthy += n
	}
	if cost, known := m.Cost.Get(); known {
		p.Cost.Sum += cost * Money(n)
	} else {
		p.Cost.Lacks += n
	}
	if n > 0 {
		p.Usage = p.Usage.Plus(m.Usage())
	} else {
		p.Usage = p.Usage.minus(m.Usage())
	}
}

// DesiredKnown is false where Desired only repeats a Count that is not known.
func (p *Pool) DesiredKnown() bool { return p.Desired > 0 || !p.CountUnknown }

// Holds reports whether a VM is one of a vms pool's, by its resource group and our tags.
func (p PoolRef) Holds(vm *VM) bool {
	return vm.ID.Within(p.Group) && strings.EqualFold(vm.Tags.Get(TagCluster), p.Cluster.Name) && strings.EqualFold(vm.Tags.Get(TagPool), p.Name)
}

// OldestVersion is the oldest Kubernetes version that the pool or one of its machines has, or "".
func (p *Pool) OldestVersion() (oldest string) {
	if p.Agent != nil && p.Kind.Has(RolledByAKS) {
		if oldest = p.Agent.Version; p.Outdated == 0 {
			return oldest
		}
	}
	for _, m := range p.Machines {
		if m.Version != oldest && m.Version != "" && (oldest == "" || CompareVersions(m.Version, oldest) < 0) {
			oldest = m.Version
		}
	}
	return oldest
}

// Drift is the first reason why a machine of the pool is out of date, or "".
func (p *Pool) Drift() string {
	for _, m := range p.Machines {
		if len(m.Drift) > 0 {
			return m.Drift[0]
		}
	}
	return ""
}
