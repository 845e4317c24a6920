package model

import "time"

// The provisioning states that Azure resources share. AKS has more, such as
// Scaling and Upgrading.
const (
	StateCreating  = "Creating"
	StateUpdating  = "Updating"
	StateDeleting  = "Deleting"
	StateSucceeded = "Succeeded"
	StateFailed    = "Failed"
	StateCanceled  = "Canceled"
)

// Settled reports whether a provisioning state is final.
func Settled(state string) bool {
	return state == StateSucceeded || state == StateFailed || state == StateCanceled
}

// AKSCluster is a managed cluster.
type AKSCluster struct {
	ID                ID
	Name              string
	Location          string
	NodeResourceGroup string
	Hosts             []string // fqdn, privateFQDN and azurePortalFQDN, lower-cased
	Version           string   // of the control plane, with its patch
	State             string
	Stopped           bool
	Lockdown          bool // the node resource group refuses writes
	PodsUseNodeSubnet bool // flat Azure CNI: a node takes an address for each pod it may run
	LongTermSupport   bool
	UpgradeChannel    string
	NodeOSChannel     string
	Tags              Tags
	Pools             []AgentPool
}

// The types and modes of agent pool.
const (
	AgentScaleSet = "VirtualMachineScaleSets"
	AgentVMs      = "VirtualMachines"
	AgentFlex     = "FlexNodes"

	ModeSystem   = "System"
	ModeUser     = "User"
	ModeMachines = "Machines"
)

// AgentPool is a pool as AKS describes it.
type AgentPool struct {
	Name       string            `json:"name"`
	Type       string            `json:"type"`
	Mode       string            `json:"mode"`
	State      string            `json:"state"`
	Stopped    bool              `json:"stopped,omitempty"`
	Count      int               `json:"count"` // summed over the sizes of a VirtualMachines pool
	Size       string            `json:"size,omitempty"`
	Zones      []string          `json:"zones,omitempty"`
	Spot       bool              `json:"spot,omitempty"`
	Autoscaled bool              `json:"autoscaled,omitempty"`
	Min        int               `json:"min,omitempty"`
	Max        int               `json:"max,omitempty"`
	OS         string            `json:"os,omitempty"`
	Version    string            `json:"version,omitempty"` // with its patch
	Image      Image             `json:"image,omitempty"`
	MaxPods    int               `json:"maxPods,omitempty"`
	Subnet     ID                `json:"subnet,omitempty"`
	PodSubnet  ID                `json:"podSubnet,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	Taints     []Taint           `json:"taints,omitempty"`
	Tags       Tags              `json:"tags,omitempty"`
	Upgrade    UpgradeSettings   `json:"upgrade"`
	ETag       string            `json:"etag,omitempty"`
}

// UpgradeSettings bound the upgrades that AKS rolls. Zero values are unset.
type UpgradeSettings struct {
	MaxSurge            string `json:"maxSurge,omitempty"`
	MaxUnavailable      string `json:"maxUnavailable,omitempty"`
	DrainTimeoutMinutes int    `json:"drainTimeoutMinutes,omitempty"`
	SoakMinutes         int    `json:"soakMinutes,omitempty"`
	Undrainable         string `json:"undrainable,omitempty"`
}

// UpgradeProfile is what AKS offers a pool to move to.
type UpgradeProfile struct {
	LatestImage Image
	Versions    []string
	Recent      []UsedVersion // newest first
}

// UsedVersion is a version that a pool ran lately, and may roll back to.
type UsedVersion struct {
	Version string
	Image   Image
	Used    time.Time
}

// AKSMachine is an entry of a pool's machines list. Outside Machines-mode
// pools only ID, Name and VM are filled.
type AKSMachine struct {
	ID       ID
	Name     string
	VM       ID
	NodeName string
	Size     string
	Zone     string
	Spot     bool
	Image    Image
	Version  string
	State    string
	VMGone   bool // the machine outlived its VM, as after a spot eviction
	Drift    string
	Created  time.Time
	Tags     Tags
	Fault    *Fault // why provisioning failed
	ETag     string
}

// Maintenance is one maintenance configuration of a cluster, or a window from config.
type Maintenance struct {
	Name string `json:"name"`

	Every      Recurrence    `json:"every,omitempty"`
	Interval   int           `json:"interval,omitempty"` // in days, weeks or months
	Weekday    time.Weekday  `json:"weekday,omitempty"`
	DayOfMonth int           `json:"dayOfMonth,omitempty"`
	Week       int           `json:"week,omitempty"`      // 1 to 4, or -1 for the last
	StartDate  time.Time     `json:"startDate,omitzero"`  // midnight at Offset
	StartTime  time.Duration `json:"startTime,omitempty"` // after midnight at Offset
	Duration   time.Duration `json:"duration,omitempty"`
	Offset     time.Duration `json:"offset,omitempty"` // from UTC

	Hours   []WeekHour `json:"hours,omitempty"`   // the older form, in UTC
	Blocked []Span     `json:"blocked,omitempty"` // a blocked end day is included in its span
}

// Recurrence is the type of a maintenance schedule.
type Recurrence string

// The schedule types.
const (
	Daily           Recurrence = "daily"
	Weekly          Recurrence = "weekly"
	AbsoluteMonthly Recurrence = "absoluteMonthly"
	RelativeMonthly Recurrence = "relativeMonthly"
)

// WeekHour is one hour of the week.
type WeekHour struct {
	Day  time.Weekday `json:"day"`
	Hour int          `json:"hour"`
}

// Span is the time from Start up to, and without, End.
type Span struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Subnets are those of the first pool that names any. Both are empty in a network that AKS made.
func (c *AKSCluster) Subnets() (nodes, pods ID) {
	for _, pool := range c.Pools {
		if pool.Subnet != "" || pool.PodSubnet != "" {
			return pool.Subnet, pool.PodSubnet
		}
	}
	return "", ""
}
