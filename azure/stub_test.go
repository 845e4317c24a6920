package azure

import (
	"io"
	"net/http"
	"testing"

	"github.com/fleettui/fleettui/internal/sim/memhttp"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

var _ ops.Cloud = (*Client)(nil)

const (
	stubEndpoint = "http://127.0.0.1:1"
	stubGroup    = model.ID("/subscriptions/s1/resourceGroups/nodes")
	stubVM       = stubGroup + "/providers/Microsoft.Compute/virtualMachines/vm1"
	stubNIC      = stubGroup + "/providers/Microsoft.Network/networkInterfaces/vm1-nic"
	stubCluster  = stubGroup + "/providers/Microsoft.ContainerService/managedClusters/prod"
)

func stubPool(kind model.PoolKind) model.PoolRef {
	return model.PoolRef{Cluster: model.ClusterRef{Name: "prod", ID: stubCluster}, Name: "apps", Kind: kind, Group: stubGroup}
}

// stub is a Client for replies that the simulator would never give.
func stub(t testing.TB, handler http.HandlerFunc, change ...func(*Options)) *Client {
	t.Helper()
	options := Options{Endpoint: stubEndpoint, Credential: "none", Transport: memhttp.Transport(handler)}
	for _, apply := range change {
		apply(&options)
	}
	return must(New(options))(t)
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

func errOf[T any](_ T, err error) error { return err }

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
