// Package modeltest builds fleets for tests and benchmarks. They go through a
// real Store, so they are joined as a live fleet is.
package modeltest

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// What every fleet has in common.
const (
	Subscription             = "11111111-2222-3333-4444-555555555555"
	Region                   = "eastus2"
	Version                  = "1.33.5"
	OldImage     model.Image = "AKSUbuntu-2204gen2containerd-202610.06.0"
	NewImage     model.Image = "AKSUbuntu-2204gen2containerd-202612.08.0"
)

// Fleet is the truth about some clusters. Change it at will, then call Store.
type Fleet struct {
	Now      time.Time // ages are counted back from it
	Clusters []*Cluster
	Capacity model.Capacity
	Orphans  []*model.Orphan
	SetAside []model.SetAside

	turn int // of Churn
}

// Cluster is an AKS cluster with its context.
type Cluster struct {
	Context  string // "" to be seen from Azure alone
	AKS      *model.AKSCluster
	Spec     model.ClusterSpec
	Sets     []*model.ScaleSet
	Machines []*Machine
	Budgets  []*model.PDB
	Leases   []model.Lease
	Subnet   model.ID

	now time.Time
}

// Machine holds the parts of one machine. Set one to nil to take it away.
type Machine struct {
	Pool  string
	VM    *model.VM
	NIC   *model.NIC
	AKS   *model.AKSMachine
	Node  *model.Node
	Claim *model.NodeClaim
	Load  model.Load
}

// AddCluster adds a cluster with no pools, and a context of the same name.
func (f *Fleet) AddCluster(name string) *Cluster {
	group := model.GroupID(Subscription, "rg-"+name)
	c := &Cluster{
		Context: name, Spec: model.ClusterSpec{Name: name}, now: f.Now,
		Subnet: group + model.ID("/providers/Microsoft.Network/virtualNetworks/"+name+"/subnets/nodes"),
		AKS: &model.AKSCluster{
			ID: group + model.ID("/providers/Microsoft.ContainerService/managedClusters/"+name), Name: name, Location: Region,
			NodeResourceGroup: "MC_rg-" + name + "_" + name + "_" + Region, Hosts: []string{name + ".example.test"},
			Version: Version, State: model.StateSucceeded,
		},
	}
	f.Clusters = append(f.Clusters, c)
	return c
}

// AddPool adds a pool of running machines on NewImage, marked as its kind's
// owner marks them. A foreign pool is Cluster API's.
func (c *Cluster) AddPool(name string, kind model.PoolKind, count int) []*Machine {
	agent := model.AgentPool{
		Name: name, Type: model.AgentVMs, Mode: model.ModeUser, State: model.StateSucceeded,
		Count: count, Size: size, Version: Version, Image: NewImage, Subnet: c.Subnet,
	}
	spec := model.PoolSpec{Name: name, Kind: kind, Template: model.Template{Sizes: []string{size}}}
	group, set := c.AKS.NodeGroup(), model.ID("")
	if kind == model.KindVMs || kind == model.KindScaleSet || kind == model.KindForeign {
		group = model.GroupID(Subscription, "rg-"+c.AKS.Name)
	}
	switch kind {
	case model.KindAKSScaleSet:
		agent.Type = model.AgentScaleSet
		set = c.addSet(group, "aks-"+name+"-"+digits+"-vmss", count, model.Tags{"aks-managed-poolName": name})
	case model.KindAKSMachines:
		agent = model.AgentPool{Name: name, Type: model.AgentVMs, Mode: model.ModeMachines, State: model.StateSucceeded, Subnet: c.Subnet}
	case model.KindVMs:
		spec.Group, spec.Template.Image = group, galleryImage
		spec.Template.Regions = []model.RegionSubnet{{Region: Region, Subnet: c.Subnet}}
	case model.KindScaleSet:
		set = c.addSet(group, name, count, nil)
		spec.ScaleSet, spec.Template = set, model.Template{}
	}
	if kind.Has(model.MadeByAKS) {
		c.AKS.Pools = append(c.AKS.Pools, agent)
	}
	if kind.Has(model.Declared) {
		c.Spec.Pools = append(c.Spec.Pools, spec)
	}
	machines := make([]*Machine, count)
	for i := range machines {
		machines[i] = c.newMachine(name, kind, group, set, i)
	}
	c.Machines = append(c.Machines, machines...)
	return machines
}

const (
	size                     = "Standard_D16s_v5"
	digits                   = "31415926"
	galleryImage model.Image = "/subscriptions/" + Subscription + "/resourceGroups/images/providers/Microsoft.Compute/galleries/g/images/node/versions/1.4.0"
)

func (c *Cluster) addSet(group model.ID, name string, count int, tags model.Tags) model.ID {
	id := group + model.ID("/providers/Microsoft.Compute/virtualMachineScaleSets/"+name)
	c.Sets = append(c.Sets, &model.ScaleSet{
		Resource: model.Resource{ID: id, Name: name, Location: Region, State: model.StateSucceeded, Tags: tags},
		Capacity: count, Size: size, Subnet: c.Subnet,
	})
	return id
}

// suffix looks random and is the same on every run.
func suffix(n int) string {
	const span = 36 * 36 * 36 * 36 * 36
	return strconv.FormatInt(span+int64(n+1)*16_777_619%span, 36)[1:]
}

func (c *Cluster) newMachine(pool string, kind model.PoolKind, group, set model.ID, i int) *Machine {
	serial := len(c.Machines) + i
	short, zone := pool+"-"+suffix(serial+1000*len(c.AKS.Name)), strconv.Itoa(1+i%3)
	created := c.now.Add(-time.Duration(3+serial%40) * 24 * time.Hour).Add(-time.Duration(serial) * time.Minute)
	m := &Machine{Pool: pool}
	name, image, tags, annotations := short, NewImage, model.Tags{"env": "prod"}, map[string]string{}
	labels := map[string]string{
		"kubernetes.io/os": "linux", "node.kubernetes.io/instance-type": size, "team": []string{"data", "web"}[i%2],
		"topology.kubernetes.io/region": Region, "topology.kubernetes.io/zone": Region + "-" + zone,
	}
	switch kind {
	case model.KindAKSScaleSet, model.KindScaleSet:
		name = set.Name() + fmt.Sprintf("%06s", strconv.FormatInt(int64(i), 36))
	case model.KindAKSVMs:
		name = fmt.Sprintf("aks-%s-%s-vms%d", pool, digits, i)
		tags["aks-managed-poolName"], tags["aks-managed-agentpool-type"] = pool, model.AgentVMs
	case model.KindAKSMachines:
		name = "aks-" + short + "-" + digits + "-vm"
	case model.KindVMs:
		tags[model.TagCluster], tags[model.TagPool], labels[model.LabelPool] = c.AKS.Name, pool, pool
	case model.KindKarpenter:
		name, tags["karpenter.sh_nodepool"], labels[model.LabelNodePool] = "aks-"+short, pool, pool
	case model.KindForeign:
		tags["sigs.k8s.io_cluster-api-provider-azure_cluster_"+c.AKS.Name] = "owned"
		annotations["cluster.x-k8s.io/machine"], annotations["cluster.x-k8s.io/owner-name"] = name, pool
	}
	if group == c.AKS.NodeGroup() {
		labels[model.LabelImage] = string(image)
	} else {
		image = galleryImage
	}
	if kind.Has(model.MadeByAKS) {
		labels[model.LabelAgentPool] = pool
	}

	id, vmName := group+model.ID("/providers/Microsoft.Compute/virtualMachines/"+name), name
	if set != "" {
		id, vmName = set+model.ID("/virtualMachines/"+strconv.Itoa(i)), set.Name()+"_"+strconv.Itoa(i)
	}
	address := fmt.Sprintf("10.0.%d.%d", serial/250, 4+serial%250)
	m.VM = &model.VM{
		Resource: model.Resource{ID: id, Name: vmName, Location: Region, State: model.StateSucceeded, Created: created, Tags: tags},
		UID:      "vm-" + c.AKS.Name + "-" + short, ComputerName: name, ScaleSet: set, Size: size, Zone: zone, Image: image, Power: model.PowerRunning,
	}
	if set == "" {
		nic := group + model.ID("/providers/Microsoft.Network/networkInterfaces/"+name+"-nic")
		m.VM.NICs = []model.ID{nic}
		m.NIC = &model.NIC{Resource: model.Resource{ID: nic, Name: nic.Name(), Location: Region}, VM: id, Subnet: c.Subnet, Addresses: []string{address}}
	}
	m.Node = &model.Node{
		Name: name, UID: "node-" + c.AKS.Name + "-" + short, Created: created.Add(2 * time.Minute), Labels: labels, Annotations: annotations,
		ProviderID:  "azure://" + strings.Replace(string(id), id.Group(), strings.ToLower(id.Group()), 1),
		Conditions:  []model.Condition{{Type: "Ready", Status: "True", Reason: "KubeletReady", Since: created.Add(3 * time.Minute)}},
		Allocatable: model.Amounts{MilliCPU: 16_000, Memory: 64 << 30}, MaxPods: 110, Version: Version, OSImage: "Ubuntu 22.04.5 LTS", Address: address,
	}
	m.Load = loadOf(serial)
	switch kind {
	case model.KindAKSMachines:
		m.AKS = &model.AKSMachine{
			ID: c.AKS.ID + model.ID("/agentPools/"+pool+"/machines/"+short[len(pool)+1:]), Name: short[len(pool)+1:], VM: id, NodeName: name,
			Size: size, Zone: zone, Image: image, Version: Version, State: model.StateSucceeded, Created: created,
		}
	case model.KindKarpenter:
		m.Claim = &model.NodeClaim{Name: short, UID: "claim-" + short, Pool: pool, NodeName: name, ProviderID: m.Node.ProviderID, Created: created, Ready: true}
	}
	return m
}

func loadOf(n int) model.Load {
	return model.Load{Pods: 4 + n*7%40, Requests: model.Amounts{MilliCPU: int64(1000 + n*3700%14_500), Memory: int64(4+n*11%52) << 30}}
}

// SetImage changes the image in each part that names it.
func (m *Machine) SetImage(image model.Image) {
	m.VM.Image, m.Node.Labels[model.LabelImage] = image, string(image)
	if m.AKS != nil {
		m.AKS.Image = image
	}
}

// Halt makes the Node as it is once its kubelet has been silent since a time.
func (m *Machine) Halt(since time.Time) {
	m.Node.Conditions = []model.Condition{{Type: "Ready", Status: "Unknown", Reason: "NodeStatusUnknown", Message: "Kubelet stopped posting node status.", Since: since}}
}
