package resize_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

const pool = "prod/apps"

var (
	namedKinds   = []string{"aks-machines", "vms"}
	countedKinds = []string{"aks-scaleset", "aks-vms", "scaleset"}
	growingKinds = slices.Concat(namedKinds, countedKinds)
)

// fleet is a scenario with one pool of three. The extras are YAML for the pool, its cluster and the top level.
type fleet struct{ kind, pool, cluster, top string }

func (f fleet) String() string {
	return fmt.Sprintf(`
azure: {createLatency: 4s, deleteLatency: 1s, nicReservation: 5s}
clusters:
  - name: prod
    context: lab
    location: eastus2
    pools:
      - {name: apps, kind: %s, count: 3, size: Standard_D4s_v5, zones: ["1", "2", "3"], %s}
    %s
%s
`, f.kind, f.pool, f.cluster, f.top)
}

// brisk is the scenario with Azure quick to act, for tests that run it once for each write. Each second costs a poll.
func (f fleet) brisk() string {
	return strings.Replace(f.String(), "createLatency: 4s, deleteLatency: 1s, nicReservation: 5s", "createLatency: 1s, deleteLatency: 300ms, nicReservation: 2s", 1)
}

func eachKind(t *testing.T, kinds []string, f fleet, test func(*testing.T, *rig.Rig)) {
	for _, f.kind = range kinds {
		t.Run(f.kind, func(t *testing.T) { rig.Run(t, f.String(), test) })
	}
}

func create(count int, options grow.Options) resize.CreateRequest {
	return resize.CreateRequest{Pool: pool, Count: count, Grow: options}
}

// alteredCloud shows AKS pools in states that the simulator does not get into.
type alteredCloud struct {
	ops.Cloud
	alter func(*model.AgentPool)
}

func (c alteredCloud) ReadPool(ctx context.Context, pool model.PoolRef) (model.PoolState, error) {
	state, err := c.Cloud.ReadPool(ctx, pool)
	if err == nil {
		c.alter(state.Agent)
	}
	return state, err
}

func alterAgent(r *rig.Rig, alter func(*model.AgentPool)) {
	env := r.App.Engine.Env()
	env.Cloud = alteredCloud{env.Cloud, alter}
}

func requests(r *rig.Rig, method, path string) []arm.Request {
	return slices.DeleteFunc(r.World.Requests(), func(request arm.Request) bool {
		return request.Method != method || !strings.Contains(strings.ToLower(request.Path), strings.ToLower(path))
	})
}

// createRequests lists the PUTs of machines and of VMs.
func createRequests(r *rig.Rig) []arm.Request {
	return append(requests(r, "PUT", "/machines/"), requests(r, "PUT", "/virtualMachines/")...)
}

// offerings counts the pool's VMs as "size/zone".
func offerings(r *rig.Rig) string {
	counts := map[string]int{}
	for _, vm := range r.World.VMs(pool) {
		counts[strings.TrimPrefix(vm.Size, "Standard_")+"/"+vm.Zone]++
	}
	return fmt.Sprint(counts)
}

// expectSize checks that Azure and the cluster have that many machines, and that nothing else is left.
func expectSize(t *testing.T, r *rig.Rig, want int) {
	t.Helper()
	client := r.World.Client("prod")
	nodes, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if truth := r.World.Pool(pool); truth.InAzure != want || truth.Count != want || len(nodes.Items) != want {
		t.Errorf("%d in Azure, a count of %d and %d Nodes; want %d", truth.InAzure, truth.Count, len(nodes.Items), want)
	}
	for _, part := range slices.Concat(r.World.NICs(), r.World.Disks(), r.World.PublicIPs()) {
		if part.AttachedTo == "" {
			t.Errorf("%s has leaked", part.ID)
		}
	}
	secrets, err := client.CoreV1().Secrets("kube-system").List(t.Context(), metav1.ListOptions{})
	if err != nil || len(secrets.Items) > 0 {
		t.Errorf("%d bootstrap tokens are left (%v)", len(secrets.Items), err)
	}
}
