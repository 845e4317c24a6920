package azure

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/fleettui/fleettui/internal/testing/azuretest"
)

func TestTheConnectRoleGivesAKubeconfig(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		kubeconfig := string(azuretest.Must(w.client.UserKubeconfig(w.Ctx, azuretest.ProdID))(t))
		azuretest.Equal(t, "names the server", strings.Contains(kubeconfig, "https://"+w.FQDN("prod")+":443"), true)
	})
}

// scopeAsToken gives the scope that was asked for.
type scopeAsToken struct{}

func (scopeAsToken) GetToken(_ context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: options.Scopes[0], ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func TestAClusterNeverGetsTheResourceManagersToken(t *testing.T) {
	client := azuretest.Must(New(Options{Credential: "cli"}))(t)
	client.login.Source = scopeAsToken{}
	azuretest.Must(client.login.Token(t.Context()))(t)
	azuretest.Equal(t, "scope", azuretest.Must(client.ClusterToken(t.Context()))(t), "6dae42f8-4368-4678-94ff-3960e28e3630/.default")
}
