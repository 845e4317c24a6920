package drain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func nodePool(budget, workload string) string {
	return fmt.Sprintf(`clusters: [{name: prod, context: lab, pools: [{name: apps, kind: karpenter, count: 4, size: Standard_D4s_v5, disruptionBudget: %q}],
  workloads: [{name: web, pool: apps, %s}]}]`, budget, workload)
}

// eachDisruption runs a test for each job that empties the machines which a user names.
func eachDisruption(t *testing.T, world string, test func(t *testing.T, r *rig.Rig, request func(drain.Options, ...string) ops.Request)) {
	for name, request := range map[string]func(drain.Options, ...string) ops.Request{
		"drain": func(o drain.Options, names ...string) ops.Request { return drainjob.Request{Machines: names, Drain: o} },
		"delete": func(o drain.Options, names ...string) ops.Request {
			return deletejob.Request{Machines: names, Drain: o}
		},
		"replace": func(o drain.Options, names ...string) ops.Request {
			return upgrade.ReplaceRequest{Machines: names, Drain: o, Rollout: rollout.Options{MaxUnavailable: "3", Canary: new(0)}}
		},
	} {
		t.Run(name, func(t *testing.T) { rig.Run(t, world, func(t *testing.T, r *rig.Rig) { test(t, r, request) }) })
	}
}

// mostDisrupted follows a job to its success, and returns the most nodes that were being emptied or deleted at once.
func mostDisrupted(t *testing.T, r *rig.Rig, id string) (most int) {
	r.Until("the job ends", func() bool {
		nodes := must(r.World.Client("prod").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})).Items
		most = max(most, len(slices.DeleteFunc(nodes, func(node corev1.Node) bool {
			return node.Annotations[string(model.MarkDraining)]+node.Annotations[string(model.MarkTerminating)] == ""
		})))
		return !r.Status(id).Owned
	})
	r.Expect(r.Wait(id), ops.StateSucceeded)
	return most
}

func TestAJobKeepsWithinANodePoolsBudget(t *testing.T) {
	eachDisruption(t, nodePool("2", "replicas: 4, stopDelay: 20s, budget: {maxUnavailable: '4'}"), func(t *testing.T, r *rig.Rig, request func(drain.Options, ...string) ops.Request) {
		plan := r.Plan(request(drain.Options{MaxDraining: 3}, r.Machines("apps")[:3]...))
		if most := mostDisrupted(t, r, r.StartPlan(plan)); most != 2 {
			t.Errorf("%d nodes were disrupted at once, under a budget of 2", most)
		}
		rig.Says(t, rig.PlanText(plan), "2 nodes at a time")
	})
}

func TestAJobWaitsWhileKarpenterSpendsItsBudget(t *testing.T) {
	eachDisruption(t, nodePool("1", "replicas: 4"), func(t *testing.T, r *rig.Rig, request func(drain.Options, ...string) ops.Request) {
		machines, kubelet := r.Machines("apps"), r.World.Kubelet("prod")
		rig.Must(t, kubelet.Taint(t.Context(), machines[3], corev1.Taint{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}))
		id := r.Start(request(drain.Options{}, machines[0]))
		time.Sleep(2 * time.Minute)
		if writes := r.Writes(); slices.ContainsFunc(writes, func(write string) bool { return strings.Contains(write, "eviction") }) {
			t.Fatalf("it has evicted: %v", writes)
		}
		rig.Says(t, rig.JobText(r.Status(id)), "1 allowed, 1 disrupted")
		rig.Must(t, kubelet.Untaint(t.Context(), machines[3], "karpenter.sh/disrupted"))
		r.Expect(r.Wait(id), ops.StateSucceeded)
	})
}

func TestANodePoolsBudgetCanBeIgnored(t *testing.T) {
	eachDisruption(t, nodePool("0", "replicas: 4"), func(t *testing.T, r *rig.Rig, request func(drain.Options, ...string) ops.Request) {
		node := r.Machines("apps")[0]
		r.Refused(request(drain.Options{}, node), "allows no node", "--ignore-nodepool-budget")
		r.Succeed(request(drain.Options{IgnoreNodePoolBudget: true}, node))
	})
}

func TestNodesThatAreDownNeedNoShareOfTheBudget(t *testing.T) {
	for _, budget := range []string{"0", "1"} {
		eachDisruption(t, nodePool(budget, "replicas: 4"), func(t *testing.T, r *rig.Rig, request func(drain.Options, ...string) ops.Request) {
			down := r.Machines("apps")[:2]
			for _, node := range down {
				rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), node, time.Now().Add(-time.Hour)))
			}
			r.Succeed(request(drain.Options{}, down[0]))
		})
	}
}

func TestADeleteTakesTheNodeThatSpendsTheBudgetFirst(t *testing.T) {
	rig.Run(t, nodePool("1", "replicas: 4"), func(t *testing.T, r *rig.Rig) {
		machines := r.Machines("apps")
		rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), machines[1], time.Now().Add(-time.Hour)))
		status := r.Expect(r.Do(drainjob.Request{Machines: machines[:1], Drain: drain.Options{Timeout: time.Minute}}), ops.StateFailed)
		rig.Says(t, status.Error, "NodePool", machines[1], "ignore-nodepool-budget")
		r.Succeed(deletejob.Request{Machines: machines[:2]})
	})
}

func TestADrainGoesOnIfItMayNotReadTheNodePool(t *testing.T) {
	rig.Run(t, nodePool("0", "replicas: 4"), func(t *testing.T, r *rig.Rig) {
		r.World.APIServer("prod").Deny(kubeapi.Rule{Resource: "nodepools"})
		plan := r.Plan(drainjob.Request{Machines: r.Machines("apps")[:1]})
		rig.Says(t, plan.Warnings, "not checked: its disruption budgets")
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
	})
}

func TestAPlanWarnsOfABootOnlyIfPodsWaitForOne(t *testing.T) {
	for workload, boots := range map[string]bool{"replicas: 4, cpu: 1": false, "replicas: 4, cpu: 3": true} {
		eachDisruption(t, nodePool("1", workload), func(t *testing.T, r *rig.Rig, request func(drain.Options, ...string) ops.Request) {
			before := r.Machines("apps")
			plan := r.Plan(request(drain.Options{}, before[0]))
			r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
			time.Sleep(10 * time.Minute)
			launched := slices.DeleteFunc(r.Machines("apps"), func(name string) bool { return slices.Contains(before, name) })
			warned := strings.Contains(rig.PlanText(plan), "wait for a new VM to boot")
			if warned != boots || len(launched) > 1 || len(launched) == 1 != boots {
				t.Errorf("%s: Karpenter launched %v after this plan:\n%s", workload, launched, rig.PlanText(plan))
			}
		})
	}
}
