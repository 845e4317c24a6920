package azure

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/model"
)

func TestACloudThatLagsIsSpokenToAtItsOwnVersions(t *testing.T) {
	simulate(t, strings.Replace(everyKind, "pageSize: 2", `pageSize: 2, newestAPI: "2025-06-30"`, 1), func(t *testing.T, w *world) {
		refusals := func() (n int) {
			for _, request := range w.Requests() {
				if request.Code == "NoRegisteredProviderFound" {
					n++
				}
			}
			return n
		}
		azuretest.Equal(t, "VMs", len(w.read("sets").VMs), 3)
		first := refusals()
		w.Succeed(w.client.ChangePool(w.Ctx, w.ref("sets"), model.PoolChange{Count: new(4)}))
		azuretest.Equal(t, "VMs after the change", len(w.read("sets").VMs), 4)
		azuretest.Equal(t, "refusals after the first read", refusals()-first, 0)

		// Here the first request is a write, whose body has to be sent twice.
		vm := w.newVM("fresh")
		w.Succeed(w.client.PutNIC(w.Ctx, vm))
		w.Succeed(w.client.PutVM(w.Ctx, vm))
		azuretest.Equal(t, "PUTs of the VM", w.Count("PUT", "/virtualMachines/fresh"), 2)

		// Machine PUTs have only previews, and this cloud has none.
		_, err := w.client.PutMachines(w.Ctx, w.ref("apps"), model.MachineBatch{Size: "Standard_D4s_v5", Machines: []model.BatchMachine{{Name: "a"}}})
		azuretest.Equal(t, "remedy", azuretest.WantFault(t, err, model.FaultInvalid).Remedy, "this cloud or region lacks the API; check the region, and look for a newer fleettui")
	})
}

func TestARefusedVersionNeverMeansGone(t *testing.T) {
	for served, want := range map[string]string{
		"2024-05-01,2024-07-01,2024-10-01-privatepreview,2099-01-01": "[" + networkVersion + " 2024-07-01]",
		"2019-01-01, 2099-01-01":                                     "[" + networkVersion + "]",
		"2024-05-01, " + networkVersion:                              "[" + networkVersion + "]",
	} {
		var sent []string
		client := stub(t, func(w http.ResponseWriter, r *http.Request) {
			sent = append(sent, r.URL.Query().Get("api-version"))
			azuretest.Answer(404, `{"error":{"code":"InvalidResourceType","message":"No such type. The supported api-versions are '`+served+`'."}}`)(w, r)
		})
		azuretest.WantFault(t, azuretest.ErrOf(client.Delete(t.Context(), azuretest.StubNIC, "")), model.FaultInvalid)
		azuretest.Equal(t, "versions sent when it serves "+served, fmt.Sprint(sent), want)
	}
}

func TestAPreviewGivesWayToAnOlderPreviewAndItsAutoscaleForm(t *testing.T) {
	simulate(t, `
azure: {newestAPI: "2026-05-01"}
clusters: [{name: prod, pools: [{name: auto, kind: aks-vms, count: 2, autoscaled: true, min: 1, max: 5}]}]
`, func(t *testing.T, w *world) {
		var versions []string
		w.client = azuretest.Must(New(Options{Endpoint: w.Endpoint(), Credential: "none", Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/agentPools/auto") {
				versions = append(versions, r.URL.Query().Get("api-version"))
			}
			return w.Transport().RoundTrip(r)
		})}))(t)
		w.Succeed(w.client.ChangePool(w.Ctx, w.ref("auto"), model.PoolChange{Min: new(3)}))
		azuretest.Equal(t, "minimum", w.read("auto").Agent.Min, 3)
		azuretest.Equal(t, "versions", fmt.Sprint(slices.Compact(versions)), "[2026-08-02-preview 2025-09-02-preview]")
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (send roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return send(r) }

// A pool with a manual profile does not show which form its api-version wants.
func TestAVMPoolsAutoscalerIsTurnedOnInTheFormOfItsVersion(t *testing.T) {
	for _, azure := range []string{`{}`, `{newestAPI: "2026-05-01"}`} {
		simulate(t, "azure: "+azure+"\nclusters: [{name: prod, pools: [{name: apps, kind: aks-vms, count: 2}]}]", func(t *testing.T, w *world) {
			for _, on := range []bool{true, false, true} {
				w.Succeed(w.client.ChangePool(w.Ctx, w.ref("apps"), model.PoolChange{Autoscale: &on, Min: new(1), Max: new(5)}))
				azuretest.Equal(t, "autoscaled with "+azure, w.read("apps").Agent.Autoscaled, on)
			}
		})
	}
}
