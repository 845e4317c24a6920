package cordon_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
)

// Each node runs a pod that takes an hour to stop, so a drain stays under way.
const fleet = `
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, kind: aks-scaleset, count: 3, size: Standard_D4s_v5}]
    workloads: [{name: slow, replicas: 3, stopDelay: 1h}]
`

// hasMarks checks the nodes in order. Each is given as its marks, sorted.
func hasMarks(t *testing.T, r *rig.Rig, want ...string) {
	t.Helper()
	nodes, err := r.World.Client("prod").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, node := range nodes.Items {
		var marks []string
		for key := range node.Annotations {
			if mark, ours := strings.CutPrefix(key, "fleettui.io/"); ours {
				marks = append(marks, mark)
			}
		}
		if slices.Sort(marks); node.Spec.Unschedulable {
			marks = append(marks, "unschedulable")
		}
		got = append(got, strings.Join(marks, " "))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the marks are %q, want %q", got, want)
	}
}

const (
	kept     = "cordon cordon-kept unschedulable"
	draining = "cordon draining unschedulable"
	byHand   = "unschedulable"
)

func cordonByHand(t *testing.T, r *rig.Rig, node string) {
	if err := r.World.Kubelet("prod").Cordon(t.Context(), node, true); err != nil {
		t.Fatal(err)
	}
}

func startDrain(r *rig.Rig, node string) string {
	id := r.Start(drainjob.Request{Machines: []string{node}})
	r.WaitFor(id, "it evicts", func(status ops.Status) bool { return len(status.Progress.Steps) > 1 })
	return id
}

func TestCordon(t *testing.T) {
	rig.EachCrash(t, fleet, func(t *testing.T, r *rig.Rig) ops.Request {
		cordonByHand(t, r, r.Machines("apps")[2])
		return cordon.Request{Machines: r.Machines("apps")}
	}, func(t *testing.T, r *rig.Rig, _ ops.Status) {
		hasMarks(t, r, kept, kept, byHand)
		if again := r.Plan(cordon.Request{Machines: r.Machines("apps")}); !again.Empty() {
			t.Errorf("a second cordon has work to do:\n%s", rig.PlanText(again))
		}
	})
}

func TestUncordonLiftsAnyonesCordonAndSaysWhose(t *testing.T) {
	rig.EachCrash(t, fleet, func(t *testing.T, r *rig.Rig) ops.Request {
		names := r.Machines("apps")
		job := r.Succeed(cordon.Request{Machines: names[:1]})
		cordonByHand(t, r, names[1])
		plan := r.Plan(cordon.UncordonRequest{Machines: names})
		rig.Says(t, plan.Targets, "cordon of job "+job.ID, "alice@test", "someone outside fleettui")
		rig.Says(t, plan.Left, names[2], "not cordoned")
		return cordon.UncordonRequest{Machines: names}
	}, func(t *testing.T, r *rig.Rig, _ ops.Status) { hasMarks(t, r, "", "", "") })
}

func TestALiveJobsCordonIsRefused(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		names := r.Machines("apps")
		id := startDrain(r, names[0])
		for _, operator := range []*rig.Rig{r, r.Operator("bob")} {
			rig.Says(t, operator.Plan(cordon.UncordonRequest{Machines: names[:1]}).Blockers, "held by job "+id, "alice@test")
			rig.Says(t, operator.Plan(cordon.Request{Machines: names[:1]}).Blockers, "held by job "+id)
		}
		r.Restart()
		rig.Says(t, r.Plan(cordon.UncordonRequest{Machines: names[:1]}).Warnings, "has not finished")
		r.Succeed(cordon.UncordonRequest{Machines: names[:1]})
		hasMarks(t, r, "", "", "")
	})
}

func TestAnUncordonSparesANodeThatAJobTookAfterThePlan(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		node := r.Machines("apps")[0]
		cordonByHand(t, r, node)
		plan := r.Plan(cordon.UncordonRequest{Machines: []string{node}})
		id := startDrain(r.Operator("bob"), node)
		rig.Says(t, r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed).Error, id, "stays cordoned")
		hasMarks(t, r, "draining unschedulable", "", "")
	})
}

func TestAbandoned(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		names, abandoned := r.Machines("apps"), cordon.UncordonRequest{Abandoned: true}
		r.Succeed(cordon.Request{Machines: names[:1]})
		bob, carol := r.Operator("bob"), r.Operator("carol")
		gone, live := startDrain(bob, names[1]), startDrain(carol, names[2])
		bob.Crash()
		if plan := r.Plan(abandoned); !plan.Empty() {
			t.Fatalf("a job counts as gone before its Lease has lapsed:\n%s", rig.PlanText(plan))
		}
		time.Sleep(time.Minute)
		rig.Says(t, bob.Plan(abandoned).Left, gone, "can be resumed")

		rig.Says(t, r.Plan(abandoned).Left, gone, "can be resumed")
		r.DeleteRecord("prod", gone)

		r.World.APIServer("prod").Deny(kubeapi.Rule{Verb: "list", Resource: "leases"})
		rig.Says(t, r.Plan(abandoned).Blockers, "without the Leases")
		r.World.APIServer("prod").Deny()

		plan := r.Plan(abandoned)
		rig.Says(t, plan.Targets, "clear cordon, draining of job "+gone)
		rig.Says(t, plan.Left, "in use by job "+live)
		r.Succeed(abandoned)
		hasMarks(t, r, kept, "", draining)
	})
}

func TestADrainSurvivesACrashAtEachWrite(t *testing.T) {
	rig.EachCrash(t, strings.Replace(fleet, "stopDelay: 1h", "budget: {maxUnavailable: '1'}", 1), func(t *testing.T, r *rig.Rig) ops.Request {
		return drainjob.Request{Machines: r.Machines("apps")[:2]}
	}, func(t *testing.T, r *rig.Rig, _ ops.Status) {
		hasMarks(t, r, kept, kept, "")
		if last := r.Pool("apps").Machines[2]; last.Load.Pods != 3 {
			t.Errorf("the last node runs %d of the 3 pods", last.Load.Pods)
		}
	})
}
