package remove_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

var kinds = []string{"aks-scaleset", "aks-vms", "aks-machines", "vms", "scaleset", "karpenter"}

// fleet is one pool, apps, with the given further fields, and the given workloads.
func fleet(pool string, workloads ...string) string {
	return fmt.Sprintf(`
azure: {createLatency: 5s, deleteLatency: 20s, graphLag: 10m}
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, size: Standard_D4s_v5, %s}]
    workloads: [%s]
`, pool, strings.Join(workloads, ", "))
}

const web = "{name: web, replicas: 4, budget: {maxUnavailable: '1'}}"

func shows(r *rig.Rig, id, phrase string) {
	r.WaitFor(id, "a step says "+phrase, func(status ops.Status) bool {
		return slices.ContainsFunc(status.Progress.Steps, func(step ops.Step) bool { return strings.Contains(step.Stage+": "+step.Detail, phrase) })
	})
}

// deletes counts what was sent to Azure to delete a machine.
func deletes(r *rig.Rig) (count int) {
	for _, request := range r.World.Requests() {
		if path := strings.ToLower(request.Path); request.Method == http.MethodDelete || strings.HasSuffix(path, "/delete") || strings.HasSuffix(path, "/deletemachines") {
			count++
		}
	}
	return count
}

// leaves checks that Azure and the cluster hold just that many machines, with no mark on any.
func leaves(t *testing.T, r *rig.Rig, want int) {
	t.Helper()
	nodes, err := r.World.Client("prod").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	rig.Must(t, err)
	if pool := r.World.Pool("apps"); pool.InAzure != want || pool.Count != want || len(nodes.Items) != want {
		t.Errorf("Azure holds %d machines and counts %d, and there are %d Nodes; want %d", pool.InAzure, pool.Count, len(nodes.Items), want)
	}
	for _, node := range nodes.Items {
		for _, mark := range model.AllMarks {
			if node.Spec.Unschedulable || node.Annotations[string(mark)] != "" {
				t.Fatalf("%s is left marked: %v", node.Name, node.Annotations)
			}
		}
	}
}

func deleteFirst(_ *testing.T, r *rig.Rig) ops.Request {
	return deletejob.Request{Machines: r.Machines("apps")[:1]}
}

func deletedOnce(t *testing.T, r *rig.Rig, status ops.Status) {
	doomed, want := status.Plan.Targets[0], 1
	time.Sleep(10 * time.Second)
	pool := r.Pool("apps") // Resource Graph is ten minutes behind
	if pool.Kind == model.KindKarpenter {
		want = 2 // it launches another
	}
	leaves(t, r, want)
	if r.World.Exists(doomed.ID) || slices.Contains(r.Machines("apps"), doomed.Name) || pool.Desired != want || deletes(r) > 1 {
		t.Errorf("after %d deletes the fleet shows %v, and desires %d\n%s", deletes(r), r.Machines("apps"), pool.Desired, rig.JobText(status))
	}
}

const pair = "{name: web, replicas: 2, budget: {maxUnavailable: '1'}}"

func TestEveryKindIsDrainedAndDeleted(t *testing.T) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			rig.Run(t, fleet("count: 2, kind: "+kind, pair), func(t *testing.T, r *rig.Rig) {
				status := r.Succeed(deleteFirst(t, r))
				rig.Says(t, status.Log, "evict default/web-")
				deletedOnce(t, r, status)
			})
		})
	}
}

func TestADeleteSurvivesACrashAtEachWrite(t *testing.T) {
	for _, kind := range []string{"aks-scaleset", "vms", "karpenter"} {
		t.Run(kind, func(t *testing.T) {
			rig.EachCrash(t, strings.Replace(fleet("count: 2, kind: "+kind, pair), "20s", "2s", 1), deleteFirst, deletedOnce)
		})
	}
}

func TestAWatchDoesNotMakeUpForADeleteThatWasKilled(t *testing.T) {
	for name, request := range map[string]func(*testing.T, *rig.Rig) ops.Request{
		"delete": deleteFirst,
		"scale":  func(*testing.T, *rig.Rig) ops.Request { return resize.ScaleRequest{Pool: "apps", To: new(2)} },
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, fleet("count: 3, kind: scaleset"), func(t *testing.T, r *rig.Rig) {
				id, bob := r.Start(request(t, r)), r.Operator("bob")
				shows(r, id, "waits for Azure to delete it")
				r.Crash()
				time.Sleep(time.Minute)
				if desired := bob.Pool("apps").Desired; desired != 2 {
					t.Errorf("another operator reads a count of %d", desired)
				}
				watch := bob.Start(repair.Request{Pool: "apps", Watch: true})
				time.Sleep(5 * time.Minute)
				bob.Expect(bob.Cancel(watch), ops.StateCancelled)
				r.Expect(r.Resume(id), ops.StateSucceeded)
				leaves(t, r, 2)
			})
		})
	}
}

func TestThePlan(t *testing.T) {
	rig.Run(t, fleet("count: 3, kind: aks-machines", web), func(t *testing.T, r *rig.Rig) {
		names := r.Machines("apps")
		plan := r.Plan(deletejob.Request{Machines: []string{names[0], names[1], names[0]}})
		rig.Says(t, rig.PlanText(plan), "delete 2 machines of prod/apps", "drain, then delete through", "from 3 machines to 1", "goes from 3 to 1", "OS disk", "default/web-")
		if plan.Deletes != 2 || plan.Refused() || len(r.Writes()) > 0 {
			t.Errorf("it deletes %d, and wrote %v\n%s", plan.Deletes, r.Writes(), rig.PlanText(plan))
		}
		r.World.APIServer("prod").Deny(kubeapi.Rule{Verb: "delete", Resource: "nodes"}, kubeapi.Rule{Verb: "create", Resource: "leases"})
		r.Refused(deletejob.Request{Machines: names[:1]}, "delete nodes", "create leases")
	})
}

func TestRefusals(t *testing.T) {
	for pool, want := range map[string]string{
		"count: 2, kind: vms, min: 2":                "below its minimum of 2",
		"count: 1, kind: aks-scaleset, system: true": "below its minimum of 1",
		"count: 2, kind: foreign, owner: gardener":   "its owner is Gardener",
	} {
		t.Run(want, func(t *testing.T) {
			rig.Run(t, fleet(pool), func(t *testing.T, r *rig.Rig) {
				r.Refused(deletejob.Request{Machines: []string{r.World.VMs("apps")[0].Node}}, want)
			})
		})
	}
}

func TestTheMinimumIsCheckedAgainBeforeTheDelete(t *testing.T) {
	rig.Run(t, fleet("count: 3, kind: aks-scaleset, autoscaled: true, min: 2, max: 5", "{name: slow, replicas: 3, stopDelay: 2m}"), func(t *testing.T, r *rig.Rig) {
		vms := r.World.VMs("apps")
		id := r.Start(deletejob.Request{Machines: []string{vms[0].Node}})
		shows(r, id, "terminating")
		rig.Must(t, r.World.RemoveVM(vms[2].Name))
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "below its minimum of 2")
		r.Expect(r.Cancel(id), ops.StateCancelled)
		leaves(t, r, 2)
	})
}

func TestMachinesThatAreReadyTogetherShareOneCall(t *testing.T) {
	rig.Run(t, fleet("count: 6, kind: aks-scaleset"), func(t *testing.T, r *rig.Rig) {
		r.Succeed(deletejob.Request{Machines: r.Machines("apps")[:4]})
		leaves(t, r, 2)
		if deletes(r) != 1 {
			t.Errorf("%d deletes were sent", deletes(r))
		}
	})
}

func TestThePoolIsSeldomListedWhileADeleteRuns(t *testing.T) {
	rig.Run(t, fleet("count: 2, kind: aks-vms"), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(deleteFirst(t, r))
		before := len(r.World.Requests())
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		lists := slices.DeleteFunc(r.World.Requests()[before:], func(request arm.Request) bool { return !strings.HasSuffix(request.Path, "/agentPools/apps") })
		if len(lists) == 0 || len(lists) > 5 { // the last is for the result
			t.Errorf("the pool was listed %d times in a delete of 20s", len(lists))
		}
	})
}

func TestABusyPoolIsAVisibleWait(t *testing.T) {
	rig.Run(t, fleet("count: 3, kind: aks-scaleset"), func(t *testing.T, r *rig.Rig) {
		request := deletejob.Request{Machines: r.Machines("apps")[:1]}
		rig.Must(t, r.World.ScalePool("apps", 4))
		id := r.Start(request)
		shows(r, id, "AKS is busy with an operation on it (Scaling)")
		r.Expect(r.Wait(id), ops.StateSucceeded)
		leaves(t, r, 3)
	})
}

func TestAzureFaults(t *testing.T) {
	for name, fault := range map[string]scenario.Fault{
		"a busy cluster": {Status: 409, Code: "OperationNotAllowed", Message: "another operation is in progress", Times: 4},
		"throttling":     {Status: 429, RetryAfter: 30 * time.Second, Times: 2},
		"a server error": {Status: 500, Times: 2},
		"a lost reply":   {LoseReply: true, Times: 1},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, fleet("count: 3, kind: aks-vms", web), func(t *testing.T, r *rig.Rig) {
				fault.Method, fault.Path = "POST", "deleteMachines"
				rig.Must(t, r.World.AddFault(fault))
				r.Succeed(deletejob.Request{Machines: r.Machines("apps")[:1]})
				leaves(t, r, 2)
			})
		})
	}
}

func TestCancelKeepsAMachineWhoseDeleteDidNotGetThrough(t *testing.T) {
	for _, status := range []int{403, 500} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			rig.Run(t, fleet("count: 3, kind: vms", web), func(t *testing.T, r *rig.Rig) {
				rig.Must(t, r.World.AddFault(scenario.Fault{Method: "DELETE", Status: status, Message: "not today"}))
				failed := r.Expect(r.Do(deletejob.Request{Machines: r.Machines("apps")[:1]}), ops.StateFailed)
				rig.Says(t, failed.Error, "not today", "stays cordoned")
				r.World.ClearFaults()
				r.Expect(r.Cancel(failed.ID), ops.StateCancelled)
				if leaves(t, r, 3); r.Pool("apps").Desired != 3 {
					t.Errorf("the pool's count is %d", r.Pool("apps").Desired)
				}
			})
		})
	}
}

func TestCancelSeesThroughADeleteThatHasBegun(t *testing.T) {
	rig.Run(t, fleet("count: 4, kind: vms", "{name: slow, replicas: 4, stopDelay: 2m}"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(deletejob.Request{Machines: r.Machines("apps")[:2]})
		shows(r, id, "waits for Azure to delete it")
		rig.Says(t, r.Expect(r.Cancel(id), ops.StateCancelled).Progress.Summary, "1 of 2 machines deleted")
		leaves(t, r, 3)
		if desired := r.Pool("apps").Desired; desired != 3 {
			t.Errorf("the pool's count is %d", desired)
		}
	})
}

func TestADeleteThatHangsIsBounded(t *testing.T) {
	rig.Run(t, fleet("count: 2, kind: vms"), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: scenario.DeleteHangs}))
		status := r.Expect(r.Do(deletejob.Request{Machines: r.Machines("apps")[:1]}), ops.StateFailed)
		rig.Says(t, status.Error, "still there 30m after its delete")
		r.World.ClearMishaps()
		r.Expect(r.Resume(status.ID), ops.StateSucceeded)
		leaves(t, r, 1)
	})
}

func TestMachinesThatLackAPart(t *testing.T) {
	for _, kind := range []string{"aks-machines", "vms", "scaleset"} {
		for _, part := range []string{"noNode", "noVM", "stopped"} {
			t.Run(kind+" "+part, func(t *testing.T) {
				rig.Run(t, fleet(fmt.Sprintf("count: 3, kind: %s, %s: 1", kind, part)), func(t *testing.T, r *rig.Rig) {
					machines := r.Pool("apps").Machines
					at := slices.IndexFunc(machines, func(m *model.Machine) bool { return m.Phase != model.PhaseRunning })
					r.Succeed(deletejob.Request{Machines: []string{machines[at].Name}})
					leaves(t, r, 2)
				})
			})
		}
	}
}

func TestALaterMachineWithTheSameIDIsSpared(t *testing.T) {
	rig.Run(t, fleet("count: 3, kind: scaleset, reuseIDs: true", "{name: slow, replicas: 3, stopDelay: 2m}"), func(t *testing.T, r *rig.Rig) {
		old := r.World.VMs("apps")[2]
		id := r.Start(deletejob.Request{Machines: []string{old.Node}})
		shows(r, id, "terminating")
		r.Restart()
		rig.Must(t, r.World.RemoveVM(old.Name))
		rig.Must(t, r.World.ScalePool("apps", 3))
		r.Until("the ID is taken again", func() bool {
			return slices.ContainsFunc(r.World.VMs("apps"), func(vm arm.VM) bool { return vm.ID == old.ID && vm.Joined })
		})
		r.Expect(r.Resume(id), ops.StateSucceeded)
		leaves(t, r, 3)
		if deletes(r) > 0 {
			t.Error("a delete was sent")
		}
	})
}

func TestANodeThatJoinsAfterThePlanIsDrainedFirst(t *testing.T) {
	rig.Run(t, fleet("count: 1, kind: scaleset"), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: scenario.JoinsLate, Delay: 20 * time.Minute}))
		rig.Must(t, r.World.ScalePool("apps", 2))
		time.Sleep(15 * time.Minute)
		late := r.World.VMs("apps")[1]
		plan := r.Plan(deletejob.Request{Machines: []string{late.Node}})
		rig.Says(t, plan.Targets, "it has no Node")
		r.Until("it joins", func() bool { return r.World.VMs("apps")[1].Joined })
		rig.Says(t, r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded).Log, "cordon "+late.Node, "delete-node "+late.Node)
		leaves(t, r, 1)
	})
}

func TestTheDeleteFencesADeadNode(t *testing.T) {
	rig.Run(t, fleet("count: 2, kind: vms", "{name: db, kind: statefulset, replicas: 2, volume: {}}"), func(t *testing.T, r *rig.Rig) {
		dead := r.World.VMs("apps")[0]
		rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), dead.Node, time.Now().Add(-6*time.Minute)))
		r.World.APIServer("prod").SetHook(func(request kubeapi.Request) error {
			if request.Verb == "delete" && request.Resource == "nodes" && r.World.Exists(dead.ID) {
				t.Error("the Node was deleted before its VM")
			}
			return nil
		})
		status := r.Succeed(deletejob.Request{Machines: []string{dead.Node}})
		rig.Says(t, status.Progress.Summary, "1 pod not confirmed stopped")
		if took := status.Changed.Sub(status.Started); took > 2*time.Minute {
			t.Errorf("it took %s", took)
		}
		leaves(t, r, 1)
	})
}

func TestASecondOperatorIsRefusedThePool(t *testing.T) {
	rig.Run(t, fleet("count: 3, kind: aks-scaleset", "{name: slow, replicas: 3, stopDelay: 2m}"), func(t *testing.T, r *rig.Rig) {
		names := r.Machines("apps")
		id := r.Start(deletejob.Request{Machines: names[:1]})
		shows(r, id, "terminating")
		rig.Says(t, r.Operator("bob").Plan(deletejob.Request{Machines: names[1:2]}).Blockers, id, "alice@test")
	})
}

// heldByFinalizer also runs on the real control plane.
func heldByFinalizer(t *testing.T, r *rig.Rig, pod string) {
	pods := r.World.Client("prod").CoreV1().Pods("default")
	held, err := pods.Patch(t.Context(), pod, types.MergePatchType, []byte(`{"metadata":{"finalizers":["example.com/backup"]}}`), metav1.PatchOptions{})
	rig.Must(t, err)
	status := r.Expect(r.Do(deletejob.Request{Machines: []string{held.Spec.NodeName}, Drain: drain.Options{Timeout: 3 * time.Second}}), ops.StateFailed)
	rig.Says(t, status.Error, "finalizer example.com/backup")
	if deletes(r) > 0 {
		t.Error("a delete was sent")
	}
}

func TestNoDeleteIsSentWhileAFinalizerHoldsAPod(t *testing.T) {
	rig.Run(t, fleet("count: 2, kind: aks-scaleset", "{name: db, kind: statefulset}"), func(t *testing.T, r *rig.Rig) { heldByFinalizer(t, r, "db-0") })
}

func TestNoDeleteIsSentBeforeTheDetach(t *testing.T) {
	rig.Run(t, fleet("count: 2, kind: aks-scaleset", "{name: db, kind: statefulset, replicas: 2, volume: {detachHangs: true}}"), func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(deletejob.Request{Machines: r.Machines("apps")[:1]}), ops.StateFailed)
		rig.Says(t, r.Expect(r.Resume(status.ID), ops.StateFailed).Error, "did not detach")
		if deletes(r) > 0 {
			t.Error("a delete was sent")
		}
	})
}

func TestANodeThatAPolicyProtectsIsLeftToItsOwner(t *testing.T) {
	for owned, state := range map[bool]ops.State{true: ops.StateSucceeded, false: ops.StateFailed} {
		rig.Run(t, fleet("count: 2, kind: vms"), func(t *testing.T, r *rig.Rig) {
			var owner atomic.Bool
			r.World.APIServer("prod").SetPolicies(kubeapi.Policy{Name: "keep-nodes", Denies: func(request kubeapi.Request, _, _ *corev1.Node) bool {
				return request.Verb == "delete" && request.Resource == "nodes" && !owner.Load()
			}})
			name := r.Machines("apps")[0]
			id := r.Start(deletejob.Request{Machines: []string{name}})
			shows(r, id, "waits for the cluster to remove its Node")
			if owner.Store(owned); owned {
				rig.Must(t, r.World.Client("prod").CoreV1().Nodes().Delete(t.Context(), name, metav1.DeleteOptions{}))
			}
			if status := r.Expect(r.Wait(id), state); !owned {
				rig.Says(t, status.Error, "keep-nodes")
			}
		})
	}
}
