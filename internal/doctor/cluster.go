package doctor

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
)

func (c *checks) cluster(ctx context.Context, a *app.App, cluster *model.Cluster, signedIn bool) {
	name := "cluster " + cluster.Name
	switch {
	case cluster.Context == "":
		remedy := "add its context to the kubeconfig, and name it under clusters in the config"
		if id := cluster.ID; id != "" {
			remedy = connectRemedy(cluster) + azAKS("get-credentials", id)
		}
		c.add(Warning, name, "no kubeconfig context leads to it, so it is seen from Azure alone", remedy)
	case cluster.Direct():
		c.add(OK, name, "it has no context, and AKS gives its address: "+cluster.Server, "")
	case cluster.AKS != nil:
		c.add(OK, name, fmt.Sprintf("context %s leads to %s", cluster.Context, cluster.ID), "")
	case signedIn && cluster.Spec == nil:
		c.add(Warning, name, "its context matches no AKS cluster that the login can see",
			"if it is on AKS, `az login` to its tenant, ask for the role in examples/roles/viewer.json, or give its id under clusters in the config")
	}
	if cluster.AKS != nil && cluster.AKS.Stopped {
		c.add(Warning, name, "it is stopped", azAKS("start", cluster.ID))
	} else if cluster.Context != "" {
		c.kubernetes(ctx, a, cluster)
	}
	c.unmatched(cluster)
	if signedIn {
		c.connectAccess(ctx, a.Azure, cluster)
		c.azureAccess(ctx, a.Azure, cluster, a.Engine.Definitions())
		c.history(ctx, a.Azure, cluster)
	}
}

// azAKS names the subscription too, since the cluster's need not be the Azure CLI's default.
func azAKS(verb string, cluster model.ID) string {
	return fmt.Sprintf("az aks %s --subscription %s --resource-group %s --name %s", verb, cluster.Subscription(), cluster.Group(), cluster.Name())
}

// unmatched warns of the machines that no job will delete, because it is not known whether they have Nodes.
func (c *checks) unmatched(cluster *model.Cluster) {
	for _, pool := range cluster.Pools {
		if machines := diagnose.UnmatchedIn(pool); len(machines) > 0 {
			c.add(Warning, "pool "+pool.String(),
				"no job will delete "+model.Count(len(machines), "machine")+" with no known Node: "+diagnose.WhyUnmatched(machines...), diagnose.UnmatchedRemedy)
		}
	}
}
