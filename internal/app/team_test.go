package app_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func upgradeApps() ops.Request { return upgrade.Request{Pools: []string{"apps"}} }

func configMaps(t *testing.T, r *rig.Rig, cluster string) []corev1.ConfigMap {
	t.Helper()
	list, err := r.World.Client(cluster).CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{LabelSelector: "fleettui.io/job"})
	rig.Must(t, err)
	return list.Items
}

func leaseCount(t *testing.T, r *rig.Rig) int {
	t.Helper()
	list, err := r.World.Client("prod").CoordinationV1().Leases("kube-system").List(t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=fleettui"})
	rig.Must(t, err)
	return len(list.Items)
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// observe gives the rig a process whose requests are shown to see first.
func observe(t *testing.T, r *rig.Rig, see func(*http.Request)) {
	next, options := r.Transport(), r.Options
	options.Transport = transportFunc(func(request *http.Request) (*http.Response, error) {
		see(request)
		return next.RoundTrip(request)
	})
	observed, err := app.New(options)
	rig.Must(t, err)
	r.App.Close()
	r.App = observed
}

func TestAnIntentIsInTheClusterBeforeItsWriteAndWritesAreBatched(t *testing.T) {
	const count = 40
	rig.Run(t, "azure: {limits: none}\nclusters: [{name: prod, context: lab, pools: [{name: apps, kind: vms, count: 1}]}]", func(t *testing.T, r *rig.Rig) {
		var mu sync.Mutex
		var id string
		var journalWrites []time.Time
		puts, bob := 0, r.Colleague("bob")
		observe(t, r, func(request *http.Request) {
			mu.Lock()
			if rig.IsJournalWrite(request) {
				journalWrites = append(journalWrites, time.Now())
			}
			_, vm, isVM := strings.Cut(request.URL.Path, "/virtualMachines/")
			checked := isVM && request.Method == http.MethodPut && puts%10 == 0
			if isVM && request.Method == http.MethodPut {
				puts++
			}
			job := id
			mu.Unlock()
			if checked && !strings.Contains(sharedJournal(t, bob, job), `"action":"put-vm","target":"`+vm+`"`) {
				t.Errorf("VM %s is sent before the cluster has its intent", vm)
			}
		})
		plan := r.Plan(resize.CreateRequest{Pool: "apps", Count: count})
		mu.Lock()
		id = r.StartPlan(plan)
		mu.Unlock()
		status := r.Expect(r.Wait(id), ops.StateSucceeded)

		if puts != count {
			t.Errorf("%d VMs were sent", puts)
		}
		for i := 5; i < len(journalWrites); i++ {
			if journalWrites[i].Sub(journalWrites[i-5]) < time.Second {
				t.Fatalf("six journal writes fell within a second, from %s", journalWrites[i-5])
			}
		}
		shared := sharedJournal(t, bob, id)
		if intents := strings.Count(shared, `"intent"`); len(journalWrites) > intents/2 || shared != string(read(t, status.Journal)) || len(configMaps(t, r, "prod")) < 2 {
			t.Errorf("%d writes carried %d intents, in %d bytes and %d objects", len(journalWrites), intents, len(shared), len(configMaps(t, r, "prod")))
		}
	})
}

func TestNoSecretReachesTheCluster(t *testing.T) {
	rig.Run(t, poolOfKind("vms"), func(t *testing.T, r *rig.Rig) {
		id := r.Start(resize.CreateRequest{Pool: "apps", Count: 1})
		var secrets []corev1.Secret
		r.Until("there is a bootstrap token", func() bool {
			list, err := r.World.Client("prod").CoreV1().Secrets("kube-system").List(t.Context(), metav1.ListOptions{})
			rig.Must(t, err)
			secrets = list.Items
			return len(secrets) > 0
		})
		r.Expect(r.Wait(id), ops.StateSucceeded)
		cloudInit, _, _ := strings.Cut(strings.TrimSpace(string(r.Pool("apps").Spec.Template.Build.CloudInit)), "\n")
		stored := sharedJournal(t, r, id) + fmt.Sprint(configMaps(t, r, "prod"))
		for _, secret := range []string{string(secrets[0].Data["token-secret"]) + secrets[0].StringData["token-secret"], cloudInit} {
			if strings.Contains(stored, secret) {
				t.Errorf("the cluster has %q", secret)
			}
		}
	})
}

func TestAColleagueSeesAndSteersAJob(t *testing.T) {
	rig.Run(t, stuckFleet, func(t *testing.T, r *rig.Rig) {
		node := r.Machines("apps")[0]
		id, bob := startFor(r, longJobs["drain"](r), 20*time.Second), r.Colleague("bob")
		if jobs := bob.App.Engine.Jobs().Jobs; len(jobs) > 0 {
			t.Errorf("bob's own jobs are %v", jobs)
		}
		seen := bob.Expect(bob.Find(id[len(id)-6:]), ops.StateRunning)
		rig.Says(t, rig.JobText(seen)+rig.PlanText(seen.Plan)+seen.Operator, "Plan: drain", node, "blocked", "operator (alice@test)")

		bob.Send(id, ops.Control{Verb: ops.VerbSet, Target: "drain-timeout", Value: "2h"})
		bob.Send(id, ops.Control{Verb: ops.VerbPause})
		rig.Says(t, r.WaitFor(id, "it pauses", func(s ops.Status) bool { return s.State == ops.StatePaused }).Log,
			"bob@test asked: set drain-timeout 2h (as operator)", "bob@test asked: pause")
		rig.Says(t, bob.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbBypass, Target: "default/web"}), "does not go through the cluster")
		rig.Says(t, bob.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbResume}), "confirm")

		bob.Start(ops.TakeOver{ID: id, Verb: ops.VerbResume})
		r.WaitFor(id, "it goes on", func(s ops.Status) bool { return s.State == ops.StateRunning })
		bob.Refused(ops.TakeOver{ID: id, Verb: ops.VerbResume}, "already being run by alice@test", "job handover")

		// What is put in the record by hand gets the runner's own checks.
		r.EditRecord("prod", id, func(object *corev1.ConfigMap) {
			object.Data["control.1"], object.Data["control.2"] = `{"verb":"bypass","target":"default/web","operator":"eve"}`, "{"
		})
		time.Sleep(5 * time.Second)
		rig.Says(t, r.Status(id).Log, "ignored a control from eve")

		bob.Start(ops.TakeOver{ID: id, Verb: ops.VerbCancel})
		followed, err := bob.App.Engine.Follow(t.Context(), id, func(ops.Status) {})
		rig.Must(t, err)
		bob.Expect(followed, ops.StateCancelled)
		if r.Expect(r.Wait(id), ops.StateCancelled); len(bob.Writes()) > 0 {
			t.Errorf("bob wrote %v", bob.Writes())
		}
		rig.Says(t, present.IncidentReport(followed, time.Now()), "| operator (bob@test) | asked: pause |", "## Waits\n\n| From", "web")
	})
}

func TestAHandoverFreesTheLeaseAtOnce(t *testing.T) {
	for name, test := range map[string]struct {
		kind  string
		leave func(alice, bob *rig.Rig, id string)
		state ops.State
	}{
		"by its operator": {"aks-machines", func(alice, _ *rig.Rig, id string) { alice.Shell().Send(id, ops.Control{Verb: ops.VerbHandover}) }, ops.StatePaused},
		"by a colleague":  {"scaleset", func(_, bob *rig.Rig, id string) { bob.Send(id, ops.Control{Verb: ops.VerbHandover}) }, ops.StatePaused},
		"that AKS rolls":  {"aks-scaleset", func(alice, _ *rig.Rig, id string) { alice.Send(id, ops.Control{Verb: ops.VerbHandover}) }, ops.StateInterrupted},
		"by Ctrl-C":       {"vms", func(alice, _ *rig.Rig, _ string) { alice.Restart() }, ops.StateInterrupted},
		"after a crash": {"aks-machines", func(alice, _ *rig.Rig, id string) {
			alice.Crash()
			alice.Send(id, ops.Control{Verb: ops.VerbHandover})
		}, ops.StateInterrupted},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, poolOfKind(test.kind), func(t *testing.T, r *rig.Rig) {
				id, bob := startFor(r, upgradeApps(), 5*time.Second), r.Colleague("bob")
				test.leave(r, bob, id)
				if r.Expect(r.Wait(id), test.state); leaseCount(t, r) > 0 {
					t.Error("a Lease is left")
				}
				if test.kind != "aks-scaleset" {
					rig.Says(t, bob.Plan(scaleTo(5)).Warnings, id, "has not finished")
				}
				if report := present.IncidentReport(bob.Find(id), time.Now()); strings.Contains(report, "| nobody yet | handed over |") == (name == "by Ctrl-C") {
					t.Errorf("the report is:\n%s", report)
				}
				plan := bob.Plan(ops.TakeOver{ID: id, Verb: ops.VerbResume})
				rig.Says(t, rig.PlanText(plan), "Plan: resume job "+id, "context bob-", "Pool prod/apps", "Cannot be undone\n  3 machines will be")
				done := bob.Expect(bob.Wait(bob.StartPlan(plan)), ops.StateSucceeded)
				rig.Says(t, present.IncidentReport(done, time.Now()), "| operator (alice@test) | operator (bob@test) |", "## What is left\n\nNothing.")

				// Her own copy catches up before it can stand in the way of a plan.
				if plan := r.Plan(scaleTo(4)); plan.Refused() {
					t.Errorf("alice is refused:\n%s", rig.PlanText(plan))
				}
				rig.Says(t, r.Expect(r.App.Engine.Jobs().Jobs[0], ops.StateSucceeded).Operator, "bob@test")
				expectNoTrace(t, r, id)
			})
		})
	}
}

func TestAJobComesBackToItsFirstOperatorUnasked(t *testing.T) {
	rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
		id, bob := startFor(r, upgradeApps(), 5*time.Second), r.Colleague("bob")
		r.Restart()
		bob.Start(ops.TakeOver{ID: id, Verb: ops.VerbResume})
		time.Sleep(time.Minute)
		rig.Says(t, r.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbResume}), "already being run by bob@test")
		if job := r.App.Engine.Jobs().Jobs[0]; job.State != ops.StateRunning || !job.Elsewhere {
			t.Errorf("her own list has:\n%s", rig.JobText(job))
		}
		bob.Restart()
		r.Expect(r.Resume(id), ops.StateSucceeded)
		if made := len(r.World.BootTimes("apps")); made != 3 {
			t.Errorf("%d machines were made to replace 3", made)
		}
	})
}

func TestALostStateDirectoryLosesNoJob(t *testing.T) {
	rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
		id := startFor(r, upgradeApps(), 5*time.Second)
		rig.Must(t, os.RemoveAll(r.Options.StateDir))
		r.Expect(r.Wait(id), ops.StateFailed)

		bob := r.Colleague("bob")
		_, err := bob.App.ReadTeam(t.Context())
		rig.Must(t, err)
		problems := diagnose.Problems(bob.Load())
		if at := slices.IndexFunc(problems, func(p *diagnose.Problem) bool { return p.Kind == diagnose.ProblemMarks }); at < 0 || problems[at].Remedy.Action != diagnose.ActionJobs {
			t.Errorf("bob is not sent to the job: %v", model.Map(problems, func(p *diagnose.Problem) diagnose.Remedy { return p.Remedy }))
		}
		rig.Says(t, bob.Plan(cordon.UncordonRequest{Abandoned: true}).Left, "job cancel "+id)

		done := r.Expect(r.TakeOver(id, ops.VerbCancel), ops.StateCancelled)
		rig.Says(t, present.IncidentReport(done, time.Now()), "| operator (alice@test) | operator (alice@test) | taken over")
		expectNoTrace(t, r, id)
	})
}

func TestAUserWhoMayNotWriteJournalsRunsJobsAsBefore(t *testing.T) {
	rig.Run(t, poolOfKind("aks-scaleset"), func(t *testing.T, r *rig.Rig) {
		r.World.APIServer("prod").Deny(kubeapi.Rule{Verb: "create", Resource: "configmaps"})
		plan := r.Plan(scaleTo(5))
		rig.Says(t, plan.Warnings, "nobody can take this job over")
		id := r.StartPlan(plan)
		time.Sleep(time.Second)
		rig.Says(t, r.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbHandover}), "nobody could take it over")
		if r.Restart(); leaseCount(t, r) != 1 {
			t.Error("the pool is free, though nobody else can go on with the job")
		}
		if r.Expect(r.Resume(id), ops.StateSucceeded); len(configMaps(t, r, "prod")) > 0 {
			t.Error("the cluster has a journal")
		}
	})
}

func TestAJournalMovesWhenKubeSystemCloses(t *testing.T) {
	rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
		id, bob := startFor(r, upgradeApps(), 5*time.Second), r.Colleague("bob")
		r.World.APIServer("prod").SetPolicies(kubeapi.ProtectSystemNamespaces)
		time.Sleep(40 * time.Second)
		bob.Send(id, ops.Control{Verb: ops.VerbHandover})
		r.Expect(r.Wait(id), ops.StatePaused)
		time.Sleep(time.Minute) // the Lease's copy in kube-system cannot be deleted
		plan := bob.Plan(ops.TakeOver{ID: id, Verb: ops.VerbResume})
		rig.Says(t, plan.Warnings, "namespace default")
		bob.Expect(bob.Wait(bob.StartPlan(plan)), ops.StateSucceeded)
		r.Expect(r.Find(id), ops.StateSucceeded)
	})
}

func TestOldJournalsLeaveTheCluster(t *testing.T) {
	for name, denied := range map[string][]kubeapi.Rule{"deleted": nil, "emptied under the older roles": {{Verb: "delete", Resource: "configmaps"}}} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, stuckFleet, func(t *testing.T, r *rig.Rig) {
				r.World.APIServer("prod").Deny(denied...)
				node := r.Machines("apps")[1:2]
				unfinished := startFor(r, longJobs["drain"](r), time.Second)
				r.Restart()
				first := r.Succeed(cordon.Request{Machines: node}).ID
				for range 26 {
					r.Succeed(cordon.UncordonRequest{Machines: node})
					r.Succeed(cordon.Request{Machines: node})
				}
				names := fmt.Sprint(model.Map(configMaps(t, r, "prod"), func(c corev1.ConfigMap) string { return c.Name }))
				if strings.Count(names, "fleettui-job-") != 51 || strings.Contains(names, first) || !strings.Contains(names, unfinished) {
					t.Errorf("the cluster keeps %s", names)
				}
			})
		})
	}
}

const twoOldPools = `
clusters:
  - {name: dev, context: dev, entra: true, pools: [{name: apps, kind: aks-machines, count: 1, outdated: true}]}
  - {name: prod, context: lab, entra: true, pools: [{name: apps, kind: aks-machines, count: 2, outdated: true}]}
`

func upgradeFleet() ops.Request {
	return upgrade.Request{Pools: []string{"dev/apps", "prod/apps"}, Rollout: rollout.Options{MinReady: new(time.Second)}}
}

func TestAFleetJobIsFoundFromAnyOfItsClusters(t *testing.T) {
	rig.Run(t, twoOldPools, func(t *testing.T, r *rig.Rig) {
		id := startFor(r, upgradeFleet(), time.Second)
		for _, cluster := range []string{"dev", "prod"} {
			bob := r.Colleague("bob")
			bob.Options.Clusters = []string{cluster}
			bob.Restart()
			if job := bob.Find(id); job.State != ops.StateRunning || len(job.Plan.Clusters) != 2 || len(bob.App.WiderView(job)) != 2 {
				t.Errorf("from %s it is:\n%s", cluster, rig.JobText(job))
			}
		}
		r.Crash()
		bob := r.Colleague("bob")
		done := bob.Expect(bob.TakeOver(id, ops.VerbResume), ops.StateSucceeded)
		if len(done.Result.Names(ops.Done)) != 3 {
			t.Errorf("its result is %+v", done.Result)
		}
		rig.Says(t, configMaps(t, r, "prod")[0].Data, `"ended":true`, `"home":{"name":"dev"`)
	})
}
