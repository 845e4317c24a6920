package app_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/mirror"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

var denyJournals = kubeapi.Policy{Name: "no-configmaps", Message: "ask the platform team", Denies: func(r kubeapi.Request, _, _ *corev1.Node) bool { return r.Resource == "configmaps" }}

func TestATakeOverReadsOnlyWhatItsPlanNeeds(t *testing.T) {
	rig.Run(t, strings.Replace(twoTeams, "{name: own, kind: vms", "{name: other, kind: aks-machines", 1), func(t *testing.T, r *rig.Rig) {
		id := startFor(r, upgrade.Request{Pools: []string{"prod/apps"}}, time.Second)
		poolReads := func(verb ops.Verb, says string) (paths string) {
			var mu sync.Mutex
			bob := r.Colleague("bob")
			observe(t, bob, func(request *http.Request) {
				mu.Lock()
				defer mu.Unlock()
				if strings.Contains(request.URL.Path, "/agentPools/") || strings.HasSuffix(request.URL.Path, "/nodes") {
					paths += request.URL.Path + "\n"
				}
			})
			rig.Says(t, rig.PlanText(bob.Plan(ops.TakeOver{ID: id, Verb: verb})), says)
			bob.App.Close()
			return paths
		}
		if paths := poolReads(ops.VerbResume, "already being run") + poolReads(ops.VerbCancel, "Tell the runner"); paths != "" {
			t.Errorf("to refuse or relay, it read:\n%s", paths)
		}
		r.Restart()
		if paths := poolReads(ops.VerbResume, "Take over"); !strings.Contains(paths, "/prod/agentPools/apps") || strings.Contains(paths, "/other") || strings.Contains(paths, "/bank/") {
			t.Errorf("to take over, it read:\n%s", paths)
		}
	})
}

func TestATakeOverShowsBoundsByTheirFlagsAndOnlyWhatIsKnown(t *testing.T) {
	rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
		id := startFor(r, upgrade.Request{Pools: []string{"apps"}, Rollout: rollout.Options{MaxSurge: "1"}, Drain: drain.Options{Timeout: time.Hour, DeleteEmptyDirData: true}}, time.Second)
		r.Send(id, ops.Control{Verb: ops.VerbSet, Target: "max-surge", Value: "2"})
		r.Restart()
		r.Colleague("carol").Send(id, ops.Control{Verb: ops.VerbSet, Target: "max-draining", Value: "1"})
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: http.MethodGet, Path: "upgradeProfiles", Status: http.StatusForbidden}))
		rig.Says(t, rig.PlanText(r.Colleague("bob").Plan(ops.TakeOver{ID: id, Verb: ops.VerbResume})), "? outdated",
			"max-surge: 2, by job set (it began with 1)", "max-draining: 1, by job set", "max-unavailable: 0", "progress-deadline: 1h", "drain-timeout: 1h", "delete-emptydir-data: true")
	})
}

func TestAPlanSaysThatAPolicyRefusesItsJournal(t *testing.T) {
	rig.Run(t, poolOfKind("aks-scaleset"), func(t *testing.T, r *rig.Rig) {
		id := leave(r, scaleTo(4))
		r.World.APIServer("prod").SetPolicies(denyJournals)
		bob := r.Colleague("bob")
		bob.Refused(ops.TakeOver{ID: id, Verb: ops.VerbResume}, "ask the platform team")
		plan := bob.Plan(scaleTo(5))
		rig.Says(t, plan.Warnings, "nobody can take this job over", "ask the platform team")
		bob.Expect(bob.Wait(bob.StartPlan(plan)), ops.StateSucceeded)
	})
}

func TestAJobThatNobodyCouldTakeIsNotHandedOver(t *testing.T) {
	for name, lifted := range map[string]bool{"its journal is refused": false, "it was refused at its start": true} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, stuckFleet, func(t *testing.T, r *rig.Rig) {
				plan := r.Plan(longJobs["drain"](r))
				r.World.APIServer("prod").SetPolicies(denyJournals)
				id := r.StartPlan(plan)
				if time.Sleep(time.Minute); lifted {
					r.World.APIServer("prod").SetPolicies()
				}
				expectNoHandover(t, r, id, "cluster prod")
			})
		})
	}
}

func expectNoHandover(t *testing.T, r *rig.Rig, id, why string) {
	t.Helper()
	err := r.Shell().App.Send(t.Context(), id, ops.Control{Verb: ops.VerbHandover})
	if rig.Says(t, err, "nobody could take it over", why, "job resume --detach "+id); !ops.IsRefusal(err) {
		t.Errorf("%v is no refusal", err)
	}
	time.Sleep(time.Second)
	r.Expect(r.Status(id), ops.StateRunning)
}

func TestAJournalThatOutgrowsTheClusterGoesOnAtHome(t *testing.T) {
	rig.Run(t, poolOfKind("aks-scaleset"), func(t *testing.T, r *rig.Rig) {
		finish := make(chan struct{})
		r.Options.MoreJobs = ops.Definitions{ops.Define(ops.Recipe[verbose, verbose]{
			Plan: func(_ context.Context, env *ops.Env, request verbose, plan *ops.Plan) (verbose, error) {
				plan.Clusters, plan.Targets = []model.ClusterRef{env.Fleet.Snapshot().Cluster("prod").ClusterRef}, []ops.Target{{Name: "prod"}}
				return request, nil
			},
			Run: func(ctx context.Context, job *ops.Job, _ verbose) error {
				err := ops.Fact[string]("bulk").Set(job, "", strings.Repeat("x", mirror.MaxSize))
				select {
				case <-finish:
				case <-ctx.Done():
				}
				_, writeErr := job.Do(ctx, ops.Intent{Action: "write"}, ops.Plain(func(context.Context) error { return nil }))
				return errors.Join(err, writeErr)
			},
			Observe: func(context.Context, *ops.Job, verbose) ops.Result { return ops.Result{} },
		})}
		r.Restart()
		id := startFor(r, verbose{}, 10*time.Second)
		_, err := r.Colleague("bob").TryPlan(ops.TakeOver{ID: id, Verb: ops.VerbResume})
		rig.Says(t, err, "outgrew the limit of 32 MiB", "alice@test")
		rig.Says(t, r.App.Send(t.Context(), id, ops.Control{Verb: ops.VerbHandover}), "nobody could take it over", "outgrew")
		close(finish)
		rig.Says(t, r.Expect(r.Wait(id), ops.StateSucceeded).Log, "nobody can take this job over", "write")
		if objects := configMaps(t, r, "prod"); len(objects) != 1 || !strings.Contains(objects[0].Data["job.json"], `"ended":true`) {
			t.Errorf("the cluster has %d objects", len(objects))
		}
	})
}

type verbose struct{}

func (verbose) Kind() ops.Kind { return "verbose" }
