package upgrade_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func eachOutdated(t *testing.T, kinds []model.PoolKind, count int, test func(*testing.T, *rig.Rig)) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) { rig.Run(t, world(outdatedPool(kind, count)), test) })
	}
}

func TestAnUpgradeShrinksAPoolOnlyWithItsOwnConsent(t *testing.T) {
	for allow, want := range map[bool]int{false: 3, true: 2} {
		eachOutdated(t, declaredKinds, 3, func(t *testing.T, r *rig.Rig) {
			r.EditConfig("count: 3", "count: 2")
			plan := r.Plan(upgrade.Request{Pools: []string{"apps"}, AllowShrink: allow})
			if !allow {
				rig.Says(t, rig.PlanText(plan), "keeps its size", "--allow-shrink")
			}
			r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
			expectPool(t, r, want, 0)
		})
	}
}

func TestAFleetUpgradeLeavesAPoolThatWasScaledBeforeItsTurn(t *testing.T) {
	for _, kind := range declaredKinds {
		t.Run(string(kind), func(t *testing.T) {
			scenario := world(outdatedPool(kind, 2), fmt.Sprintf("  - {name: bb, %s}", outdatedPool(kind, 4)))
			rig.Run(t, scenario, func(t *testing.T, r *rig.Rig) {
				id := r.Start(upgrade.Request{Pools: []string{"apps", "bb"}, Rollout: rollout.Options{MinReady: new(2 * time.Minute)}})
				r.Operator("b").Succeed(resize.ScaleRequest{Pool: "bb", To: new(2)})
				rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "prod/bb", "set its count to 2")
				r.Expect(r.Cancel(id), ops.StateCancelled)
				if got := r.World.Pool("bb").InAzure; got != 2 || outdatedVMs(r, "bb") != 2 || outdatedVMs(r, "apps") != 0 {
					t.Errorf("bb has %d machines, %d outdated; want its 2 as they were", got, outdatedVMs(r, "bb"))
				}
			})
		})
	}
}

func TestAReplaceIsRefusedOnceThePoolIsResized(t *testing.T) {
	for _, to := range []int{2, 5} {
		eachOutdated(t, append(declaredKinds, model.KindAKSScaleSet, model.KindAKSVMs), 3, func(t *testing.T, r *rig.Rig) {
			plan := r.Plan(upgrade.ReplaceRequest{Machines: r.Machines("apps")[2:]})
			r.Operator("b").Succeed(resize.ScaleRequest{Pool: "apps", To: &to})
			if status := r.Wait(r.StartPlan(plan)); !status.Refused || r.World.Pool("apps").InAzure != to {
				t.Errorf("want a refusal and %d machines:\n%s", to, rig.JobText(status))
			}
		})
	}
}

func TestCancellingAReplaceKeepsTheSizeThatAnotherGaveAnAKSPool(t *testing.T) {
	eachOutdated(t, []model.PoolKind{model.KindAKSScaleSet}, 3, func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgrade.ReplaceRequest{Machines: r.Machines("apps")[:1], Rollout: rollout.Options{MinReady: new(time.Minute)}})
		waitForStep(r, id, "stay Ready")
		r.Crash()
		time.Sleep(time.Minute)
		r.Operator("b").Succeed(resize.ScaleRequest{Pool: "apps", To: new(6)})
		r.Expect(r.Resume(id), ops.StateFailed)
		r.Expect(r.Cancel(id), ops.StateCancelled)
		if got := r.World.Pool("apps").InAzure; got != 6 {
			t.Errorf("the pool has %d machines, want 6", got)
		}
		expectNoMarks(t, r)
	})
}

func TestAMachineThatAnotherReplacedIsNotCounted(t *testing.T) {
	eachOutdated(t, declaredKinds, 2, func(t *testing.T, r *rig.Rig) {
		request := upgrade.ReplaceRequest{Machines: r.Machines("apps")[:1]}
		plan := r.Plan(request)
		r.Operator("b").Succeed(request)
		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		rig.Says(t, status.Progress.Summary, "0 of 1 machine replaced", "1 gone without this job")
		if got := r.World.Pool("apps").InAzure; got != 2 {
			t.Errorf("the pool has %d machines, want 2", got)
		}
	})
}

func TestAnAKSUpgradeGoesOnAfterThePoolHasGrown(t *testing.T) {
	eachOutdated(t, []model.PoolKind{model.KindAKSScaleSet}, 2, func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(upgradeApps(rollout.Options{}))
		rig.Must(t, r.World.ScalePool("apps", 3))
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		expectPool(t, r, 3, 0)
	})
}

// haltFirstNew stops the kubelet of the first new machine, once that has taken an old one's place.
func haltFirstNew(t *testing.T, r *rig.Rig) (id, name string) {
	olds := r.Machines("apps")
	id = r.Start(upgradeApps(rollout.Options{MinReady: new(time.Minute)}))
	r.WaitFor(id, "one is replaced", func(status ops.Status) bool { return status.Progress.Done == 1 })
	for _, node := range nodes(t, r) {
		if name == "" && !slices.Contains(olds, node.Name) {
			name = node.Name
		}
	}
	rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), name, time.Now()))
	return id, name
}

func TestANewNodeThatGoesNotReadyIsAFailure(t *testing.T) {
	t.Run("cancel", func(t *testing.T) {
		eachOutdated(t, declaredKinds, 3, func(t *testing.T, r *rig.Rig) {
			id, name := haltFirstNew(t, r)
			began := time.Now()
			status := r.Expect(r.Cancel(id), ops.StateCancelled)
			rig.Says(t, rig.JobText(status), name+" passed its checks, and then went NotReady")
			if took := time.Since(began); took > 10*time.Minute || slices.Contains(r.Machines("apps"), name) || r.World.Pool("apps").InAzure != 3 {
				t.Errorf("the cancel took %s and left %v", took, r.Machines("apps"))
			}
			rig.Says(t, status.Progress.Summary, fmt.Sprintf("%d of 3 machines replaced", 3-outdatedVMs(r, "apps")))
			expectNoMarks(t, r)
		})
	})
	t.Run("run", func(t *testing.T) {
		eachOutdated(t, declaredKinds, 3, func(t *testing.T, r *rig.Rig) {
			id, name := haltFirstNew(t, r)
			rig.Says(t, rig.JobText(r.Expect(r.Wait(id), ops.StateSucceeded)), "failure 1", name+" passed its checks, and then went NotReady")
			expectPool(t, r, 3, 0)
		})
	})
}

func TestAJournalThatLostItsLastLinesLeavesNoMachineTooMany(t *testing.T) {
	requests := map[string]ops.Request{
		"upgrade": upgradeApps(rollout.Options{}),
		"create":  resize.CreateRequest{Pool: "apps", Count: 1},
	}
	for verb, request := range requests {
		for _, keep := range []int{10, 40, 70} {
			t.Run(fmt.Sprintf("%s keeps %d%%", verb, keep), func(t *testing.T) {
				eachOutdated(t, declaredKinds, 4, func(t *testing.T, r *rig.Rig) {
					id, want := r.Start(request), 5
					if verb == "upgrade" {
						want = 4
						r.WaitFor(id, "one is replaced", func(status ops.Status) bool { return status.Progress.Done == 1 })
					}
					r.Until("there is a fifth", func() bool { return r.World.Pool("apps").InAzure == 5 })
					r.Crash()
					path := r.Status(id).Journal
					data, err := os.ReadFile(path)
					lines := bytes.SplitAfter(data, []byte("\n"))
					rig.Must(t, err, os.WriteFile(path, bytes.Join(lines[:max(len(lines)*keep/100, 2)], nil), 0o600))
					r.Restart()
					status := r.Resume(id)
					switch {
					case r.Pool("apps").Kind != model.KindScaleSet:
						r.Expect(status, ops.StateSucceeded)
					case status.State == ops.StateFailed: // its instances carry no tag
						rig.Says(t, status.Error, slices.Max(r.Machines("apps")))
						return
					}
					if got := r.World.Pool("apps").InAzure; got != want {
						t.Errorf("the pool has %d machines, want %d:\n%s", got, want, rig.JobText(status))
					}
				})
			})
		}
	}
}

func TestACancelWithACutJournalLeavesNoSurgeUnnamed(t *testing.T) {
	for _, before := range []string{`"scope"`, `"action":"raise-count"`, `"action":"put-`} {
		t.Run(before, func(t *testing.T) {
			eachOutdated(t, declaredKinds, 4, func(t *testing.T, r *rig.Rig) {
				id := r.Start(upgradeApps(rollout.Options{MinReady: new(time.Hour)}))
				r.Until("there is a fifth", func() bool { return r.World.Pool("apps").InAzure == 5 })
				time.Sleep(10 * time.Minute)
				r.Crash()
				path := r.Status(id).Journal
				data, err := os.ReadFile(path)
				lines := bytes.SplitAfter(data, []byte("\n"))
				keep := max(slices.IndexFunc(lines, func(line []byte) bool { return bytes.Contains(line, []byte(before)) }), 2)
				rig.Must(t, err, os.WriteFile(path, bytes.Join(lines[:keep], nil), 0o600))
				r.Restart()
				status := r.Expect(r.Cancel(id), ops.StateCancelled)
				marked := slices.ContainsFunc(r.Pool("apps").Machines, func(m *model.Machine) bool { return len(m.Node.MarkingJobs()) > 0 })
				if got := r.World.Pool("apps").InAzure; got != 4 || marked {
					t.Errorf("the pool has %d machines; marked: %t\n%s", got, marked, rig.JobText(status))
				}
			})
		})
	}
}

func TestAFailedMachineThatAKSRemakesAtTheJobsWriteIsReplaced(t *testing.T) {
	const failure = "failures: [{pool: apps, machine: 2, code: VMExtensionProvisioningError, message: 'exit status=50'}]"
	rig.Run(t, world("kind: aks-scaleset, count: 3, noNode: 1", failure), func(t *testing.T, r *rig.Rig) {
		status := r.Succeed(upgrade.ReplaceRequest{Machines: r.Machines("apps")[2:]})
		if want := "prod/apps: 1 of 1 machine replaced"; status.Progress.Summary != want {
			t.Errorf("the summary is %q, want %q", status.Progress.Summary, want)
		}
		rig.Says(t, rig.JobText(status), "AKS made it afresh")
		expectPool(t, r, 3, 0)
	})
}

func TestARunningReplaceDoesNotUndoAScaleIn(t *testing.T) {
	eachOutdated(t, []model.PoolKind{model.KindAKSScaleSet, model.KindAKSVMs}, 4, func(t *testing.T, r *rig.Rig) {
		machines := r.World.VMs("apps")
		id := r.Start(upgrade.ReplaceRequest{Machines: []string{machines[0].Node, machines[1].Node}, Rollout: rollout.Options{MinReady: new(2 * time.Minute)}})
		waitForStep(r, id, "stay Ready")
		rig.Must(t, r.World.RemoveVM(machines[2].Name), r.World.RemoveVM(machines[3].Name))
		rig.Says(t, r.Expect(r.Wait(id), ops.StateFailed).Error, "someone else removed", machines[3].Node)
		r.Expect(r.Cancel(id), ops.StateCancelled)
		if expectNoMarks(t, r); r.World.Pool("apps").Count != 3 {
			t.Errorf("the count is %d, and the scale-in left it at 3", r.World.Pool("apps").Count)
		}
	})
}

func TestACancelKeepsNoReplacementForAnEarlierJobsSurge(t *testing.T) {
	eachOutdated(t, []model.PoolKind{model.KindVMs}, 2, func(t *testing.T, r *rig.Rig) {
		request := upgradeApps(rollout.Options{MinReady: new(time.Hour)})
		waitForStep(r, r.Start(request), "stay Ready")
		r.Crash()
		surge := r.World.VMs("apps")[2]
		rig.Must(t, r.World.PublishImage("apps", "1.11.0"), r.World.Kubelet("prod").Halt(t.Context(), surge.Node, time.Now().Add(-time.Hour)))
		time.Sleep(time.Minute)
		bob := r.Operator("bob")
		request.Image = "latest"
		id := bob.Start(request)
		waitForStep(bob, id, "stay Ready")
		if r.World.Exists(surge.ID) {
			t.Fatal("the surge, which is down, should have gone first")
		}
		bob.Expect(bob.Cancel(id), ops.StateCancelled)
		expectPool(t, r, 2, 2)
	})
}

// The first cancel dies before the surge is deleted, and a later job then puts that machine in an old one's place.
func TestALateCancelKeepsTheSurgeThatALaterJobTookOver(t *testing.T) {
	for name, test := range map[string]struct {
		kind  model.PoolKind
		step  string
		write int // of the cancel
	}{
		"at the delete of one that had not joined": {model.KindVMs, "provision", 1},
		"at the cordon of one that had":            {model.KindAKSScaleSet, "stay Ready", 1},
		"at the delete of one that had":            {model.KindAKSScaleSet, "stay Ready", 2},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, world(outdatedPool(test.kind, 3)), func(t *testing.T, r *rig.Rig) {
				old := r.Machines("apps")[:1]
				id := r.Start(upgrade.ReplaceRequest{Machines: old, Rollout: rollout.Options{MinReady: new(time.Hour)}})
				waitForStep(r, id, test.step)
				r.Until("there is a fourth", func() bool { return r.World.Pool("apps").InAzure == 4 })
				r.CrashAt(test.write, rig.Before)
				r.Expect(r.Cancel(id), ops.StateInterrupted)
				time.Sleep(time.Minute)
				rig.Says(t, rig.PlanText(r.Operator("bob").Plan(upgrade.ReplaceRequest{Machines: old})), "adopt")
				r.Operator("bob").Succeed(upgrade.ReplaceRequest{Machines: old})
				before := r.Machines("apps")
				status := r.Expect(r.Cancel(id), ops.StateCancelled)
				if expectNoMarks(t, r); !slices.Equal(r.Machines("apps"), before) || r.World.Pool("apps").InAzure != 3 {
					t.Errorf("the pool had %v, and has %v\n%s", before, r.Machines("apps"), rig.JobText(status))
				}
			})
		})
	}
}

func TestACancelDoesNotWaitOutTheJoinOfAMachineThatJoinedAndDied(t *testing.T) {
	eachOutdated(t, []model.PoolKind{model.KindVMs}, 2, func(t *testing.T, r *rig.Rig) {
		old := r.World.VMs("apps")[0]
		id := r.Start(upgrade.ReplaceRequest{Machines: []string{old.Node}, Rollout: rollout.Options{MinReady: new(time.Minute)}})
		waitForStep(r, id, "stay Ready")
		r.Crash()
		surge := r.World.VMs("apps")[2]
		rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), surge.Node, time.Now()), r.World.RemoveVM(old.Name))
		time.Sleep(time.Minute)
		began := time.Now()
		rig.Says(t, rig.JobText(r.Expect(r.Cancel(id), ops.StateCancelled)), "joined, and then went NotReady")
		if expectNoMarks(t, r); time.Since(began) > 10*time.Minute || r.World.Exists(surge.ID) {
			t.Errorf("the cancel took %s; the dead machine is left: %t", time.Since(began), r.World.Exists(surge.ID))
		}
	})
}
