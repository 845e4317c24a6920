package upgrade_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func deletesAMachine(write string) bool {
	return strings.HasSuffix(write, "/deleteMachines") ||
		strings.HasPrefix(write, "DELETE") && (strings.Contains(write, "/virtualMachines/") || strings.Contains(write, "/nodeclaims/"))
}

func TestALateCancelSendsNoDeleteThatNeverArrived(t *testing.T) {
	for _, kind := range []model.PoolKind{model.KindVMs, model.KindAKSScaleSet, model.KindKarpenter} {
		write := 0
		eachOutdated(t, []model.PoolKind{kind}, 2, func(t *testing.T, r *rig.Rig) {
			r.Succeed(replaceFirst(r, rollout.Options{}))
			write = slices.IndexFunc(r.Writes(), deletesAMachine) + 1
		})
		eachOutdated(t, []model.PoolKind{kind}, 2, func(t *testing.T, r *rig.Rig) {
			olds := r.Machines("apps")
			r.CrashAt(write, rig.Before)
			id := r.Expect(r.Do(replaceFirst(r, rollout.Options{})), ops.StateInterrupted).ID
			time.Sleep(time.Minute)
			// A colleague puts the pool back as it was.
			rig.Must(t, r.World.Kubelet("prod").Cordon(t.Context(), olds[0], false))
			for _, surge := range r.World.VMs("apps")[2:] {
				r.Operator("bob").Succeed(deletejob.Request{Machines: []string{surge.Node}})
			}
			r.Expect(r.Cancel(id), ops.StateCancelled)
			if expectNoMarks(t, r); !slices.Equal(r.Machines("apps"), olds) {
				t.Errorf("the pool had %v, and has %v", olds, r.Machines("apps"))
			}
		})
	}
}

// dieWithASurge leaves a replace of the first machine whose Lease has lapsed, and whose new machine is Ready.
func dieWithASurge(r *rig.Rig) (id, old string) {
	request := replaceFirst(r, rollout.Options{MinReady: new(time.Hour)})
	id = r.Start(request)
	waitForStep(r, id, "stay Ready")
	r.Crash()
	time.Sleep(time.Minute)
	return id, request.Machines[0]
}

func TestALateCancelKeepsAMachineThatALaterJobTookOverWhateverItsState(t *testing.T) {
	for _, state := range []string{"stopped", "cordoned", "NotReady"} {
		t.Run(state, func(t *testing.T) {
			eachOutdated(t, []model.PoolKind{model.KindVMs, model.KindAKSScaleSet}, 2, func(t *testing.T, r *rig.Rig) {
				id, old := dieWithASurge(r)
				surge := r.World.VMs("apps")[2]
				r.Operator("bob").Succeed(upgrade.ReplaceRequest{Machines: []string{old}})
				switch state {
				case "stopped":
					rig.Must(t, r.World.StopVM(surge.Name))
				case "cordoned":
					rig.Must(t, r.World.Kubelet("prod").Cordon(t.Context(), surge.Node, true))
				default:
					rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), surge.Node, time.Now()))
				}
				time.Sleep(time.Minute)
				if status := r.Expect(r.Cancel(id), ops.StateCancelled); !r.World.Exists(surge.ID) || r.World.Pool("apps").InAzure != 2 {
					t.Errorf("the pool has %v:\n%s", r.Machines("apps"), rig.JobText(status))
				}
			})
		})
	}
}

func TestACancelStopsOnceIfAColleagueHasMovedThePodsToItsSurge(t *testing.T) {
	for _, kind := range []model.PoolKind{model.KindVMs, model.KindAKSScaleSet} {
		for _, then := range []string{"uncordon", "delete"} {
			t.Run(string(kind)+" "+then, func(t *testing.T) {
				rig.Run(t, world(outdatedPool(kind, 1), "  workloads: [{name: web, pool: apps, replicas: 1}]"), func(t *testing.T, r *rig.Rig) {
					id, old := dieWithASurge(r)
					stays, kubelet := r.World.VMs("apps")[1].Node, r.World.Kubelet("prod")
					rig.Must(t, kubelet.Cordon(t.Context(), old, true), kubelet.Evict(t.Context(), old, 0))
					time.Sleep(time.Minute)
					rig.Says(t, r.Expect(r.Cancel(id), ops.StateFailed).Error, "would delete "+stays, "keep "+old)
					if then == "delete" {
						r.Succeed(deletejob.Request{Machines: []string{old}})
					} else {
						stays = old
						rig.Must(t, kubelet.Cordon(t.Context(), old, false))
					}
					r.Expect(r.Cancel(id), ops.StateCancelled)
					if expectNoMarks(t, r); !slices.Equal(r.Machines("apps"), []string{stays}) {
						t.Errorf("the pool has %v, want %s", r.Machines("apps"), stays)
					}
				})
			})
		}
	}
}

func TestACancelledScaleGivesAnUnfinishedRolloutItsSurgeBack(t *testing.T) {
	eachOutdated(t, []model.PoolKind{model.KindVMs}, 2, func(t *testing.T, r *rig.Rig) {
		id, _ := dieWithASurge(r)
		// The scale records its count, and its delete is refused.
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: "DELETE", Path: "/virtualMachines/", Status: 403, Code: "AuthorizationFailed", Times: 1}))
		bob := r.Operator("bob")
		bob.Expect(bob.Cancel(bob.Expect(bob.Do(resize.ScaleRequest{Pool: "apps", To: new(2)}), ops.StateFailed).ID), ops.StateCancelled)
		r.Expect(r.Cancel(id), ops.StateCancelled)
		if got := r.World.Pool("apps").InAzure; got != 2 {
			t.Errorf("the pool has %d machines, want 2", got)
		}
	})
}
