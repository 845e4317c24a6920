package azure

import (
	"net/http"
	"testing"

	"github.com/fleettui/fleettui/internal/sim/memhttp"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

var _ ops.Cloud = (*Client)(nil)

func stubPool(kind model.PoolKind) model.PoolRef {
	return model.PoolRef{Cluster: model.ClusterRef{Name: "prod", ID: azuretest.StubCluster}, Name: "apps", Kind: kind, Group: azuretest.StubGroup}
}

// stub is a Client for replies that the simulator would never give.
func stub(t testing.TB, handler http.HandlerFunc, change ...func(*Options)) *Client {
	t.Helper()
	options := Options{Endpoint: azuretest.StubEndpoint, Credential: "none", Transport: memhttp.Transport(handler)}
	for _, apply := range change {
		apply(&options)
	}
	return azuretest.Must(New(options))(t)
}
