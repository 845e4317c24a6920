package model

import (
	"strings"
	"time"
)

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
	API               APIAccess
	Version           string // of the control plane, with its patch
	State             string
	Stopped           bool
	Lockdown          bool // the node resource group refuses writes
	PodsUseNodeSubnet bool // flat Azure CNI: a node takes an address for each pod it may run
	LongTermSupport   bool
	UpgradeChannel    string
	NodeOSChannel     string
	ForceUpgradeUntil time.Time // an upgrade begun before it ignores disruption budgets; only a direct read has it
	ETag              string    // only a direct read has it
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

// The addresses that AKS gives a node for its pods.
const (
	DefaultFlatPods = 30 // from the node subnet, when the pool sets no limit
	PodAddressBlock = 16 // at a time, from a pod subnet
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

	// NextVersion is what an upgrade that is under way, or was cut short, takes the pool to. It may lack a patch.
	NextVersion string `json:"nextVersion,omitempty"`

	// MaxBlockedNodes is the one upgrade setting that jobs never change, so it is not among those that they store and compare.
	MaxBlockedNodes string `json:"maxBlockedNodes,omitempty"`

	BlueGreen   bool `json:"blueGreen,omitempty"`   // AKS upgrades it by making a second set of nodes
	Deallocates bool `json:"deallocates,omitempty"` // scaling down stops nodes, and scaling up starts those first

	OSSKU       string `json:"osSKU,omitempty"`
	OSDiskGB    int    `json:"osDiskGB,omitempty"`
	EphemeralOS bool   `json:"ephemeralOS,omitempty"`
	// ScaleProfiles is how many sizes a VirtualMachines pool scales separately.
	ScaleProfiles int `json:"scaleProfiles,omitempty"`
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
	VMHidden bool // the login cannot see its VM, so this entry is all that Azure says of it
	Drift    string
	Created  time.Time
	Tags     Tags
	Fault    *Fault // why provisioning failed
	ETag     string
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

// NodeGroup is the ID of the cluster's node resource group.
func (c *AKSCluster) NodeGroup() ID { return GroupID(c.ID.Subscription(), c.NodeResourceGroup) }

// RolledByAKS reports whether the pool has one version and image, to which AKS brings its machines.
func (a AgentPool) RolledByAKS() bool { return a.Mode != ModeMachines && a.Type != AgentFlex }

// Upgrading reports whether AKS is rolling the pool, whoever asked it to.
func (a *AgentPool) Upgrading() bool { return a != nil && strings.HasPrefix(a.State, "Upgrading") }

// OwnerUpgrade is how far AKS has come with rolling a pool.
type OwnerUpgrade struct {
	State string // the pool's provisioning state
	Done  int    // machines that run what the pool is moving to
	Total int
	Surge int // machines beyond the pool's count
}

// OwnerUpgrade reports the upgrade that AKS is rolling, if there is one.
func (p *Pool) OwnerUpgrade() (OwnerUpgrade, bool) {
	if !p.Agent.Upgrading() {
		return OwnerUpgrade{}, false
	}
	behind := 0
	for _, machine := range p.Machines {
		if len(machine.Drift) > 0 {
			behind++
		}
	}
	total := p.Agent.Count
	return OwnerUpgrade{State: p.Agent.State, Done: max(total-behind, 0), Total: total, Surge: max(len(p.Machines)-total, 0)}, true
}

// Hosted reports whether AKS runs the Node for itself, on a VM outside the user's subscription.
func (n *Node) Hosted() bool {
	if n == nil {
		return false
	}
	_, hosted := n.Labels["kubernetes.azure.com/hostedvm"]
	return hosted
}
