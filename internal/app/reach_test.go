package app_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func backdate(journal string) string {
	return strings.Replace(journal, `"time":"2000-`, `"time":"1990-`, 1)
}

func retiring(machine model.MachineRef) func(string) string {
	return addFact("rollout/retirement", machine.Name, map[string]any{"machine": machine, "stage": "draining"})
}

// sentTo lists the writes to a machine's Node, and any eviction or delete at all.
func sentTo(r *rig.Rig, machine string) []string {
	return slices.DeleteFunc(changes(r), func(write string) bool {
		return !strings.HasSuffix(write, "/nodes/"+machine) && !strings.HasSuffix(write, "/eviction") && !strings.Contains(strings.ToLower(write), "delete")
	})
}

func TestABackdatedJournalRemovesNoMachineThatThePlanLeftOut(t *testing.T) {
	// Azure's tags show who made a machine of the first two. An instance of a scale set has only its age.
	for kind, listed := range map[string]bool{"aks-machines": false, "vms": false, "aks-scaleset": true, "scaleset": true} {
		t.Run(kind, func(t *testing.T) {
			rig.Run(t, poolOfKind(kind), func(t *testing.T, r *rig.Rig) {
				machines := r.Pool("apps").Machines
				victim := machines[2].Ref()
				id := leave(r, upgrade.ReplaceRequest{Machines: []string{machines[0].Name}})
				rig.Says(t, rig.PlanText(r.Colleague("carol").Plan(ops.TakeOver{ID: id, Verb: ops.VerbResume})), "Targets (1)")
				r.Forge("prod", id, func(journal string) string { return retiring(victim)(backdate(journal)) })

				bob := r.Colleague("bob")
				plan := bob.Plan(ops.TakeOver{ID: id, Verb: ops.VerbResume})
				if text := rig.PlanText(plan); listed {
					rig.Says(t, text, victim.Name, "may be drained and deleted", " old)")
				} else if status := bob.Wait(bob.StartPlan(plan)); strings.Contains(text, victim.Name) || len(sentTo(bob, victim.Name)) > 0 {
					t.Errorf("it sent %v after:\n%s", sentTo(bob, victim.Name), text)
				} else {
					rig.Says(t, status.Error, victim.Name, "does not name it")
				}
			})
		})
	}
}

func TestForgedProgressDrainsNoOtherNode(t *testing.T) {
	swapNode := func(stage string) func(own, victim model.MachineRef) func(string) string {
		return func(own, victim model.MachineRef) func(string) string {
			return addFact("removal", own.Name+" "+own.UID, map[string]any{"node": victim.Node, "nodeUid": victim.NodeUID, stage: true})
		}
	}
	for name, forge := range map[string]func(own, victim model.MachineRef) func(string) string{
		"as the Node of a machine to drain":     swapNode("unknownField"),
		"as the Node of a machine that is gone": swapNode("gone"),
		"in a job that claims to be standing": func(_, victim model.MachineRef) func(string) string {
			return func(journal string) string {
				return retiring(victim)(replacing(`"usesAzure":true`, `"usesAzure":true,"standing":true`)(journal))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, poolOfKind("aks-scaleset"), func(t *testing.T, r *rig.Rig) {
				machines := r.Pool("apps").Machines
				own, victim := machines[0].Ref(), machines[2].Ref()
				id := leave(r, upgrade.ReplaceRequest{Machines: []string{own.Name}})
				r.Forge("prod", id, forge(own, victim))
				bob := r.Colleague("bob")
				rig.Says(t, bob.TakeOver(id, ops.VerbResume).Error, victim.Name, "does not name it")
				if now := r.Pool("apps").Machines[2]; now.Name != victim.Name || now.Node == nil || now.Cordoned() || len(sentTo(bob, "")) > 0 {
					t.Errorf("it sent %v", changes(bob))
				}
			})
		})
	}
}

// The fact names no machine, so the job takes the pool's for its own. That has no Node to drain, so only the gate is left.
func TestForgedProgressDeletesNoMachineThatItLeadsTo(t *testing.T) {
	rig.Run(t, "clusters: [{name: prod, context: lab, pools: [{name: apps, kind: scaleset, count: 1}]}]", func(t *testing.T, r *rig.Rig) {
		victim := r.Pool("apps").Machines[0].Ref()
		rig.Must(t, r.World.Kubelet("prod").Remove(t.Context(), victim.Node))
		id := leave(r, resize.CreateRequest{Pool: "apps", Count: 1})
		r.Forge("prod", id, addFact("grow/slot", "0", map[string]any{"key": "0", "stage": "accepted"}))
		bob := r.Colleague("bob")
		if rig.Says(t, rig.JobText(bob.TakeOver(id, ops.VerbResume)), victim.Name, "does not name it"); len(sentTo(bob, victim.Name)) > 0 {
			t.Errorf("it sent %v", changes(bob))
		}
	})
}

// The start that the journal gives is never trusted later, when nobody is asked.
func TestACopyThatCatchesUpKeepsWhatWasConfirmed(t *testing.T) {
	rig.Run(t, poolOfKind("aks-scaleset"), func(t *testing.T, r *rig.Rig) {
		id := leave(r, upgrade.ReplaceRequest{Machines: r.Machines("apps")[:1]})
		r.Forge("prod", id, replacing(`"time":"2000-`, `"time":"2001-`))
		bob := r.Colleague("bob")
		_, err := bob.App.Engine.Submit(bob.Plan(ops.TakeOver{ID: id, Verb: ops.VerbResume}))
		rig.Must(t, err)
		r.Forge("prod", id, addFact("more", "", true))
		bob.Find(id)
		if own := string(read(t, bob.Status(id).Journal)); !strings.Contains(own, "caught up") || !strings.Contains(own, `"confirmed":{"time":"2000-`) {
			t.Errorf("his copy is:\n%s", own)
		}
		bob.Expect(bob.Resume(id), ops.StateSucceeded)
	})
}

func TestATakeOverListsAndRemovesTheJobsOwnMachines(t *testing.T) {
	for _, kind := range []string{"aks-machines", "vms", "aks-scaleset", "scaleset"} {
		t.Run(kind, func(t *testing.T) {
			rig.Run(t, poolOfKind(kind), func(t *testing.T, r *rig.Rig) {
				before := r.Machines("apps")
				id := startFor(r, upgrade.ReplaceRequest{Machines: before[:1]}, 5*time.Second)
				r.Restart()
				time.Sleep(time.Hour)
				surge := slices.DeleteFunc(r.Machines("apps"), func(name string) bool { return slices.Contains(before, name) })
				bob := r.Colleague("bob")
				plan := bob.Plan(ops.TakeOver{ID: id, Verb: ops.VerbCancel})
				rig.Says(t, rig.PlanText(plan), "Targets (2)", surge[0], "may be drained and deleted")
				if bob.Expect(bob.Wait(bob.StartPlan(plan)), ops.StateCancelled); !slices.Equal(bob.Machines("apps"), before) {
					t.Errorf("the pool has %v", bob.Machines("apps"))
				}
			})
		})
	}
}

func TestATakeOverOfAWatchListsItsPoolAndReachesNoOther(t *testing.T) {
	rig.Run(t, twoTeams, func(t *testing.T, r *rig.Rig) {
		victim := r.Pool("prod/own").Machines[0].Ref()
		id := startFor(r, repair.Request{Pool: "prod/apps", Watch: true}, 5*time.Second)
		r.Restart()
		r.Forge("prod", id, addFact("repair/round", "", map[string]any{"number": 1, "spec": rollout.Spec{Pool: r.Pool("prod/own").PoolRef, Olds: []model.MachineRef{victim}}}))
		bob := r.Colleague("bob")
		plan := bob.Plan(ops.TakeOver{ID: id, Verb: ops.VerbResume})
		rig.Says(t, rig.PlanText(plan), append(r.Machines("prod/apps"), "any machine of pool prod/apps")...)
		if rig.Says(t, bob.Wait(bob.StartPlan(plan)).Error, victim.Name, "does not name it"); len(changes(bob)) > 0 {
			t.Errorf("it sent %v", changes(bob))
		}
	})
}
