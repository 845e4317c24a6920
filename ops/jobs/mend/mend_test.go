package mend_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/mend"
)

// world is a pool of three with a workload and a DaemonSet. The arguments add to azure, the cluster and the pool.
func world(azure, cluster, pool string) string {
	return fmt.Sprintf(`
azure: {createLatency: 20s, %s}
clusters:
  - name: prod
    context: lab
    %s
    pools: [{name: apps, count: 3, %s}]
    workloads:
      - {name: web, replicas: 3, budget: {maxUnavailable: "2"}}
      - {name: agent, kind: daemonset}
`, azure, cluster, pool)
}

func selfManaged(azure string) string { return world(azure, "", "kind: scaleset") }

var actions = []model.VMAction{model.Restart, model.Reimage, model.Redeploy}

func as(action model.VMAction, request mend.Request) ops.Request {
	return map[model.VMAction]ops.Request{
		model.Restart: mend.RestartRequest(request), model.Reimage: mend.ReimageRequest(request), model.Redeploy: mend.RedeployRequest(request),
	}[action]
}

// on names machines by their place in the pool.
func on(r *rig.Rig, places ...int) (request mend.Request) {
	for _, place := range places {
		request.Machines = append(request.Machines, r.World.VMs("apps")[place].Node)
	}
	return request
}

func restart(r *rig.Rig, places ...int) ops.Request { return mend.RestartRequest(on(r, places...)) }

func outside(r *rig.Rig, places ...int) mend.Request {
	request := on(r, places...)
	request.Options.OutsideAKS = true
	return request
}

func node(t *testing.T, r *rig.Rig, place int) *corev1.Node {
	t.Helper()
	found, err := r.World.Client("prod").CoreV1().Nodes().Get(t.Context(), r.World.VMs("apps")[place].Node, metav1.GetOptions{})
	rig.Must(t, err)
	return found
}

func kill(t *testing.T, r *rig.Rig, place int) {
	t.Helper()
	rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), r.World.VMs("apps")[place].Node, time.Now().Add(-time.Hour)))
}

// expectActions checks how many actions Azure has accepted for each machine.
func expectActions(t *testing.T, r *rig.Rig, want ...int) {
	t.Helper()
	if got := model.Map(r.World.VMs("apps"), func(vm arm.VM) int { return vm.Actions.Accepted }); !slices.Equal(got, want) {
		t.Errorf("Azure accepted %v actions, want %v", got, want)
	}
}

func expectClean(t *testing.T, r *rig.Rig) {
	t.Helper()
	for place := range r.World.VMs("apps") {
		n := node(t, r, place)
		if n.Spec.Unschedulable || strings.Contains(fmt.Sprint(n.Annotations), "fleettui.io/") || n.Annotations[model.AnnotationScaleDownDisabled] != "" {
			t.Errorf("%s keeps a mark: %+v %v", n.Name, n.Spec, n.Annotations)
		}
	}
}

func waitsFor(r *rig.Rig, id, phrase string) (step ops.Step) {
	r.WaitFor(id, "a step says "+phrase, func(s ops.Status) bool {
		at := slices.IndexFunc(s.Progress.Steps, func(step ops.Step) bool { return strings.Contains(step.Detail, phrase) })
		if at >= 0 {
			step = s.Progress.Steps[at]
		}
		return at >= 0
	})
	return step
}

func TestEachActionMendsALiveNodeAndADeadOneOfEachKind(t *testing.T) {
	for _, pool := range []string{"aks-scaleset", "aks-vms", "aks-machines", "vms", "vms, undeclared: true", "scaleset", "scaleset, flexible: true"} {
		for _, action := range actions {
			if action == model.Reimage && strings.HasPrefix(pool, "vms") {
				continue
			}
			t.Run(string(action)+" "+pool, func(t *testing.T) {
				t.Parallel()
				rig.Run(t, world("noticePeriod: 10s", "", "kind: "+pool), func(t *testing.T, r *rig.Rig) {
					kill(t, r, 1)
					before := []*corev1.Node{node(t, r, 0), node(t, r, 1)}
					status := r.Succeed(as(action, outside(r, 0, 1)))
					// The dead one goes first, which frees the bound.
					if done := status.Result.Names(ops.Done); !slices.Equal(done, []string{before[1].Name, before[0].Name}) {
						t.Errorf("done: %v", done)
					}
					for place, was := range before {
						if now := node(t, r, place); now.Status.NodeInfo.BootID == was.Status.NodeInfo.BootID || r.World.VMs("apps")[place].Actions.Last != string(action) {
							t.Errorf("%s was not %s", now.Name, action.Past())
						}
					}
					expectActions(t, r, 1, 1, 0)
					expectClean(t, r)
				})
			})
		}
	}
}

func TestAMachineWithNoNodeJoinsAfterAReimage(t *testing.T) {
	rig.Run(t, world("", "", "kind: scaleset, noNode: 1"), func(t *testing.T, r *rig.Rig) {
		r.Succeed(mend.ReimageRequest(on(r, 2)))
		expectActions(t, r, 0, 0, 1)
		expectClean(t, r)
	})
}

func TestANodeThatRegistersAnewCountsAsBack(t *testing.T) {
	rig.Run(t, selfManaged(""), func(t *testing.T, r *rig.Rig) {
		before, id := node(t, r, 0), r.Start(mend.ReimageRequest(on(r, 0)))
		waitsFor(r, id, "Azure to finish")
		rig.Must(t, r.World.Client("prod").CoreV1().Nodes().Delete(t.Context(), before.Name, metav1.DeleteOptions{}))
		if r.Expect(r.Wait(id), ops.StateSucceeded); node(t, r, 0).UID == before.UID {
			t.Error("it is the same Node")
		}
		expectActions(t, r, 1, 0, 0)
		expectClean(t, r)
	})
}

func TestAVMThatIsDeletedDuringItsNoticeIsNotCountedAsDone(t *testing.T) {
	rig.Run(t, selfManaged("noticePeriod: 1m"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(restart(r, 0))
		waitsFor(r, id, "notice")
		rig.Must(t, r.World.RemoveVM(r.World.VMs("apps")[0].Name))
		status := r.Expect(r.Wait(id), ops.StateFailed)
		rig.Says(t, status.Result.Targets[0].Reason, "its VM is gone")
		r.Expect(r.Cancel(id), ops.StateCancelled)
		expectActions(t, r, 0, 0)
	})
}

func TestARoleThatLacksTheActionIsNamedAndTheCancelLiftsTheCordon(t *testing.T) {
	rig.Run(t, selfManaged(`notActions: ["*/restart/action"]`), func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(restart(r, 0, 1)), ops.StateFailed)
		rig.Says(t, status.Error, "restart/action", "job cancel")
		r.Expect(r.Cancel(status.ID), ops.StateCancelled)
		expectActions(t, r, 0, 0, 0)
		expectClean(t, r)
	})
}

func TestRefusals(t *testing.T) {
	event := func(reason string) func(*testing.T, *rig.Rig) {
		return func(t *testing.T, r *rig.Rig) {
			rig.Must(t, r.World.Kubelet("prod").Event(t.Context(), node(t, r, 2).Name, reason, "auto-repair"))
		}
	}
	for _, c := range []struct {
		name, cluster, pool string
		action              model.VMAction
		prepare             func(*testing.T, *rig.Rig)
		says                []string
	}{
		{"lockdown", "lockdown: true", "kind: aks-scaleset", model.Restart, nil, []string{"lockdown", "fleettui replace"}},
		{"auto-repair", "", "kind: aks-vms, notReady: 1", model.Reimage, event("NodeRebootEnd"), []string{"AKS is repairing it (reboot, try 1 of 3)", "fleettui replace"}},
		{"a repair that has begun on a node that recovered", "", "kind: aks-vms", model.Restart, event("NodeRebootStart"), []string{"AKS is repairing it"}},
		{"unknown auto-repair", "", "kind: aks-machines, notReady: 1", model.Restart, func(_ *testing.T, r *rig.Rig) {
			r.World.APIServer("prod").Deny(kubeapi.Rule{Resource: "events"})
		}, []string{"whether AKS is repairing it is unknown"}},
		{"an upgrade", "", "kind: aks-scaleset, outdated: true", model.Restart, func(t *testing.T, r *rig.Rig) { rig.Must(t, r.World.UpgradePool("apps")) }, []string{"AKS is busy"}},
		{"a spent token", "", "kind: vms", model.Reimage, nil, []string{"could not join again", "fleettui replace prod/apps-"}},
		{"an ephemeral disk and a spent token", "", "kind: vms, ephemeralOSDisk: true", model.Redeploy, nil, []string{"ephemeral OS disk", "fleettui replace"}},
		{"a stopped VM", "", "kind: scaleset, stopped: 1", model.Restart, nil, []string{"deallocated"}},
		{"Karpenter's", "", "kind: karpenter", model.Restart, nil, []string{"Karpenter owns it", "fleettui replace"}},
		{"another owner's", "", "kind: foreign", model.Redeploy, nil, []string{"its owner is"}},
		{"another machine down", "", "kind: scaleset", model.Restart, func(t *testing.T, r *rig.Rig) { kill(t, r, 0) }, []string{"is used up by", "--max-unavailable 2"}},
		{"a lock", "", "kind: vms", model.Restart, func(t *testing.T, r *rig.Rig) {
			rig.Must(t, r.World.AddResource(scenario.Document{
				"id": r.World.VMs("apps")[2].ID + "/providers/Microsoft.Authorization/locks/keep", "properties": map[string]any{"level": "ReadOnly"},
			}))
		}, []string{"ReadOnly lock keep"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			rig.Run(t, world("", c.cluster, c.pool), func(t *testing.T, r *rig.Rig) {
				if c.prepare != nil {
					c.prepare(t, r)
				}
				r.Refused(as(c.action, outside(r, 2)), c.says...)
			})
		})
	}
}

func TestAnAKSNodeNeedsConsent(t *testing.T) {
	rig.Run(t, world("", "", "kind: aks-scaleset"), func(t *testing.T, r *rig.Rig) {
		r.Refused(restart(r, 0), "replacing a node is the supported way", "--outside-aks")
		rig.Says(t, rig.PlanText(r.Plan(mend.RestartRequest(outside(r, 0)))), "replacing a node is the supported way")
	})
}

func TestARepairThatBeginsAfterThePlanStopsTheJobBeforeItsDrain(t *testing.T) {
	rig.Run(t, world("", "", "kind: aks-scaleset, notReady: 1"), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(mend.RestartRequest(outside(r, 2)))
		rig.Must(t, r.World.Kubelet("prod").Event(t.Context(), node(t, r, 2).Name, "NodeRebootStart", "auto-repair"))
		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed)
		if rig.Says(t, status.Error, "AKS is repairing it"); !status.Refused {
			t.Error("the job does not count as refused")
		}
		expectActions(t, r, 0, 0, 0)
		expectClean(t, r)
	})
}

func pinVolume(t *testing.T, r *rig.Rig, place int) {
	_, err := r.World.Client("prod").CoreV1().PersistentVolumes().Create(t.Context(), &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "pinned"},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/data"}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node(t, r, place).Name}}},
			}}}},
		},
	}, metav1.CreateOptions{})
	rig.Must(t, err)
}

func TestLocalDataNeedsConsentExceptForARestart(t *testing.T) {
	for _, action := range actions[1:] {
		rig.Run(t, selfManaged(""), func(t *testing.T, r *rig.Rig) {
			request := on(r, 0)
			early := r.Plan(as(action, request))
			pinVolume(t, r, 0)
			rig.Says(t, r.Expect(r.Wait(r.StartPlan(early)), ops.StateFailed).Error, "pinned", "--delete-local-data")
			r.Refused(as(action, request), "--delete-local-data")
			expectActions(t, r, 0, 0, 0)

			r.Succeed(restart(r, 0))
			request.Drain.DeleteLocalData = true
			r.Succeed(as(action, request))
			expectActions(t, r, 2, 0, 0)
			expectClean(t, r)
		})
	}
}

func TestNoMoreThanTheBoundAreDownAtOnce(t *testing.T) {
	for share, want := range map[string]int{"": 1, "67%": 2} {
		rig.Run(t, selfManaged("noticePeriod: 1m"), func(t *testing.T, r *rig.Rig) {
			request, most := on(r, 0, 1, 2), 0
			request.Options.MaxUnavailable = share
			r.WaitFor(r.Start(mend.RestartRequest(request)), "it succeeds", func(s ops.Status) bool {
				cordoned := 0
				for place := range 3 {
					if node(t, r, place).Spec.Unschedulable {
						cordoned++
					}
				}
				most = max(most, cordoned)
				return s.State == ops.StateSucceeded
			})
			if expectActions(t, r, 1, 1, 1); most != want {
				t.Errorf("--max-unavailable %q had %d down at once, want %d", share, most, want)
			}
		})
	}
}

func TestAnotherMachinesOutageHoldsTheNextBack(t *testing.T) {
	rig.Run(t, selfManaged("noticePeriod: 1m"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(restart(r, 0, 1))
		waitsFor(r, id, "notice")
		kill(t, r, 2)
		waitsFor(r, id, "max-unavailable 1 is used up by "+node(t, r, 2).Name)
		expectActions(t, r, 1, 0, 0)
		r.Send(id, ops.Control{Verb: ops.VerbSet, Target: "max-unavailable", Value: "2"})
		r.Expect(r.Wait(id), ops.StateSucceeded)
	})
}

func TestTheNoticeIsWaitedOutCordonedWithACountdown(t *testing.T) {
	rig.Run(t, world("noticePeriod: 15m", "", "kind: aks-scaleset, autoscaled: true"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(mend.RestartRequest(outside(r, 0)))
		if left := time.Until(waitsFor(r, id, "Azure's notice").Until); left < 14*time.Minute || left > 15*time.Minute {
			t.Errorf("the countdown stands at %s", left)
		}
		if n := node(t, r, 0); !n.Spec.Unschedulable || n.Annotations[model.AnnotationScaleDownDisabled] != "true" {
			t.Errorf("it is not cordoned and shielded: %+v %v", n.Spec, n.Annotations)
		}
		rig.Must(t, r.World.Kubelet("prod").Cordon(t.Context(), node(t, r, 0).Name, false))
		if time.Sleep(time.Minute); !node(t, r, 0).Spec.Unschedulable {
			t.Error("a node that is about to go down was left open")
		}
		r.Expect(r.Wait(id), ops.StateSucceeded)
		expectClean(t, r)
	})
}

func TestAPersonsCordonStays(t *testing.T) {
	rig.Run(t, selfManaged(""), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.Kubelet("prod").Cordon(t.Context(), node(t, r, 0).Name, true))
		status := r.Succeed(mend.ReimageRequest(on(r, 0)))
		if rig.Says(t, status.Result.Targets[0].Reason, "still cordoned"); !node(t, r, 0).Spec.Unschedulable {
			t.Error("the cordon is gone")
		}
	})
}

func TestTheCordonWaitsForDaemonSetsAndGPUs(t *testing.T) {
	rig.Run(t, world("noticePeriod: 10s", "", "kind: scaleset, size: Standard_NC24ads_A100_v4"), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: scenario.NoGPUs, Times: 1}))
		failed := r.Expect(r.Do(restart(r, 0)), ops.StateFailed)
		rig.Says(t, failed.Error, "for its GPUs: 0 of 1")
		// What an unfinished job keeps out of service counts against the next job's bound.
		r.Refused(restart(r, 1), "is used up by", "cordoned by job "+failed.ID)
		r.Expect(r.Cancel(failed.ID), ops.StateCancelled)

		id := r.Start(restart(r, 1))
		waitsFor(r, id, "notice")
		slow := workload.Spec{Name: "slow", Kind: workload.DaemonSet, StartDelay: time.Minute}
		rig.Must(t, workload.Apply(t.Context(), r.World.Client("prod"), []workload.Spec{slow}, nil))
		if waitsFor(r, id, "DaemonSet default/slow"); !node(t, r, 1).Spec.Unschedulable {
			t.Error("it was uncordoned before it passed")
		}
		r.Expect(r.Wait(id), ops.StateSucceeded)
	})
}

func TestACancelWaitsForAnActionThatWasSentAndSendsNoOther(t *testing.T) {
	rig.Run(t, selfManaged("noticePeriod: 15m"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(restart(r, 0, 1))
		waitsFor(r, id, "notice")
		r.Send(id, ops.Control{Verb: ops.VerbCancel})
		if time.Sleep(14 * time.Minute); !node(t, r, 0).Spec.Unschedulable {
			t.Error("pods may land on a node that is about to go down")
		}
		if result := r.Expect(r.Wait(id), ops.StateCancelled).Result; len(result.Names(ops.NotStarted)) != 1 {
			t.Errorf("result: %+v", result)
		}
		expectActions(t, r, 1, 0, 0)
		expectClean(t, r)
	})
}

func TestAFailedActionStopsTheJobAndAResumeSendsItAgain(t *testing.T) {
	rig.Run(t, selfManaged(""), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: scenario.ActionFails, Times: 1}))
		status := r.Expect(r.Do(mend.RedeployRequest(on(r, 0, 1))), ops.StateFailed)
		rig.Says(t, status.Error, "VMRedeploymentFailed", "job resume")
		rig.Says(t, status.Result.Tally(), "0 redeployed, 1 held, 1 not started")
		r.Expect(r.Resume(status.ID), ops.StateSucceeded)
		expectActions(t, r, 2, 1, 0)
		expectClean(t, r)
	})
}

func TestANodeThatStaysDeadIsNotRestartedAgain(t *testing.T) {
	for _, lost := range []bool{false, true} {
		rig.Run(t, selfManaged("noticePeriod: 15m, quietNotice: true"), func(t *testing.T, r *rig.Rig) {
			kill(t, r, 0)
			rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: scenario.NeverJoins, Times: 1}))
			if lost {
				rig.Must(t, r.World.AddFault(scenario.Fault{Path: "/restart$", LoseReply: true, Times: 1}))
			}
			status := r.Expect(r.Do(restart(r, 0, 1)), ops.StateFailed)
			rig.Says(t, status.Error, "has not come back", "fleettui replace")
			r.Expect(r.Resume(status.ID), ops.StateFailed)
			expectActions(t, r, 1, 0, 0)
			r.Expect(r.Cancel(status.ID), ops.StateCancelled)
			expectClean(t, r)
		})
	}
}

func TestASkippedMachineLosesItsCordonAndTheRestGoOn(t *testing.T) {
	rig.Run(t, selfManaged(""), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddMishap(scenario.Mishap{Kind: scenario.NeverJoins, Times: 1}))
		request := on(r, 0, 1)
		request.Options.MaxUnavailable = "2"
		id := r.Start(mend.RestartRequest(request))
		r.WaitFor(id, "one is done", func(s ops.Status) bool { return s.Progress.Done == 1 })
		r.Send(id, ops.Control{Verb: ops.VerbSkip, Target: waitsFor(r, id, "new boot ID").Target})
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "1 restarted, 1 held", "skipped on request")
		expectClean(t, r)
	})
}

func TestAnUnansweredActionIsSentAgainOnlyIfAzureNeverTookIt(t *testing.T) {
	for _, quiet := range []bool{false, true} {
		for _, taken := range []bool{false, true} {
			for _, dead := range []bool{false, true} {
				t.Run(fmt.Sprintf("quiet %t taken %t dead %t", quiet, taken, dead), func(t *testing.T) {
					rig.Run(t, selfManaged(fmt.Sprint("noticePeriod: 15m, quietNotice: ", quiet)), func(t *testing.T, r *rig.Rig) {
						if dead {
							kill(t, r, 0)
						}
						rig.Must(t, r.World.AddFault(scenario.Fault{Path: "/restart$", Status: http.StatusGatewayTimeout, LoseReply: taken, Times: 1}))
						id := r.Start(restart(r, 0))
						waitsFor(r, id, "answer was lost")
						r.Expect(r.Wait(id), ops.StateSucceeded)
						expectActions(t, r, 1, 0, 0)
					})
				})
			}
		}
	}
}

func TestAPlanDoesNotHoldForAMachineThatAColleagueHasRestarted(t *testing.T) {
	rig.Run(t, selfManaged("noticePeriod: 1m"), func(t *testing.T, r *rig.Rig) {
		plan, bob := r.Plan(restart(r, 0)), r.Operator("bob")
		id := bob.Start(restart(r, 0))
		waitsFor(bob, id, "notice")
		r.Refused(restart(r, 1), "Lease is held")
		bob.Expect(bob.Wait(id), ops.StateSucceeded)
		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed)
		if rig.Says(t, status.Error, "has booted again"); !status.Refused {
			t.Error("the job does not count as refused")
		}
		expectActions(t, r, 1, 0, 0)
	})
}

func TestAResumeDoesNotWipeAMachineThatAColleagueHasReimagedSince(t *testing.T) {
	for name, spoil := range map[string]func(*rig.Rig) error{
		"failed": func(r *rig.Rig) error {
			return r.World.AddMishap(scenario.Mishap{Kind: scenario.ActionFails, Times: 1})
		},
		"refused": func(r *rig.Rig) error {
			return r.World.AddFault(scenario.Fault{Path: "/reimage$", Status: http.StatusForbidden, Times: 1})
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, selfManaged(""), func(t *testing.T, r *rig.Rig) {
				rig.Must(t, spoil(r))
				request := mend.ReimageRequest(on(r, 0))
				id := r.Expect(r.Do(request), ops.StateFailed).ID
				r.Operator("bob").Succeed(request)
				sent := r.World.VMs("apps")[0].Actions.Accepted
				rig.Says(t, r.Expect(r.Resume(id), ops.StateFailed).Error, "has booted again")
				r.Expect(r.Cancel(id), ops.StateCancelled)
				expectActions(t, r, sent, 0, 0)
				expectClean(t, r)
			})
		})
	}
}

func TestACrashAtAnyWriteLeavesOneActionForEachMachine(t *testing.T) {
	for _, action := range actions {
		t.Run(string(action), func(t *testing.T) {
			t.Parallel()
			rig.EachCrash(t, selfManaged("noticePeriod: 40s, quietNotice: true"), func(t *testing.T, r *rig.Rig) ops.Request {
				request := on(r, 0)
				if action == model.Restart {
					kill(t, r, 1)
					request = on(r, 0, 1)
				}
				request.Options.NoticeTimeout = time.Minute
				return as(action, request)
			}, func(t *testing.T, r *rig.Rig, status ops.Status) {
				expectActions(t, r, 1, len(status.Result.Targets)-1, 0)
				expectClean(t, r)
			})
		})
	}
}
