package azure

import (
	"net/http"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/model"
)

func TestAFailedPollIsNotAFailedOperation(t *testing.T) {
	const link = azuretest.StubEndpoint + "/subscriptions/s1/providers/Microsoft.Compute/locations/x/operations/1"
	for _, c := range []struct {
		name      string
		operation model.Operation
		handler   http.HandlerFunc
		done      bool
		failed    model.FaultClass
		pollError model.FaultClass
	}{
		{"prose", byStatus + link, azuretest.Answer(200, `{"status":"UpgradingNodes: 8/20 nodes completed"}`), false, "", ""},
		{"failure in a 200", byStatus + link, azuretest.Answer(200, `{"status":"Failed","error":{"code":"AllocationFailed"}}`), true, model.FaultCapacity, ""},
		{"cancelled", byStatus + link, azuretest.Answer(200, `{"status":"Canceled"}`), true, model.FaultInvalid, ""},
		{"server error", byStatus + link, azuretest.Answer(500, ""), false, "", model.FaultTransient},
		{"no status", byStatus + link, azuretest.Answer(200, `{}`), false, "", model.FaultTransient},
		{"resource is updating", byLocation + link, azuretest.Answer(200, `{"properties":{"provisioningState":"Updating"}}`), false, "", ""},
		{"resource has failed", byLocation + link, azuretest.Answer(200, `{"properties":{"provisioningState":"Failed"}}`), true, model.FaultInvalid, ""},
		{"location waits", byLocation + link, azuretest.Answer(202, ""), false, "", ""},
		{"location ends", byLocation + link, azuretest.Answer(204, ""), true, "", ""},
		{"location fails", byLocation + link, azuretest.Answer(409, `{"error":{"code":"SkuNotAvailable"}}`), true, model.FaultCapacity, ""},
		{"location forbidden", byLocation + link, azuretest.Answer(403, ""), false, "", model.FaultForbidden},
		{"garbled token", "x", azuretest.Answer(200, ""), false, "", model.FaultInvalid},
	} {
		state, err := stub(t, c.handler).Poll(t.Context(), c.operation)
		if state.Done != c.done || value(state.Fault).Class != c.failed || model.ClassOf(err) != c.pollError {
			t.Errorf("%s: got %+v, %v", c.name, state, err)
		}
	}
}

func TestTheFirstReplySaysWhatToPoll(t *testing.T) {
	const link = azuretest.StubEndpoint + "/operations/1"
	in := func(state string) string { return `{"properties":{"provisioningState":"` + state + `"}}` }
	vm := model.NewVM{Group: azuretest.StubGroup, Name: "vm1", Template: model.Template{Regions: []model.RegionSubnet{{Subnet: "subnet-1"}}}}
	for _, c := range []struct {
		name  string
		reply http.HandlerFunc
		want  model.Operation
	}{
		{"done at once", azuretest.Answer(201, in("Succeeded"), "Azure-AsyncOperation", link), ""},
		{"both headers", azuretest.Answer(201, in("Updating"), "Azure-AsyncOperation", link, "Location", link+"0"), byStatus + link},
		{"a 202 with the old state", azuretest.Answer(202, in("Succeeded"), "Location", link), byLocation + link},
		{"no header", azuretest.Answer(201, in("Updating")), model.Operation(byLocation + azuretest.StubEndpoint + azuretest.StubNIC + "?api-version=" + networkVersion)},
		{"no header and no state", azuretest.Answer(200, `{}`), ""},
	} {
		azuretest.Equal(t, c.name, azuretest.Must(stub(t, c.reply).PutNIC(t.Context(), vm))(t).Operation, c.want)
	}
}
