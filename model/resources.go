package model

import (
	"cmp"
	"slices"
	"time"
)

// Resource is what every Azure resource has.
type Resource struct {
	ID       ID
	Name     string
	Location string
	State    string    // the provisioning state
	Created  time.Time // zero when Azure does not say, as for NICs and public IPs
	Tags     Tags
	ETag     string // from direct reads only
}

// The power states of a VM. Azure may report none.
const (
	PowerRunning      = "running"
	PowerStopped      = "stopped"
	PowerStopping     = "stopping"
	PowerDeallocated  = "deallocated"
	PowerDeallocating = "deallocating"
)

// VM is a virtual machine, or an instance of a scale set.
type VM struct {
	Resource
	UID          string // vmId: instance IDs are reused, this is not
	ComputerName string
	ScaleSet     ID // of a Uniform or a Flexible set
	Size         string
	Zone         string
	Spot         bool
	Image        Image  // an AKS gallery image is spelled as the AKS node image it is
	OS           string // Linux or Windows
	Power        string
	StaleModel   bool // an instance that lacks its scale set's latest model
	NICs         []ID
	Addresses    []string // private; read only once a Node could not be matched without them
	OSDisk       ID
	EphemeralOS  bool      // its OS disk is on its host
	DetachesOS   bool      // its OS disk outlives a delete or a reimage; from direct reads only
	Provisioned  time.Time // when its last operation ended, if Azure says; from direct reads only
	DataDisks    []ID      // from direct reads only
	Protection   string    // an instance's protection policy, by its name in Azure; from direct reads only
	Fault        *Fault    // why provisioning failed; from direct reads only
}

// ScaleSet is a virtual machine scale set.
type ScaleSet struct {
	Resource
	Capacity      int
	Size          string
	Zones         []string
	Spot          bool
	Flexible      bool
	Overprovision bool
	UpgradeMode   string // Manual, Rolling or Automatic
	Image         Image
	Subnet        ID
}

// NIC is a network interface.
type NIC struct {
	Resource
	VM        ID
	Subnet    ID
	Addresses []string // private, one for each IP configuration that holds one
	PublicIPs []ID
	// HeldBy says in words what other than a VM uses it: a private endpoint, a
	// private link service, a hosted workload, a tap or a managing resource.
	HeldBy string
}

// Disk is a managed disk.
type Disk struct {
	Resource
	VM        ID // managedBy
	DiskState string
	OS        string // set on OS disks only
	SizeGB    int
	SKU       string    // such as Premium_LRS
	Tier      string    // a premium disk's performance tier, such as P30
	Detached  time.Time // LastOwnershipUpdateTime
}

// PublicIP is a public IP address.
type PublicIP struct {
	Resource
	Address    string
	SKU        string // Basic or Standard
	Tier       string // Regional or Global
	Version    string // IPv4 or IPv6
	AttachedTo ID     // its IP configuration
	// HeldBy says in words what else uses it: a NAT gateway, a prefix or a linked address.
	HeldBy string
}

// Lock is a management lock. It covers everything within Scope.
type Lock struct {
	Name  string
	Scope ID
	Level string // CanNotDelete or ReadOnly
}

// Resources is a batch of Azure resources: a page of the graph, or a direct read.
type Resources struct {
	Clusters  []*AKSCluster
	VMs       []*VM
	ScaleSets []*ScaleSet
	NICs      []*NIC
	Disks     []*Disk
	PublicIPs []*PublicIP
	Health    []*HealthReport
}

// Region is a location within a subscription: the scope of quota and of sizes on offer.
type Region struct {
	Subscription string
	Location     string
}

// Size is a VM size in one Region.
type Size struct {
	Name        string
	Family      string
	VCPUs       int
	MemoryGB    float64
	GPUs        int
	SpotCapable bool
	Zones       []string // usable ones
	Restricted  string   // why the subscription cannot use it anywhere in the region

	// ActiveVCPUs is fewer than VCPUs on a constrained size, such as Standard_E8-4s_v5, and 0 if Azure does not say.
	ActiveVCPUs int
	Arch        string // amd64 or arm64, as Kubernetes spells it; "" if Azure does not say
	DataDisks   int    // how many can be attached; 0 if Azure does not say
	// EphemeralOSGB is the largest ephemeral OS disk that it holds.
	EphemeralOSGB Maybe[int]
}

// UsableVCPUs is how many vCPUs a node of the size has. Quota counts VCPUs.
func (s Size) UsableVCPUs() int { return cmp.Or(s.ActiveVCPUs, s.VCPUs) }

// The quotas that are not a family's.
const (
	QuotaRegional = "cores"
	QuotaSpot     = "lowPriorityCores"
)

// Quota is the use of one vCPU limit. Names ignore case.
type Quota struct {
	Region
	Name  string // a family, QuotaRegional or QuotaSpot
	Label string
	Used  int
	Limit int
}

// SubnetUsage is the use of a subnet's addresses.
type SubnetUsage struct {
	ID    ID
	Used  int
	Limit int
}

// Off reports whether the VM is stopped or deallocated, or on its way there.
func (vm *VM) Off() bool {
	return vm.Power == PowerStopped || vm.Power == PowerStopping || vm.Power == PowerDeallocated || vm.Power == PowerDeallocating
}

// Cites reports whether the VM lists the resource as one of its disks or NICs.
func (vm *VM) Cites(part ID) bool {
	return vm.OSDisk.Is(part) || slices.ContainsFunc(vm.NICs, part.Is) || slices.ContainsFunc(vm.DataDisks, part.Is)
}
