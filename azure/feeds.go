package azure

import (
	"encoding/json"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// graphFeed is one Resource Graph query, and the way to read its rows. The
// queries are constants: the scope goes in the request, so no outside text reaches KQL.
type graphFeed struct {
	feed   model.Feed
	query  string
	decode func(page json.RawMessage, shared *sharing) (model.Resources, error)
}

// kql orders by id, without which pages would repeat and drop rows.
func kql(table, resourceType, filter string, columns ...string) string {
	return table + " | where type =~ '" + resourceType + "'" + filter +
		" | project id, name, location, tags, state = tostring(properties.provisioningState), " + strings.Join(columns, ", ") +
		" | order by id asc"
}

// column projects a property as text, which is "" where it is absent.
func column(name, property string) string { return name + " = tostring(properties." + property + ")" }

var vmColumns = strings.Join([]string{
	"zone = tostring(zones[0])",
	column("created", "timeCreated"),
	column("uid", "vmId"),
	column("host", "osProfile.computerName"),
	column("vmSize", "hardwareProfile.vmSize"),
	column("power", "extended.instanceView.powerState.code"),
	"image = properties.storageProfile.imageReference",
}, ", ")

var graphFeeds = []graphFeed{
	{model.FeedClusters, kql("Resources", model.TypeCluster, "",
		column("nodeGroup", "nodeResourceGroup"),
		column("fqdn", "fqdn"),
		column("privateFqdn", "privateFQDN"),
		column("portalFqdn", "azurePortalFQDN"),
		column("wantedVersion", "kubernetesVersion"),
		column("currentVersion", "currentKubernetesVersion"),
		column("supportPlan", "supportPlan"),
		column("networkPlugin", "networkProfile.networkPlugin"),
		column("pluginMode", "networkProfile.networkPluginMode"),
		"power = properties.powerState",
		"lockdown = properties.nodeResourceGroupProfile",
		"channels = properties.autoUpgradeProfile",
		"pools = properties.agentPoolProfiles",
	), decodeClusters},

	{model.FeedVMs, kql("Resources", model.TypeVM, "", vmColumns,
		column("priority", "priority"),
		column("scaleSet", "virtualMachineScaleSet.id"),
		column("osDisk", "storageProfile.osDisk.managedDisk.id"),
		"nics = properties.networkProfile.networkInterfaces",
	), decodeVMs},

	{model.FeedInstances, kql("ComputeResources", model.TypeInstance, "", vmColumns,
		"skuName = tostring(sku.name)",
		column("latestModel", "latestModelApplied"),
	), decodeVMs},

	{model.FeedScaleSets, kql("Resources", model.TypeScaleSet, "", "zones", "sku",
		column("created", "timeCreated"),
		column("priority", "virtualMachineProfile.priority"),
		column("orchestration", "orchestrationMode"),
		column("overprovision", "overprovision"),
		column("upgradeMode", "upgradePolicy.mode"),
		column("subnet", "virtualMachineProfile.networkProfile.networkInterfaceConfigurations[0].properties.ipConfigurations[0].properties.subnet.id"),
		"image = properties.virtualMachineProfile.storageProfile.imageReference",
	), decodeScaleSets},

	// A node's NIC can hold an address for each pod, so only unattached NICs bring them all.
	{model.FeedNICs, kql("Resources", model.TypeNIC, "",
		column("vm", "virtualMachine.id"),
		column("subnet", "ipConfigurations[0].properties.subnet.id"),
		column("address", "ipConfigurations[0].properties.privateIPAddress"),
		column("publicIp", "ipConfigurations[0].properties.publicIPAddress.id"),
		"configurations = iff(isnull(properties.virtualMachine), tostring(properties.ipConfigurations), '')",
		"manager = managedBy",
		column("endpoint", "privateEndpoint.id"),
		column("linkService", "privateLinkService.id"),
		column("workloadType", "workloadType"),
		"workloads = array_length(properties.hostedWorkloads)",
		"taps = array_length(properties.tapConfigurations)",
	), decodeNICs},

	{model.FeedDisks, kql("Resources", model.TypeDisk, " and isempty(managedBy) and tostring(properties.diskState) =~ 'Unattached'",
		column("created", "timeCreated"),
		column("diskState", "diskState"),
		column("os", "osType"),
		column("detached", "LastOwnershipUpdateTime"),
		"sizeGb = toint(properties.diskSizeGB)",
	), decodeDisks},

	{model.FeedPublicIPs, kql("Resources", model.TypePublicIP, "",
		column("address", "ipAddress"),
		column("attachedTo", "ipConfiguration.id"),
		column("gateway", "natGateway.id"),
		column("prefix", "publicIPPrefix.id"),
		column("linked", "linkedPublicIPAddress.id"),
		column("service", "servicePublicIPAddress.id"),
	), decodePublicIPs},
}
