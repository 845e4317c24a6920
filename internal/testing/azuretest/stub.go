package azuretest

import (
	"io"
	"net/http"

	"github.com/fleettui/fleettui/model"
)

// The endpoint and resources of tests that answer requests themselves.
const (
	StubEndpoint = "http://127.0.0.1:1"
	StubGroup    = model.ID("/subscriptions/s1/resourceGroups/nodes")
	StubVM       = StubGroup + "/providers/Microsoft.Compute/virtualMachines/vm1"
	StubNIC      = StubGroup + "/providers/Microsoft.Network/networkInterfaces/vm1-nic"
	StubCluster  = StubGroup + "/providers/Microsoft.ContainerService/managedClusters/prod"
)

// Answer gives every request the same reply. header holds names and values in turn.
func Answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}
