package azure

import (
	"net/http"
	"testing"

	"github.com/fleettui/fleettui/model"
)

func TestAFailedPollIsNotAFailedOperation(t *testing.T) {
	const link = stubEndpoint + "/subscriptions/s1/providers/Microsoft.Compute/locations/x/operations/1"
	for _, c := range []struct {
		name      string
		operation model.Operation
		handler   http.HandlerFunc
		done      bool
		failed    model.FaultClass
		pollError model.FaultClass
	}{
		{"prose", byStatus + link, answer(200, `{"status":"UpgradingNodes: 8/20 nodes completed"}`), false, "", ""},
		{"failure in a 200", byStatus + link, answer(200, `{"status":"Failed","error":{"code":"AllocationFailed"}}`), true, model.FaultCapacity, ""},
		{"cancelled", byStatus + link, answer(200, `{"status":"Canceled"}`), true, model.FaultInvalid, ""},
		{"server error", byStatus + link, answer(500, ""), false, "", model.FaultTransient},
		{"location waits", byLocation + link, answer(202, ""), false, "", ""},
		{"location ends", byLocation + link, answer(204, ""), true, "", ""},
		{"location fails", byLocation + link, answer(409, `{"error":{"code":"SkuNotAvailable"}}`), true, model.FaultCapacity, ""},
		{"location forbidden", byLocation + link, answer(403, ""), false, "", model.FaultForbidden},
		{"garbled token", "x", answer(200, ""), false, "", model.FaultInvalid},
	} {
		state, err := stub(t, c.handler).Poll(t.Context(), c.operation)
		if state.Done != c.done || value(state.Fault).Class != c.failed || model.ClassOf(err) != c.pollError {
			t.Errorf("%s: got %+v, %v", c.name, state, err)
		}
	}
}
