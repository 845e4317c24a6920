package app_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/diskcache"
	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/resize"
)

// sent lists the requests to Azure that run makes, of those whose path has the text.
func sent(r *rig.Rig, text string, run func()) []arm.Request {
	before := len(r.World.Requests())
	run()
	return slices.DeleteFunc(r.World.Requests()[before:], func(request arm.Request) bool { return !strings.Contains(request.Path, text) })
}

func loadLive(t *testing.T, r *rig.Rig) *model.Snapshot {
	t.Helper()
	sources, err := r.App.Load(t.Context(), model.CauseFeeds...)
	if at := slices.IndexFunc(sources, func(s model.Source) bool { return s.State != model.SourceLive }); err != nil || at >= 0 {
		t.Fatalf("the load ended with %v, and the sources %+v", err, sources)
	}
	return r.App.Store.Snapshot()
}

func TestOneClusterIsReadWithoutTheRestOfTheTenant(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.Options.Clusters = []string{"edge"}
		r.Restart()
		queries := sent(r, "ResourceGraph", func() { loadLive(t, r) })
		if vms := r.App.Store.Resources().VMs; len(queries) != 6 || len(vms) != 2 {
			t.Errorf("%d queries brought %d VMs, want 6 and edge's 2", len(queries), len(vms))
		}

		r.Options.Clusters = nil
		r.Restart()
		r.Plan(resize.CreateRequest{Pool: "edge/cache", Count: 1})
		batch, err := r.App.Store.Snapshot().FindPool("remote/batch")
		if rig.Must(t, err); len(batch.Machines) > 0 || !batch.CountUnknown {
			t.Errorf("a plan for edge leaves another cluster's pool with the count %s, want ?", batch.CountTotal())
		}
	})
}

func TestOneClusterShowsWhatTheWholeTenantShowsOfIt(t *testing.T) {
	rig.Run(t, `
clusters:
  - name: prod
    context: prod
    pools:
      - {name: apps, kind: aks-scaleset, count: 2, size: Standard_D4s_v5}
      - {name: own, kind: vms, count: 2, size: Standard_D4s_v5, location: westus3}
      - {name: flex, kind: foreign, owner: unknown, count: 2, size: Standard_D4s_v5}
  - {name: capi, selfManaged: true, context: capi, pools: [{name: md, kind: foreign, owner: cluster-api, count: 2, size: Standard_D4s_v5}]}
resources:
  - id: /subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/stray/providers/Microsoft.Compute/virtualMachines/stray
    location: eastus2
    tags: {Fleettui-Cluster: PROD, fleettui-pool: own}
`, func(t *testing.T, r *rig.Rig) {
		rows := func(cluster *model.Cluster) []string {
			return model.Map(cluster.Machines, func(m *model.Machine) string { return fmt.Sprintln(m.Name, m.Pool, m.Phase, m.VM != nil, m.NIC != nil) })
		}
		whole := loadLive(t, r)
		rig.Says(t, rows(whole.Cluster("prod")), "stray")
		for _, cluster := range whole.Clusters {
			r.Options.Clusters = []string{cluster.Name}
			r.Restart()
			if got, want := rows(loadLive(t, r).Cluster(cluster.Name)), rows(cluster); !slices.Equal(got, want) {
				t.Errorf("alone, %s has\n%v\nand in the whole tenant\n%v", cluster.Name, got, want)
			}
		}
	})
}

func TestANameThatIsNotPlainStaysOutOfQueries(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.Options.Clusters = []string{"edge", "x' or 'y"}
		r.Restart()
		for _, request := range sent(r, "ResourceGraph", func() { _, _ = r.App.Load(t.Context(), model.MachineFeeds...) }) {
			if strings.Contains(request.Query, "x' or") {
				t.Fatalf("sent %s", request.Query)
			}
		}
	})
}

// manyPools has 200 pools in one subscription, in two regions.
func manyPools() (world scenario.Scenario) {
	for i := range 20 {
		cluster := scenario.Cluster{Name: fmt.Sprint("c", i), Location: []string{"eastus2", "westus3"}[i%2]}
		for p := range 10 {
			cluster.Pools = append(cluster.Pools, scenario.Pool{Name: fmt.Sprint("p", p), Kind: scenario.AKSScaleSet, Count: 1, Size: "Standard_D4s_v5", Outdated: p == 3})
		}
		world.Clusters = append(world.Clusters, cluster)
	}
	return world
}

func TestManyPoolsShareTheQuestionOfTheirLatestImage(t *testing.T) {
	rig.RunScenario(t, manyPools(), func(t *testing.T, r *rig.Rig) {
		r.Options.Config.Azure.PollInterval = time.Hour
		r.Options.Cache = diskcache.Dir{Path: t.TempDir()}
		for range 2 { // a command asks again, whatever is on disk
			r.Restart()
			began, outdated := time.Now(), 0
			asked := sent(r, "/agentPools/", func() {
				for _, pool := range loadLive(t, r).Pools() {
					outdated += pool.Outdated + 1000*pool.Unjudged
				}
			})
			if len(asked) != 2 || outdated != 20 || time.Since(began) > time.Second {
				t.Errorf("%d questions in %s found %d outdated machines, want one for each region, and 20", len(asked), time.Since(began), outdated)
			}
			time.Sleep(8*time.Minute + 50*time.Second)
		}

		r.Restart()
		if asked := sent(r, "/agentPools/", func() {
			r.App.Live()
			r.Until("every pool has its latest image", func() bool {
				pools := r.App.Store.Snapshot().Pools()
				return len(pools) == 200 && !slices.ContainsFunc(pools, func(p *model.Pool) bool { return p.Latest == "" })
			})
		}); len(asked) > 0 {
			t.Errorf("the console asked %d questions that a command had just asked", len(asked))
		}
		if asked := sent(r, "/agentPools/", func() { time.Sleep(75 * time.Second) }); len(asked) != 2 {
			t.Errorf("the console asked %d questions once the answers were old, want 2", len(asked))
		}
	})
}

func TestManyPoolsShareADenial(t *testing.T) {
	rig.RunScenario(t, manyPools(), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddFault(scenario.Fault{Path: "upgradeProfiles", Status: 403, Code: "AuthorizationFailed"}))
		asked := sent(r, "/agentPools/", func() { _, _ = r.App.Load(t.Context(), model.MachineFeeds...) })
		if len(asked) > 20 || slices.ContainsFunc(r.App.Store.Snapshot().Pools(), func(p *model.Pool) bool { return !p.ImageDenied }) {
			t.Errorf("after %d questions, want one for each cluster at most, every pool should say that it was denied", len(asked))
		}
	})
}

func TestOneClustersFailureHidesNoOthersLatestImage(t *testing.T) {
	world := manyPools()
	world.Clusters = world.Clusters[:4]
	for status, code := range map[int]string{403: "AuthorizationFailed", 500: "InternalServerError"} {
		for _, failing := range []string{"c0", "c3"} { // the first to ask may be at either end
			rig.RunScenario(t, world, func(t *testing.T, r *rig.Rig) {
				rig.Must(t, r.World.AddFault(scenario.Fault{Path: "/" + failing + "/agentPools/.*/upgradeProfiles", Status: status, Code: code}))
				for range 5 {
					r.Restart()
					_, _ = r.App.Load(t.Context(), model.MachineFeeds...)
					for _, pool := range r.App.Store.Snapshot().Pools() {
						if pool.Cluster.Name != failing && pool.Latest == "" {
							t.Fatalf("%s took the %d of %s: %s", pool, status, failing, pool.ImageProblem)
						}
					}
				}
			})
		}
	}
}

func TestManyPoolsShareAnOutage(t *testing.T) {
	rig.RunScenario(t, manyPools(), func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddFault(scenario.Fault{Path: "upgradeProfiles", Status: 500, Code: "InternalServerError"}))
		if asked := sent(r, "/agentPools/", func() { _, _ = r.App.Load(t.Context(), model.MachineFeeds...) }); len(asked) > 10 {
			t.Errorf("%d questions were asked, want 5 at most for each region", len(asked))
		}
	})
}

func TestProcessesOnOneMachineDoNotThrottleEachOther(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.Options.Cache = diskcache.Dir{Path: t.TempDir()}
		var commands sync.WaitGroup
		for _, shell := range []*rig.Rig{r.Shell(), r.Shell(), r.Shell(), r.Shell()} {
			commands.Go(func() { _, _ = shell.App.Load(t.Context(), model.OrphanFeeds...) })
		}
		queries := sent(r, "ResourceGraph", commands.Wait)
		if slices.ContainsFunc(r.World.Requests(), func(request arm.Request) bool { return request.Status == 429 }) || len(queries) == 0 {
			t.Errorf("Azure throttled one of %d queries", len(queries))
		}
	})
}

func TestAPlanWaitsOutAShortThrottle(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.Load()
		for wait, refused := range map[time.Duration]bool{20 * time.Second: false, 10 * time.Minute: true} {
			rig.Must(t, r.World.AddFault(scenario.Fault{Method: "GET", Path: "/agentPools/cache$", Status: 429, RetryAfter: wait, Times: 1}))
			began := time.Now()
			plan, err := r.App.Engine.Plan(t.Context(), resize.CreateRequest{Pool: "edge/cache", Count: 1})
			if rig.Must(t, err); plan.Refused() != refused || time.Since(began) > 30*time.Second {
				t.Errorf("after a throttle of %s, the plan took %s:\n%s", wait, time.Since(began), rig.PlanText(plan))
			}
			time.Sleep(wait)
		}
	})
}

const manyNodes = `
clusters:
  - name: prod
    context: prod
    pools: [{name: apps, kind: aks-scaleset, count: 60, size: Standard_D4s_v5}]
    workloads: [{name: web, replicas: 60}]
`

func TestADrainsPlanReadsFewOfAClustersPods(t *testing.T) {
	rig.Run(t, manyNodes, func(t *testing.T, r *rig.Rig) {
		node := firstNode(r, "apps")
		var lists, watches atomic.Int32
		r.World.APIServer("prod").SetHook(func(request kubeapi.Request) error {
			if request.Resource == "pods" {
				map[string]*atomic.Int32{"list": &lists, "watch": &watches}[request.Verb].Add(1)
			}
			return nil
		})
		plan := r.Plan(drainjob.Request{Machines: []string{node}})
		if rig.Says(t, rig.PlanText(plan), "Move 1 pod"); len(plan.Warnings)+len(plan.Notes) > 0 {
			t.Errorf("the plan is\n%s", rig.PlanText(plan))
		}
		// The node's own, the workload's, and one batch of other nodes'.
		if lists.Load() != 18 || watches.Load() > 0 {
			t.Errorf("the plan made %d lists and %d watches of pods, want 18 and none", lists.Load(), watches.Load())
		}
	})
}

func TestADrainsPlanSaysWhatItCouldNotReadDirectly(t *testing.T) {
	rig.Run(t, manyNodes, func(t *testing.T, r *rig.Rig) {
		request := drainjob.Request{Machines: []string{firstNode(r, "apps")}}
		atList := func(number int32, do func() error) {
			var lists atomic.Int32
			r.World.APIServer("prod").SetHook(func(request kubeapi.Request) error {
				if request.Resource == "pods" && lists.Add(1) == number {
					return do()
				}
				return nil
			})
		}
		atList(1, func() error {
			time.Sleep(time.Second)
			return nil
		})
		rig.Says(t, rig.PlanText(r.Plan(request)), "Move 1 pod", "from its watch cache")
		time.Sleep(time.Second)

		// A node whose pods are unknown must not pass for an empty one.
		atList(3, func() error {
			r.World.APIServer("prod").Deny(kubeapi.Rule{Verb: "list", Resource: "pods"})
			return fmt.Errorf("etcd is down")
		})
		r.Refused(request, "reading the pods of the other nodes")
	})
}

func TestTheRowsOnScreenAreCountedBeforeAllPodsAreListed(t *testing.T) {
	rig.Run(t, manyNodes, func(t *testing.T, r *rig.Rig) {
		var lists atomic.Int32
		r.World.APIServer("prod").SetHook(func(request kubeapi.Request) error {
			if request.Resource == "pods" && lists.Add(1) == 1 {
				time.Sleep(5 * time.Second)
				r.World.APIServer("prod").Deny(kubeapi.Rule{Resource: "pods"})
			}
			return nil
		})
		counted := func() (pods int) {
			for _, m := range r.App.Store.Snapshot().Machines() {
				if m.LoadKnown {
					pods += m.Load.Pods
				}
			}
			return pods
		}
		machines := loadLive(t, r).Machines()
		r.App.Focus("prod")
		r.Until("the list has begun", func() bool { return lists.Load() == 1 })
		if r.App.CountPodsFirst(t.Context(), machines[:3]); counted() != 3 {
			t.Errorf("%d pods are counted, want those of 3 machines", counted())
		}
		r.Until("the failure of the watch has dropped the counts", func() bool { return counted() == 0 })
	})
}
