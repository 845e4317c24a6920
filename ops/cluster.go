package ops

import (
	"context"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
)

// Cluster is one API server, fixed for the life of the value whatever happens
// to the kubeconfig.
//
// Each call is sent once, with a time limit, and errors are *model.Fault.
// Reads go to the API server, except those of Cache.
type Cluster interface {
	// Identity names the user that the API server sees.
	Identity(ctx context.Context) (string, error)
	Ping(ctx context.Context) error

	APIServer
	Authorizer
	Cache
	Nodes
	Records
	Provisioners

	ListPodsOn(ctx context.Context, node string) ([]*model.Pod, error)
	// PendingPods lists the pods that wait for a node. It may answer from a watch.
	PendingPods(ctx context.Context) ([]*model.PendingPod, error)
	FindPods(ctx context.Context, query model.PodQuery) ([]*model.Pod, error)
	// Evict asks once, with the pod's UID as a precondition. A negative grace is the pod's own.
	// A pod that is gone, or replaced under its name, is not found.
	Evict(ctx context.Context, pod *model.Pod, graceSeconds int) error
	// DeletePod is Evict without regard for budgets.
	DeletePod(ctx context.Context, pod *model.Pod, graceSeconds int) error
	ListBudgets(ctx context.Context) ([]*model.PDB, error)
	ListDaemonSets(ctx context.Context) ([]*model.DaemonSet, error)
	ListServices(ctx context.Context) ([]model.Service, error)
	ListVolumes(ctx context.Context) ([]*model.Volume, error)

	JoinInfo(ctx context.Context) (model.JoinInfo, error)
	// EnsureToken stores the token, and returns the one that the cluster then holds under
	// its ID: an earlier one if there is one.
	EnsureToken(ctx context.Context, token model.BootstrapToken) (model.BootstrapToken, error)
	// DeleteToken deletes a token. Already gone is no error.
	DeleteToken(ctx context.Context, id string) error
}

// Cache is the watched state of a cluster. It may lag, so it wakes jobs and
// paces them, and a direct read confirms what cannot be undone.
type Cache interface {
	// Watch keeps nodes, pods, budgets and volume attachments watched until ctx ends. It returns
	// once they are synced, or with the fault that prevents it. The channel holds a value
	// whenever something has changed since it was last emptied.
	Watch(ctx context.Context) (<-chan struct{}, error)
	// WatchNodes is Watch for nodes and budgets alone. It makes no pod known.
	WatchNodes(ctx context.Context) error
	// PodsWatched reports whether the pods are synced already, so that Watch has none to list.
	PodsWatched() bool

	// WatchFault is why the cache has stopped following the cluster while a Watch is held, or nil.
	WatchFault() error
	CachedNodes() []*model.Node
	CachedNode(name string) *model.Node
	CachedPodsOn(node string) []*model.Pod
	CachedPodsIn(namespace string) []*model.Pod
	CachedLoad(node string) model.Load
	CachedBudgets(namespace string) []*model.PDB
	// CachedAttachments fails if they could not be watched, which does not fail Watch.
	CachedAttachments(volume string) ([]model.Attachment, error)
}

// Nodes reads and changes Nodes.
type Nodes interface {
	ListNodes(ctx context.Context) ([]*model.Node, error)
	ReadNode(ctx context.Context, name string) (*model.Node, error)
	// EditNode reads the Node, calls edit, and patches what changed at that resource version,
	// starting over on a conflict. No change sends no write. A Node of another UID is not found;
	// an empty uid takes any.
	EditNode(ctx context.Context, name, uid string, edit func(*model.NodeEdit)) error
	// DeleteNode deletes the Node with that UID. Already gone is no error.
	DeleteNode(ctx context.Context, name, uid string) error
	// NodeEvents lists the events of one Node, or of all when name is "", oldest first.
	NodeEvents(ctx context.Context, name string) ([]model.Event, error)
}

// Records keeps the Leases and goal records that operators share.
type Records interface {
	ListLeases(ctx context.Context) ([]model.Lease, error)
	// ReadLease reads one Lease, and needs no right to list. It is zero if no job has held it.
	ReadLease(ctx context.Context, name string) (model.Lease, error)
	// HoldLease takes or renews the Lease if it is absent, or Yields.
	// It returns the Lease as it then stands, so another Job or Runner in it means another holder.
	// Its Acquired changes only when it is taken, and not when it is renewed.
	HoldLease(ctx context.Context, lease model.Lease) (model.Lease, error)
	// ReleaseLease deletes the Lease if that run holds it.
	ReleaseLease(ctx context.Context, lease model.Lease) error
	// ReadGoal returns an empty record if the pool has none.
	ReadGoal(ctx context.Context, pool string) (*model.GoalRecord, error)
	// EditGoal changes the record, starting over on a conflict.
	EditGoal(ctx context.Context, pool string, edit func(*model.GoalRecord)) error
}

// Provisioners reads other provisioners' claims. A cluster without their API has none.
type Provisioners interface {
	ListNodeClaims(ctx context.Context) ([]*model.NodeClaim, error)
	ReadNodePool(ctx context.Context, name string) (*model.NodePool, error)
	// DeleteNodeClaims deletes the claims of the machines that passed the gate. Already gone is no error.
	DeleteNodeClaims(ctx context.Context, pass gate.Pass) error
	// ListManagedMachines lists the Cluster API and Gardener Machines of a management cluster.
	// It is not found if the cluster serves neither API.
	ListManagedMachines(ctx context.Context) ([]model.ManagedMachine, error)
}
