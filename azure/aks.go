package azure

import (
	"cmp"
	"context"
	"strings"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// ReadCluster reads a managed cluster with its pools.
func (c *Client) ReadCluster(ctx context.Context, id model.ID) (*model.AKSCluster, error) {
	if err := checkID(id, model.TypeCluster); err != nil {
		return nil, err
	}
	reply, err := sdk(c, aks.NewManagedClustersClient, id.Subscription()).Get(ctx, id.Group(), id.Name(), nil)
	if err != nil {
		return nil, armerror.Classify(err)
	}
	return ClusterOf(&reply.ManagedCluster)
}

// ListClusters reads those managed clusters of a subscription that the login can see, with their pools.
func (c *Client) ListClusters(ctx context.Context, subscription string) ([]*model.AKSCluster, error) {
	listed, err := collect(ctx, sdk(c, aks.NewManagedClustersClient, subscription).NewListPager(nil),
		func(page aks.ManagedClustersClientListResponse) []*aks.ManagedCluster { return present(page.Value) })
	if err != nil {
		return nil, err
	}
	clusters := make([]*model.AKSCluster, len(listed))
	for i, cluster := range listed {
		if clusters[i], err = ClusterOf(cluster); err != nil {
			return nil, err
		}
	}
	return clusters, nil
}

// ClusterOf converts a managed cluster, with its pools.
func ClusterOf(in *aks.ManagedCluster) (*model.AKSCluster, error) {
	p := value(in.Properties)
	network, upgrades := value(p.NetworkProfile), value(p.AutoUpgradeProfile)
	cluster := &model.AKSCluster{
		ID:                idOf(in.ID),
		Name:              text(in.Name),
		Location:          RegionName(value(in.Location)),
		NodeResourceGroup: text(p.NodeResourceGroup),
		Version:           cmp.Or(text(p.CurrentKubernetesVersion), text(p.KubernetesVersion)),
		State:             text(p.ProvisioningState),
		Stopped:           text(value(p.PowerState).Code) == "Stopped",
		Lockdown:          text(value(p.NodeResourceGroupProfile).RestrictionLevel) == "ReadOnly",
		PodsUseNodeSubnet: strings.EqualFold(text(network.NetworkPlugin), "azure") && !strings.EqualFold(text(network.NetworkPluginMode), "overlay"),
		LongTermSupport:   text(p.SupportPlan) == "AKSLongTermSupport",
		UpgradeChannel:    text(upgrades.UpgradeChannel),
		NodeOSChannel:     text(upgrades.NodeOSUpgradeChannel),
		API:               apiAccessOf(p),
		ETag:              value(in.ETag),
		Tags:              TagsOf(in.Tags),
	}
	if override := value(value(p.UpgradeSettings).OverrideSettings); value(override.ForceUpgrade) {
		cluster.ForceUpgradeUntil = value(override.Until).UTC()
	}
	for _, host := range texts([]*string{p.Fqdn, p.PrivateFQDN, p.AzurePortalFQDN}) {
		if host != "" {
			cluster.Hosts = append(cluster.Hosts, strings.ToLower(host))
		}
	}
	for _, profile := range present(p.AgentPoolProfiles) {
		// The SDK has two types with the same fields, and JSON is the one bridge between them.
		var properties aks.ManagedClusterAgentPoolProfileProperties
		encoded, err := profile.MarshalJSON()
		if err == nil {
			err = properties.UnmarshalJSON(encoded)
		}
		if err != nil {
			return nil, armerror.Classify(err)
		}
		cluster.Pools = append(cluster.Pools, *agentPoolOf(text(profile.Name), properties))
	}
	return cluster, nil
}

func agentPoolOf(name string, p aks.ManagedClusterAgentPoolProfileProperties) *model.AgentPool {
	upgrade := value(p.UpgradeSettings)
	pool := &model.AgentPool{
		Name:        name,
		Type:        text(p.Type),
		Mode:        text(p.Mode),
		State:       text(p.ProvisioningState),
		Stopped:     text(value(p.PowerState).Code) == "Stopped",
		Count:       number(p.Count),
		Size:        text(p.VMSize),
		Zones:       texts(p.AvailabilityZones),
		Spot:        IsSpot(text(p.ScaleSetPriority)),
		Autoscaled:  value(p.EnableAutoScaling),
		Min:         number(p.MinCount),
		Max:         number(p.MaxCount),
		OS:          text(p.OSType),
		Version:     cmp.Or(text(p.CurrentOrchestratorVersion), text(p.OrchestratorVersion)),
		Image:       model.Image(text(p.NodeImageVersion)),
		MaxPods:     number(p.MaxPods),
		Subnet:      idOf(p.VnetSubnetID),
		PodSubnet:   idOf(p.PodSubnetID),
		Labels:      TagsOf(p.NodeLabels),
		Tags:        TagsOf(p.Tags),
		ETag:        value(p.ETag),
		BlueGreen:   strings.EqualFold(text(p.UpgradeStrategy), string(aks.UpgradeStrategyBlueGreen)),
		Deallocates: strings.EqualFold(text(p.ScaleDownMode), string(aks.ScaleDownModeDeallocate)),
		Upgrade: model.UpgradeSettings{
			MaxSurge:            text(upgrade.MaxSurge),
			MaxUnavailable:      text(upgrade.MaxUnavailable),
			DrainTimeoutMinutes: number(upgrade.DrainTimeoutInMinutes),
			SoakMinutes:         number(upgrade.NodeSoakDurationInMinutes),
			Undrainable:         text(upgrade.UndrainableNodeBehavior),
		},
	}
	if asked := text(p.OrchestratorVersion); asked != "" && !model.AtLeast(pool.Version, asked) {
		pool.NextVersion = asked
	}
	pool.MaxBlockedNodes = text(upgrade.MaxBlockedNodes)
	pool.OSSKU, pool.OSDiskGB = text(p.OSSKU), number(p.OSDiskSizeGB)
	pool.EphemeralOS = strings.EqualFold(text(p.OSDiskType), string(aks.OSDiskTypeEphemeral))
	for _, taint := range texts(p.NodeTaints) {
		if parsed, err := model.ParseTaint(taint); err == nil {
			pool.Taints = append(pool.Taints, parsed)
		}
	}
	if scale := value(p.VirtualMachinesProfile).Scale; scale != nil {
		addScale(pool, *scale, present(p.VirtualMachineNodesStatus))
	}
	return pool
}

// addScale sums up a VirtualMachines pool, which has no count or size of its own.
func addScale(pool *model.AgentPool, scale aks.ScaleProfile, running []*aks.VirtualMachineNodes) {
	pool.Count, pool.Min, pool.Max, pool.ScaleProfiles = 0, 0, 0, len(scale.Manual)+len(scale.Autoscale)
	for _, manual := range present(scale.Manual) {
		pool.Count += number(manual.Count)
		pool.Size = cmp.Or(pool.Size, text(manual.Size))
	}
	for _, auto := range present(scale.Autoscale) {
		pool.Autoscaled = true // enableAutoScaling stays false on these pools
		pool.Min += number(auto.MinCount)
		pool.Max += number(auto.MaxCount)
		pool.Size = cmp.Or(pool.Size, text(auto.Size))
	}
	if pool.Autoscaled {
		pool.Count = 0
	}
	for _, nodes := range running {
		if pool.Autoscaled {
			pool.Count += number(nodes.Count)
		}
		if strings.EqualFold(text(nodes.Size), pool.Size) {
			pool.Size = text(nodes.Size) // the profile's may be lower-cased
		}
	}
}

func (c *Client) agentPools(pool model.PoolRef) *aks.AgentPoolsClient {
	return sdk(c, aks.NewAgentPoolsClient, pool.Cluster.ID.Subscription())
}

// checkAKS refuses a pool whose cluster has no usable ID.
func checkAKS(pool model.PoolRef) error {
	if pool.Cluster.ID == "" {
		return armerror.Invalid("cluster "+pool.Cluster.Name+" is not matched to an AKS cluster", "log in to its subscription, or give its id in config")
	}
	return checkID(pool.Cluster.ID, model.TypeCluster)
}

func errorBodyOf(detail aks.ErrorDetail) armerror.Body {
	p := armerror.Body{Code: value(detail.Code), Message: value(detail.Message)}
	for _, inner := range present(detail.Details) {
		p.Details = append(p.Details, errorBodyOf(*inner))
	}
	return p
}
