package scenario

import (
	"time"

	"github.com/fleettui/fleettui/internal/sim/workload"
)

// Cluster is one Kubernetes cluster and the machines under it.
type Cluster struct {
	Name string `yaml:"name"`
	// Context names its kubeconfig context. A cluster without one is seen from Azure alone.
	Context           string `yaml:"context"`
	Subscription      string `yaml:"subscription"`
	Location          string `yaml:"location"`
	ResourceGroup     string `yaml:"resourceGroup"`
	NodeResourceGroup string `yaml:"nodeResourceGroup"`
	// Version is the control plane's, as major.minor.patch.
	Version string `yaml:"version"`
	// SelfManaged clusters have no AKS resource.
	SelfManaged bool `yaml:"selfManaged"`
	// Direct gives it an API server and the user no context for it. To serve it, Context still names the control plane.
	Direct bool `yaml:"direct"`
	// Entra turns on AKS-managed Entra ID. Without it, the user credential is an admin's.
	Entra bool `yaml:"entra"`
	// Private marks it as a private cluster. Unless it has a context or is Direct, its address does not answer.
	Private bool `yaml:"private"`
	// Lockdown denies direct writes in the node resource group.
	Lockdown bool `yaml:"lockdown"`
	// AutomaticPolicies gives the embedded API server the admission policies of AKS Automatic.
	AutomaticPolicies bool `yaml:"automaticPolicies"`
	AutoUpgrade       bool `yaml:"autoUpgrade"`
	// UpgradeChannel is the Kubernetes auto-upgrade channel, such as stable. Any but none rules out rollbacks.
	UpgradeChannel string `yaml:"upgradeChannel"`
	// ForceUpgrade is how long after the start AKS's upgrades ignore disruption budgets. A negative one has lapsed.
	ForceUpgrade time.Duration `yaml:"forceUpgrade"`
	// State is the provisioning state at the start, such as Failed. One that is not final lasts for good.
	State string `yaml:"state"`
	// Stopped sets the cluster's power state. Its machines stay as the pools have them.
	Stopped bool `yaml:"stopped"`
	// LongTermSupport lets the control plane skip minor versions.
	LongTermSupport bool `yaml:"longTermSupport"`
	// Unsupported leaves the control plane one way up: a jump to the oldest supported version, with its pools.
	Unsupported bool `yaml:"unsupported"`
	// PoolsSkipNoMinor has AKS offer a pool nothing beyond its next minor version.
	PoolsSkipNoMinor bool `yaml:"poolsSkipNoMinor"`
	// SupportEnds has Azure announce that support for the version ends that long after the start.
	SupportEnds time.Duration `yaml:"supportEnds"`
	// FailedUpgrades is how many of the first upgrades of the control plane fail.
	FailedUpgrades int `yaml:"failedUpgrades"`
	// DeprecatedAPIs are in use.
	DeprecatedAPIs []DeprecatedAPI `yaml:"deprecatedAPIs"`
	// NoNodeGroupRole leaves the caller without any role on the node resource group.
	NoNodeGroupRole bool `yaml:"noNodeGroupRole"`
	// StalePoolRows makes Resource Graph keep the cluster's agentPoolProfiles as they were at the start.
	StalePoolRows bool `yaml:"stalePoolRows"`

	Network Network `yaml:"network"`
	// ManagedVNet puts the network in the node resource group, and AKS then does not say which subnet a pool uses.
	ManagedVNet bool `yaml:"managedVNet"`
	// Subnets start with the default one. A pool in a region without a subnet gets an ample one.
	Subnets     []Subnet      `yaml:"subnets"`
	Pools       []Pool        `yaml:"pools"`
	LeakedNICs  []LeakedNICs  `yaml:"leakedNICs"`
	Maintenance []Maintenance `yaml:"maintenance"`

	// Autoscaler, if set, keeps the cluster autoscaler's status in kube-system.
	Autoscaler *Autoscaler `yaml:"autoscaler"`

	Workloads []workload.Spec `yaml:"workloads"`
	// Churn is how often one pod of a deployment without a budget restarts; zero is never.
	Churn time.Duration `yaml:"churn"`
}

// DeprecatedAPI is one that something in a cluster calls.
type DeprecatedAPI struct {
	Group    string `yaml:"group"`
	Version  string `yaml:"version"`
	Resource string `yaml:"resource"`
	// RemovedIn is a minor version. AKS refuses an upgrade to it, unless the API is OnlyRead.
	RemovedIn string `yaml:"removedIn"`
	OnlyRead  bool   `yaml:"onlyRead"`
}

func (a DeprecatedAPI) String() string { return a.Group + "/" + a.Version + " " + a.Resource }

// Network is how a cluster gives pods their addresses.
type Network string

// The network modes.
const (
	Overlay    Network = "overlay"     // One subnet address a node.
	Kubenet    Network = "kubenet"     // One subnet address a node.
	NodeSubnet Network = "node-subnet" // One for the node and one for each pod it could run.
	PodSubnet  Network = "pod-subnet"  // One for the node, and a block of 16 from the subnet named pods.
)

// PodSubnetName is the subnet that pods draw on in PodSubnet mode.
const PodSubnetName = "pods"

// Subnet is a range of addresses for nodes.
type Subnet struct {
	Name         string `yaml:"name"`
	Location     string `yaml:"location"`
	Subscription string `yaml:"subscription"`
	// PrefixLength is 24 for a /24; zero is whatever fits.
	PrefixLength int `yaml:"prefixLength"`
	// Free, if set, is how many addresses are left at the start. Other tenants hold the rest.
	Free *int `yaml:"free"`
}

// Kind is who owns a pool's machines.
type Kind string

// The kinds of pool.
const (
	AKSScaleSet Kind = "aks-scaleset"
	AKSVMs      Kind = "aks-vms"
	AKSMachines Kind = "aks-machines"
	VMs         Kind = "vms"
	ScaleSet    Kind = "scaleset"
	Karpenter   Kind = "karpenter"
	Foreign     Kind = "foreign"
)

// AKS reports whether pools of this kind are AKS agent pools.
func (k Kind) AKS() bool { return k == AKSScaleSet || k == AKSVMs || k == AKSMachines }

// Declared reports whether pools of this kind are declared in fleettui's config.
func (k Kind) Declared() bool { return k == AKSMachines || k == VMs || k == ScaleSet }

// Owner is the controller of a foreign pool.
type Owner string

// The owners of foreign pools.
const (
	ClusterAPI Owner = "cluster-api"
	Gardener   Owner = "gardener"
	FlexNodes  Owner = "flexnodes"
	Unknown    Owner = "unknown"
)

// Pool is a group of like machines.
type Pool struct {
	Name  string   `yaml:"name"`
	Kind  Kind     `yaml:"kind"`
	Owner Owner    `yaml:"owner"`
	Count int      `yaml:"count"`
	Size  string   `yaml:"size"`
	Zones []string `yaml:"zones"`
	// Outdated machines run the image before the latest.
	Outdated bool `yaml:"outdated"`
	// Image is the image definition of a vms, scaleset or foreign pool; see Image.ID.
	Image   string `yaml:"image"`
	Version string `yaml:"version"`
	System  bool   `yaml:"system"`
	Spot    bool   `yaml:"spot"`
	// Autoscaled AKS pools keep between Min and Max. A declared pool's Min goes in the config.
	Autoscaled bool `yaml:"autoscaled"`
	Min        int  `yaml:"min"`
	Max        int  `yaml:"max"`
	MaxPods    int  `yaml:"maxPods"`

	// OSSKU and OSDiskSizeGB are those of a pool that AKS rolls: by default Ubuntu, on a disk of 128.
	OSSKU        string `yaml:"osSKU"`
	OSDiskSizeGB int    `yaml:"osDiskSizeGB"`
	// Location and Subscription place a vms or scaleset pool away from its cluster.
	Location     string `yaml:"location"`
	Subscription string `yaml:"subscription"`
	// Subnet names one of the cluster's subnets.
	Subnet string `yaml:"subnet"`

	Labels map[string]string `yaml:"labels"`
	// Taints are written key=value:Effect.
	Taints []string          `yaml:"taints"`
	Tags   map[string]string `yaml:"tags"`
	// Undeclared leaves a pool of a declared kind out of the config.
	Undeclared bool `yaml:"undeclared"`
	// Flexible gives a scaleset pool Flexible orchestration, whose instances are ordinary VMs.
	Flexible bool `yaml:"flexible"`
	// EphemeralOSDisk puts the OS disks on the hosts, so that a redeploy wipes them.
	EphemeralOSDisk bool `yaml:"ephemeralOSDisk"`
	// ReuseIDs makes a scale set give new instances the IDs of deleted ones.
	ReuseIDs bool `yaml:"reuseIDs"`
	// DisruptionBudget is a Karpenter NodePool's, as a number or percentage.
	DisruptionBudget string `yaml:"disruptionBudget"`

	// UpgradeSettings are those of a pool that AKS rolls.
	UpgradeSettings UpgradeSettings `yaml:"upgradeSettings"`

	Nodes NodeIdentity `yaml:"nodes"`

	Boot Boot `yaml:"boot"`
	// Age is how old the machines are at the start.
	Age time.Duration `yaml:"age"`

	// NotReady, Stopped, NoNode and NoVM put that many of the Count machines, the last ones, in each state.
	NotReady int `yaml:"notReady"`
	Stopped  int `yaml:"stopped"`
	NoNode   int `yaml:"noNode"`
	NoVM     int `yaml:"noVM"`
}

// UpgradeSettings are an agent pool's, under AKS's own names.
type UpgradeSettings struct {
	MaxSurge                  string `yaml:"maxSurge"`
	MaxUnavailable            string `yaml:"maxUnavailable"`
	MaxBlockedNodes           string `yaml:"maxBlockedNodes"`
	DrainTimeoutInMinutes     int    `yaml:"drainTimeoutInMinutes"`
	NodeSoakDurationInMinutes int    `yaml:"nodeSoakDurationInMinutes"`
	UndrainableNodeBehavior   string `yaml:"undrainableNodeBehavior"`
}

// Boot is a log-normal distribution of the time from a create to a running VM.
type Boot struct {
	// Median is Azure.CreateLatency if zero.
	Median time.Duration `yaml:"median"`
	Sigma  float64       `yaml:"sigma"`
	// Ready is how long a new Node then stays NotReady.
	Ready time.Duration `yaml:"ready"`
}

// Origin is who left a NIC without a VM.
type Origin string

// The origins of such NICs.
const (
	FromKarpenter       Origin = "karpenter"
	FromFleettui        Origin = "fleettui"
	FromNobody          Origin = "untagged"
	FromPrivateEndpoint Origin = "private-endpoint"
)

// LeakedNICs is a group of NICs with no VM.
type LeakedNICs struct {
	Count  int    `yaml:"count"`
	Origin Origin `yaml:"origin"`
	// Pool is the pool that their names and tags speak of.
	Pool   string            `yaml:"pool"`
	Subnet string            `yaml:"subnet"`
	Tags   map[string]string `yaml:"tags"`
	Age    time.Duration     `yaml:"age"`
}

// Maintenance is one of an AKS cluster's maintenance configurations.
type Maintenance struct {
	Name string `yaml:"name"`
	// Properties are ARM's: maintenanceWindow, or timeInWeek and notAllowedTime.
	Properties Document `yaml:"properties"`
}
