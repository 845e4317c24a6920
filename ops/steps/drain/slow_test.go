package drain_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
)

// On a server that queues each request, a drain lasts as long as its longest chain of requests.
// Each of its writes first waits for the intent to reach the journal in the cluster.
func TestADrainSendsFewRequestsInTurn(t *testing.T) {
	const queued, mostInPlan, mostInJob = 12 * time.Second, 7, 26
	const world = `clusters: [{name: prod, context: lab, pools: [{name: apps, count: 2}], workloads: [{name: web, replicas: 2}]}]`
	rig.Run(t, world, func(t *testing.T, r *rig.Rig) {
		node, server := r.Machines("apps")[0], r.World.APIServer("prod")
		server.Deny(kubeapi.Rule{Resource: "leases", Namespace: "default"}) // as under the shipped roles
		var mu sync.Mutex
		var trace strings.Builder
		began := time.Now()
		server.SetHook(func(request kubeapi.Request) error {
			if request.Path != "/livez" {
				mu.Lock()
				fmt.Fprintln(&trace, time.Since(began), request.Verb, request.Path)
				mu.Unlock()
				_ = ops.Sleep(t.Context(), queued)
			}
			return nil
		})
		plan := r.Plan(drainjob.Request{Machines: []string{node}})
		planned := time.Now()
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		mu.Lock()
		defer mu.Unlock()
		if inPlan, inJob := planned.Sub(began)/queued, time.Since(planned)/queued; inPlan > mostInPlan || inJob > mostInJob {
			t.Errorf("the plan waited for %d requests in turn and the job for %d, want at most %d and %d:\n%s", inPlan, inJob, mostInPlan, mostInJob, &trace)
		}
	})
}
