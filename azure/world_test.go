package azure

import (
	"net/http"
	"slices"
	"testing"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/model"
)

var eastus2 = model.Region{Subscription: azuretest.Subscription, Location: "eastus2"}

// world is a Client on the simulator, in virtual time.
type world struct {
	*azuretest.World
	client *Client
}

func simulate(t *testing.T, yaml string, test func(*testing.T, *world)) {
	t.Helper()
	azuretest.Simulate(t, yaml, func(simulated *azuretest.World) {
		w := &world{World: simulated}
		w.client = w.newClient(Options{})
		w.Poll = w.client.Poll
		test(w.T, w)
		azuretest.CheckRoles[Permissions](simulated, "../examples/roles")
	})
}

func (w *world) newClient(options Options) *Client {
	options.Endpoint, options.Credential, options.Transport = w.Endpoint(), "none", w.Transport()
	return azuretest.Must(New(options))(w.T)
}

func (w *world) ref(name string) model.PoolRef {
	pool := w.Pool(name)
	ref := model.PoolRef{
		Cluster: model.ClusterRef{Name: "prod", ID: azuretest.ProdID}, Name: name, Kind: model.PoolKind(pool.Spec.Kind),
		Location: "eastus2", Group: model.GroupID(azuretest.Subscription, pool.ResourceGroup),
	}
	if ref.Kind == model.KindScaleSet {
		ref.ScaleSet = model.ID(pool.ScaleSetID)
	}
	return ref
}

func (w *world) read(name string) model.PoolState {
	w.T.Helper()
	return azuretest.Must(w.client.ReadPool(w.Ctx, w.ref(name)))(w.T)
}

func (w *world) throttles() int {
	return len(slices.DeleteFunc(w.Requests(), func(r arm.Request) bool { return r.Status != http.StatusTooManyRequests }))
}

const everyKind = "azure: {pageSize: 2}" + azuretest.EveryKind
