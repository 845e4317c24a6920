// Package azuretest has what the tests of azure and its packages share: a simulated
// Azure, canned replies and assertions. It imports none of them, so that their internal tests can use it.
package azuretest

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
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

// Subscription holds every simulated resource.
const Subscription = scenario.DefaultSubscription

// ProdID is the cluster of EveryKind.
var ProdID = model.GroupID(Subscription, "rg-prod") + "/providers/Microsoft.ContainerService/managedClusters/prod"

// World is the simulator, in virtual time.
type World struct {
	*sim.World
	T   *testing.T
	Ctx context.Context
	// Poll is that of the client under test. End and Succeed need it.
	Poll func(context.Context, model.Operation) (model.OperationState, error)
}

// Simulate runs a test against a scenario.
func Simulate(t *testing.T, yaml string, test func(*World)) {
	t.Helper()
	scn := Must(scenario.Parse([]byte(yaml)))(t)
	synctest.Test(t, func(t *testing.T) {
		w := &World{World: Must(sim.Start(t.Context(), scn, sim.Options{}))(t), T: t, Ctx: t.Context()}
		defer w.Close()
		test(w)
	})
}

// End follows a write to its end.
func (w *World) End(receipt model.Receipt, err error) model.OperationState {
	w.T.Helper()
	w.Check(err)
	for {
		if state := Must(w.Poll(w.Ctx, receipt.Operation))(w.T); state.Done {
			return state
		}
		time.Sleep(2 * time.Second)
	}
}

// Succeed is End for a write that must not fail.
func (w *World) Succeed(receipt model.Receipt, err error) {
	w.T.Helper()
	if fault := w.End(receipt, err).Fault; fault != nil {
		w.T.Fatal(fault)
	}
}

// Check ends the test on an error.
func (w *World) Check(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Count is how many requests so far had the method and a path that holds the text.
func (w *World) Count(method, text string) int {
	return len(slices.DeleteFunc(w.Requests(), func(r arm.Request) bool { return r.Method != method || !strings.Contains(r.Path, text) }))
}

// permissions is azure.Permissions, which this package cannot import.
type permissions[Grant any] interface {
	~[]Grant
	Allow(action string) bool
}

// CheckRoles fails the test for any request that the shipped roles in dir do not allow. Reads must need only the viewer's.
func CheckRoles[P permissions[Grant], Grant any](w *World, dir string) {
	w.T.Helper()
	role := func(name string) (grant Grant) {
		w.Check(json.Unmarshal(Must(os.ReadFile(filepath.Join(dir, name+".json")))(w.T), &grant))
		return grant
	}
	viewer, operator := P{role("viewer"), role("connect")}, P{role("operator"), role("self-managed"), role("cluster-upgrade")}
	for _, request := range w.Requests() {
		// These two need no role, and show what the login can read.
		if request.Path == "/subscriptions" || strings.EqualFold(request.Path, "/providers/Microsoft.ResourceGraph/resources") {
			continue
		}
		roles := viewer
		if request.Write() {
			roles = operator
		}
		for _, action := range append([]string{request.Action}, request.Linked...) {
			if !roles.Allow(action) {
				w.T.Errorf("examples/roles lacks %s, for %s %s", action, request.Method, request.Path)
			}
		}
	}
}

// EveryKind is a scenario with a pool of each kind. Put any azure section before it.
const EveryKind = `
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
