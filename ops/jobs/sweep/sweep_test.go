package sweep_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

func TestLeakedNICsGoAndTheReportHoldsTheEvidence(t *testing.T) {
	rig.Run(t, prod("count: 2, noNode: 1", "{count: 5}, {count: 1, age: 5m}, {count: 1, origin: untagged}"), func(t *testing.T, r *rig.Rig) {
		free := r.World.Pool("karp").FreeAddresses
		plan := r.Plan(sweep.Request{})
		rig.Says(t, rig.PlanText(plan), "Delete 5 NICs, freeing 5 addresses", "AKS does not support direct changes", "waiting", "unknown")
		equal(t, "the count to type", plan.Deletes, 5)
		equal(t, "writes by the plan", len(r.Writes()), 0)

		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		equal(t, "summary", status.Progress.Summary, "deleted 5 NICs and freed 5 addresses")
		equal(t, "progress", [2]int{status.Progress.Done, status.Progress.Total}, [2]int{5, 5})
		equal(t, "addresses freed", r.World.Pool("karp").FreeAddresses-free, 5)
		rig.Says(t, strings.Join(status.Progress.Report.Rows[0], "|"), "|nic|prod|deleted|", "made by Karpenter", "asked:", nics)
		equal(t, "the model forgets them at once", len(r.App.Store.Resources().NICs), 4)
	})
}

func TestANICWithNoAddressFreesNoSubnet(t *testing.T) {
	bare := "resources: [{id: " + nics + "bare, createdTime: 3h, tags: {karpenter.sh_nodepool: karp}, properties: {}}]"
	rig.Run(t, prod("count: 1", "{count: 2}", bare), func(t *testing.T, r *rig.Rig) {
		text := rig.PlanText(r.Plan(sweep.Request{}))
		rig.Says(t, text, "Delete 3 NICs", "freeing 2 addresses. In subnet vnet-prod-eastus2/nodes, ")
		equal(t, "subnets named", strings.Count(text, "will then fit"), 1)
	})
}

func TestBadRequestsNameTheFlag(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 1}"), func(t *testing.T, r *rig.Rig) {
		for want, request := range map[string]sweep.Request{
			"--kinds":       {Kinds: []string{"nics"}},
			"--min-age":     {MinAge: new(-time.Second)},
			"--max-delete":  {MaxDelete: -1},
			"--every must":  {Every: time.Millisecond},
			"--every takes": {Every: time.Hour, Unproven: []string{"x"}},
			"not among":     {Unproven: []string{nics + "absent"}},
		} {
			_, err := r.TryPlan(request)
			if _, usage := errors.AsType[*ops.UsageError](err); !usage || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: got %v, want a usage error with %q", request, err, want)
			}
		}
	})
}

func TestAnUnprovenNICNeedsAPickAndItsOwnConsent(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 2, origin: untagged, pool: a}, {count: 1, origin: untagged, pool: b, age: 1m}, {count: 1}"), func(t *testing.T, r *rig.Rig) {
		orphans := survey(t, r)
		picked, young := []string{strings.ToUpper(string(orphans[1].ID))}, []string{orphans[3].Name}
		r.Refused(sweep.Request{Only: picked}, "--unproven")
		r.Refused(sweep.Request{Unproven: young}, "only 1m")
		equal(t, "consents for proven orphans", len(r.Plan(sweep.Request{}).Consents), 0)

		plan := r.Plan(sweep.Request{Only: picked, Unproven: picked})
		equal(t, "consents", len(plan.Consents), 1)
		equal(t, "outcomes", outcomes(r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)), "deleted:1")
		equal(t, "the picked one exists", r.World.Exists(picked[0]), false)
	})
}

func TestWhatChangedSinceThePlanIsSkipped(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 5}"), func(t *testing.T, r *rig.Rig) {
		plan, loose := r.Plan(sweep.Request{}), looseNICs(r)
		for _, nic := range loose[:2] {
			_, err := r.App.Azure.Delete(t.Context(), model.ID(nic.ID), "")
			rig.Must(t, err)
		}
		time.Sleep(time.Second)
		rig.Must(t,
			r.World.AddResource(leftover(loose[1].ID, nil)),
			r.World.Attach(loose[2].ID, vms+"someone"),
			r.World.AddResource(scenario.Document{"id": vms + loose[3].Name}))

		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
		equal(t, "outcomes", outcomes(status), "deleted:1 gone:1 skipped:3")
		rig.Says(t, rig.JobText(status), "replaced since the plan", "attached to someone", "VM "+loose[3].Name+" claims it")
		equal(t, "deletes by the job", len(deletes(r))-2, 1)
	})
}

func TestAThrottledDeleteIsCheckedAgainBeforeItIsResent(t *testing.T) {
	rig.Run(t, prod("count: 2, noNode: 1", "", "faults: [{method: DELETE, status: 429, retryAfter: 40s, times: 1}]"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(sweep.Request{Kinds: []string{"vm"}})
		waiting := r.WaitFor(id, "it shows a countdown", func(s ops.Status) bool { return len(s.Progress.Holds) > 0 })
		equal(t, "countdown", time.Until(waiting.Progress.Holds[0].Until).Round(time.Second), 40*time.Second)
		rig.Must(t, r.World.StopVM(r.World.VMs("karp")[1].ID))
		equal(t, "outcomes", outcomes(r.Wait(id)), "skipped:1")
		equal(t, "deletes", len(deletes(r)), 1)
	})
}

func TestAReservationHoldsUpNoOtherAndKeepsItsCountdownAcrossARestart(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 40}"), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(sweep.Request{})
		for _, nic := range looseNICs(r)[:20] {
			r.World.ReserveNIC(nic.ID)
		}
		began, id := time.Now(), r.StartPlan(plan)
		countdown := func() time.Time {
			status := r.WaitFor(id, "only the reserved are left", func(s ops.Status) bool {
				return s.Progress.Done == 20 && s.Progress.Steps[0].Stage == "reserved"
			})
			return status.Progress.Steps[0].Until
		}
		until := countdown()
		equal(t, "the others went at once", time.Since(began) < 3*time.Second, true)
		equal(t, "countdown", until.Sub(began).Round(5*time.Second), 180*time.Second)

		time.Sleep(90 * time.Second)
		r.Crash()
		r.Send(id, ops.Control{Verb: ops.VerbResume})
		equal(t, "the countdown is the same", countdown().Equal(until), true)
		equal(t, "outcomes", outcomes(r.Expect(r.Wait(id), ops.StateSucceeded)), "deleted:40")
		equal(t, "it ended with the reservation", time.Since(began) < 185*time.Second, true)
		equal(t, "tries backed off", len(deletes(r)) <= 20+20*8, true)
	})
}

// addChain adds an orphaned VM whose NIC, disk and public IP are not deleted with it.
func addChain(t *testing.T, r *rig.Rig) {
	t.Helper()
	disk := leftover(disks+"aks-old-os", fields{"diskState": "Attached", "osType": "Linux"})
	disk["managedBy"] = vms + "aks-old"
	rig.Must(t,
		r.World.AddResource(leftover(ips+"aks-old-ip", fields{"ipConfiguration": ref(nics + "aks-old-nic/ipConfigurations/one")})),
		r.World.AddResource(leftover(nics+"aks-old-nic", fields{
			"virtualMachine":   ref(vms + "aks-old"),
			"ipConfigurations": []any{fields{"name": "one", "properties": fields{"publicIPAddress": ref(ips + "aks-old-ip")}}},
		})),
		r.World.AddResource(disk),
		r.World.AddResource(leftover(vms+"aks-old", fields{
			"networkProfile": fields{"networkInterfaces": []any{ref(nics + "aks-old-nic")}},
			"storageProfile": fields{"osDisk": fields{"managedDisk": ref(disks + "aks-old-os")}},
		})))
}

func TestDeletesGoInDependencyOrder(t *testing.T) {
	rig.Run(t, prod("count: 2, noVM: 1", ""), func(t *testing.T, r *rig.Rig) {
		addChain(t, r)
		equal(t, "a NIC sweep is empty", r.Plan(sweep.Request{}).Empty(), true)
		status := r.Succeed(sweep.Request{Kinds: allKinds})
		equal(t, "summary", status.Progress.Summary, "deleted 1 VM, 1 NIC, 1 disk, 1 public IP, 1 Node, which saves an unknown amount")
		equal(t, "a delete was refused", slices.ContainsFunc(deletes(r), func(request arm.Request) bool { return request.Code != "" }), false)
		equal(t, "Nodes", len(nodeNames(t, r)), 1)
	})
}

func TestASweepEndsTheSameAfterACrashAtAnyWrite(t *testing.T) {
	rig.EachCrash(t, prod("count: 2, noVM: 1", "{count: 1}"), func(t *testing.T, r *rig.Rig) ops.Request {
		addChain(t, r)
		return sweep.Request{Kinds: allKinds}
	}, func(t *testing.T, r *rig.Rig, status ops.Status) {
		w := r.World
		equal(t, "what is left", [5]int{len(w.VMs("")), len(w.NICs()), len(w.Disks()), len(w.PublicIPs()), len(nodeNames(t, r))}, [5]int{1, 1, 1, 0, 1})
		equal(t, "outcomes", outcomes(status), "deleted:6")
	})
}

func TestTheSweepFreezesWhileTheClusterDoesNotAnswer(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 230}"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(sweep.Request{})
		r.Until("some are gone", func() bool { return len(deletes(r)) > 0 })
		r.World.BreakAPIServer("prod")
		status := r.WaitFor(id, "it freezes", func(s ops.Status) bool { return s.Progress.Frozen() != "" })
		rig.Says(t, status.Progress.Frozen(), "cluster prod")
		time.Sleep(2 * time.Second)
		sent := len(deletes(r))
		time.Sleep(5 * time.Minute)
		equal(t, "deletes while frozen", len(deletes(r))-sent, 0)
		equal(t, "some are left", sent < 230, true)

		r.World.MendAPIServer("prod")
		equal(t, "outcomes", outcomes(r.Expect(r.Wait(id), ops.StateSucceeded)), "deleted:230")
	})
}

func TestARefusalToListNodesFreezesBrieflyAndThenFails(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 30}"), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(sweep.Request{})
		r.World.APIServer("prod").Deny(kubeapi.Rule{Verb: "list", Resource: "nodes"})
		began := time.Now()
		status := r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed)
		rig.Says(t, rig.JobText(status), "frozen", "forbidden")
		equal(t, "it waited about half a minute", time.Since(began).Truncate(10*time.Second), ops.FreezeAfter)
		equal(t, "deletes", len(deletes(r)), 0)
	})
}

func TestManyVMsNeedMaxDelete(t *testing.T) {
	rig.Run(t, prod("count: 8, noNode: 4", ""), func(t *testing.T, r *rig.Rig) {
		request := sweep.Request{Kinds: allKinds}
		r.Refused(request, "4 of its 8 VMs", "at most 3", "--max-delete 4")
		request.MaxDelete = 3
		r.Refused(request, "more than --max-delete 3")
		request.MaxDelete = 4
		r.Succeed(request)
		equal(t, "VMs", len(r.World.VMs("")), 4)
	})
}

func TestLockdownAndLocksAreReportedAndNotTried(t *testing.T) {
	rig.Run(t, strings.Replace(prod("count: 1", "{count: 3}"), "context: lab", "context: lab\n    lockdown: true", 1), func(t *testing.T, r *rig.Rig) {
		r.Refused(sweep.Request{}, "3 orphans left", "lockdown", "get orphans -o csv")
		rig.Says(t, survey(t, r)[0].Barred, "lockdown")
	})
	rig.Run(t, prod("count: 1", "{count: 3}"), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddResource(lock(looseNICs(r)[0].ID)))
		status := r.Succeed(sweep.Request{})
		equal(t, "outcomes", outcomes(status), "barred:1 deleted:2")
		rig.Says(t, rig.PlanText(status.Plan), "CanNotDelete lock keep")
		equal(t, "deletes", len(deletes(r)), 2)
	})
}

func lock(scope string) scenario.Document {
	return scenario.Document{"id": scope + "/providers/Microsoft.Authorization/locks/keep", "properties": fields{"level": "CanNotDelete"}}
}

func TestALockThatThePlanDidNotSeeStopsItsGroupEarly(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 100}"), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(sweep.Request{})
		rig.Must(t, r.World.AddResource(lock(nodeGroup)))
		equal(t, "outcomes", outcomes(r.Expect(r.Wait(r.StartPlan(plan)), ops.StateFailed)), "barred:100")
		equal(t, "few were tried", len(deletes(r)) <= 24, true)
	})
}

func TestAFailedDeleteFailsTheJobAndResumeTriesOnlyIt(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 3}"), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: http.MethodDelete, Path: looseNICs(r)[0].Name, Status: 500}))
		status := r.Expect(r.Do(sweep.Request{}), ops.StateFailed)
		rig.Says(t, status.Error, "deleted 2 NICs", "1 target failed")
		r.World.ClearFaults()
		before := len(deletes(r))
		equal(t, "outcomes", outcomes(r.Expect(r.Resume(status.ID), ops.StateSucceeded)), "deleted:3")
		equal(t, "further deletes", len(deletes(r))-before, 1)
	})
}

func TestThePartsOfAVMWhoseDeleteFailedGoAtTheResume(t *testing.T) {
	rig.Run(t, prod("count: 1", ""), func(t *testing.T, r *rig.Rig) {
		addChain(t, r)
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: http.MethodDelete, Path: "/virtualMachines/", Status: 500}))
		status := r.Expect(r.Do(sweep.Request{Kinds: allKinds}), ops.StateFailed)
		rig.Says(t, status.Error, "4 targets failed", "vm/aks-old")
		r.World.ClearFaults()
		equal(t, "outcomes", outcomes(r.Expect(r.Resume(status.ID), ops.StateSucceeded)), "deleted:4")
	})
}

func TestEveryTakesOnlyProvenOrphansAndKeepsItsBound(t *testing.T) {
	rig.Run(t, prod("count: 1", "{count: 2, age: 20m}, {count: 1, origin: untagged}"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(sweep.Request{Every: 4 * time.Minute, MaxDelete: 2})
		time.Sleep(9 * time.Minute)
		equal(t, "deletes before they are old enough", len(deletes(r)), 0)
		time.Sleep(4 * time.Minute)
		equal(t, "deletes after", len(deletes(r)), 2)

		r.Crash()
		r.Send(id, ops.Control{Verb: ops.VerbResume})
		r.World.HideFromGraph(nics + "aks-hidden")
		rig.Must(t, r.World.AddResource(leftover(nics+"aks-hidden", nil)))
		r.Until("one that the graph omits goes too", func() bool { return !r.World.Exists(nics + "aks-hidden") })

		for _, name := range []string{"a", "b", "c"} {
			rig.Must(t, r.World.AddResource(leftover(nics+"aks-"+name, nil)))
		}
		time.Sleep(10 * time.Minute)
		rig.Says(t, rig.JobText(r.Status(id)), "hold: this pass deletes nothing", "--max-delete 2")
		equal(t, "outcomes", outcomes(r.Expect(r.Cancel(id), ops.StateCancelled)), "deleted:3")
		equal(t, "NICs left", len(looseNICs(r)), 4)
	})
}

func TestASlowServerIsWaitedFor(t *testing.T) {
	rig.Run(t, prod("count: 3, noVM: 1, noNode: 1", ""), func(t *testing.T, r *rig.Rig) {
		plan := r.Plan(sweep.Request{Kinds: allKinds})
		r.World.APIServer("prod").SetHook(func(request kubeapi.Request) error {
			if request.Path != "/livez" {
				_ = ops.Sleep(t.Context(), 20*time.Second)
			}
			return nil
		})
		r.Patience = 20 * time.Minute
		rig.Says(t, r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded).Progress.Summary, "1 VM", "1 Node")
	})
}

func TestAnEmptySweepOfNICsPointsToTheVMThatHoldsOne(t *testing.T) {
	rig.Run(t, prod("count: 3, noNode: 1", ""), func(t *testing.T, r *rig.Rig) {
		rig.Says(t, r.Plan(sweep.Request{}).Summary, "goes only with that VM", "--kinds vm,nic,disk,ip")
		equal(t, "deletes with that remedy", r.Plan(sweep.Request{Kinds: []string{"vm", "nic", "disk", "ip"}}).Deletes, 3)
	})
	rig.Run(t, prod("count: 3", ""), func(t *testing.T, r *rig.Rig) {
		equal(t, "the summary", r.Plan(sweep.Request{}).Summary, "Nothing is known to be an orphan.")
	})
}
