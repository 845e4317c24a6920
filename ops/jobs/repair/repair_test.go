package repair_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func fleet(pool string, workloads ...string) string {
	return fmt.Sprintf(`
azure: {createLatency: 3s, deleteLatency: 1s}
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, size: Standard_D4s_v5, %s}]
    workloads: [%s]
`, pool, strings.Join(workloads, ", "))
}

// halt makes the first machines NotReady since that long ago.
func halt(t *testing.T, r *rig.Rig, count int, ago time.Duration) []arm.VM {
	vms := r.World.VMs("apps")[:count]
	for _, vm := range vms {
		rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), vm.Node, time.Now().Add(-ago)))
	}
	return vms
}

func healthy(t *testing.T, r *rig.Rig, want int) {
	t.Helper()
	pool := r.Pool("apps")
	if inAzure := r.World.Pool("apps").InAzure; inAzure != want || len(pool.Machines) != want {
		t.Errorf("Azure holds %d machines and the fleet shows %v; want %d", inAzure, r.Machines("apps"), want)
	}
	for _, machine := range pool.Machines {
		if machine.Phase != model.PhaseRunning || slices.ContainsFunc(model.AllMarks, func(mark model.Mark) bool { return machine.Node.MarkedBy(mark) != "" }) {
			t.Errorf("%s is %s, with %+v", machine.Name, machine.Phase, machine.Node)
		}
	}
}

var (
	once  = repair.Request{Pool: "apps"}
	watch = repair.Request{Pool: "apps", Watch: true}
)

func TestUnhealthyMachinesAreReplacedOneAtATime(t *testing.T) {
	for _, kind := range []string{"aks-scaleset", "aks-vms", "aks-machines", "vms", "scaleset"} {
		t.Run(kind, func(t *testing.T) {
			rig.Run(t, fleet("count: 5, kind: "+kind, "{name: web, replicas: 5, budget: {maxUnavailable: '1'}}"), func(t *testing.T, r *rig.Rig) {
				halt(t, r, 1, 2*time.Hour)
				rig.Must(t, r.World.Kubelet("prod").SetCondition(t.Context(), r.World.VMs("apps")[1].Node, corev1.NodeCondition{
					Type: "KernelDeadlock", Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(time.Now().Add(-11 * time.Minute)),
				}))
				sick := r.World.VMs("apps")[:2]
				r.World.Observe(func(truth arm.Truth) {
					if count := truth.Pool("apps").InAzure; count > 6 || count < 4 {
						t.Errorf("Azure holds %d machines", count)
					}
				})
				rig.Says(t, r.Succeed(once).Progress.Summary, "2 of 2 machines replaced")
				healthy(t, r, 5)
				if r.World.Exists(sick[0].ID) || r.World.Exists(sick[1].ID) || !r.Plan(once).Empty() {
					t.Error("an unhealthy machine is left")
				}
			})
		})
	}
}

func TestMachinesThatNeverJoinedOrLostTheirVM(t *testing.T) {
	for _, kind := range []string{"aks-machines", "vms", "scaleset"} {
		t.Run(kind, func(t *testing.T) {
			rig.Run(t, fleet("count: 5, noNode: 1, noVM: 1, kind: "+kind), func(t *testing.T, r *rig.Rig) {
				rig.Says(t, r.Plan(once).Targets, "never joined", "lost its VM")
				r.Succeed(once)
				healthy(t, r, 5)
			})
		})
	}
}

func TestAMachineWhoseNodeComesStraightBackStays(t *testing.T) {
	rig.Run(t, fleet("count: 3, kind: vms"), func(t *testing.T, r *rig.Rig) {
		vm, kubelets := r.World.VMs("apps")[0], r.World.Kubelet("prod")
		rig.Must(t, kubelets.Remove(t.Context(), vm.Node))
		id := r.Start(once)
		time.Sleep(45 * time.Second)
		rig.Must(t, kubelets.Boot(t.Context(), kubelet.Node{Name: vm.Node, ProviderID: "azure://" + vm.ID}))
		rig.Says(t, r.Expect(r.Wait(id), ops.StateSucceeded).Progress.Steps, "no longer due")
		if healthy(t, r, 3); len(r.World.BootTimes("apps")) > 0 {
			t.Error("a machine was made")
		}
	})
}

func TestThePaneHasOneRowForEachMachineAndNoBrokenBound(t *testing.T) {
	rig.Run(t, fleet("count: 8, kind: vms"), func(t *testing.T, r *rig.Rig) {
		halt(t, r, 3, time.Hour)
		id, stages := r.Start(once), map[string]bool{}
		r.WaitFor(id, "it ends", func(ops.Status) bool {
			synctest.Wait()
			status := r.Status(id)
			progress := status.Progress
			inOrder := slices.EqualFunc(progress.Steps, status.Plan.Targets, func(step ops.Step, target ops.Target) bool { return step.Target == target.Name })
			if !inOrder || progress.Total != 3 || slices.ContainsFunc(progress.Gauges, func(g ops.Gauge) bool { return g.Value > g.Limit }) {
				t.Fatalf("with the gauges %v:\n%s", progress.Gauges, rig.JobText(status))
			}
			stages[progress.Steps[1].Stage] = true
			return !status.Owned
		})
		rig.Says(t, stages, "waiting", "creating", "deleting", "replaced")
	})
}

func TestARepairSurvivesACrashAtEachWrite(t *testing.T) {
	rig.EachCrash(t, fleet("count: 3, kind: aks-machines"), func(t *testing.T, r *rig.Rig) ops.Request {
		halt(t, r, 1, 2*time.Hour)
		return once
	}, func(t *testing.T, r *rig.Rig, status ops.Status) {
		rig.Says(t, status.Progress.Summary, "1 of 1 machine replaced")
		healthy(t, r, 3)
	})
}

func TestWhatIsLeftAlone(t *testing.T) {
	rig.Run(t, fleet("count: 5, stopped: 2, kind: aks-scaleset"), func(t *testing.T, r *rig.Rig) {
		halt(t, r, 1, 20*time.Minute)
		plan := r.Plan(once)
		rig.Says(t, plan.Left, "left to AKS's node auto-repair for 50m more", "it is stopped")
		if !plan.Empty() || plan.Refused() {
			t.Error(rig.PlanText(plan))
		}
	})
}

func TestAnEpidemicIsRefused(t *testing.T) {
	rig.Run(t, fleet("count: 5, kind: vms"), func(t *testing.T, r *rig.Rig) {
		halt(t, r, 3, time.Hour)
		r.Refused(once, "3 of its 5 machines are unhealthy", "--max-unhealthy 3")
		r.Succeed(repair.Request{Pool: "apps", MaxUnhealthy: "3"})
		healthy(t, r, 5)
	})
}

func TestAMachineThatRecoversBeforeItsTurnStays(t *testing.T) {
	rig.Run(t, fleet("count: 5, kind: vms"), func(t *testing.T, r *rig.Rig) {
		halt(t, r, 2, time.Hour)
		plan := r.Plan(once)
		id, second := r.StartPlan(plan), plan.Targets[1]
		rig.Must(t, r.World.Kubelet("prod").Boot(t.Context(), kubelet.Node{Name: second.Name, ProviderID: "azure://" + second.ID}))
		rig.Says(t, r.Expect(r.Wait(id), ops.StateSucceeded).Progress.Steps, "no longer due")
		if healthy(t, r, 5); !r.World.Exists(second.ID) {
			t.Error("it was replaced")
		}
	})
}

func TestAMachineThatRecoversWhileTheJobIsStoppedStays(t *testing.T) {
	for _, request := range []repair.Request{once, watch} {
		rig.Run(t, fleet("count: 3, kind: vms"), func(t *testing.T, r *rig.Rig) {
			vm := halt(t, r, 1, time.Hour)[0]
			rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: scenario.JoinsLate, Delay: time.Minute}))
			id := r.Start(request)
			r.Until("there is a fourth", func() bool { return r.World.Pool("apps").InAzure == 4 })
			r.Restart()
			rig.Must(t, r.World.Kubelet("prod").Boot(t.Context(), kubelet.Node{Name: vm.Node, ProviderID: "azure://" + vm.ID}))
			time.Sleep(5 * time.Minute)
			r.Send(id, ops.Control{Verb: ops.VerbResume})
			time.Sleep(5 * time.Minute)
			if healthy(t, r, 3); !r.World.Exists(vm.ID) || r.Status(id).State == ops.StateFailed {
				t.Errorf("it was replaced, or the job failed:\n%s", rig.JobText(r.Status(id)))
			}
		})
	}
}

func TestAnAutoscaledPoolIsRepairedToItsSizeWithOrWithoutASurge(t *testing.T) {
	rig.Run(t, fleet("count: 4, kind: aks-scaleset, autoscaled: true, min: 1, max: 5"), func(t *testing.T, r *rig.Rig) {
		r.Plan(watch)
		halt(t, r, 1, 2*time.Hour)
		r.Succeed(once)
		healthy(t, r, 4)
		halt(t, r, 1, 2*time.Hour)
		r.Succeed(repair.Request{Pool: "apps", Rollout: rollout.Options{MaxUnavailable: "1"}})
		healthy(t, r, 4)
	})
}

func TestBadRequests(t *testing.T) {
	rig.Run(t, fleet("count: 1, kind: vms"), func(t *testing.T, r *rig.Rig) {
		for want, request := range map[string]repair.Request{
			"one machine at a time": {Rollout: rollout.Options{MaxSurge: "3"}},
			"write NotReady":        {Conditions: []string{"Ready"}},
			"--max-unhealthy":       {MaxUnhealthy: "many"},
			"cannot be negative":    {UnhealthyFor: new(-time.Minute)},
		} {
			request.Pool = "apps"
			_, err := r.TryPlan(request)
			rig.Says(t, err, want)
		}
	})
}

func summary(r *rig.Rig, id, phrase string) {
	r.WaitFor(id, "its summary says "+phrase, func(status ops.Status) bool { return strings.Contains(status.Progress.Summary, phrase) })
}

func TestAWatchRepairsAndKeepsTheCount(t *testing.T) {
	rig.Run(t, fleet("count: 4, kind: vms"), func(t *testing.T, r *rig.Rig) {
		id, began := r.Start(watch), time.Now()
		halt(t, r, 1, 0)
		summary(r, id, "1 machine replaced")
		if took := time.Since(began); took < 10*time.Minute || took > 14*time.Minute {
			t.Errorf("the repair came after %s", took)
		}

		lost := r.World.VMs("apps")[0]
		rig.Must(t, r.World.RemoveVM(lost.Name))
		rig.Must(t, r.World.Kubelet("prod").Remove(t.Context(), lost.Node))
		r.Crash()
		r.Send(id, ops.Control{Verb: ops.VerbResume})
		summary(r, id, "1 machine replaced, 1 added")
		healthy(t, r, 4)

		// While it is idle the pool is free, and what another job deletes stays deleted.
		r.Operator("bob").Succeed(deletejob.Request{Machines: r.Machines("apps")[:1]})
		time.Sleep(10 * time.Minute)
		r.Expect(r.Cancel(id), ops.StateCancelled)
		healthy(t, r, 3)
	})
}

func TestAWatchUndoesAFailureAndTriesAgain(t *testing.T) {
	rig.Run(t, fleet("count: 4, kind: aks-machines"), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: scenario.NeverJoins, Times: 1}))
		halt(t, r, 1, 2*time.Hour)
		id := r.Start(watch)
		summary(r, id, "1 machine replaced")
		rig.Says(t, r.Status(id).Log, "tried again in 5m")
		healthy(t, r, 4)
	})
}

func TestAWatchStandsStillInAnEpidemic(t *testing.T) {
	rig.Run(t, fleet("count: 4, kind: vms"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(watch)
		halt(t, r, 3, 0)
		time.Sleep(30 * time.Minute)
		rig.Says(t, r.Status(id).Progress.Holds, "3 of its 4 machines are unhealthy")
		if writes := r.Writes(); len(writes) != 1 || !strings.HasSuffix(writes[0], "/leases") {
			t.Errorf("it wrote %v, want only the job's own Lease", writes)
		}
	})
}

func TestAWatchTakesNoDataWithoutConsent(t *testing.T) {
	rig.Run(t, fleet("count: 4, kind: vms", "{name: cache, replicas: 4, emptyDir: true}"), func(t *testing.T, r *rig.Rig) {
		id, sick := r.Start(watch), halt(t, r, 1, time.Hour)
		status := r.WaitFor(id, "it is blocked", func(status ops.Status) bool { return status.Progress.Blocked() })
		rig.Says(t, status.Progress.Steps, "--delete-emptydir-data")
		if !r.World.Exists(sick[0].ID) || r.World.Pool("apps").InAzure != 4 {
			t.Error("the pool was changed")
		}
	})
}

func TestDeadKarpenterNodesAreRepairedThoughTheyPassItsBudget(t *testing.T) {
	rig.Run(t, fleet("kind: karpenter, count: 8, disruptionBudget: '1'", "{name: web, pool: apps, replicas: 8}"), func(t *testing.T, r *rig.Rig) {
		halt(t, r, 2, time.Hour)
		rig.Says(t, r.Succeed(repair.Request{Pool: "apps"}).Progress.Summary, "2 of 2 machines replaced")
	})
}
