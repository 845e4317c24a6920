package scenario

import (
	"time"

	"github.com/fleettui/fleettui/internal/sim/workload"
)

// Cluster is one Kubernetes cluster and the machines under it.
type Cluster struct {
	// The cluster's name.
	Name string `yaml:"name"`
	// Its kubeconfig context. A cluster without one is seen from Azure alone.
	Context string `yaml:"context"`
	// Its subscription, if not the scenario's.
	Subscription string `yaml:"subscription"`
	// Its region.
	Location string `yaml:"location"`
	// The resource group of the AKS resource.
	ResourceGroup string `yaml:"resourceGroup"`
	// The resource group of its machines.
	NodeResourceGroup string `yaml:"nodeResourceGroup"`
	// The control plane's version, as major.minor.patch. It can go up one minor version at a time, to 1.35.
	Version string `yaml:"version"`
	// It has no AKS resource.
	SelfManaged bool `yaml:"selfManaged"`
	// It has an API server, and the written config reaches it through AKS, with no context. `sim serve` still needs context to find the
	// control plane, and without entra hands out that context's credential.
	Direct bool `yaml:"direct"`
	// It has AKS-managed Entra ID. Without that, the user credential is an admin's key.
	Entra bool `yaml:"entra"`
	// It is a private cluster. Unless it has a context or is direct, its address does not answer.
	Private bool `yaml:"private"`
	// The node resource group denies direct writes.
	Lockdown bool `yaml:"lockdown"`
	// The embedded API server denies writes in kube-system, and taints and labels on Nodes, as AKS Automatic does. `sim serve` installs
	// no policy on a real control plane.
	AutomaticPolicies bool `yaml:"automaticPolicies"`
	// The node image channel is on, so a rollback keeps the image.
	AutoUpgrade bool `yaml:"autoUpgrade"`
	// The Kubernetes auto-upgrade channel, such as stable. Any but none rules out rollbacks, and upgrades of the control plane alone.
	UpgradeChannel string `yaml:"upgradeChannel"`
	// For how long after the start AKS's upgrades ignore PDBs. A negative time has lapsed.
	ForceUpgrade time.Duration `yaml:"forceUpgrade"`
	// The provisioning state at the start, such as Failed. One that is not final lasts for good.
	State string `yaml:"state"`
	// The cluster is stopped. Its machines stay as the pools have them.
	Stopped bool `yaml:"stopped"`
	// The control plane may skip minor versions.
	LongTermSupport bool `yaml:"longTermSupport"`
	// The control plane has one way up: a jump to the oldest supported version, with its pools.
	Unsupported bool `yaml:"unsupported"`
	// AKS offers a pool nothing beyond its next minor version.
	PoolsSkipNoMinor bool `yaml:"poolsSkipNoMinor"`
	// Azure announces that support for the version ends this long after the start.
	SupportEnds time.Duration `yaml:"supportEnds"`
	// How many of the first upgrades of the control plane fail.
	FailedUpgrades int `yaml:"failedUpgrades"`
	// The deprecated APIs that are in use.
	DeprecatedAPIs []DeprecatedAPI `yaml:"deprecatedAPIs"`
	// The caller has no role on the node resource group, so ARM answers 403 there and Resource Graph leaves it out.
	NoNodeGroupRole bool `yaml:"noNodeGroupRole"`
	// Resource Graph keeps the cluster's agentPoolProfiles as they were at the start.
	StalePoolRows bool `yaml:"stalePoolRows"`

	// How pods get their addresses.
	Network Network `yaml:"network"`
	// The network is in the node resource group, so AKS does not say which subnet a pool uses.
	ManagedVNet bool `yaml:"managedVNet"`
	// The subnets, the default one first. A pool in a region without one gets an ample one.
	Subnets []Subnet `yaml:"subnets"`
	// The pools of machines.
	Pools []Pool `yaml:"pools"`
	// Groups of NICs that have no VM.
	LeakedNICs []LeakedNICs `yaml:"leakedNICs"`
	// AKS's maintenance configurations.
	Maintenance []Maintenance `yaml:"maintenance"`

	// Keep the cluster autoscaler's status ConfigMap in kube-system. Nothing is scaled.
	Autoscaler *Autoscaler `yaml:"autoscaler"`

	// The applications that run in it.
	Workloads []workload.Spec `yaml:"workloads"`
	// How often one pod of a deployment without a PDB restarts. The default is never.
	Churn time.Duration `yaml:"churn"`
}

// DeprecatedAPI is one that something in a cluster calls.
type DeprecatedAPI struct {
	// The API group.
	Group string `yaml:"group"`
	// The API version.
	Version string `yaml:"version"`
	// The resource's plural name.
	Resource string `yaml:"resource"`
	// The minor version that removes it. AKS refuses an upgrade to that version.
	RemovedIn string `yaml:"removedIn"`
	// It is only read, so AKS allows the upgrade.
	OnlyRead bool `yaml:"onlyRead"`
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
	// The subnet's name.
	Name string `yaml:"name"`
	// Its region, if not the cluster's.
	Location string `yaml:"location"`
	// Its subscription, if not the cluster's.
	Subscription string `yaml:"subscription"`
	// 24 for a /24. The default is whatever fits.
	PrefixLength int `yaml:"prefixLength"`
	// How many addresses are left at the start. Other tenants hold the rest.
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
	// The pool's name.
	Name string `yaml:"name"`
	// Who owns its machines.
	Kind Kind `yaml:"kind"`
	// The controller of a foreign pool, which is cluster-api unless set.
	Owner Owner `yaml:"owner"`
	// How many machines it starts with.
	Count int `yaml:"count"`
	// The VM size. N-series sizes have GPUs.
	Size string `yaml:"size"`
	// The availability zones.
	Zones []string `yaml:"zones"`
	// Its machines run the image before the latest.
	Outdated bool `yaml:"outdated"`
	// The image definition of a vms, scaleset or foreign pool, as an id of images.
	Image string `yaml:"image"`
	// Its Kubernetes version, if not the cluster's.
	Version string `yaml:"version"`
	// It is a System pool.
	System bool `yaml:"system"`
	// Its machines are spot VMs.
	Spot bool `yaml:"spot"`
	// AKS's autoscaler is on, between min and max.
	Autoscaled bool `yaml:"autoscaled"`
	// The autoscaler's minimum. That of a declared pool goes in the config.
	Min int `yaml:"min"`
	// The autoscaler's maximum. The default is twice the count.
	Max int `yaml:"max"`
	// The most pods on a node, which is 30 in a node-subnet network unless set.
	MaxPods int `yaml:"maxPods"`

	// The OS of a pool that AKS rolls. Every OS SKU runs the same image. The default is Ubuntu.
	OSSKU string `yaml:"osSKU"`
	// The OS disk of a pool that AKS rolls. The default is 128.
	OSDiskSizeGB int `yaml:"osDiskSizeGB"`
	// The region of a vms or scaleset pool, if not the cluster's.
	Location string `yaml:"location"`
	// The subscription of a vms or scaleset pool, if not the cluster's.
	Subscription string `yaml:"subscription"`
	// The name of one of the cluster's subnets.
	Subnet string `yaml:"subnet"`

	// Node labels.
	Labels map[string]string `yaml:"labels"`
	// Node taints, each key=value:Effect.
	Taints []string `yaml:"taints"`
	// Azure tags.
	Tags map[string]string `yaml:"tags"`
	// Leave a pool of a declared kind out of the written config.
	Undeclared bool `yaml:"undeclared"`
	// A scaleset pool has Flexible orchestration, whose instances are ordinary VMs.
	Flexible bool `yaml:"flexible"`
	// The OS disks are on the hosts, so a redeploy wipes them.
	EphemeralOSDisk bool `yaml:"ephemeralOSDisk"`
	// A scale set gives new instances the IDs of deleted ones.
	ReuseIDs bool `yaml:"reuseIDs"`
	// A Karpenter NodePool's budget, as a number or a percentage. The default is 10%.
	DisruptionBudget string `yaml:"disruptionBudget"`

	// The settings of a pool that AKS rolls, under AKS's own names.
	UpgradeSettings UpgradeSettings `yaml:"upgradeSettings"`

	// How its Nodes say which machine they are. The default is as on AKS.
	Nodes NodeIdentity `yaml:"nodes"`

	// A log-normal distribution of the time from a create to a running VM.
	Boot Boot `yaml:"boot"`
	// How old the machines are at the start.
	Age time.Duration `yaml:"age"`

	// How many of the machines, the last ones, start NotReady.
	NotReady int `yaml:"notReady"`
	// How many start stopped.
	Stopped int `yaml:"stopped"`
	// How many start with no Node.
	NoNode int `yaml:"noNode"`
	// How many start with no VM.
	NoVM int `yaml:"noVM"`
}

// UpgradeSettings are an agent pool's, under AKS's own names.
type UpgradeSettings struct {
	// The extra nodes, as a number or a percentage. The default is 10%.
	MaxSurge string `yaml:"maxSurge"`
	// The nodes that may be out of service, as a number or a percentage.
	MaxUnavailable string `yaml:"maxUnavailable"`
	// The nodes that may fail to drain before the upgrade fails.
	MaxBlockedNodes string `yaml:"maxBlockedNodes"`
	// How long AKS tries to drain a node.
	DrainTimeoutInMinutes int `yaml:"drainTimeoutInMinutes"`
	// How long AKS waits after each node.
	NodeSoakDurationInMinutes int `yaml:"nodeSoakDurationInMinutes"`
	// What becomes of a node that does not drain: Cordon or Schedule.
	UndrainableNodeBehavior string `yaml:"undrainableNodeBehavior"`
}

// Boot is a log-normal distribution of the time from a create to a running VM.
type Boot struct {
	// The median. The default is azure.createLatency.
	Median time.Duration `yaml:"median"`
	// The spread. With 0, every boot takes the median.
	Sigma float64 `yaml:"sigma"`
	// How long a new Node then stays NotReady.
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
	// How many there are.
	Count int `yaml:"count"`
	// Who left them.
	Origin Origin `yaml:"origin"`
	// The pool that their names and tags speak of.
	Pool string `yaml:"pool"`
	// The name of one of the cluster's subnets.
	Subnet string `yaml:"subnet"`
	// Further Azure tags.
	Tags map[string]string `yaml:"tags"`
	// How old they are at the start.
	Age time.Duration `yaml:"age"`
}

// Maintenance is one of an AKS cluster's maintenance configurations.
type Maintenance struct {
	// default, aksManagedAutoUpgradeSchedule or aksManagedNodeOSUpgradeSchedule.
	Name string `yaml:"name"`
	// ARM's properties: maintenanceWindow, or timeInWeek and notAllowedTime.
	Properties Document `yaml:"properties"`
}
