package azure

import (
	"cmp"
	"context"
	"slices"
	"strings"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

func (c *Client) clusters(subscription string) *aks.ManagedClustersClient {
	return sdk(c, aks.NewManagedClustersClient, subscription)
}

// ClusterUpgrades reads the version of a control plane, and those that AKS offers it next, oldest first.
func (c *Client) ClusterUpgrades(ctx context.Context, id model.ID) (from string, upgrades []model.Upgrade, err error) {
	if err := checkID(id, model.TypeCluster); err != nil {
		return "", nil, err
	}
	reply, err := c.clusters(id.Subscription()).GetUpgradeProfile(ctx, id.Group(), id.Name(), nil)
	if err != nil {
		return "", nil, armerror.Classify(err)
	}
	profile := value(value(reply.Properties).ControlPlaneProfile)
	for _, upgrade := range present(profile.Upgrades) {
		upgrades = append(upgrades, model.Upgrade{Version: text(upgrade.KubernetesVersion), Preview: value(upgrade.IsPreview)})
	}
	slices.SortFunc(upgrades, func(a, b model.Upgrade) int { return model.CompareVersions(a.Version, b.Version) })
	return text(profile.KubernetesVersion), upgrades, nil
}

// Releases lists the minor versions of Kubernetes that AKS has in a region.
func (c *Client) Releases(ctx context.Context, region model.Region) (model.Releases, error) {
	reply, err := c.clusters(region.Subscription).ListKubernetesVersions(ctx, region.Location, nil)
	if err != nil {
		return nil, armerror.Classify(err)
	}
	return model.Map(present(reply.Values), func(in *aks.KubernetesVersion) model.Release {
		plans := model.Map(value(in.Capabilities).SupportPlan, value)
		release := model.Release{
			Minor: model.Minor(text(in.Version)), Preview: value(in.IsPreview), Upgrades: map[string][]string{},
			Community:       slices.Contains(plans, aks.KubernetesSupportPlanKubernetesOfficial),
			LongTermSupport: slices.Contains(plans, aks.KubernetesSupportPlanAKSLongTermSupport),
		}
		for patch, next := range in.PatchVersions {
			release.Upgrades[model.Clean(patch)] = texts(value(next).Upgrades)
		}
		return release
	}), nil
}

// UpgradeCluster reads the cluster afresh, and writes it back with If-Match and no change but to its versions.
func (c *Client) UpgradeCluster(ctx context.Context, id model.ID, upgrade model.ClusterUpgrade) (model.Receipt, error) {
	if err := checkID(id, model.TypeCluster); err != nil {
		return model.Receipt{}, err
	}
	reply, err := c.clusters(id.Subscription()).Get(ctx, id.Group(), id.Name(), nil)
	if err != nil {
		return model.Receipt{}, armerror.Classify(err)
	}
	cluster, etag := reply.ManagedCluster, reply.ETag
	if cluster.Properties == nil || upgrade.ETag != "" && upgrade.ETag != value(etag) {
		return model.Receipt{}, armerror.Stale("cluster " + id.Name() + " has changed since it was read")
	}
	p := cluster.Properties
	p.KubernetesVersion = &upgrade.Version
	// A read lacks the principal's secret, and AKS keeps the principal that a PUT leaves out.
	p.ServicePrincipalProfile = nil
	cluster.ETag, cluster.SystemData, p.ProvisioningState, p.CurrentKubernetesVersion, p.Status = nil, nil, nil, nil, nil
	for _, pool := range present(p.AgentPoolProfiles) {
		// An image in a PUT asks for a rollback, so the one that was read is never sent back.
		pool.NodeImageVersion = nil
		pool.ETag, pool.ProvisioningState, pool.CurrentOrchestratorVersion, pool.Status, pool.VirtualMachineNodesStatus = nil, nil, nil, nil, nil
		if upgrade.WithPools && (model.AgentPool{Type: text(pool.Type), Mode: text(pool.Mode)}).RolledByAKS() {
			pool.OrchestratorVersion, pool.CreationData = &upgrade.Version, nil
		}
	}
	return write(ctx, func(ctx context.Context) (any, error) {
		return c.clusters(id.Subscription()).BeginCreateOrUpdate(ctx, id.Group(), id.Name(), cluster, &aks.ManagedClustersClientBeginCreateOrUpdateOptions{IfMatch: etag})
	})
}

// AbortCluster stops the AKS operation on the cluster.
func (c *Client) AbortCluster(ctx context.Context, id model.ID) (model.Receipt, error) {
	if err := checkID(id, model.TypeCluster); err != nil {
		return model.Receipt{}, err
	}
	return write(ctx, func(ctx context.Context) (any, error) {
		return c.clusters(id.Subscription()).BeginAbortLatestOperation(ctx, id.Group(), id.Name(), nil)
	})
}

// UpgradeInsights has AKS try an upgrade out. AKS stores the result under the cluster, so this is a write.
func (c *Client) UpgradeInsights(ctx context.Context, id model.ID, upgrade model.ClusterUpgrade) ([]model.UpgradeIssue, error) {
	if err := checkID(id, model.TypeCluster); err != nil {
		return nil, err
	}
	var body aks.GenerateUpgradeInsightsContentClassification = &aks.ControlPlaneGenerateUpgradeInsightsContent{TargetKubernetesVersion: &upgrade.Version}
	if upgrade.WithPools {
		body = &aks.ControlPlaneAndAgentPoolsGenerateUpgradeInsightsContent{TargetKubernetesVersion: &upgrade.Version}
	}
	reply, err := sdk(c, aks.NewUpgradeInsightsClient, id.Subscription()).Generate(ctx, id.Group(), id.Name(), body, nil)
	if err != nil {
		return nil, armerror.Classify(err)
	}
	var own *aks.UpgradeInsightEvaluation
	var ofPools []model.UpgradeIssue
	switch p := reply.Properties.(type) {
	case *aks.ControlPlaneUpgradeInsightProperties:
		own = p.Evaluation
	case *aks.ControlPlaneAndAgentPoolsUpgradeInsightProperties:
		own = value(p.ControlPlane).Evaluation
		for _, pool := range present(p.AgentPools) {
			ofPools = append(ofPools, issuesOf(text(pool.AgentPoolName), pool.Evaluation)...)
		}
	}
	if own == nil {
		return nil, armerror.NewFault(model.FaultTransient, "AKS's upgrade insights hold no evaluation")
	}
	return append(issuesOf("", own), ofPools...), nil
}

func issuesOf(pool string, evaluation *aks.UpgradeInsightEvaluation) []model.UpgradeIssue {
	return model.Map(present(value(evaluation).DetectedIssues), func(in *aks.DetectedUpgradeIssue) model.UpgradeIssue {
		action := value(first(present(in.RecommendedActions)))
		issue := model.UpgradeIssue{
			Pool: pool, Type: text(in.IssueType), Blocking: strings.EqualFold(text(in.Severity), "Blocking"),
			Message: armerror.Brief(value(in.Message)), Remedy: armerror.Brief(cmp.Or(value(action.Details), value(action.Title))),
		}
		for _, resource := range in.ImpactedResources {
			switch r := resource.(type) {
			case *aks.KubernetesImpactedResource:
				issue.Resources = append(issue.Resources, text(r.ResourceType)+" "+strings.TrimPrefix(text(r.Namespace)+"/"+text(r.Name), "/"))
			case *aks.ArmImpactedResource:
				issue.Resources = append(issue.Resources, idOf(r.ResourceID).Name())
			}
		}
		return issue
	})
}
