package azure

import (
	"cmp"
	"encoding/json"
	"strings"
	"unique"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/model"
)

// sharing decodes once, for a whole pass, the tags and images that a pool's rows have in common.
type sharing struct {
	tags   map[string]model.Tags
	images map[imageKey]model.Image
}

type imageKey struct {
	reference string
	ours      bool
}

func newSharing() *sharing {
	return &sharing{tags: map[string]model.Tags{}, images: map[imageKey]model.Image{}}
}

func (s *sharing) tagsOf(encoded json.RawMessage) model.Tags {
	tags, seen := s.tags[string(encoded)]
	if !seen {
		var decoded map[string]*string
		_ = json.Unmarshal(encoded, &decoded) // the graph has null, {} or "" for none
		tags = tagsOf(decoded)
		s.tags[string(encoded)] = tags
	}
	return tags
}

func (s *sharing) imageOf(encoded json.RawMessage, tags model.Tags) model.Image {
	key := imageKey{string(encoded), tags[model.TagPool] != ""}
	image, seen := s.images[key]
	if !seen {
		var reference armcompute.ImageReference
		_ = json.Unmarshal(encoded, &reference) // a VM made from a disk has none
		image = imageOf(reference, tags)
		s.images[key] = image
	}
	return image
}

// common keeps one copy of a word that many rows hold.
func common(word string) string { return unique.Make(model.Clean(word)).Value() }

// row holds the columns that every feed projects.
type row struct {
	ID, Name, Location, State, Created string

	Tags json.RawMessage
}

func (r row) resource(shared *sharing) model.Resource {
	return model.Resource{
		ID: idOf(&r.ID), Name: text(&r.Name), Location: common(region(r.Location)), State: common(r.State),
		Created: parseTime(r.Created), Tags: shared.tagsOf(r.Tags),
	}
}

func decodeRows[Row, Resource any](page json.RawMessage, convert func(*Row) *Resource) ([]*Resource, error) {
	var rows []Row
	if err := json.Unmarshal(page, &rows); err != nil {
		return nil, classed(err)
	}
	resources := make([]*Resource, len(rows))
	for i := range rows {
		resources[i] = convert(&rows[i])
	}
	return resources, nil
}

func decodeClusters(page json.RawMessage, shared *sharing) (model.Resources, error) {
	var rows []struct {
		row
		NodeGroup, Fqdn, PrivateFqdn, PortalFqdn, WantedVersion, CurrentVersion string

		SupportPlan   aks.KubernetesSupportPlan
		NetworkPlugin aks.NetworkPlugin
		PluginMode    aks.NetworkPluginMode
		Power         *aks.PowerState
		Lockdown      *aks.ManagedClusterNodeResourceGroupProfile
		Channels      *aks.ManagedClusterAutoUpgradeProfile
		Pools         []map[string]json.RawMessage
	}
	if err := json.Unmarshal(page, &rows); err != nil {
		return model.Resources{}, classed(err)
	}
	var all model.Resources
	for _, r := range rows {
		cluster, err := clusterOf(&aks.ManagedCluster{ID: &r.ID, Name: &r.Name, Location: &r.Location, Properties: &aks.ManagedClusterProperties{
			ProvisioningState: &r.State, PowerState: r.Power, SupportPlan: &r.SupportPlan,
			NodeResourceGroup: &r.NodeGroup, NodeResourceGroupProfile: r.Lockdown,
			Fqdn: &r.Fqdn, PrivateFQDN: &r.PrivateFqdn, AzurePortalFQDN: &r.PortalFqdn,
			KubernetesVersion: &r.WantedVersion, CurrentKubernetesVersion: &r.CurrentVersion,
			NetworkProfile:     &aks.NetworkProfile{NetworkPlugin: &r.NetworkPlugin, NetworkPluginMode: &r.PluginMode},
			AutoUpgradeProfile: r.Channels, AgentPoolProfiles: poolProfiles(r.Pools),
		}})
		if err != nil {
			return model.Resources{}, err
		}
		cluster.Tags = shared.tagsOf(r.Tags)
		all.Clusters = append(all.Clusters, cluster)
	}
	return all, nil
}

// poolProfiles leaves out any field that the SDK cannot read. The graph holds a cluster in
// the form of whichever api-version it chose, and one odd field must not hide every cluster.
func poolProfiles(pools []map[string]json.RawMessage) []*aks.ManagedClusterAgentPoolProfile {
	profiles := make([]*aks.ManagedClusterAgentPoolProfile, len(pools))
	for i, fields := range pools {
		profiles[i] = &aks.ManagedClusterAgentPoolProfile{}
		for name, field := range fields {
			alone, _ := json.Marshal(map[string]json.RawMessage{name: field}) // it was decoded from JSON
			if with := *profiles[i]; with.UnmarshalJSON(alone) == nil {
				*profiles[i] = with
			}
		}
	}
	return profiles
}

func decodeVMs(page json.RawMessage, shared *sharing) (model.Resources, error) {
	type vmRow struct {
		row
		Zone, UID, Host, VMSize, SKUName, Power, Priority, ScaleSet, OSDisk, LatestModel string

		Image json.RawMessage
		NICs  []reference
	}
	vms, err := decodeRows(page, func(r *vmRow) *model.VM {
		vm := &model.VM{
			Resource:     r.resource(shared),
			UID:          text(&r.UID),
			ComputerName: text(&r.Host),
			ScaleSet:     model.ID(common(r.ScaleSet)),
			Size:         common(cmp.Or(r.VMSize, r.SKUName)),
			Zone:         common(r.Zone),
			Spot:         isSpot(r.Priority),
			Power:        common(strings.ToLower(model.ID(r.Power).Name())),
			StaleModel:   strings.EqualFold(r.LatestModel, "false"),
			OSDisk:       idOf(&r.OSDisk),
		}
		vm.Image = shared.imageOf(r.Image, vm.Tags)
		if strings.Count(r.ID, "/") == 10 { // an instance's ID lies below its scale set's
			vm.ScaleSet = vm.ID.Parent()
		}
		for _, nic := range r.NICs {
			vm.NICs = append(vm.NICs, nic.id())
		}
		return vm
	})
	return model.Resources{VMs: vms}, err
}

func decodeScaleSets(page json.RawMessage, shared *sharing) (model.Resources, error) {
	type scaleSetRow struct {
		row
		Priority, Orchestration, Overprovision, UpgradeMode, Subnet string

		Zones []*string
		Image json.RawMessage
		SKU   struct {
			Name     string
			Capacity int
		}
	}
	sets, err := decodeRows(page, func(r *scaleSetRow) *model.ScaleSet {
		resource := r.resource(shared)
		return &model.ScaleSet{
			Resource:      resource,
			Capacity:      r.SKU.Capacity,
			Size:          common(r.SKU.Name),
			Zones:         texts(r.Zones),
			Spot:          isSpot(r.Priority),
			Flexible:      strings.EqualFold(r.Orchestration, "Flexible"),
			Overprovision: strings.EqualFold(r.Overprovision, "true"),
			UpgradeMode:   common(r.UpgradeMode),
			Image:         shared.imageOf(r.Image, resource.Tags),
			Subnet:        idOf(&r.Subnet),
		}
	})
	return model.Resources{ScaleSets: sets}, err
}

func decodeNICs(page json.RawMessage, shared *sharing) (model.Resources, error) {
	type nicRow struct {
		row
		nicHolders
		VM, Subnet, Address, PublicIP, Configurations string
	}
	nics, err := decodeRows(page, func(r *nicRow) *model.NIC {
		nic := &model.NIC{Resource: r.resource(shared), VM: idOf(&r.VM), HeldBy: r.words(), Subnet: model.ID(common(r.Subnet))}
		var configurations []ipConfiguration
		if r.Configurations == "" || json.Unmarshal([]byte(r.Configurations), &configurations) != nil {
			configurations = make([]ipConfiguration, 1)
			configurations[0].Properties.PrivateIPAddress = r.Address
			configurations[0].Properties.PublicIPAddress.ID = r.PublicIP
		}
		addConfigurations(nic, configurations)
		return nic
	})
	return model.Resources{NICs: nics}, err
}

func decodeDisks(page json.RawMessage, shared *sharing) (model.Resources, error) {
	type diskRow struct {
		row
		DiskState, OS, Detached string
		SizeGB                  int
	}
	disks, err := decodeRows(page, func(r *diskRow) *model.Disk {
		return &model.Disk{Resource: r.resource(shared), DiskState: common(r.DiskState), OS: common(r.OS), SizeGB: r.SizeGB, Detached: parseTime(r.Detached)}
	})
	return model.Resources{Disks: disks}, err
}

func decodePublicIPs(page json.RawMessage, shared *sharing) (model.Resources, error) {
	type ipRow struct {
		row
		ipHolders
		Address, AttachedTo string
	}
	ips, err := decodeRows(page, func(r *ipRow) *model.PublicIP {
		return &model.PublicIP{Resource: r.resource(shared), Address: text(&r.Address), AttachedTo: idOf(&r.AttachedTo), HeldBy: r.words()}
	})
	return model.Resources{PublicIPs: ips}, err
}
