package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

const pagedFleet = `
seed: 15
azure: {pageSize: 2}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: apps, kind: aks-machines, count: 3, outdated: true}
      - {name: sets, kind: aks-scaleset, count: 3, outdated: true, autoscaled: true, min: 1, max: 5}
      - {name: auto, kind: karpenter, count: 1}
    leakedNICs: [{count: 2, origin: karpenter, age: 2400h}]
    autoscaler: {backoff: [{pool: sets, code: ZonalAllocationFailed}]}
    workloads:
      - {name: pg, pool: sets, budget: {minAvailable: "1"}}
      - {name: web, pool: sets, replicas: 4, cpu: 2500m, budget: {maxUnavailable: 1}}
      - {name: kafka, kind: statefulset, pool: sets, volume: {zones: [eastus2-2]}}
`

// failure is one way in which a source fails, as Azure and as an API server would do it.
type failure struct {
	name  string
	azure scenario.Fault
	kube  error
}

var failures = []failure{
	{"403", scenario.Fault{Status: http.StatusForbidden, Code: "AuthorizationFailed"}, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("denied"))},
	{"429", scenario.Fault{Status: http.StatusTooManyRequests, RetryAfter: 20 * time.Second}, apierrors.NewTooManyRequests("slow down", 1)},
	{"a time-out", scenario.Fault{Status: http.StatusGatewayTimeout, Delay: 61 * time.Second}, apierrors.NewTimeoutError("no answer", 0)},
	{"a missing page", scenario.Fault{Status: http.StatusInternalServerError, Skip: 1}, http.ErrAbortHandler},
}

// The lists come from the command, and their sources from the requests that each sends, so new ones are covered as they are added.
func TestEveryGetIsWholeOrSaysThatItIsNot(t *testing.T) {
	for _, command := range new(cli).getCommand().Commands() {
		t.Run(command.Name(), func(t *testing.T) {
			rig.Run(t, pagedFleet, func(t *testing.T, r *rig.Rig) {
				server := r.World.APIServer("prod")
				get := func() rig.Result {
					time.Sleep(10 * time.Second) // for Resource Graph's quota
					return fleettui(t, r, "get", command.Name(), "-ojson")
				}
				var asked sync.Map
				server.SetHook(func(request kubeapi.Request) error {
					asked.Store(request.Resource, true)
					return nil
				})
				sent := len(r.World.Requests())
				get().Exits(exitDone)

				faults := map[string]func(){}
				for _, how := range failures {
					for _, request := range r.World.Requests()[sent:] {
						fault := how.azure
						fault.Path, fault.Query = "^"+regexp.QuoteMeta(request.Path)+"$", regexp.QuoteMeta(request.Query)
						faults[fmt.Sprintf("%s on %s %s", how.name, request.Path, request.Query)] = func() { rig.Must(t, r.World.AddFault(fault)) }
					}
					for resource := range asked.Range {
						faults[fmt.Sprintf("%s on the cluster's %q", how.name, resource)] = func() {
							server.SetHook(func(request kubeapi.Request) error {
								if request.Resource == resource {
									return how.kube
								}
								return nil
							})
						}
					}
				}
				names := slices.Sorted(maps.Keys(faults))
				rand.New(rand.NewPCG(15, 0)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
				incomplete := 0
				for _, name := range names {
					faults[name]()
					o := get()
					r.World.ClearFaults()
					server.SetHook(nil)
					list := rig.Decode[printedList](o)
					marked := slices.ContainsFunc(list.Sources, func(s struct{ Name, State, Error string }) bool { return s.State != "live" })
					if o.Code == exitFailed && marked && o.Stderr != "" {
						incomplete++
					} else if differs := difference(list, rig.Decode[printedList](get().Exits(exitDone)), marked); o.Code != exitDone || differs != "" {
						t.Errorf("with %s: exit %d, %s\n%s", name, o.Code, differs, o.Stderr)
					}
				}
				if len(names) > 0 && incomplete == 0 {
					t.Errorf("none of %d faults was noticed", len(names))
				}
				t.Logf("%d faults, of which %d left the answer incomplete", len(names), incomplete)
			})
		})
	}
}

// difference names a field that a fault has changed. A source that only adds detail, and is marked, may turn fields to null.
func difference(got, want printedList, detailMarked bool) string {
	if slices.ContainsFunc(got.Sources, func(s struct{ Name, State, Error string }) bool {
		return s.Name == "lab/autoscaler" && s.State != "live"
	}) {
		// Only the autoscaler tells of its back-off, and that source may not change an exit code.
		want.Items = slices.DeleteFunc(want.Items, func(item map[string]json.RawMessage) bool { return bytes.Contains(item["problem"], []byte("back-off")) })
	}
	if len(got.Items) != len(want.Items) {
		return fmt.Sprintf("%d rows for %d", len(got.Items), len(want.Items))
	}
	for i, item := range want.Items {
		for _, field := range slices.Concat(slices.Collect(maps.Keys(item)), slices.Collect(maps.Keys(got.Items[i]))) {
			if value := got.Items[i][field]; !slices.Equal(value, item[field]) && (!detailMarked || !slices.Equal(value, json.RawMessage("null"))) {
				return fmt.Sprintf("%s of %s is %s for %s", field, item["name"], value, item[field])
			}
		}
	}
	return ""
}
