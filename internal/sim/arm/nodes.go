package arm

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const aksLabel = "kubernetes.azure.com/"

// Kubernetes is a cluster as the machines under it, and AKS, act on it.
// The calls for one Node come in order; each but Evict should persist until it has had its effect.
type Kubernetes interface {
	// Register creates the host's Node, in place of any other of that name. It reports whether the host was let in.
	Register(ctx context.Context, host Host) bool
	// Halt makes a Node NotReady.
	Halt(ctx context.Context, node string)
	Remove(ctx context.Context, node string)
	Cordon(ctx context.Context, node string, cordoned bool)
	// Mark sets labels and annotations; an empty value removes one.
	Mark(ctx context.Context, node string, labels, annotations map[string]string)
	Event(ctx context.Context, node, reason, message string)
	// Upgraded says that the control plane now runs that version.
	Upgraded(ctx context.Context, version string)
	// Evict returns once a Node's pods have been evicted and are gone.
	Evict(ctx context.Context, node string, timeout time.Duration) error
}

type cluster struct {
	scenario.Cluster
	doc   *managedCluster // Nil if self-managed.
	fqdn  string
	pools []*pool
	// apiServer is set when a real API server is reached through AKS.
	apiServer *rest.Config
	// seeded are the hosts that the scenario starts with.
	seeded []Host

	operations []*operation
	active     *operation
	cancel     context.CancelFunc
	reimages   int // By AKS, in upgrades.

	kube    Kubernetes // Nil if the cluster is seen from Azure alone.
	backlog []func()
	busy    bool
}

func (c *Cloud) cluster(name string) *cluster {
	for _, cl := range c.clusters {
		if cl.Name == name {
			return cl
		}
	}
	return nil
}

// Connect attaches one of the scenario's clusters to its Kubernetes side, and returns the hosts it must start with.
func (c *Cloud) Connect(clusterName string, kube Kubernetes) []Host {
	return locked(c, func() []Host {
		cl := c.cluster(clusterName)
		cl.kube = kube
		return cl.seeded
	})
}

// FQDN returns the host name of the API server of one of the scenario's clusters.
func (c *Cloud) FQDN(clusterName string) string { return c.cluster(clusterName).fqdn }

// tell queues a call to a cluster's Kubernetes side, and reports whether it has one.
func (c *Cloud) tell(cl *cluster, call func(Kubernetes)) bool {
	if cl == nil || cl.kube == nil {
		return false
	}
	cl.backlog = append(cl.backlog, func() { call(cl.kube) })
	if cl.busy {
		return true
	}
	cl.busy = true
	c.spawn(func() {
		for calls := cl.takeBacklog(c); len(calls) > 0; calls = cl.takeBacklog(c) {
			for _, next := range calls {
				next()
			}
		}
	})
	return true
}

func (cl *cluster) takeBacklog(c *Cloud) (calls []func()) {
	c.update(func() { calls, cl.backlog, cl.busy = cl.backlog, nil, len(cl.backlog) > 0 })
	return calls
}

// join registers a running VM's Node.
func (c *Cloud) join(vm *virtualMachine) {
	if vm.cluster == nil {
		return
	}
	host, epoch := c.host(vm), vm.epoch
	vm.hasNode, vm.keepsNode = true, false
	settle := func(admitted bool) {
		vm.hasNode = admitted
		vm.joined = admitted && vm.epoch == epoch
		c.notice(vm)
	}
	if !c.tell(vm.cluster, func(k Kubernetes) {
		admitted := k.Register(c.ctx, host)
		c.update(func() { settle(admitted) })
	}) {
		settle(true)
	}
}

func (c *Cloud) halt(vm *virtualMachine) {
	vm.joined = false
	if vm.hasNode {
		c.tell(vm.cluster, func(k Kubernetes) { k.Halt(c.ctx, vm.node) })
	}
}

// leave ends the Node of a deleted VM. AKS's cloud provider removes the Nodes it manages; others linger.
func (c *Cloud) leave(vm *virtualMachine) {
	if vm.hasNode && vm.pool != nil && vm.pool.runsAKSImage() {
		c.tell(vm.cluster, func(k Kubernetes) { k.Remove(c.ctx, vm.node) })
		return
	}
	c.halt(vm)
}
