package app_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/diskcache"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
)

// openConsole starts a new process as the console does, and returns once it has done all that takes no time.
func openConsole(r *rig.Rig) *app.WarmFleet {
	r.Restart()
	warm := r.App.WarmStart()
	r.App.Live()
	synctest.Wait()
	return warm
}

// runConsoleOnce leaves the fleet in a cache, and Azure and the clusters slow to answer.
func runConsoleOnce(t *testing.T, r *rig.Rig) {
	r.Options.Cache = diskcache.Dir{Path: t.TempDir()}
	if first := openConsole(r).Snapshot(); !first.Cached.IsZero() {
		t.Fatal("the first start is cached")
	}
	time.Sleep(time.Minute)
	r.Restart()
	time.Sleep(time.Hour)
	// A declared Machines pool is listed from AKS, without waiting for Resource Graph.
	rig.Must(t, r.World.AddFault(scenario.Fault{Path: "ResourceGraph|/machines$", Delay: 8 * time.Second}))
	r.World.APIServer("prod").SetOutage(kubeapi.Hang)
	r.World.APIServer("edge").SetOutage(kubeapi.Hang)
}

func cachedIn(snapshot *model.Snapshot) (cached, all int) {
	machines := snapshot.Machines()
	return len(slices.DeleteFunc(slices.Clone(machines), func(m *model.Machine) bool { return !m.Cached })), len(machines)
}

func TestTheConsoleStartsOnItsLastFleetAndEachSourceReplacesItsPart(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		runConsoleOnce(t, r)
		rig.Must(t, r.World.RemoveVM(r.World.VMs("batch")[0].Name))
		warm := openConsole(r)
		want := func(when string, wantCached, wantAll int) {
			t.Helper()
			shown := warm.Snapshot()
			if cached, all := cachedIn(shown); cached != wantCached || all != wantAll || shown.Cached.IsZero() != (cached == 0) {
				t.Fatalf("%s, %d of %d machines are cached (since %v), want %d of %d", when, cached, all, shown.Cached, wantCached, wantAll)
			}
		}
		want("at once", 5, 5)
		if age := time.Since(warm.Snapshot().Cached); age < time.Hour || age > time.Hour+time.Minute {
			t.Errorf("the cache is said to be %s old, want an hour", age)
		}
		if _, all := cachedIn(r.App.Store.Snapshot()); all > 0 {
			t.Errorf("the store has %d machines before any source has answered", all)
		}
		if plan, err := r.App.Engine.Plan(t.Context(), drainjob.Request{Machines: []string{warm.Snapshot().Machines()[0].Name}}); err == nil {
			t.Errorf("a cached machine got a plan:\n%s", rig.PlanText(plan))
		}

		r.World.MendAPIServer("prod")
		time.Sleep(time.Second)
		want("once prod has answered", 3, 5)
		time.Sleep(10 * time.Second)
		want("once Azure has answered", 0, 4)
	})
}

func TestADeletedMachineLeavesTheCacheThoughASubscriptionCannotBeSeen(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		r.Options.Subscriptions = append(r.World.Subscriptions(), "99999999-2222-3333-4444-555555555555")
		runConsoleOnce(t, r)
		rig.Must(t, r.World.RemoveVM(r.World.VMs("batch")[0].Name))
		warm := openConsole(r)
		if cached, _ := cachedIn(warm.Snapshot()); cached != 5 {
			t.Fatalf("%d machines are cached at the start, want 5", cached)
		}
		time.Sleep(time.Minute)
		if cached, all := cachedIn(warm.Snapshot()); cached != 0 || all != 4 {
			t.Errorf("once Azure has answered, %d of %d machines are cached, want 0 of 4", cached, all)
		}
	})
}

func TestTheLastFleetBelongsToOneLogin(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		runConsoleOnce(t, r)
		var err error
		r.Options.Kubeconfig, err = kube.ParseConfig(bytes.Replace(r.World.Kubeconfig(), []byte("user: {}"), []byte("user: {token: hunter2}"), 1))
		rig.Must(t, err)
		if cached, _ := cachedIn(openConsole(r).Snapshot()); cached != 1 {
			t.Errorf("another user of the clusters sees %d cached machines, want the 1 that Azure alone showed", cached)
		}
		r.Options.Subscriptions = append(r.World.Subscriptions(), "99999999-2222-3333-4444-555555555555")
		if cached, _ := cachedIn(openConsole(r).Snapshot()); cached > 0 {
			t.Errorf("another choice of subscriptions shows %d cached machines", cached)
		}

		files, _ := filepath.Glob(filepath.Join(r.Options.Cache.Path, "fleet-*"))
		for _, path := range files {
			if data, err := os.ReadFile(path); err != nil || bytes.Contains(data, []byte("hunter2")) || bytes.Contains(data, []byte("kubernetes.io/")) {
				t.Errorf("%s holds a token or a label (%v)", path, err)
			}
		}
	})
}
