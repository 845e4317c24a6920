package arm

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// Host is a booted machine, as its kubelet presents it.
type Host struct {
	Node, ProviderID, IP, Version   string
	SystemUUID, BootID              string
	Labels, Annotations             map[string]string
	Taints                          []string
	Cores, MemoryGiB, GPUs, MaxPods int
	// NeedsToken hosts are let in only if Token is a live bootstrap token.
	NeedsToken bool
	Token      string
	// KeepsNode hosts take over the Node of their name, as a kubelet does after a reboot.
	KeepsNode bool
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
		Node: vm.node, ProviderID: vm.providerID(), SystemUUID: vm.systemUUID(), IP: c.privateIP(vm), Version: "v" + k.version, Taints: slices.Clone(k.taints),
		Cores: s.cores, MemoryGiB: s.memoryGiB, GPUs: s.gpus, MaxPods: cmp.Or(k.maxPods, 110),
		NeedsToken: k.needsToken && !vm.keepsCertificate, Token: k.token, BootID: vm.bootID(), KeepsNode: vm.keepsNode, Annotations: map[string]string{},
		Labels: merged(map[string]string{
			"kubernetes.io/hostname": labelValue(vm.node), "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
			"node.kubernetes.io/instance-type": s.name, "topology.kubernetes.io/region": vm.Location, "topology.kubernetes.io/zone": zone,
		}, k.labels),
	}
	if vm.identity().Address == scenario.None {
		host.IP = ""
	}
	if s.arm64() {
		host.Labels["kubernetes.io/arch"] = "arm64"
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
		if p.Nodes.ProviderID == "" {
			host.ProviderID = "azure-flex://" + vm.ID
		}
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
	p := locked(c, func() *pool { return c.pool(poolName) })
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
