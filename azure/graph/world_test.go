package graph

import (
	"net/http"
	"testing"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/internal/sim/memhttp"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
)

const everyKind = "azure: {pageSize: 50}" + azuretest.EveryKind

// world is a Client on the simulator, in virtual time.
type world struct {
	*azuretest.World
	client *azure.Client
}

func simulate(t *testing.T, yaml string, test func(*testing.T, *world)) {
	t.Helper()
	azuretest.Simulate(t, yaml, func(simulated *azuretest.World) {
		w := &world{World: simulated}
		w.client = w.newClient()
		w.Poll = w.client.Poll
		test(w.T, w)
		azuretest.CheckRoles[azure.Permissions](simulated, "../../examples/roles")
	})
}

func (w *world) newClient() *azure.Client {
	return azuretest.Must(azure.New(azure.Options{Endpoint: w.Endpoint(), Credential: "none", Transport: w.Transport()}))(w.T)
}

// stub is a client for replies that the simulator would never give.
func stub(t testing.TB, handler http.HandlerFunc) *azure.Client {
	return azuretest.Must(azure.New(azure.Options{Endpoint: azuretest.StubEndpoint, Credential: "none", Transport: memhttp.Transport(handler)}))(t)
}
