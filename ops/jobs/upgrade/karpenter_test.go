package upgrade_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func karpenterWorld(workload string) string {
	return world(outdatedPool(model.KindKarpenter, 4)+", disruptionBudget: '1'", "  workloads: [{name: web, pool: apps, "+workload+"}]")
}

func cordonedNodes(t *testing.T, r *rig.Rig) (names []string) {
	for _, node := range nodes(t, r) {
		if node.Spec.Unschedulable {
			names = append(names, node.Name)
		}
	}
	return names
}

func TestKarpentersOwnDisruptionsSpendItsBudget(t *testing.T) {
	for name, midDrain := range map[string]bool{"before the job": false, "during a drain": true} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, karpenterWorld("replicas: 4, stopDelay: 25s"), func(t *testing.T, r *rig.Rig) {
				machines, plan, id := r.Machines("apps"), r.Plan(upgradeApps(rollout.Options{})), ""
				if midDrain {
					id = r.StartPlan(plan)
					r.Until("a node is cordoned", func() bool { return len(cordonedNodes(t, r)) > 0 })
				}
				ours := cordonedNodes(t, r)
				theirs := slices.DeleteFunc(machines, func(name string) bool { return slices.Contains(ours, name) })[1]
				rig.Must(t, r.World.Kubelet("prod").Taint(t.Context(), theirs, corev1.Taint{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}))
				if !midDrain {
					id = r.StartPlan(plan)
				}
				for range 30 {
					time.Sleep(2 * time.Second)
					if cordoned := cordonedNodes(t, r); len(cordoned) > 0 || outdatedVMs(r, "apps") < 4 {
						t.Fatalf("while Karpenter takes %s, the job has cordoned %v, and %d old VMs are left", theirs, cordoned, outdatedVMs(r, "apps"))
					}
				}
				waitForStep(r, id, "1 allowed, 1 disrupted")
				rig.Must(t, r.World.Kubelet("prod").Untaint(t.Context(), theirs, "karpenter.sh/disrupted")) // it gave up
				r.Expect(r.Wait(id), ops.StateSucceeded)
				if expectNoMarks(t, r); outdatedVMs(r, "apps") > 0 {
					t.Errorf("%d are outdated", outdatedVMs(r, "apps"))
				}
			})
		})
	}
}

func TestANotReadyKarpenterNodeIsReplacedThoughItFillsTheBudget(t *testing.T) {
	rig.Run(t, karpenterWorld("replicas: 2"), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), r.Machines("apps")[2], time.Now().Add(-time.Hour)))
		if r.Succeed(upgradeApps(rollout.Options{})); outdatedVMs(r, "apps") > 0 {
			t.Errorf("%d are outdated", outdatedVMs(r, "apps"))
		}
	})
}

func TestAKarpenterPlanSaysWhichPodsWillWaitForABoot(t *testing.T) {
	const warning = "wait for a new VM to boot"
	rig.Run(t, karpenterWorld("replicas: 2, cpu: 1"), func(t *testing.T, r *rig.Rig) {
		rig.Says(t, rig.PlanText(r.Plan(upgradeApps(rollout.Options{}))), warning, "default/web-")
		if text := rig.PlanText(r.Plan(upgrade.ReplaceRequest{Machines: r.Machines("apps")[:1]})); strings.Contains(text, warning) {
			t.Errorf("the other nodes have room:\n%s", text)
		}
	})
}

func TestAMachineThatIsLaunchingAtThePlanGoesOnlyIfItHasDrifted(t *testing.T) {
	for name, c := range map[string]struct {
		launch func(*rig.Rig) error
		kept   bool
	}{
		"to the old image": {launch: func(r *rig.Rig) error { return r.World.ScalePool("apps", 2) }},
		"to the latest":    {launch: func(r *rig.Rig) error { return r.World.Launch("apps") }, kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, world(outdatedPool(model.KindKarpenter, 1), "azure: {createLatency: 2m, deleteLatency: 3s}"), func(t *testing.T, r *rig.Rig) {
				rig.Must(t, c.launch(r))
				launching, plan := r.World.VMs("apps")[1].ID, r.Plan(upgradeApps(rollout.Options{}))
				rig.Says(t, rig.PlanText(plan), "it is still launching")
				id := r.StartPlan(plan)
				waitForStep(r, id, "whether it has drifted")
				status := r.Expect(r.Wait(id), ops.StateSucceeded)
				if expectNoMarks(t, r); outdatedVMs(r, "apps") > 0 || r.World.Exists(launching) != c.kept {
					t.Errorf("%d are outdated; want the launching one kept: %t\n%s", outdatedVMs(r, "apps"), c.kept, rig.JobText(status))
				}
			})
		})
	}
}

func TestANodeThatIsProtectedInMidDrainIsGivenBack(t *testing.T) {
	for name, crash := range map[string]bool{"while the job runs": false, "before a resume": true} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, karpenterWorld("replicas: 4, stopDelay: 25s"), func(t *testing.T, r *rig.Rig) {
				id := r.Start(upgradeApps(rollout.Options{}))
				r.Until("a node is cordoned", func() bool { return len(cordonedNodes(t, r)) > 0 })
				if crash {
					r.Crash()
				}
				node := cordonedNodes(t, r)[0]
				rig.Must(t, r.World.Kubelet("prod").Annotate(t.Context(), node, model.AnnotationDoNotDisrupt, "true"))
				if crash {
					r.Send(id, ops.Control{Verb: ops.VerbResume})
				}
				time.Sleep(5 * time.Minute)
				if !slices.Contains(r.Machines("apps"), node) || slices.Contains(cordonedNodes(t, r), node) {
					t.Fatalf("%s is gone or cordoned:\n%s", node, rig.JobText(r.Status(id)))
				}
				rig.Must(t, r.World.Kubelet("prod").Annotate(t.Context(), node, model.AnnotationDoNotDisrupt, ""))
				r.Expect(r.Wait(id), ops.StateSucceeded)
			})
		})
	}
}
