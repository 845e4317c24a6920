package graph

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/memhttp"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/model"
)

const (
	subscription = scenario.DefaultSubscription
	stubGroup    = model.ID("/subscriptions/s1/resourceGroups/nodes")
	stubNIC      = stubGroup + "/providers/Microsoft.Network/networkInterfaces/vm1-nic"
	stubCluster  = stubGroup + "/providers/Microsoft.ContainerService/managedClusters/prod"
)

var prodID = model.GroupID(subscription, "rg-prod") + "/providers/Microsoft.ContainerService/managedClusters/prod"

const everyKind = `
azure: {pageSize: 50}
clusters:
  - name: prod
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

// world is a Client on the simulator, in virtual time.
type world struct {
	*sim.World
	t      *testing.T
	ctx    context.Context
	client *azure.Client
}

func simulate(t *testing.T, yaml string, test func(*testing.T, *world)) {
	t.Helper()
	scn := must(scenario.Parse([]byte(yaml)))(t)
	synctest.Test(t, func(t *testing.T) {
		w := &world{World: must(sim.Start(t.Context(), scn, sim.Options{}))(t), t: t, ctx: t.Context()}
		defer w.Close()
		w.client = w.newClient()
		test(t, w)
		w.checkViewerRole()
	})
}

func (w *world) newClient() *azure.Client {
	return must(azure.New(azure.Options{Endpoint: w.Endpoint(), Credential: "none", Transport: w.Transport()}))(w.t)
}

// checkViewerRole fails the test for any GET that the shipped viewer role does not allow.
func (w *world) checkViewerRole() {
	viewer := make(azure.Permissions, 1)
	w.check(json.Unmarshal(must(os.ReadFile("../../examples/roles/viewer.json"))(w.t), &viewer[0]))
	for _, request := range w.Requests() {
		if request.Method == http.MethodGet && request.Path != "/subscriptions" && !viewer.Allow(request.Action) {
			w.t.Errorf("the viewer role lacks %s, for %s", request.Action, request.Path)
		}
	}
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

// stub is a client for replies that the simulator would never give.
func stub(t testing.TB, handler http.HandlerFunc) *azure.Client {
	return must(azure.New(azure.Options{Endpoint: "http://127.0.0.1:1", Credential: "none", Transport: memhttp.Transport(handler)}))(t)
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func must[T any](result T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

func wantFault(t testing.TB, err error, class model.FaultClass) model.Fault {
	t.Helper()
	if model.ClassOf(err) != class {
		t.Fatalf("got %q (%v), want a %s fault", model.ClassOf(err), err, class)
	}
	return *model.FaultOf(err)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
