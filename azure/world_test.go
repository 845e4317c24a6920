package azure

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/model"
)

const subscription = scenario.DefaultSubscription

var (
	eastus2 = model.Region{Subscription: subscription, Location: "eastus2"}
	prodID  = model.GroupID(subscription, "rg-prod") + "/providers/Microsoft.ContainerService/managedClusters/prod"
)

// world is a Client on the simulator, in virtual time.
type world struct {
	*sim.World
	t      *testing.T
	ctx    context.Context
	client *Client
}

func simulate(t *testing.T, yaml string, test func(*testing.T, *world)) {
	t.Helper()
	scn := must(scenario.Parse([]byte(yaml)))(t)
	synctest.Test(t, func(t *testing.T) {
		w := &world{World: must(sim.Start(t.Context(), scn, sim.Options{}))(t), t: t, ctx: t.Context()}
		defer w.Close()
		w.client = w.newClient(Options{})
		test(t, w)
		w.checkRoles()
	})
}

func (w *world) newClient(options Options) *Client {
	options.Endpoint, options.Credential, options.Transport = w.Endpoint(), "none", w.Transport()
	return must(New(options))(w.t)
}

func (w *world) ref(name string) model.PoolRef {
	pool := w.Pool(name)
	ref := model.PoolRef{
		Cluster: model.ClusterRef{Name: "prod", ID: prodID}, Name: name, Kind: model.PoolKind(pool.Spec.Kind),
		Location: "eastus2", Group: model.GroupID(subscription, pool.ResourceGroup),
	}
	if ref.Kind == model.KindScaleSet {
		ref.ScaleSet = model.ID(pool.ScaleSetID)
	}
	return ref
}

func (w *world) read(name string) model.PoolState {
	w.t.Helper()
	return must(w.client.ReadPool(w.ctx, w.ref(name)))(w.t)
}

// end follows a write to its end.
func (w *world) end(receipt model.Receipt, err error) model.OperationState {
	w.t.Helper()
	w.check(err)
	for {
		if state := must(w.client.Poll(w.ctx, receipt.Operation))(w.t); state.Done {
			return state
		}
		time.Sleep(2 * time.Second)
	}
}

func (w *world) succeed(receipt model.Receipt, err error) {
	w.t.Helper()
	if fault := w.end(receipt, err).Fault; fault != nil {
		w.t.Fatal(fault)
	}
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// count is how many requests so far had the method and a path that holds the text.
func (w *world) count(method, text string) int {
	return len(slices.DeleteFunc(w.Requests(), func(r arm.Request) bool { return r.Method != method || !strings.Contains(r.Path, text) }))
}

func (w *world) throttles() int {
	return len(slices.DeleteFunc(w.Requests(), func(r arm.Request) bool { return r.Status != http.StatusTooManyRequests }))
}

const everyKind = `
azure: {pageSize: 2}
clusters:
  - name: prod
    maintenance:
      - name: aksManagedNodeOSUpgradeSchedule
        properties:
          maintenanceWindow:
            schedule: {relativeMonthly: {intervalMonths: 2, dayOfWeek: Monday, weekIndex: Second}}
            durationHours: 4
            utcOffset: "-03:30"
            startDate: "2030-02-01"
            startTime: "22:15"
            notAllowedDates: [{start: "2030-12-24", end: "2030-12-26"}]
    leakedNICs: [{count: 1, origin: private-endpoint}, {count: 1}]
    pools:
      - {name: sets, kind: aks-scaleset, count: 3, zones: ["1", "2"], outdated: true, labels: {team: a}, taints: ["k=v:NoSchedule"]}
      - {name: auto, kind: aks-scaleset, count: 2, autoscaled: true, min: 1, max: 5}
      - {name: plain, kind: aks-vms, count: 3}
      - {name: apps, kind: aks-machines, count: 3, outdated: true}
      - {name: edge, kind: vms, count: 3, stopped: 1}
      - {name: own, kind: scaleset, count: 3, outdated: true, reuseIDs: true}
      - {name: flex, kind: scaleset, count: 3, flexible: true}
      - {name: karp, kind: karpenter, count: 3}
`
