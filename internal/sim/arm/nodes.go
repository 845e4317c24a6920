package arm

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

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
	// Evict returns once a Node's pods have been evicted and are gone.
	Evict(ctx context.Context, node string, timeout time.Duration) error
}

// Host is a booted machine, as its kubelet presents it.
type Host struct {
	Node, ProviderID, IP, Version   string
	Labels, Annotations             map[string]string
	Taints                          []string
	Cores, MemoryGiB, GPUs, MaxPods int
	// NeedsToken hosts are let in only if Token is a live bootstrap token.
	NeedsToken bool
	Token      string
	// Claim is set if Karpenter holds a NodeClaim for it.
	Claim      *Claim
	ReadyDelay time.Duration
	// Since and DownSince backdate a host that the scenario starts with.
	Since, DownSince time.Time
}

// Claim describes a Karpenter NodeClaim.
type Claim struct {
	Name, Pool, ImageID string
	Drifted             bool
}

type cluster struct {
	scenario.Cluster
	doc   *managedCluster // Nil if self-managed.
	fqdn  string
	pools []*pool
	// seeded are the hosts that the scenario starts with.
	seeded []Host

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
	vm.hasNode = true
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

func (vm *virtualMachine) providerID() string {
	return "azure://" + strings.Replace(vm.ID, "/"+vm.group+"/", "/"+strings.ToLower(vm.group)+"/", 1)
}

func (c *Cloud) privateIP(vm *virtualMachine) string {
	if nic := find[*networkInterface](c, vm.Properties.NetworkProfile.NetworkInterfaces[0].ID); nic != nil && len(nic.leases) > 0 {
		return nic.leases[0].ip
	}
	return ""
}

func labelValue(text string) string {
	text = strings.NewReplacer("(", "-", ")", "-").Replace(text)
	return strings.TrimRight(text[:min(len(text), 63)], "-_.")
}

func (c *Cloud) host(vm *virtualMachine) Host {
	s, k := vm.offer.size, vm.kubelet
	zone := "0"
	if vm.zone() != "" {
		zone = vm.Location + "-" + vm.zone()
	}
	host := Host{
		Node: vm.node, ProviderID: vm.providerID(), IP: c.privateIP(vm), Version: "v" + k.version, Taints: slices.Clone(k.taints),
		Cores: s.cores, MemoryGiB: s.memoryGiB, GPUs: s.gpus, MaxPods: cmp.Or(k.maxPods, 110),
		NeedsToken: k.needsToken, Token: k.token, Annotations: map[string]string{},
		Labels: merged(map[string]string{
			"kubernetes.io/hostname": labelValue(vm.node), "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
			"node.kubernetes.io/instance-type": s.name, "topology.kubernetes.io/region": vm.Location, "topology.kubernetes.io/zone": zone,
		}, k.labels),
	}
	if vm.noGPUs {
		host.GPUs = 0
	}
	if vm.pool != nil {
		host.ReadyDelay = vm.pool.Boot.Ready
		vm.pool.mark(vm, &host)
	}
	return host
}

// mark adds what the pool's owner puts on a Node.
func (p *pool) mark(vm *virtualMachine, host *Host) {
	labels := host.Labels
	if p.runsAKSImage() || p.Owner == scenario.FlexNodes {
		labels[aksLabel+"cluster"], labels[aksLabel+"role"], labels[aksLabel+"mode"] = labelValue(p.cluster.NodeResourceGroup), "agent", strings.ToLower(p.mode())
	}
	if p.agent != nil {
		labels["agentpool"] = p.Name
	}
	if !vm.kubelet.needsToken { // A VM that joins by itself has only the labels in its user data.
		labels[p.label()] = p.Name
	}
	if p.Kind.AKS() {
		labels[aksLabel+"node-image-version"], labels[aksLabel+"priority"] = aksImagePrefix+vm.imageVersion(), "regular"
		if vm.offer.spot {
			labels[aksLabel+"priority"], labels[aksLabel+"scalesetpriority"] = "spot", "spot"
			host.Taints = append(host.Taints, aksLabel+"scalesetpriority=spot:NoSchedule")
		}
	}
	switch {
	case p.Kind == scenario.Karpenter:
		labels["karpenter.sh/capacity-type"] = "on-demand"
		labels["karpenter.sh/registered"], labels["karpenter.sh/initialized"] = "true", "true"
		if vm.offer.spot {
			labels["karpenter.sh/capacity-type"] = "spot"
		}
		host.Claim = &Claim{
			Name: strings.TrimPrefix(vm.Name, "aks-"), Pool: p.Name, Drifted: vm.imageVersion() != p.image.latest(),
			ImageID: strings.NewReplacer("/Images/", "/images/", "/Versions/", "/versions/").Replace(vm.Properties.StorageProfile.ImageReference.CommunityGalleryImageID),
		}
	case p.Owner == scenario.ClusterAPI:
		host.Annotations = map[string]string{
			"cluster.x-k8s.io/machine": vm.Name, "cluster.x-k8s.io/cluster-name": p.cluster.Name,
			"cluster.x-k8s.io/owner-kind": "MachineSet", "cluster.x-k8s.io/owner-name": p.Name,
		}
	case p.Owner == scenario.Gardener:
		labels["node.gardener.cloud/machine-name"] = labelValue(vm.Name)
	case p.Owner == scenario.FlexNodes:
		labels[aksLabel+"nodepool-type"], labels[aksLabel+"managed"] = "FlexNodes", "false"
		host.ProviderID = "azure-flex://" + vm.ID
	}
}

func (p *pool) mode() string {
	if p.System {
		return "System"
	}
	return "User"
}

// NodeSelector returns the label that tells a pool's Nodes from others.
func (c *Cloud) NodeSelector(poolName string) map[string]string {
	p := c.pool(poolName) // The list of pools never changes.
	return map[string]string{p.label(): p.Name}
}

func (p *pool) label() string {
	switch {
	case p.agent != nil:
		return aksLabel + "agentpool"
	case p.Kind == scenario.Karpenter:
		return "karpenter.sh/nodepool"
	case p.Owner == scenario.Gardener:
		return "worker.gardener.cloud/pool"
	case p.Kind == scenario.Foreign:
		return "sim.fleettui.dev/pool"
	}
	return "fleettui.io/pool"
}
