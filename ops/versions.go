package ops

import (
	"context"

	"github.com/fleettui/fleettui/model"
)

// ControlPlanes reads and upgrades the control planes of AKS clusters.
type ControlPlanes interface {
	// ClusterUpgrades reads a control plane's version, and those that AKS offers it next, oldest first.
	ClusterUpgrades(ctx context.Context, id model.ID) (from string, upgrades []model.Upgrade, err error)
	Releases(ctx context.Context, region model.Region) (model.Releases, error)
	// UpgradeInsights has AKS try an upgrade out. AKS stores the result, so it is a write.
	UpgradeInsights(ctx context.Context, id model.ID, upgrade model.ClusterUpgrade) ([]model.UpgradeIssue, error)
	// UpgradeCluster writes the cluster back with If-Match, and with no change but to its versions.
	UpgradeCluster(ctx context.Context, id model.ID, upgrade model.ClusterUpgrade) (model.Receipt, error)
	// AbortCluster stops the AKS operation on the cluster. It undoes nothing.
	AbortCluster(ctx context.Context, id model.ID) (model.Receipt, error)
}

// APIServer is what an API server says of itself.
type APIServer interface {
	// Version is that of /version, without the leading v.
	Version(ctx context.Context) (string, error)
	// DeprecatedAPIs lists those that the one API server which answers has been asked for since it started.
	DeprecatedAPIs(ctx context.Context) ([]model.DeprecatedAPI, error)
}

// ClusterUpgradeRole is the shipped Azure role that allows the upgrade of a control plane.
var ClusterUpgradeRole = AzureRole{"cluster-upgrade.json", "fleettui cluster upgrades"}
