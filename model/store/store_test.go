package store_test

import (
	"flag"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/model/store"
)

// poll reads Azure again after a wait. It needs a synctest bubble.
func poll(fleet *modeltest.Fleet, store *store.Store, wait time.Duration) {
	time.Sleep(wait)
	fleet.Now = time.Now()
	fleet.TellAzure(store)
}

func TestUnknownIsNotAbsent(t *testing.T) {
	for _, state := range []model.SourceState{model.SourceSyncing, model.SourcePartial, model.SourceThrottled, model.SourceLogin, model.SourceForbidden, model.SourceFailed} {
		for source, phase := range map[*model.Source]string{
			{Feed: model.FeedInstances, State: state}:              "NoNode NotReady",
			{Feed: model.FeedNodes, Context: "prod", State: state}: "NotReady Unknown",
		} {
			fleet, _, machines := modeltest.OnePool(model.KindAKSScaleSet, 2)
			machines[0].Node, machines[1].VM = nil, nil
			machines[1].Halt(fleet.Now)
			store := fleet.Store()
			modeltest.Equal(t, "with live sources", modeltest.Phases(store.Snapshot().Machines()), "NoNode NoVM")
			store.SetSource(*source)
			modeltest.Equal(t, fmt.Sprint(source.Feed, " ", state), modeltest.Phases(store.Snapshot().Machines()), phase)
		}
	}
}

func TestAVMThatTheLoginCannotSeeIsNotGone(t *testing.T) {
	fleet, _, machines := modeltest.OnePool(model.KindVMs, 1)
	machines[0].VM = nil
	machines[0].Halt(fleet.Now)
	modeltest.Equal(t, "with nothing shown in its group", modeltest.Phases(fleet.Store().Snapshot().Machines()), "NotReady")
}

func TestAReadyNodeHasNoVMOnlyOnARMsWord(t *testing.T) {
	fleet, cluster, machines := modeltest.OnePool(model.KindAKSVMs, 1)
	id := machines[0].VM.ID
	machines[0].VM = nil
	for name, prove := range map[string]func(*store.Store){
		"a delete": func(s *store.Store) { s.Forget(id) },
		"a read":   func(s *store.Store) { s.Learn(s.Snapshot().Pools()[0].PoolRef, cluster.State("apps"), time.Now()) },
		"a survey": func(s *store.Store) {
			s.SetOrphans([]*model.Orphan{{ID: model.ID("prod/" + machines[0].Node.Name), Kind: model.OrphanNode, Cluster: "prod", Verdict: model.VerdictOrphan}})
		},
	} {
		store := fleet.Store()
		modeltest.Equal(t, "before "+name, modeltest.Phases(store.Snapshot().Machines()), "Running")
		prove(store)
		modeltest.Equal(t, "after "+name, modeltest.Phases(store.Snapshot().Machines()), "NoVM")
	}
}

func TestAYoungNodeThatWasReadyIsNotJoining(t *testing.T) {
	fleet, _, machines := modeltest.OnePool(model.KindVMs, 1)
	node := machines[0].Node
	node.Created = fleet.Now
	store := fleet.Store()
	node = new(*node)
	node.Conditions = []model.Condition{{Type: "Ready", Status: "False", Since: fleet.Now}}
	store.PutNodes("prod", node)
	modeltest.Equal(t, "the same Node", modeltest.Phases(store.Snapshot().Machines()), "NotReady")
	node = new(*node)
	node.UID = "reimaged"
	store.PutNodes("prod", node)
	modeltest.Equal(t, "a new Node of its name", modeltest.Phases(store.Snapshot().Machines()), "Joining")
}

func TestPagesShowAtOnceAndOnlyAWholePassDrops(t *testing.T) {
	fleet, cluster, _ := modeltest.OnePool(model.KindAKSVMs, 2500)
	cluster.Context = ""
	store, pages := fleet.EmptyStore(), fleet.Pages()
	vms, count := pages[model.FeedVMs].VMs, func() int { return len(store.Snapshot().Machines()) }
	store.AddPage(model.Pass{Feed: model.FeedClusters, Started: fleet.Now}, pages[model.FeedClusters])

	first := model.Pass{Feed: model.FeedVMs, Started: fleet.Now}
	for _, page := range [][2]int{{0, 1000}, {999, 2000}, {2000, 2500}} { // a create between pages repeats a row
		store.AddPage(first, model.Resources{VMs: vms[page[0]:page[1]]})
		modeltest.Equal(t, "rows so far", count(), page[1])
	}
	store.EndPass(first)

	second := model.Pass{Feed: model.FeedVMs, Started: fleet.Now.Add(time.Minute)}
	store.AddPage(second, model.Resources{VMs: vms[:1000]})
	modeltest.Equal(t, "rows after part of a pass", count(), 2500)
	store.EndPass(model.Pass{Feed: model.FeedVMs, Started: second.Started, Subscriptions: []string{"another"}})
	store.EndPass(model.Pass{Feed: model.FeedInstances, Started: second.Started})
	modeltest.Equal(t, "rows after passes of other scopes", count(), 2500)
	store.EndPass(second)
	modeltest.Equal(t, "rows after the whole pass", count(), 1000)
}

func TestAVMOfNoClusterIsKnownButIsNoRow(t *testing.T) {
	fleet, cluster, _ := modeltest.OnePool(model.KindVMs, 1)
	group := cluster.Spec.Pools[0].Group
	cluster.Machines = append(cluster.Machines, &modeltest.Machine{VM: &model.VM{Resource: model.Resource{ID: group + "/providers/Microsoft.Compute/virtualMachines/jumpbox"}}})
	store := fleet.Store()
	modeltest.Equal(t, "rows", len(store.Snapshot().Machines()), 1)
	modeltest.Equal(t, "VMs", len(store.Resources().VMs), 2)
}

func TestKeysLastAsPartsComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet, cluster, machines := modeltest.OnePool(model.KindAKSMachines, 1)
		cluster.Context = "prod-admin"
		store := store.New(store.Options{})
		store.SetContexts([]model.Context{{Name: "prod-admin", Server: "https://PROD.example.test:443", Current: true}})
		bare := new(*machines[0].Node)
		bare.ProviderID = ""
		store.PutNodes("prod-admin", bare)
		first := modeltest.Only(t, store.Snapshot().Machines())
		modeltest.Equal(t, "the cluster before Azure answers", first.Cluster, "prod-admin")

		for _, step := range []func(){
			func() { fleet.TellKubernetes(store) },
			func() { fleet.TellAzure(store) },
			func() { store.DropNodes("prod-admin", bare.Name) },
			func() { machines[0].VM = nil; poll(fleet, store, time.Minute) },
		} {
			step()
			modeltest.Equal(t, "key", modeltest.Only(t, store.Snapshot().Machines()).Key, first.Key)
		}
		modeltest.Equal(t, "the cluster in the end", modeltest.Only(t, store.Snapshot().Clusters).Name, "prod")
	})
}

func TestSnapshotsShareWhatHasNotChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet := modeltest.Large(time.Now(), 2, 20)
		store := fleet.Store()
		before := store.Snapshot()
		modeltest.Equal(t, "at rest", store.Snapshot(), before)

		again := modeltest.Large(fleet.Now, 2, 20)
		poll(again, store, time.Minute)
		modeltest.Equal(t, "a cluster after a poll with no news", store.Snapshot().Clusters[0], before.Clusters[0])

		busy := before.Clusters[0].Machines[0]
		store.SetLoads("cluster-000", map[string]model.Load{busy.Name: {Pods: 99}})
		after := store.Snapshot()
		modeltest.Equal(t, "the new load", after.Clusters[0].Machines[0].Load.Pods, 99)
		modeltest.Equal(t, "the old snapshot's load", before.Clusters[0].Machines[0].Load, busy.Load)
		modeltest.Equal(t, "another machine", after.Clusters[0].Machines[1], before.Clusters[0].Machines[1])
		modeltest.Equal(t, "another cluster", after.Clusters[1], before.Clusters[1])

		store.StopPods("cluster-000")
		stopped := store.Snapshot().Clusters[0]
		modeltest.Equal(t, "a load is known with no watch", stopped.Machines[0].LoadKnown, false)
		modeltest.Equal(t, "the pods source", stopped.Source(model.FeedPods).State, "")
	})
}

func TestTimeAloneWakesSubscribers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet, cluster, machines := modeltest.OnePool(model.KindVMs, 1)
		machines[0].Node, machines[0].VM.Created = nil, fleet.Now
		cluster.Leases = []model.Lease{{Name: model.PoolLease("apps"), Job: "job", Renewed: fleet.Now, Duration: time.Minute}}
		fleet.SetAside = []model.SetAside{{Until: fleet.Now.Add(time.Hour)}}
		store := fleet.Store()
		changes, cancel := store.Subscribe()
		for _, expected := range []string{"0s Joining true 1", "1m0s Joining false 1", "20m0s NoNode false 1", "1h0m0s NoNode false 0"} {
			<-changes
			s := store.Snapshot()
			modeltest.Equal(t, "state", fmt.Sprint(time.Since(fleet.Now), " ", s.Machines()[0].Phase, " ", s.Pools()[0].Lease != nil, len(s.SetAside)), expected)
		}
		time.Sleep(24 * time.Hour)
		cancel()
		store.SetIdentity("someone")
		modeltest.Equal(t, "wake-ups at rest or after cancel", len(changes), 0)
	})
}

func TestBusyPodsWakeSubscribersSeldomAndNodesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet, _, machines := modeltest.OnePool(model.KindVMs, 1)
		store, node := fleet.Store(), machines[0].Node
		changes, cancel := store.Subscribe()
		defer cancel()
		<-changes
		time.Sleep(time.Minute)
		for len(changes) > 0 {
			<-changes
		}
		began := time.Now()
		setPods := func(pods int) { store.SetLoads("prod", map[string]model.Load{node.Name: {Pods: pods}}) }
		seen := func() string {
			<-changes
			return fmt.Sprint(time.Since(began), " ", store.Snapshot().Machines()[0].Load.Pods)
		}
		setPods(1)
		modeltest.Equal(t, "the first change", seen(), "0s 1")
		setPods(2)
		setPods(3)
		modeltest.Equal(t, "those that follow it", seen(), "2s 3")
		setPods(4)
		store.PutNodes("prod", node)
		modeltest.Equal(t, "a node's change", seen(), "2s 4")
	})
}

func TestASourceReplacesThoseThatItOverlaps(t *testing.T) {
	store := store.New(store.Options{})
	store.SetSource(model.Source{Feed: model.FeedVMs, State: model.SourceSyncing})
	store.SetSource(model.Source{Feed: model.FeedVMs, Subscriptions: []string{"a", "b"}, State: model.SourceLive})
	store.SetSource(model.Source{Feed: model.FeedVMs, Subscriptions: []string{"c"}, State: model.SourceThrottled})
	var names []string
	for _, source := range store.Snapshot().Sources {
		names = append(names, source.Name()+" "+string(source.State))
	}
	modeltest.Equal(t, "sources", strings.Join(names, ", "), "azure/vms/a+1 live, azure/vms/c throttled")
}

func TestSinksAndReadersRunAtOnce(t *testing.T) {
	fleet := modeltest.Large(time.Now(), 4, 200)
	store := fleet.Store()
	var all sync.WaitGroup
	all.Go(func() { fleet.Churn(store, 5000) })
	for range 2 {
		all.Go(func() {
			for range 100 {
				diagnose.Problems(store.Snapshot())
			}
		})
	}
	all.Wait()
	if difference := differ(store.Snapshot(), fleet.Store().Snapshot()); difference != "" {
		t.Error(difference)
	}
}

// differ compares the pools and machines of two snapshots, but for keys, which depend on the past.
func differ(got, want *model.Snapshot) string {
	strip := func(s *model.Snapshot) (values []any) {
		for _, m := range s.Machines() {
			plain := *m
			plain.Key = ""
			values = append(values, plain)
		}
		for _, pool := range s.Pools() {
			plain := *pool
			plain.Machines = nil
			values = append(values, plain)
			for _, m := range pool.Machines {
				values = append(values, []any{m.Name, m.Phase, m.Load, m.Node})
			}
		}
		return values
	}
	a, b := strip(got), strip(want)
	for i := range min(len(a), len(b)) {
		if !reflect.DeepEqual(a[i], b[i]) {
			return fmt.Sprintf("got  %+v\nwant %+v", a[i], b[i])
		}
	}
	if len(a) != len(b) {
		return fmt.Sprintf("got %d values, want %d", len(a), len(b))
	}
	return ""
}

func TestAStoreKeptCurrentEqualsOneBuiltAfresh(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		fleet := &modeltest.Fleet{Now: time.Now()}
		cluster := fleet.AddCluster("prod")
		for _, kind := range modeltest.AllKinds {
			cluster.AddPool(strings.ReplaceAll(string(kind), "-", ""), kind, 2)
		}
		whole := map[*modeltest.Machine]modeltest.Machine{}
		for _, m := range cluster.Machines {
			whole[m] = *m
		}
		store := fleet.Store()
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			m := cluster.Machines[rapid.IntRange(0, len(cluster.Machines)-1).Draw(t, "machine")]
			change(t, fleet, store, m, whole[m])
			if rapid.Bool().Draw(t, "look") {
				store.Snapshot()
			}
		}
		if difference := differ(store.Snapshot(), fleet.Store().Snapshot()); difference != "" {
			t.Fatal(difference)
		}
	})
}

// change alters one part of a machine, and tells the store as its source would.
func change(t *rapid.T, fleet *modeltest.Fleet, store *store.Store, m *modeltest.Machine, whole modeltest.Machine) {
	name := whole.Node.Name
	switch what := rapid.SampledFrom([]string{"load", "ready", "halt", "mark", "relabel", "version", "no node", "vm", "stop", "no vm"}).Draw(t, "change"); what {
	case "load":
		m.Load.Pods++
		store.SetLoads("prod", map[string]model.Load{name: m.Load})
	case "no node":
		m.Node = nil
		store.DropNodes("prod", name)
	case "vm", "stop", "no vm":
		if m.VM = new(*whole.VM); what == "stop" {
			m.VM.Power = model.PowerStopped
		} else if what == "no vm" {
			m.VM = nil
		}
		fleet.Now = fleet.Now.Add(time.Millisecond)
		fleet.TellAzure(store)
	default:
		switch m.Node = new(*whole.Node); what {
		case "halt":
			m.Halt(fleet.Now)
		case "mark":
			m.Node.Annotations = map[string]string{string(model.MarkDraining): "job"}
		case "relabel":
			m.Node.Labels = map[string]string{model.LabelNodePool: "moved"}
		case "version":
			m.Node.Version = "1.34.0"
		}
		store.PutNodes("prod", m.Node)
	}
}

func TestAnEmptyPoolIsCountedOnlyOnALiveSourcesWord(t *testing.T) {
	fleet, _, _ := modeltest.OnePool(model.KindVMs, 0)
	store := fleet.EmptyStore()
	doubts := func() string {
		pool := modeltest.Only(t, store.Snapshot().Pools())
		return fmt.Sprint(pool.CountUnknown, pool.ReadyUnknown)
	}
	modeltest.Equal(t, "before any source", doubts(), "true true")
	fleet.TellKubernetes(store)
	modeltest.Equal(t, "with no Azure login", doubts(), "true false")
	fleet.TellAzure(store)
	modeltest.Equal(t, "with both", doubts(), "false false")
	store.SetSource(model.Source{Feed: model.FeedVMs, State: model.SourceLogin})
	modeltest.Equal(t, "once the login has expired", doubts(), "true false")
	store.SetSource(model.Source{Feed: model.FeedVMs, Subscriptions: []string{"another"}, State: model.SourceLive})
	modeltest.Equal(t, "with only another subscription read", doubts(), "true false")
}
