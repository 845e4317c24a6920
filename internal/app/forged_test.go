package app_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/mirror"
)

// sharedJournal is a job's journal as cluster prod has it.
func sharedJournal(t *testing.T, r *rig.Rig, id string) string {
	cluster, err := r.App.Engine.Env().Cluster(r.App.Store.Snapshot().Cluster("prod").ClusterRef)
	rig.Must(t, err)
	records, _ := cluster.(mirror.Records)
	record, err := records.ReadJob(t.Context(), id)
	rig.Must(t, err)
	data, err := mirror.Load(t.Context(), records, record, nil)
	rig.Must(t, err)
	return string(data)
}

// leave starts a job, and has its process die before the job has changed anything.
func leave(r *rig.Rig, request ops.Request) string {
	plan := r.Plan(request)
	r.CrashAt(1, rig.Before)
	return r.Expect(r.Wait(r.StartPlan(plan)), ops.StateInterrupted).ID
}

func replacing(old, replacement string) func(string) string {
	return func(journal string) string { return strings.ReplaceAll(journal, old, replacement) }
}

func addFact(name, key string, value any) func(string) string {
	encoded, _ := json.Marshal(value)
	return func(journal string) string {
		return journal + fmt.Sprintf(`{"time":"2000-01-01T00:00:01Z","fact":{"name":%q,"key":%q,"value":%s}}`, name, key, encoded) + "\n"
	}
}

const twoTeams = `
clusters:
  - name: prod
    context: lab
    pools:
      - {name: apps, kind: aks-machines, count: 3, outdated: true}
      - {name: own, kind: vms, count: 2}
    leakedNICs: [{count: 1, origin: karpenter, age: 3h}]
  - name: bank
    context: bank
    pools: [{name: apps, kind: aks-machines, count: 3}]
    leakedNICs: [{count: 1, origin: karpenter, age: 3h}]
`

func TestATakeOverShowsTheSpecAndNotTheStoredWords(t *testing.T) {
	rig.Run(t, twoTeams, func(t *testing.T, r *rig.Rig) {
		machines := r.Pool("prod/apps").Machines
		id := leave(r, deletejob.Request{Machines: []string{"prod/" + machines[0].Name}})
		r.Forge("prod", id, func(journal string) string {
			header, rest, _ := strings.Cut(journal, "\n")
			var line struct {
				Version int            `json:"version"`
				Time    time.Time      `json:"time"`
				Job     map[string]any `json:"job"`
			}
			rig.Must(t, json.Unmarshal([]byte(header), &line))
			plan, spec := line.Job["plan"].(map[string]any), line.Job["spec"].(map[string]any)
			plan["title"], plan["summary"], plan["targets"], plan["deletes"] = "harmless\x1b[2J", "harmless", []ops.Target{{Name: "harmless"}}, 0
			disguised := machines[1].Ref()
			disguised.Name = machines[0].Name
			spec["pools"].([]any)[0].(map[string]any)["machines"], spec["options"] = []model.MachineRef{disguised}, map[string]any{"disableEviction": true}
			encoded, err := json.Marshal(line)
			rig.Must(t, err)
			return string(encoded) + "\n" + rest
		})
		bob := r.Colleague("bob")
		plan := bob.Plan(ops.TakeOver{ID: id, Verb: ops.VerbResume})
		text := rig.PlanText(plan)
		if rig.Says(t, text, machines[1].Name+"  delete", "disable-eviction: true"); strings.Contains(text, "harmless") || plan.Deletes == 0 {
			t.Errorf("it deletes %d, and says:\n%s", plan.Deletes, text)
		}
		if strings.Contains(bob.Find(id).Plan.Title, "\x1b") {
			t.Error("the stored plan reaches the terminal as it is")
		}

		r.Forge("prod", id, replacing(`"disableEviction":true`, `"force":true`))
		_, err := bob.App.Start(plan)
		rig.Says(t, err, "changed since the plan")
	})
}

func TestAForgedSpecReachesNothingOutsideItsCluster(t *testing.T) {
	type forgery struct {
		request func(*rig.Rig) ops.Request
		edit    func(prod, bank *model.Cluster, r *rig.Rig) func(string) string
		says    string
	}
	create := func(pool string) func(*rig.Rig) ops.Request {
		return func(*rig.Rig) ops.Request { return resize.CreateRequest{Pool: pool, Count: 1} }
	}
	for name, test := range map[string]forgery{
		"another cluster's ID": {create("prod/apps"), func(prod, bank *model.Cluster, _ *rig.Rig) func(string) string {
			return replacing(string(prod.ID), string(bank.ID))
		}, "Azure does not show that to be this cluster"},
		"a second cluster": {create("prod/apps"), func(_, bank *model.Cluster, _ *rig.Rig) func(string) string {
			ref, _ := json.Marshal(bank.ClusterRef)
			return replacing(`}],"usesAzure"`, `},`+string(ref)+`],"usesAzure"`)
		}, "no cluster in view holds the job's record"},
		"a pool in another cluster": {create("prod/apps"), func(_, _ *model.Cluster, _ *rig.Rig) func(string) string {
			return replacing(`"pool":{"cluster":{"name":"prod"`, `"pool":{"cluster":{"name":"bank"`)
		}, "not one of the job's clusters"},
		"another resource group": {create("prod/own"), func(_, bank *model.Cluster, r *rig.Rig) func(string) string {
			return replacing(string(r.Pool("prod/own").Group), string(bank.AKS.NodeGroup()))
		}, "the job places it in"},
		"an identity for new VMs": {create("prod/own"), func(_, _ *model.Cluster, _ *rig.Rig) func(string) string {
			return replacing(`"build":{`, `"build":{"identities":["/subscriptions/s/resourceGroups/g/providers/Microsoft.ManagedIdentity/userAssignedIdentities/owner"],`)
		}, "template"},
		"another's NIC": {func(*rig.Rig) ops.Request { return sweep.Request{Clusters: []string{"prod"}} }, func(_, _ *model.Cluster, r *rig.Rig) func(string) string {
			leaked := func(cluster string) string { return r.Plan(sweep.Request{Clusters: []string{cluster}}).Targets[0].ID }
			return replacing(leaked("prod"), leaked("bank"))
		}, "nothing ties"},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, twoTeams, func(t *testing.T, r *rig.Rig) {
				id := leave(r, test.request(r))
				if plan := r.Colleague("carol").Plan(ops.TakeOver{ID: id, Verb: ops.VerbResume}); plan.Refused() {
					t.Fatalf("the genuine job is refused:\n%s", rig.PlanText(plan))
				}
				fleet := r.Load()
				r.Forge("prod", id, test.edit(fleet.Cluster("prod"), fleet.Cluster("bank"), r))
				bob := r.Colleague("bob")
				for _, verb := range []ops.Verb{ops.VerbResume, ops.VerbCancel} {
					if _, err := bob.App.Start(bob.Refused(ops.TakeOver{ID: id, Verb: verb}, test.says)); !ops.IsRefusal(err) || len(bob.App.Engine.Jobs().Jobs) > 0 {
						t.Errorf("the refused plan starts: %v", err)
					}
				}
			})
		})
	}
}

// Facts are not in the plan that is confirmed, and a job's first operator is not even asked.
func TestForgedProgressWidensNoJob(t *testing.T) {
	for _, who := range []string{"a colleague", "its own operator"} {
		resume := func(r *rig.Rig, id string) (*rig.Rig, ops.Status) {
			if who == "a colleague" {
				r = r.Colleague("bob")
				return r, r.TakeOver(id, ops.VerbResume)
			}
			return r, r.Resume(id)
		}
		t.Run("a stranger's disk in the pool's group, for "+who, func(t *testing.T) {
			rig.Run(t, twoTeams, func(t *testing.T, r *rig.Rig) {
				disk := string(r.Pool("prod/own").Group) + "/providers/Microsoft.Compute/disks/payroll"
				rig.Must(t, r.World.AddResource(scenario.Document{"id": disk, "properties": map[string]any{"diskState": "Unattached"}}))
				id := leave(r, resize.CreateRequest{Pool: "prod/own", Count: 1})
				r.Forge("prod", id, addFact("grow/leftover", "x", map[string]any{"token": "abcdef", "parts": []string{disk}}))
				runner, status := resume(r, id)
				if rig.Says(t, rig.JobText(status), "failed", "nothing ties", "payroll"); strings.Contains(fmt.Sprint(runner.Writes()), "payroll") {
					t.Errorf("it sent %v", runner.Writes())
				}
			})
		})
		t.Run("a machine that the spec does not name, for "+who, func(t *testing.T) {
			rig.Run(t, twoTeams, func(t *testing.T, r *rig.Rig) {
				machines := r.Pool("prod/apps").Machines
				id := leave(r, resize.CreateRequest{Pool: "prod/apps", Count: 1})
				victim := machines[2]
				r.Forge("prod", id, addFact("grow/slot", "0", map[string]any{"key": "0", "stage": "cleaning", "name": victim.AKS.Name, "machine": victim.Ref()}))
				runner, status := resume(r, id)
				if rig.Says(t, status.Error, victim.Name, "does not name it"); len(changes(runner)) > 0 {
					t.Errorf("it sent %v", changes(runner))
				}
			})
		})
	}
}

func TestADamagedJournalIsReportedAndHarmsNothingElse(t *testing.T) {
	inRecord := func(old, replacement string) func(*rig.Rig, string) {
		return func(r *rig.Rig, id string) {
			r.EditRecord("prod", id, func(object *corev1.ConfigMap) {
				object.Data["job.json"] = strings.Replace(object.Data["job.json"], old, replacement, 1)
			})
		}
	}
	for name, test := range map[string]struct {
		harm         func(r *rig.Rig, id string)
		says         string
		ownerResumes bool
	}{
		"not JSON": {inRecord("{", "<"), "is corrupt", true},
		"an edited line": {func(r *rig.Rig, id string) {
			r.EditRecord("prod", id, func(object *corev1.ConfigMap) { object.Data["journal.jsonl"] += "{}\n" })
		}, "does not match its digest", true},
		"a bad line":        {func(r *rig.Rig, id string) { r.Forge("prod", id, func(j string) string { return j + "{\n" }) }, "corrupt at line", false},
		"a missing segment": {inRecord(`"size"`, `"segments":[{"digest":"00","size":9}],"size"`), "segment 1 is missing", true},
		"oversized":         {inRecord(`"size":`, `"size":99999`), "larger than the limit", false},
		"another's ID":      {inRecord(`"id":"`, `"id":"../`), "holds another job", true},
		"a newer journal":   {func(r *rig.Rig, id string) { r.Forge("prod", id, replacing(`{"version":1,`, `{"version":9,`)) }, "newer fleettui", true},
		"a newer record": {func(r *rig.Rig, id string) {
			r.EditRecord("prod", id, func(object *corev1.ConfigMap) { object.Annotations["fleettui.io/format"] = "2" })
		}, "newer fleettui", false},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
				id, bob := leave(r, scaleTo(4)), r.Colleague("bob")
				test.harm(r, id)
				_, err := bob.TryPlan(ops.TakeOver{ID: id, Verb: ops.VerbResume})
				rig.Says(t, err, id, test.says)

				other := bob.Succeed(cordon.Request{Machines: r.Machines("apps")[:1]}).ID
				carol := r.Colleague("carol")
				_, err = carol.App.ReadTeam(t.Context())
				listing := carol.App.Engine.AllJobs()
				if rig.Says(t, listing.Unreadable, test.says); err != nil || len(listing.Jobs) != 1 || listing.Jobs[0].ID != other || bob.Plan(scaleTo(5)).Refused() {
					t.Errorf("%v; carol sees %v", err, listing.Jobs)
				}

				if !test.ownerResumes {
					// The record says that the job went further than her copy, so she has to remove it first.
					err := r.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbResume})
					rig.Says(t, err, test.says)
					r.DeleteRecord("prod", id)
				}
				r.Expect(r.Resume(id), ops.StateSucceeded)
				r.Expect(r.Colleague("dave").Find(id), ops.StateSucceeded)
			})
		})
	}
}

// The journal's writer sets the time at which the job began, so a machine's age proves nothing alone.
func TestForgedProgressReachesNoOtherPool(t *testing.T) {
	for pool, says := range map[string]string{"prod/own": "does not name it", "bank/apps": "nothing ties"} {
		t.Run(pool, func(t *testing.T) {
			rig.Run(t, twoTeams, func(t *testing.T, r *rig.Rig) {
				victim := r.Pool(pool).Machines[0].Ref()
				id := leave(r, upgrade.Request{Pools: []string{"prod/apps"}})
				r.Forge("prod", id, func(journal string) string {
					return retiring(victim)(backdate(journal))
				})
				bob := r.Colleague("bob")
				if rig.Says(t, bob.TakeOver(id, ops.VerbResume).Error, says); len(changes(bob)) > 0 {
					t.Errorf("it sent %v", changes(bob))
				}
			})
		})
	}
}
