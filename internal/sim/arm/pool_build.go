package arm

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

func (p *pool) profile(imageVersion string, spot bool) vmProfile {
	var profile vmProfile
	profile.StorageProfile.ImageReference = p.image.reference(imageVersion)
	profile.StorageProfile.OSDisk = attachedDisk{OSType: "Linux", CreateOption: "FromImage", Caching: "ReadOnly", DiskSizeGB: 128}
	if p.EphemeralOSDisk {
		profile.StorageProfile.OSDisk.DiffDiskSettings = []byte(`{"option":"Local"}`)
	}
	profile.OSProfile.AdminUsername = "azureuser"
	profile.OSProfile.LinuxConfiguration.DisablePasswordAuthentication = true
	if spot {
		profile.Priority, profile.EvictionPolicy = "Spot", "Delete"
	}
	return profile
}

// blueprint is a VM that a pool's owner is about to make.
type blueprint struct {
	name, nicName, diskName string
	tags, nicTags           map[string]string
	offer                   offering
	subnet                  *subnet
	profile                 vmProfile
	kubelet                 kubeletSettings
	created                 time.Time
}

// build adds a standalone VM with its NIC and disk, which go when it does.
func (c *Cloud) build(p *pool, b blueprint) *virtualMachine {
	id := resourceID(p.Subscription, p.group, typeVM, b.name)
	b.profile.OSProfile.ComputerName = cmp.Or(b.profile.OSProfile.ComputerName, strings.ReplaceAll(b.name, "_", "-"))
	b.profile.StorageProfile.OSDisk.Name, b.profile.StorageProfile.OSDisk.DeleteOption = b.diskName, cascade
	vm := c.assemble(p, id, resourceID(p.Subscription, p.group, typeNIC, cmp.Or(b.nicName, b.name+"-nic")), b)
	if p.set != nil {
		vm.Properties.VirtualMachineScaleSet = &reference{p.set.ID}
	}
	c.addVM(vm)
	return vm
}

func (c *Cloud) assemble(p *pool, id, nicID string, b blueprint) *virtualMachine {
	vm := &virtualMachine{envelope: newEnvelope(id, p.Location, b.created), life: life{cluster: p.cluster, pool: p, offer: b.offer, kubelet: b.kubelet}}
	vm.Tags, vm.Properties.vmProfile = b.tags, b.profile
	if b.offer.zone != "" {
		vm.Zones = []string{b.offer.zone}
	}
	nic := c.newNIC(nicID, b.subnet, p.addressesPerNode(b.kubelet.maxPods), b.nicTags, b.created)
	for i := 0; p.podSubnet != nil && i < podBlock; i++ {
		nic.lease(p.podSubnet, fmt.Sprint(nic.ID, "/ipConfigurations/pod", i))
	}
	vm.Properties.NetworkProfile.NetworkInterfaces = []nicReference{{ID: nic.ID, Properties: attachment{Primary: true, DeleteOption: cascade}}}
	return vm
}

// buildMember adds a VM named and tagged as the pool's owner would have it. It has yet to boot.
func (c *Cloud) buildMember(p *pool, s size, zone string, created time.Time) *virtualMachine {
	b := blueprint{
		offer: p.offering(s, zone), subnet: p.subnet, profile: p.profile(p.imageVersion, p.Spot), created: created,
		kubelet: kubeletSettings{version: p.version, labels: merged(p.Labels), taints: p.Taints, maxPods: p.MaxPods},
	}
	cluster := strings.ToLower(p.cluster.Name)
	var marks map[string]string
	switch {
	case p.set != nil:
		return c.buildInstance(p, b)
	case p.Kind == scenario.AKSVMs:
		b.name = fmt.Sprintf("aks-%s-%s-vms%d", p.Name, p.suffix, p.serial)
		marks = map[string]string{"aks-managed-poolName": p.Name, "aks-managed-agentpool-type": "VirtualMachines"}
		p.serial++
	case p.Kind == scenario.Karpenter:
		b.name = c.freeName(p, "aks-"+p.Name)
		b.nicName, b.diskName, marks = b.name, b.name, karpenterTags(p.cluster.Name, p.Name)
	case p.Kind == scenario.VMs:
		b.name, marks = c.freeName(p, p.Name), map[string]string{tagCluster: p.cluster.Name, tagPool: p.Name}
	case p.Owner == scenario.ClusterAPI:
		b.name = c.freeName(p, cluster+"-"+p.Name)
		b.diskName = b.name + "_OSDisk"
		marks = map[string]string{"sigs.k8s.io_cluster-api-provider-azure_cluster_" + p.cluster.Name: "owned", "sigs.k8s.io_cluster-api-provider-azure_role": "node"}
	case p.Owner == scenario.Gardener:
		b.name = c.freeName(p, "shoot--"+cluster+"-"+p.Name)
		b.diskName = b.name + "-os-disk"
		marks = map[string]string{"kubernetes.io-cluster-shoot--" + cluster: "1", "kubernetes.io-role-node": "1"}
	default:
		b.name = c.freeName(p, p.Name)
	}
	b.tags, b.nicTags = merged(p.Tags, marks), merged(p.Tags, marks)
	return c.build(p, b)
}

func karpenterTags(cluster, pool string) map[string]string {
	return map[string]string{"karpenter.sh_nodepool": pool, "karpenter.azure.com_cluster": cluster, "compute.aks.billing": "linux"}
}

// freeName returns a random name that none of the pool's group's VMs has.
func (c *Cloud) freeName(p *pool, prefix string) string {
	for {
		name := prefix + "-" + randomLetters(p.names, 5)
		if find[resource](c, resourceID(p.Subscription, p.group, typeVM, name)) == nil {
			return name
		}
	}
}

// buildInstance adds a VM from the scale set's model.
func (c *Cloud) buildInstance(p *pool, b blueprint) *virtualMachine {
	set := p.set
	b.tags, b.profile = merged(set.Tags), set.Properties.VirtualMachineProfile.vmProfile
	_, b.profile.StorageProfile.ImageReference.ExactVersion, _ = c.resolveImage(b.profile.StorageProfile.ImageReference) // Checked when the model was set.
	b.kubelet = readUserData(b.profile, b.kubelet)
	b.profile.OSProfile.ComputerNamePrefix = ""
	if p.Flexible {
		b.name, b.nicTags = fmt.Sprintf("%s_%08x", set.Name, p.names.Uint32()), merged(set.Tags)
		b.profile.OSProfile.ComputerName = set.Name + strings.ToUpper(randomLetters(p.names, 6))
		return c.build(p, b)
	}

	if p.ReuseIDs {
		set.nextID = 0
	}
	id := func() string { return set.ID + "/virtualMachines/" + strconv.Itoa(set.nextID) }
	for find[resource](c, id()) != nil {
		set.nextID++
	}
	b.profile.OSProfile.ComputerName = fmt.Sprintf("%s%06s", set.Name, strconv.FormatInt(int64(set.nextID), 36))
	vm := c.assemble(p, id(), id()+"/networkInterfaces/"+set.Name, b)
	vm.InstanceID, vm.SKU, vm.model = vm.Name, sku{Name: b.offer.size.name, Tier: "Standard"}, set.model
	vm.Name = set.Name + "_" + vm.InstanceID
	vm.Properties.NetworkProfile.NetworkInterfaces[0].Properties = attachment{}
	vm.Properties.NetworkProfileConfiguration = &set.Properties.VirtualMachineProfile.NetworkProfile
	set.nextID++
	c.addVM(vm)
	return vm
}
