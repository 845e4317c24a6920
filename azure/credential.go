package azure

import (
	"cmp"
	"context"
	"strings"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// ListCredentialAction is the role action that UserKubeconfig needs.
const ListCredentialAction = "Microsoft.ContainerService/managedClusters/listClusterUserCredential/action"

// aksServerScope names the Entra application of every AKS API server, in every cloud.
const aksServerScope = "6dae42f8-4368-4678-94ff-3960e28e3630/.default"

func apiAccessOf(p aks.ManagedClusterProperties) model.APIAccess {
	access := value(p.APIServerAccessProfile)
	return model.APIAccess{
		Host:               strings.ToLower(cmp.Or(text(p.PrivateFQDN), text(p.Fqdn))),
		Entra:              value(value(p.AADProfile).Managed),
		Private:            value(access.EnablePrivateCluster),
		AuthorizedIPRanges: texts(access.AuthorizedIPRanges),
	}
}

// UserKubeconfig is what `az aks get-credentials` would write. Without Entra ID it holds the cluster's admin key.
func (c *Client) UserKubeconfig(ctx context.Context, id model.ID) ([]byte, error) {
	if err := checkID(id, model.TypeCluster); err != nil {
		return nil, err
	}
	reply, err := sdk(c, aks.NewManagedClustersClient, id.Subscription()).ListClusterUserCredentials(ctx, id.Group(), id.Name(), nil)
	if err != nil {
		return nil, armerror.Classify(err)
	}
	if kubeconfigs := present(reply.Kubeconfigs); len(kubeconfigs) > 0 {
		return kubeconfigs[0].Value, nil
	}
	return nil, armerror.Invalid("AKS's reply holds no kubeconfig", "")
}

// ClusterToken is the login's token for AKS API servers. Every AKS cluster accepts it, so
// it must go only to the one that is meant. It is "" for a simulator, which takes none.
func (c *Client) ClusterToken(ctx context.Context) (string, error) {
	if c.clusterLogin == nil {
		return "", nil
	}
	return c.clusterLogin.Token(ctx)
}

// RejectClusterToken forgets a token that an API server refused, and says how to get another.
func (c *Client) RejectClusterToken(token string) (remedy string) {
	if c.clusterLogin == nil {
		return "set azure.credential"
	}
	return c.clusterLogin.Reject(token, nil)
}
