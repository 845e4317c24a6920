package graph

import (
	"encoding/json"
	"strings"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

func init() {
	queries[model.FeedClusters] = query{kql("Resources", model.TypeCluster, "",
		column("nodeGroup", "nodeResourceGroup"),
		column("fqdn", "fqdn"),
		column("privateFqdn", "privateFQDN"),
		column("portalFqdn", "azurePortalFQDN"),
		column("entra", "aadProfile.managed"),
		column("wantedVersion", "kubernetesVersion"),
		column("currentVersion", "currentKubernetesVersion"),
		column("supportPlan", "supportPlan"),
		column("networkPlugin", "networkProfile.networkPlugin"),
		column("pluginMode", "networkProfile.networkPluginMode"),
		"power = properties.powerState",
		"lockdown = properties.nodeResourceGroupProfile",
		"channels = properties.autoUpgradeProfile",
		"pools = properties.agentPoolProfiles",
	), decodeClusters}
}

func decodeClusters(page json.RawMessage, shared *interner) (model.Resources, error) {
	var rows []struct {
		row
		NodeGroup, Fqdn, PrivateFqdn, PortalFqdn, Entra, WantedVersion, CurrentVersion string

		SupportPlan   aks.KubernetesSupportPlan
		NetworkPlugin aks.NetworkPlugin
		PluginMode    aks.NetworkPluginMode
		Power         *aks.PowerState
		Lockdown      *aks.ManagedClusterNodeResourceGroupProfile
		Channels      *aks.ManagedClusterAutoUpgradeProfile
		Pools         []map[string]json.RawMessage
	}
	if err := json.Unmarshal(page, &rows); err != nil {
		return model.Resources{}, armerror.Classify(err)
	}
	var all model.Resources
	for _, r := range rows {
		cluster, err := azure.ClusterOf(&aks.ManagedCluster{ID: &r.ID, Name: &r.Name, Location: &r.Location, Properties: &aks.ManagedClusterProperties{
			ProvisioningState: &r.State, PowerState: r.Power, SupportPlan: &r.SupportPlan,
			NodeResourceGroup: &r.NodeGroup, NodeResourceGroupProfile: r.Lockdown,
			Fqdn: &r.Fqdn, PrivateFQDN: &r.PrivateFqdn, AzurePortalFQDN: &r.PortalFqdn,
			AADProfile:        &aks.ManagedClusterAADProfile{Managed: new(strings.EqualFold(r.Entra, "true"))},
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
