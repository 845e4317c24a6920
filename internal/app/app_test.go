package app_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/fleettui/fleettui/internal/metrics"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/nodepool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const fleet = `
clusters:
  - name: prod
    context: prod-admin
    pools: [{name: apps, kind: aks-machines, count: 2, size: Standard_D4s_v5, outdated: true}]
    leakedNICs: [{count: 2, origin: karpenter, age: 3h}]
    workloads: [{name: web, replicas: 2}]
  - name: edge
    context: edge-admin
    pools: [{name: cache, kind: aks-scaleset, count: 2, size: Standard_D4s_v5}]
  - name: remote
    pools: [{name: batch, kind: aks-scaleset, count: 1, size: Standard_D4s_v5}]
`

func firstNode(r *rig.Rig, pool string) string {
	name := r.Machines(pool)[0]
	r.Restart()
	return name
}

func TestADeadClusterHoldsUpNoCommandOnAnother(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		node := firstNode(r, "apps")
		r.World.APIServer("edge").SetOutage(kubeapi.Hang)
		for _, tc := range []struct {
			request ops.Request
			limit   time.Duration
		}{
			{drainjob.Request{Machines: []string{"prod/" + node}}, time.Second},
			{upgrade.Request{Pools: []string{"prod/apps"}}, time.Second},
			{drainjob.Request{Machines: []string{node}}, 3 * time.Second},
			{resize.CreateRequest{Pool: "apps", Count: 1}, 3 * time.Second},
		} {
			time.Sleep(time.Minute) // refills the Resource Graph quota
			r.Restart()
			began := time.Now()
			if plan := r.Plan(tc.request); plan.Refused() || plan.Empty() || time.Since(began) > tc.limit {
				t.Errorf("%q after %s:\n%s", plan.Command, time.Since(began), rig.PlanText(plan))
			}
		}
		if plan := r.Plan(resize.CreateRequest{Pool: "edge/cache", Count: 1}); !strings.Contains(rig.PlanText(plan), "did not answer") || !plan.Refused() {
			t.Errorf("on the dead cluster:\n%s", rig.PlanText(plan))
		}
	})
}

func TestANamedClusterIsTheOnlyOneContacted(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		var requests atomic.Int32
		r.World.APIServer("edge").SetHook(func(kubeapi.Request) error {
			requests.Add(1)
			return nil
		})
		if r.Succeed(resize.CreateRequest{Pool: "prod/apps", Count: 1}); requests.Load() > 0 {
			t.Errorf("edge got %d requests", requests.Load())
		}
	})
}

func TestADrainDoesWithoutAzure(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		node := firstNode(r, "apps")
		if err := r.World.AddFault(scenario.Fault{Path: ".", Status: 503, Delay: time.Hour}); err != nil {
			t.Fatal(err)
		}
		began := time.Now()
		plan := r.Plan(drainjob.Request{Machines: []string{node}})
		if waited := time.Since(began); waited > 3*time.Second {
			t.Errorf("the plan took %s", waited)
		}
		r.Expect(r.Wait(r.StartPlan(plan)), ops.StateSucceeded)
	})
}

func TestLoadEndsWithEachSourceLiveOrFailed(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.World.APIServer("edge").SetOutage(kubeapi.Hang)
		began := time.Now()
		sources, err := r.App.Load(t.Context(), model.AllFeeds...)
		if err != nil || time.Since(began) > 15*time.Second {
			t.Fatalf("after %s: %v", time.Since(began), err)
		}
		for _, source := range sources {
			if dead := source.Context == "edge-admin"; dead != (source.State == model.SourceFailed) || !dead && source.State != model.SourceLive {
				t.Errorf("%s is %s", source.Name(), source.State)
			}
		}
		if machines := r.App.Store.Snapshot().Machines(); len(machines) != 5 {
			t.Errorf("%d machines", len(machines))
		}
	})
}

func TestContextsAndClustersNarrowTheView(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.Options.Contexts, r.Options.Clusters = []string{"edge-admin"}, []string{"remote"}
		r.Restart()
		var names []string
		for _, cluster := range r.Load().Clusters {
			names = append(names, cluster.Name)
		}
		if !slices.Equal(names, []string{"edge", "remote"}) {
			t.Errorf("clusters = %v", names)
		}
		_, err := r.TryPlan(upgrade.Request{Pools: []string{"prod/apps"}})
		if _, unknown := errors.AsType[*model.NameError](err); !unknown {
			t.Errorf("a pool out of view gave %v", err)
		}
	})
}

func TestLiveFollowsTheFleetAndPodsFollowTheFocus(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.Patience = time.Minute
		watched := func(name string) bool {
			cluster := r.App.Store.Snapshot().Cluster(name)
			return cluster != nil && cluster.Source(model.FeedPods).State == model.SourceLive
		}
		aside := model.SetAside{Offering: model.Offering{Size: "Standard_D4s_v5"}, Until: time.Now().Add(time.Hour)}
		if err := nodepool.PutAside(r.Shell().App.Engine.Env(), aside); err != nil {
			t.Fatal(err)
		}
		r.App.Focus("prod")
		r.App.Live()
		r.Until("all has been read", func() bool {
			s := r.App.Store.Snapshot()
			return len(s.Machines()) == 5 && len(s.Orphans) == 2 && len(s.SetAside) == 1 && s.Identity != "" && len(s.Capacity.Subnets) > 0 && watched("prod")
		})
		if watched("edge") {
			t.Error("pods are watched out of focus")
		}
		r.App.Focus("edge")
		r.Until("the pod watch has moved", func() bool { return watched("edge") && !watched("prod") })

		if err := r.World.ScalePool("remote/batch", 3); err != nil {
			t.Fatal(err)
		}
		r.Until("the new machines show", func() bool { return len(r.App.Store.Snapshot().Machines()) == 7 })
	})
}

func TestAReadOnlyClusterTakesNoWriteEvenPastTheEngine(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.EditConfig("context: prod-admin", "context: prod-admin\n    readonly: true")
		pool := r.Pool("apps")
		cluster, err := r.App.Engine.Env().Cluster(pool.Cluster)
		if err == nil {
			err = cluster.DeleteNode(t.Context(), pool.Machines[0].Name, "")
		}
		if model.ClassOf(err) != model.FaultReadOnly || len(r.Writes()) > 0 {
			t.Errorf("got %v, and the writes %v", err, r.Writes())
		}
		r.Succeed(cordon.Request{Machines: r.Machines("cache")})
	})
}

func TestAConfiguredContextThatIsMissingShowsAsAFailedSource(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.EditConfig("context: prod-admin", "context: renamed")
		if source := r.Load().Cluster("prod").Source(model.FeedNodes); source.State != model.SourceFailed || !strings.Contains(source.Error, `no context "renamed"`) {
			t.Errorf("source = %+v", source)
		}
	})
}

func TestJobsAndTheAzureClientFeedTheMetrics(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		counters := metrics.New()
		r.Options.Metrics = counters
		r.Restart()
		if err := r.World.AddFault(scenario.Fault{Method: "PUT", Path: "/machines/", Status: 429, RetryAfter: time.Second, Times: 1}); err != nil {
			t.Fatal(err)
		}
		r.Succeed(resize.CreateRequest{Pool: "prod/apps", Count: 1})
		reply := httptest.NewRecorder()
		counters.Handler(r.App.Store.Snapshot, r.App.Engine.Jobs).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		for _, want := range []string{`fleettui_creates_started_total{capacity_type="on-demand",cluster="prod",pool="apps"`, "fleettui_azure_throttles_total{", `fleettui_jobs{kind="create",state="succeeded"} 1`} {
			if !strings.Contains(reply.Body.String(), want) {
				t.Errorf("no %s in:\n%s", want, reply.Body)
			}
		}
	})
}

func TestTheConsoleLearnsOfAnUnknownClusterBeforeItOpens(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		for name, want := range map[string]string{"remote": "<nil>", "remot": `did you mean "remote"`} {
			r.Options.Clusters = []string{name}
			r.Restart()
			if err := r.App.FindClusters(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s gave %v", name, err)
			}
		}
	})
}
