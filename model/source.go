package model

import (
	"fmt"
	"time"
)

// SourceState says how far a source's data can be trusted. Only SourceLive
// allows the conclusion that something is absent.
type SourceState string

// The states of a source.
const (
	SourceSyncing   SourceState = "syncing"
	SourceLive      SourceState = "live"
	SourceStale     SourceState = "stale"  // it was live, and its next read is still unanswered
	SourceCached    SourceState = "cached" // from an earlier run; only the console shows it
	SourcePartial   SourceState = "partial"
	SourceThrottled SourceState = "throttled"
	SourceLogin     SourceState = "login needed"
	SourceForbidden SourceState = "forbidden"
	SourceFailed    SourceState = "failed"
)

// StateAfter is the state of a source whose last read ended with err.
func StateAfter(err error) SourceState {
	if err == nil {
		return SourceLive
	}
	switch ClassOf(err) {
	case FaultThrottled:
		return SourceThrottled
	case FaultLogin:
		return SourceLogin
	case FaultForbidden:
		return SourceForbidden
	}
	return SourceFailed
}

// Source is the state of one feed.
type Source struct {
	Feed Feed
	// Context is the kubeconfig context of a cluster's feed, and "" for Azure's.
	Context string
	// Subscriptions is the scope of an Azure feed. Empty is all that the login sees.
	Subscriptions []string
	// Scope narrows that further. The state says nothing of what lies outside it.
	Scope   GraphScope
	State   SourceState
	Error   string    // with its remedy
	Updated time.Time // when its data was last known to be current
	RetryAt time.Time
	Note    string // what its data is, where the name does not say
}

// Name is the source as reports show it: azure/vms, or the context and its feed.
func (s Source) Name() string {
	switch {
	case s.Context != "":
		return s.Context + "/" + string(s.Feed)
	case len(s.Subscriptions) == 0:
		return "azure/" + string(s.Feed)
	case len(s.Subscriptions) == 1:
		return "azure/" + string(s.Feed) + "/" + s.Subscriptions[0]
	}
	return fmt.Sprintf("azure/%s/%s+%d", s.Feed, s.Subscriptions[0], len(s.Subscriptions)-1)
}

// Troubled reports whether the source is neither live nor on its first read.
func (s Source) Troubled() bool { return s.State != SourceLive && s.State != SourceSyncing }

// Pass is one reading of a Resource Graph feed, page by page.
type Pass struct {
	Feed          Feed
	Subscriptions []string
	Scope         GraphScope
	Started       time.Time
}

// PoolFacts is what ARM says of a pool and the graph does not.
type PoolFacts struct {
	Read         time.Time // when the read began
	Machines     []*AKSMachine
	Latest       Image
	ImageProblem string
	ImageDenied  bool
}

// Capacity is the room that the fleet has to grow.
type Capacity struct {
	Subnets []SubnetUsage
	Quotas  []Quota
}

// CloudSink takes what is read from Azure. Its methods never block for long.
type CloudSink interface {
	SetSource(Source)
	// AddPage shows a page at once.
	AddPage(Pass, Resources)
	// EndPass drops the rows in the pass's scope that it did not bring. It is
	// called only for a pass that brought every page.
	EndPass(Pass)
	SetPoolFacts(PoolRef, PoolFacts)
	// SetAgentPools gives a direct read, begun at read, of all the agent pools of a cluster.
	SetAgentPools(cluster ID, pools []AgentPool, read time.Time)
	// SetMachines gives a direct read, begun at read, of a pool's machines list.
	SetMachines(pool PoolRef, machines []*AKSMachine, read time.Time)
	// SetVM gives a direct read of one VM, begun at read. It is nil if ARM has no such VM.
	SetVM(id ID, vm *VM, read time.Time)
	// SetInstanceNICs gives a direct read, begun at read, of all the NICs of a Uniform scale set.
	SetInstanceNICs(set ID, nics []*NIC, read time.Time)
	SetCapacity(Capacity)
	// AddVersions adds to what is known of Kubernetes versions.
	AddVersions(VersionFacts)
}

// ClusterSink takes what is watched in clusters, each named by its kubeconfig
// context. Its methods never block for long.
type ClusterSink interface {
	SetSource(Source)
	PutNodes(context string, nodes ...*Node)
	DropNodes(context string, names ...string)
	// SetLoads updates the named nodes. Loads count as known while FeedPods is
	// live, and a node that was never named has none.
	SetLoads(context string, loads map[string]Load)
	// StopPods forgets the loads and the FeedPods source of a cluster whose pods are no longer watched.
	StopPods(context string)
	SetBudgets(context string, budgets []*PDB)
	// SetAutoscaler takes nil for a cluster that has no status.
	SetAutoscaler(context string, status *AutoscalerStatus)
	SetClaims(context string, claims []*NodeClaim)
	SetLeases(context string, leases []Lease)
	SetRecords(context string, byPool map[string]*GoalRecord)
}

// Sooner is the earlier of two deadlines, where zero is never.
func Sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Context is a context of the kubeconfig.
type Context struct {
	Name    string
	Server  string
	Route   string // the same for contexts that name one cluster entry and one user
	Plugin  string // the command of its login plugin, if it has one
	Current bool
	Chosen  bool // named by --context; if any is, Current counts for nothing
}
