package ops

import (
	"context"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/maintenance"
)

// Cloud is ARM, read and written directly and never through Resource Graph.
//
// Each call waits for its rate limit and is then sent once: the job decides
// what to repeat. After a 429, calls to that limit fail at once, as throttled,
// until its Retry-After has passed. Errors are *model.Fault. A write returns as soon as Azure
// has accepted it.
type Cloud interface {
	// Identity names the signed-in principal.
	Identity(ctx context.Context) (string, error)
	// Poll asks once how an operation stands. An error is the poll's, not the operation's.
	Poll(ctx context.Context, operation model.Operation) (model.OperationState, error)

	Parts
	ControlPlanes
	AgentPools

	ReadCluster(ctx context.Context, id model.ID) (*model.AKSCluster, error)
	// ReadPool lists the pool's machines in every state. It fails rather than answer in part.
	ReadPool(ctx context.Context, pool model.PoolRef) (model.PoolState, error)
	// ChangePool reads the agent pool or scale set afresh and writes it back changed, with If-Match.
	// It never lowers a count, which would delete machines of Azure's choosing.
	ChangePool(ctx context.Context, pool model.PoolRef, change model.PoolChange) (model.Receipt, error)
	// RemoveMachines deletes the machines that passed the gate, through their owner. A pool that has a count
	// drops it by as many. A vms pool takes one machine a call. Machines already gone are no error.
	RemoveMachines(ctx context.Context, pass gate.Pass) (model.Receipt, error)
	// ActOnVM restarts, reimages or redeploys the one machine that passed the gate for that. Sent twice, it is done twice.
	ActOnVM(ctx context.Context, pass gate.Pass) (model.Receipt, error)
	// RetagMachine sets the whole of a machine's tags, as tags computes them from those it has:
	// through AKS by ETag, or on the VM, its NIC and its extensions.
	RetagMachine(ctx context.Context, pool model.PoolRef, machine model.MachineRef, tags func(model.Tags) model.Tags) (model.Receipt, error)
	// MachineTags reads the tags of each resource that RetagMachine would set.
	MachineTags(ctx context.Context, pool model.PoolRef, machine model.MachineRef) ([]model.Tags, error)

	// UpgradeImage has AKS roll the pool to its latest node image.
	UpgradeImage(ctx context.Context, pool model.PoolRef) (model.Receipt, error)
	// Abort stops the AKS operation on the pool. It undoes nothing.
	Abort(ctx context.Context, pool model.PoolRef) (model.Receipt, error)
	// LastOperation is the state of the newest AKS operation on the pool.
	LastOperation(ctx context.Context, pool model.PoolRef) (model.OperationState, error)

	// BatchRoom is how many of the machines, from the first, fit in one PUT.
	BatchRoom(pool model.PoolRef, machines []model.BatchMachine) int
	// PutMachines sends one PUT. An error applies to every machine in it.
	PutMachines(ctx context.Context, pool model.PoolRef, batch model.MachineBatch) (model.BatchResult, error)

	PutPublicIP(ctx context.Context, vm model.NewVM) (model.Receipt, error)
	PutNIC(ctx context.Context, vm model.NewVM) (model.Receipt, error)
	// PutVM only creates: if the VM exists, the fault is a conflict.
	PutVM(ctx context.Context, vm model.NewVM) (model.Receipt, error)

	Sizes(ctx context.Context, region model.Region) ([]model.Size, error)
	Quotas(ctx context.Context, region model.Region) ([]model.Quota, error)
	// SpotEvictionRates gives bands of percentages, such as 5-10, by size in lower case. Resource Graph alone has them.
	SpotEvictionRates(ctx context.Context, location string, sizes []string) (map[string]string, error)
	SubnetUsage(ctx context.Context, subnet model.ID) (model.SubnetUsage, error)
	// NodeSubnet is the subnet that AKS made for a cluster that was given none.
	NodeSubnet(ctx context.Context, cluster *model.AKSCluster) (model.ID, error)
	UpgradeProfile(ctx context.Context, pool model.PoolRef) (model.UpgradeProfile, error)
	// ImageVersions lists the versions of a gallery or marketplace image that may count as latest, oldest first.
	ImageVersions(ctx context.Context, region model.Region, family model.Image) ([]model.Image, error)
	Maintenance(ctx context.Context, cluster model.ID) ([]maintenance.Schedule, error)
}

// AgentPools creates and deletes whole AKS agent pools.
type AgentPools interface {
	// ReadAgentPool reads an agent pool without its machines.
	ReadAgentPool(ctx context.Context, pool model.PoolRef) (*model.AgentPool, error)
	// CopyPool only creates: if a pool has the name, or the original has changed, the fault is a conflict.
	CopyPool(ctx context.Context, from model.PoolRef, to model.PoolCopy) (model.Receipt, error)
	// DeletePool deletes the pool that passed the gate, with If-Match. Already gone is no error.
	DeletePool(ctx context.Context, pass gate.PoolPass) (model.Receipt, error)
	// Allowed reports whether the login's roles grant an action at a scope.
	Allowed(ctx context.Context, scope model.ID, action string) (bool, error)
}

// Parts reads and deletes single resources.
type Parts interface {
	// ReadVM reads a VM or a scale set instance, with its instance view.
	ReadVM(ctx context.Context, id model.ID) (*model.VM, error)
	// WithAddresses returns copies of the VMs with their private addresses, which later reads of them carry too.
	WithAddresses(ctx context.Context, vms []*model.VM) ([]*model.VM, error)
	ReadNIC(ctx context.Context, id model.ID) (*model.NIC, error)
	ReadDisk(ctx context.Context, id model.ID) (*model.Disk, error)
	ReadPublicIP(ctx context.Context, id model.ID) (*model.PublicIP, error)
	// ListGroup lists a group's VMs (without their power state), NICs, disks or public IPs,
	// as resourceType says. It fails rather than answer in part.
	ListGroup(ctx context.Context, group model.ID, resourceType string) (model.Resources, error)
	// CreationTimes gives ARM's creation time for the resources of a group, by ID.Key.
	CreationTimes(ctx context.Context, group model.ID) (map[model.ID]time.Time, error)
	// Locks lists the locks on a group, above it and within it.
	Locks(ctx context.Context, group model.ID) ([]model.Lock, error)
	// DeleteVM deletes the one VM, of no pool, that passed the gate. Already gone is no error.
	DeleteVM(ctx context.Context, pass gate.Pass) (model.Receipt, error)
	// Delete deletes a NIC, disk or public IP, if it still has the ETag where one is
	// given and its type takes one. Already gone is no error.
	Delete(ctx context.Context, id model.ID, etag string) (model.Receipt, error)
}
