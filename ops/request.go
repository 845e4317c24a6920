package ops

import "time"

// Kind names a kind of job. It is also its command.
type Kind string

// The kinds of job.
const (
	KindCordon   Kind = "cordon"
	KindUncordon Kind = "uncordon"
	KindDrain    Kind = "drain"
	KindDelete   Kind = "delete"
	KindCreate   Kind = "create"
	KindScale    Kind = "scale"
	KindUpgrade  Kind = "upgrade"
	KindReplace  Kind = "replace"
	KindSweep    Kind = "sweep"
	KindRepair   Kind = "repair"
	KindSync     Kind = "sync"
)

// Request is a change that a user asks for, by key or by command. Machines and
// pools are named as on the command line. A field's zero value means its
// default, and its flag tag names the flag that sets it.
type Request interface {
	Kind() Kind
}

// NoLimit is the drain time-out that a user asks for with 0, as in kubectl.
// The zero duration cannot say so, since requests and journals mean the default by it.
const NoLimit = 100 * 365 * 24 * time.Hour

// DrainOptions are the choices of every job that drains.
type DrainOptions struct {
	DeleteEmptyDirData bool   `json:"deleteEmptyDirData,omitempty" flag:"delete-emptydir-data"`
	DeleteLocalData    bool   `json:"deleteLocalData,omitempty" flag:"delete-local-data"` // not on drain, which keeps the machine
	Force              bool   `json:"force,omitempty" flag:"force"`
	GracePeriod        *int   `json:"gracePeriod,omitempty" flag:"grace-period"` // seconds; nil is each pod's own
	DisableEviction    bool   `json:"disableEviction,omitempty" flag:"disable-eviction"`
	PodSelector        string `json:"podSelector,omitempty" flag:"pod-selector"`
	WaitBlocked        bool   `json:"waitBlocked,omitempty" flag:"wait-blocked"`

	// Timeout limits the drain of each node. It may be NoLimit. Its flag is --timeout on drain.
	Timeout         time.Duration `json:"timeout,omitempty" flag:"drain-timeout"`
	MaxVolumePods   int           `json:"maxVolumePods,omitempty" flag:"max-volume-pods"`
	DetachTimeout   time.Duration `json:"detachTimeout,omitempty" flag:"detach-timeout"`
	ReattachTimeout time.Duration `json:"reattachTimeout,omitempty" flag:"reattach-timeout"`
	MaxDraining     int           `json:"maxDraining,omitempty" flag:"max-draining"`
}

// RolloutOptions are the bounds of every job that replaces machines.
type RolloutOptions struct {
	MaxSurge         string         `json:"maxSurge,omitempty" flag:"max-surge"` // a number or a percentage
	MaxUnavailable   string         `json:"maxUnavailable,omitempty" flag:"max-unavailable"`
	MinReady         *time.Duration `json:"minReady,omitempty" flag:"min-ready"`
	Canary           *int           `json:"canary,omitempty" flag:"canary"`
	Recreate         bool           `json:"recreate,omitempty" flag:"recreate"`
	MaxFailures      *int           `json:"maxFailures,omitempty" flag:"max-failures"`
	ProgressDeadline time.Duration  `json:"progressDeadline,omitempty" flag:"progress-deadline"`
	JoinTimeout      time.Duration  `json:"joinTimeout,omitempty" flag:"join-timeout"`
	InWindow         bool           `json:"inWindow,omitempty" flag:"in-window"`
	ResumeFailed     bool           `json:"resumeFailed,omitempty" flag:"resume-failed-upgrade"`
}

// GrowOptions are the choices of every job that adds machines.
type GrowOptions struct {
	Sizes        []string      `flag:"size"`
	Zones        []string      `flag:"zone"`
	Regions      []string      `flag:"region"`
	Spot         bool          `flag:"spot"`
	OnDemand     bool          `flag:"on-demand"` // with Spot: fall back to on-demand
	Partial      bool          `flag:"partial"`
	KeepTrying   time.Duration `flag:"keep-trying"`
	JoinTimeout  time.Duration `flag:"join-timeout"`
	RaiseMinimum bool          `flag:"raise-min"`
	// ResumeFailed consents to a write to a Failed or Canceled AKS pool, which resumes its upgrade.
	ResumeFailed bool `flag:"resume-failed-upgrade"`
}

// CordonRequest stops new pods landing on machines.
type CordonRequest struct {
	Machines []string `flag:""`
}

// UncordonRequest lets pods onto machines again, or clears the marks of jobs that are gone.
type UncordonRequest struct {
	Machines  []string `flag:""`
	Abandoned bool     `flag:"abandoned"`
}

// DrainRequest empties machines and leaves them cordoned.
type DrainRequest struct {
	Machines []string `flag:""`
	Drain    DrainOptions
}

// DeleteRequest drains machines and removes them.
type DeleteRequest struct {
	Machines []string `flag:""`
	Drain    DrainOptions
}

// CreateRequest adds machines to a pool.
type CreateRequest struct {
	Pool  string `flag:""`
	Count int    `flag:"count"`
	Grow  GrowOptions
}

// ScaleRequest brings a pool to a count.
type ScaleRequest struct {
	Pool         string `flag:""`
	To           *int   `flag:"to"`
	DeletePolicy string `flag:"delete-policy"`
	Grow         GrowOptions
	Drain        DrainOptions
}

// UpgradeRequest rolls pools to a new image, version or template.
type UpgradeRequest struct {
	Pools    []string      `flag:""`
	All      bool          `flag:"all"`
	Image    string        `flag:"image"`
	Version  string        `flag:"kubernetes-version"`
	Rollback bool          `flag:"rollback"`
	Stages   string        `flag:"stages"`
	Soak     time.Duration `flag:"soak"`    // between stages
	Approve  bool          `flag:"approve"` // wait for an approval between stages
	// AllowShrink consents to ending with fewer machines, in a pool that has more than its count.
	AllowShrink bool `flag:"allow-shrink"`
	Rollout     RolloutOptions
	Drain       DrainOptions
}

// ReplaceRequest swaps machines for new ones.
type ReplaceRequest struct {
	Machines []string `flag:""`
	Rollout  RolloutOptions
	Drain    DrainOptions
}

// SweepRequest deletes orphans.
type SweepRequest struct {
	Kinds     []string       `flag:"kinds"`
	MinAge    *time.Duration `flag:"min-age"`
	MaxDelete int            `flag:"max-delete"`
	Every     time.Duration  `flag:"every"`
	Only      []string       `flag:"only"`     // IDs; empty is every orphan
	Unproven  []string       `flag:"unproven"` // IDs picked by hand
	Clusters  []string       `flag:"cluster"`  // empty is every cluster in view

	DeleteLocalData bool `flag:"delete-local-data"`
}

// RepairRequest replaces a pool's unhealthy machines.
type RepairRequest struct {
	Pool         string         `flag:""`
	UnhealthyFor *time.Duration `flag:"unhealthy-for"`
	Conditions   []string       `flag:"condition"`
	MaxUnhealthy string         `flag:"max-unhealthy"` // a number or a percentage
	AKSGrace     *time.Duration `flag:"aks-grace"`     // the time left to AKS's own auto-repair
	Watch        bool           `flag:"watch"`
	Rollout      RolloutOptions
	Drain        DrainOptions
}

// SyncRequest brings a pool's labels, annotations, taints and tags to its machines.
type SyncRequest struct {
	Pool string `flag:""`
}

// Kind implements Request.
func (CordonRequest) Kind() Kind { return KindCordon }

// Kind implements Request.
func (UncordonRequest) Kind() Kind { return KindUncordon }

// Kind implements Request.
func (DrainRequest) Kind() Kind { return KindDrain }

// Kind implements Request.
func (DeleteRequest) Kind() Kind { return KindDelete }

// Kind implements Request.
func (CreateRequest) Kind() Kind { return KindCreate }

// Kind implements Request.
func (ScaleRequest) Kind() Kind { return KindScale }

// Kind implements Request.
func (UpgradeRequest) Kind() Kind { return KindUpgrade }

// Kind implements Request.
func (ReplaceRequest) Kind() Kind { return KindReplace }

// Kind implements Request.
func (SweepRequest) Kind() Kind { return KindSweep }

// Kind implements Request.
func (RepairRequest) Kind() Kind { return KindRepair }

// Kind implements Request.
func (SyncRequest) Kind() Kind { return KindSync }
