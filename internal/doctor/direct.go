package doctor

import (
	"context"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/model"
)

// connectRemedy says how a cluster with no context can be reached without one, or is "".
func connectRemedy(cluster *model.Cluster) string {
	switch {
	case cluster.AKS == nil:
		return ""
	case cluster.AKS.API.Entra:
		return "set azure.directConnect in the config, or run: "
	}
	return "set adminCredential under its entry in the config, which fetches its admin key, or run: "
}

// connectAccess checks the role that a connection without a context takes.
func (c *checks) connectAccess(ctx context.Context, client *azure.Client, cluster *model.Cluster) {
	if cluster.AKS == nil || cluster.Context != "" && !cluster.Direct() {
		return
	}
	// A login that cannot read its permissions is reported with the other roles.
	if permissions, err := client.Permissions(ctx, cluster.ID); err == nil && !permissions.Allow(azure.ListCredentialAction) {
		c.add(Warning, "cluster "+cluster.Name, "to connect without a context, the login needs: "+azure.ListCredentialAction,
			`az role assignment create --assignee USER --role "Azure Kubernetes Service Cluster User Role" --scope `+string(cluster.ID))
	}
}
