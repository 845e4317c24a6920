package app_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

func poolOfKind(kind string) string {
	return fmt.Sprintf(`
azure: {createLatency: 30s}
clusters:
  - name: prod
    context: prod-admin
    pools: [{name: apps, kind: %s, count: 3, size: Standard_D4s_v5, outdated: true}]
    workloads: [{name: web, replicas: 6}]
`, kind)
}

// startWriting returns once the job has made a change.
func startWriting(r *rig.Rig, request ops.Request) string {
	before, id := len(changes(r)), r.Start(request)
	r.WaitFor(id, "it writes", func(ops.Status) bool { return len(changes(r)) > before })
	return id
}

func expectNoTrace(t *testing.T, r *rig.Rig, id string) {
	t.Helper()
	client := r.World.Client("prod")
	nodes, nodesErr := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	leases, leasesErr := client.CoordinationV1().Leases("kube-system").List(t.Context(), metav1.ListOptions{})
	rig.Must(t, nodesErr, leasesErr)
	if left := fmt.Sprint(nodes, leases); strings.Contains(left, id) {
		t.Errorf("a mark or a Lease is left: %s\n%s", left, rig.JobText(r.Status(id)))
	}
}

func TestAJobWhosePoolIsDeletedFailsAndCanBeCancelled(t *testing.T) {
	requests := map[string]func(machines []string) ops.Request{
		"upgrade": func([]string) ops.Request { return upgrade.Request{Pools: []string{"apps"}} },
		"replace": func(machines []string) ops.Request { return upgrade.ReplaceRequest{Machines: machines[:1]} },
		"delete":  func(machines []string) ops.Request { return deletejob.Request{Machines: machines[:1]} },
		"create":  func([]string) ops.Request { return resize.CreateRequest{Pool: "apps", Count: 1} },
		"scale":   func([]string) ops.Request { return resize.ScaleRequest{Pool: "apps", To: new(2)} },
	}
	for kind, fault := range map[string]scenario.Fault{
		"aks-machines": {Path: "/agentPools/apps", Code: "NotFound"},
		"aks-scaleset": {Path: "/agentPools/apps|/virtualMachineScaleSets/", Code: "NotFound"},
		"aks-vms":      {Path: "/agentPools/apps", Code: "NotFound"},
		"scaleset":     {Path: "/virtualMachineScaleSets/", Code: "ResourceNotFound"},
		"vms":          {Path: "/Microsoft.Compute/|/networkInterfaces", Code: "ResourceGroupNotFound"},
	} {
		for name, request := range requests {
			t.Run(kind+" "+name, func(t *testing.T) {
				rig.Run(t, poolOfKind(kind), func(t *testing.T, r *rig.Rig) {
					id := startWriting(r, request(r.Machines("apps")))
					fault.Status, r.Patience = 404, 5*time.Minute
					rig.Must(t, r.World.AddFault(fault))
					rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "pool prod/apps no longer exists", "cancel")
					r.Restart()
					r.Expect(r.Cancel(id), ops.StateCancelled)
					expectNoTrace(t, r, id)
				})
			})
		}
	}
}

func TestOnlyAzuresOwnWordProvesThatAPoolIsGone(t *testing.T) {
	for _, fault := range []scenario.Fault{{Status: 403, Code: "AuthorizationFailed"}, {Status: 404, Code: "SubscriptionNotFound"}, {Status: 404, Code: "NoRoute"}} {
		rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
			id := startFor(r, upgrade.Request{Pools: []string{"apps"}}, 5*time.Second)
			fault.Path = "/managedClusters/"
			rig.Must(t, r.World.AddFault(fault))
			rig.Says(t, r.Expect(r.Cancel(id), ops.StateFailed).Error, fault.Code)
			r.World.ClearFaults()
			r.Expect(r.Cancel(id), ops.StateCancelled)
			if machines := r.Machines("apps"); len(machines) != 3 {
				t.Errorf("the pool has %v", machines)
			}
		})
	}
}

func TestAJobWhoseClusterIsDeletedFailsAndCanBeCancelled(t *testing.T) {
	eachLongJob(t, func(t *testing.T, r *rig.Rig, request ops.Request) {
		id := startFor(r, request, 10*time.Second)
		r.World.BreakAPIServer("prod")
		rig.Must(t, r.World.AddFault(scenario.Fault{Path: "/managedClusters/", Status: 404, Code: "ResourceNotFound"}))
		r.Patience = 2 * time.Minute
		if request.Kind() != "sweep" { // which has nothing to delete, and so asks nothing
			rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "cluster prod no longer exists")
		}
		r.Restart()
		r.Expect(r.Cancel(id), ops.StateCancelled)
	})
}

func TestCancelNeedsNoConfigOfThePool(t *testing.T) {
	for _, kind := range []string{"aks-machines", "vms", "scaleset"} {
		rig.Run(t, poolOfKind(kind), func(t *testing.T, r *rig.Rig) {
			id := startFor(r, upgrade.Request{Pools: []string{"apps"}}, 5*time.Second)
			config := r.ConfigYAML()
			r.EditConfig(config[strings.Index(config, "    pools:"):], "")
			r.Expect(r.Cancel(id), ops.StateCancelled)
			expectNoTrace(t, r, id)
		})
	}
}

func TestCancelNeedsTheLeaseOnlyOfAPoolThatTheJobChanged(t *testing.T) {
	rig.Run(t, stuckFleet, func(t *testing.T, r *rig.Rig) {
		machines, bob := r.Machines("apps"), r.Operator("bob")
		brief := drain.Options{WaitBlocked: true, Timeout: time.Minute}
		changed := r.Expect(r.Do(deletejob.Request{Machines: machines[1:2], Drain: brief}), ops.StateFailed).ID
		plans := []*ops.Plan{
			r.Plan(resize.CreateRequest{Pool: "apps", Count: 1}),
			r.Plan(deletejob.Request{Machines: machines[2:], Drain: brief}),
			r.Plan(upgrade.Request{Pools: []string{"apps"}, Drain: brief}),
		}
		holder := startFor(bob, deletejob.Request{Machines: machines[:1], Drain: waitBlocked}, time.Second)
		var refused []string
		for _, plan := range plans {
			refused = append(refused, r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed).ID)
		}
		began := time.Now()
		rig.Says(t, r.Expect(r.Cancel(changed), ops.StateFailed).Error, holder, "bob@test")
		for _, id := range refused[1:] {
			r.Expect(r.Cancel(id), ops.StateCancelled)
		}
		if took := time.Since(began); took > 2*time.Second {
			t.Errorf("the cancels took %s", took)
		}
		bob.Expect(bob.Cancel(holder), ops.StateCancelled)
		r.Succeed(resize.CreateRequest{Pool: "apps", Count: 1}) // with the first refused job still there
	})
}

func TestCancelSaysAtOnceWhatItWaitsOn(t *testing.T) {
	for says, harm := range map[string]func(*rig.Rig) error{
		"has not answered": func(r *rig.Rig) error { r.World.APIServer("prod").SetOutage(kubeapi.Hang); return nil },
		"cannot reach":     func(r *rig.Rig) error { r.World.BreakAPIServer("prod"); return nil },
		"login needed": func(r *rig.Rig) error {
			return r.World.AddFault(scenario.Fault{Path: ".", Status: 401, Code: "ExpiredAuthenticationToken"})
		},
		"ServiceUnavailable": func(r *rig.Rig) error {
			return r.World.AddFault(scenario.Fault{Path: ".", Status: 503, Code: "ServiceUnavailable"})
		},
	} {
		t.Run(says, func(t *testing.T) {
			rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
				id := startFor(r, upgrade.Request{Pools: []string{"apps"}}, 5*time.Second)
				r.Restart()
				rig.Must(t, harm(r))
				began := time.Now()
				r.Send(id, ops.Control{Verb: ops.VerbCancel})
				status := r.WaitFor(id, "it waits", func(status ops.Status) bool { return len(status.Progress.Holds) > 0 })
				rig.Says(t, status.Progress.Holds, says)
				if took := time.Since(began); took > 5*time.Second {
					t.Errorf("it was silent for %s", took)
				}
				r.World.MendAPIServer("prod")
				r.World.ClearFaults()
				r.Expect(r.Wait(id), ops.StateCancelled)
			})
		})
	}
}
