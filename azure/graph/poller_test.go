package graph

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/store"
)

// sink is a Store that also keeps the size of each page.
type sink struct {
	*store.Store
	mu    sync.Mutex
	pages []int
}

func newSink() *sink { return &sink{Store: store.New(store.Options{})} }

func (s *sink) AddPage(pass model.Pass, page model.Resources) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages = append(s.pages, len(page.NICs))
	s.Store.AddPage(pass, page)
}

func (s *sink) source(feed model.Feed) model.Source {
	for _, source := range s.Snapshot().Sources {
		if source.Feed == feed {
			return source
		}
	}
	return model.Source{}
}

func (s *sink) pools() []*model.Pool { return s.Snapshot().Pools() }

func TestAPageThatIsTooLargeIsAskedForInParts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked []int
		client, s := stub(t, func(w http.ResponseWriter, r *http.Request) {
			var query struct {
				Options struct {
					Top int `json:"$top"`
				}
			}
			_ = json.NewDecoder(r.Body).Decode(&query)
			if asked = append(asked, query.Options.Top); query.Options.Top > 100 {
				azuretest.Answer(400, `{"error":{"code":"BadRequest","message":"see details","details":[{"code":"ResponsePayloadTooLarge","message":"too large"}]}}`)(w, r)
				return
			}
			azuretest.Answer(200, `{"data":[{"id":"`+string(azuretest.StubNIC)+`"}],"resultTruncated":"false"}`)(w, r)
		}), newSink()
		if err := NewPoller(client, s, Options{}).Once(t.Context(), model.FeedNICs); err != nil {
			t.Fatal(err)
		}
		azuretest.Equal(t, "page sizes", fmt.Sprint(asked), "[1000 250 62]")
		azuretest.Equal(t, "NICs", len(s.Resources().NICs), 1)
	})
}

// run polls until the returned function is called.
func (w *world) run(poller *Poller) (stop func()) {
	ctx, cancel := context.WithCancel(w.Ctx)
	var running sync.WaitGroup
	running.Go(func() { poller.Run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func TestTheGraphAndARMDescribeAResourceAlike(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		edge, s := w.Pool("edge"), newSink()
		vm := model.NewVM{Group: model.GroupID(azuretest.Subscription, edge.ResourceGroup), Name: "loose", Offering: model.Offering{Region: "eastus2"}, Tags: model.Tags{model.TagPool: "edge"}}
		vm.Template.Regions = []model.RegionSubnet{{Region: "eastus2", Subnet: model.ID(edge.SubnetID)}}
		vm.Template.Build.PublicIP = true
		w.Succeed(w.client.PutPublicIP(w.Ctx, vm))
		w.Succeed(w.client.PutNIC(w.Ctx, vm))
		w.Check(w.AddResource(scenario.Document{"id": string(vm.DiskID()), "properties": map[string]any{"diskState": "Unattached", "osType": "Linux", "diskSizeGB": 30}}))
		began := time.Now()
		w.Check(NewPoller(w.client, s, Options{Pools: s.pools}).Once(w.Ctx, model.FleetFeeds...))
		azuretest.Equal(t, "the wait for a small fleet", time.Since(began), 0)

		same := func(graph, direct any) {
			t.Helper()
			text := func(v any) string { return strings.ToLower(fmt.Sprintf("%+v", v)) }
			azuretest.Equal(t, "the graph's row", text(graph), text(direct))
		}
		all := s.Resources()
		azuretest.Equal(t, "rows", fmt.Sprint(len(all.Clusters), len(all.VMs), len(all.ScaleSets), len(all.NICs), len(all.Disks), len(all.PublicIPs)),
			fmt.Sprint(1, len(w.VMs("")), 4, len(w.NICs()), 1, 1))
		cluster := azuretest.Must(w.client.ReadCluster(w.Ctx, azuretest.ProdID))(t)
		cluster.ETag = ""
		same(all.Clusters[0], cluster)
		same(all.Disks[0], azuretest.Must(w.client.ReadDisk(w.Ctx, vm.DiskID()))(t))
		for _, row := range all.VMs {
			direct := azuretest.Must(w.client.ReadVM(w.Ctx, row.ID))(t)
			direct.ETag, direct.Provisioned = "", time.Time{} // the graph has neither
			if row.ID.Type() == model.TypeInstance {
				direct.NICs, direct.OSDisk = nil, ""
			}
			same(row, direct)
		}
		for _, row := range all.ScaleSets {
			direct := azuretest.Must(w.client.ReadPool(w.Ctx, model.PoolRef{Kind: model.KindScaleSet, ScaleSet: row.ID}))(t).ScaleSet
			direct.ETag = ""
			same(row, direct)
		}
		for _, row := range all.NICs {
			direct := azuretest.Must(w.client.ReadNIC(w.Ctx, row.ID))(t)
			direct.ETag = ""
			same(row, direct)
		}
		ip := azuretest.Must(w.client.ReadPublicIP(w.Ctx, vm.PublicIPID()))(t)
		ip.ETag = ""
		same(all.PublicIPs[0], ip)

		snapshot := s.Snapshot()
		for _, source := range snapshot.Sources {
			azuretest.Equal(t, string(source.Feed)+" "+source.Error, source.State, model.SourceLive)
		}
		for _, name := range []string{"sets", "apps"} {
			pool := azuretest.Must(snapshot.FindPool(name))(t)
			azuretest.Equal(t, name+"'s latest image "+pool.ImageProblem, pool.Latest.Version(), w.Pool(name).LatestImage)
		}
		azuretest.Equal(t, "machines listed", azuretest.Must(snapshot.FindPool("apps"))(t).Machines[0].AKS != nil, true)
		azuretest.Equal(t, "capacity is known", len(snapshot.Capacity.Subnets) == 1 && len(snapshot.Capacity.Quotas) > 2, true)
	})
}

const manyNICs = "clusters: [{name: prod, leakedNICs: [{count: 2500}]}]"

func TestRowsOverThreePagesAllArriveAndAFailedPageDropsNone(t *testing.T) {
	simulate(t, manyNICs, func(t *testing.T, w *world) {
		s := newSink()
		poller := NewPoller(w.client, s, Options{})
		w.Check(poller.Once(w.Ctx, model.FeedNICs))
		nics := s.Resources().NICs
		azuretest.Equal(t, "pages", fmt.Sprint(s.pages), "[1000 1000 500]")
		azuretest.Equal(t, "distinct rows", len(nics), 2500)
		azuretest.Equal(t, "state", s.source(model.FeedNICs).State, model.SourceLive)
		azuretest.Equal(t, "equal tags are one map", reflect.ValueOf(nics[0].Tags).Pointer(), reflect.ValueOf(nics[2499].Tags).Pointer())
		azuretest.Equal(t, "queries for the one feed", len(w.Requests()), 3)

		w.Check(w.AddFault(scenario.Fault{Query: "network/networkinterfaces", Status: 500, Skip: 1}))
		time.Sleep(time.Second)
		azuretest.WantFault(t, poller.Once(w.Ctx, model.FeedNICs), model.FaultTransient)
		azuretest.Equal(t, "state", s.source(model.FeedNICs).State, model.SourcePartial)
		azuretest.Equal(t, "rows", len(s.Resources().NICs), 2500)
	})
}

func TestARepeatedTokenOrATruncatedListIsPartial(t *testing.T) {
	for _, ending := range []string{`"resultTruncated":"false","$skipToken":"same"`, `"resultTruncated":"true"`} {
		s := newSink()
		client := stub(t, azuretest.Answer(200, `{"data":[{"id":"`+string(azuretest.StubNIC)+`","name":"a\u001b[2Jb","tags":{"k\u0007":"v\n"}}],`+ending+`}`))
		azuretest.WantFault(t, NewPoller(client, s, Options{}).Once(t.Context(), model.FeedNICs), model.FaultTransient)
		azuretest.Equal(t, "state", s.source(model.FeedNICs).State, model.SourcePartial)
		nic := s.Resources().NICs[0]
		azuretest.Equal(t, "outside text", fmt.Sprint(nic.Name, nic.Tags), "abmap[k:v ]")
	}
}

func TestThePollerSpendsAtMostHalfTheQuota(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		stop := w.run(NewPoller(w.client, newSink(), Options{Interval: time.Millisecond}))
		time.Sleep(30 * time.Second)
		stop()
		queries := w.Requests()
		for i := range len(queries) - 7 {
			if gap := queries[i+7].Time.Sub(queries[i].Time); gap < 5*time.Second {
				t.Fatalf("8 queries within %s", gap)
			}
		}
		azuretest.Equal(t, "most of that half is used", len(queries) >= 42, true)
	})
}

func TestCommandsBackToBackWaitOutTheQuota(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		began := time.Now()
		for range 5 {
			w.Check(NewPoller(w.newClient(), newSink(), Options{}).Once(w.Ctx, model.FleetFeeds...))
		}
		azuretest.Equal(t, "within three windows", time.Since(began) <= 15*time.Second, true)

		s := newSink()
		w.Check(w.AddFault(scenario.Fault{Path: "ResourceGraph", Status: 429, RetryAfter: 4 * time.Second}))
		began = time.Now()
		azuretest.WantFault(t, NewPoller(w.client, s, Options{}).Once(w.Ctx, model.FeedVMs), model.FaultThrottled)
		azuretest.Equal(t, "the wait is bounded", time.Since(began) <= throttleWait, true)
		azuretest.Equal(t, "countdown", time.Until(s.source(model.FeedVMs).RetryAt), 4*time.Second)
	})
}

func TestOneFailingFeedOrSubscriptionHoldsUpNoOther(t *testing.T) {
	const other = "99999999-2222-3333-4444-555555555555"
	simulate(t, `
clusters:
  - {name: prod, pools: [{name: apps, kind: aks-machines, count: 1}]}
  - {name: far, subscription: `+other+`, pools: [{name: away, kind: aks-machines, count: 1}]}
faults:
  - {query: network/networkinterfaces, delay: 10m}
  - {query: compute/disks, status: 403, code: AccessDenied}
  - {path: `+other+`, status: 429, retryAfter: 2m}
`, func(t *testing.T, w *world) {
		s := newSink()
		poller := NewPoller(w.client, s, Options{Interval: time.Minute, Pools: s.pools})
		defer w.run(poller)()
		states := func() string {
			synctest.Wait()
			var all []model.SourceState
			for _, feed := range []model.Feed{model.FeedVMs, model.FeedNICs, model.FeedDisks, model.FeedPools} {
				all = append(all, s.source(feed).State)
			}
			return fmt.Sprint(all)
		}
		time.Sleep(10 * time.Second)
		azuretest.Equal(t, "states", states(), "[live syncing forbidden partial]")

		w.Check(w.ScalePool("apps", 2))
		time.Sleep(10 * time.Second)
		asked := len(slices.DeleteFunc(w.Requests(), func(r arm.Request) bool { return !strings.Contains(r.Path, other) }))
		poller.Refresh()
		time.Sleep(6 * time.Second)
		azuretest.Equal(t, "machines after a refresh", azuretest.Must(s.Snapshot().FindPool("apps"))(t).Count, 2)
		azuretest.Equal(t, "requests to the throttled subscription", w.Count(http.MethodGet, other), asked)

		w.ClearFaults()
		time.Sleep(3 * time.Minute)
		azuretest.Equal(t, "states once mended", states(), "[live live live live]")
	})
}

func TestASubscriptionThatTheLoginCannotSeeIsNamed(t *testing.T) {
	const unseen = "99999999-2222-3333-4444-555555555555"
	simulate(t, everyKind, func(t *testing.T, w *world) {
		s := newSink()
		azuretest.WantFault(t, NewPoller(w.client, s, Options{Subscriptions: []string{azuretest.Subscription, unseen}}).Once(w.Ctx, model.FeedClusters), model.FaultForbidden)
		source := s.source(model.FeedClusters)
		azuretest.Equal(t, "state", source.State, model.SourcePartial)
		azuretest.Equal(t, "the error names it", strings.Contains(source.Error, unseen), true)
		azuretest.Equal(t, "clusters of the other", len(s.Resources().Clusters), 1)
	})
}

func TestSubscriptionsAreQueriedInChunks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var subscriptions []string
		for i := range 600 {
			subscriptions = append(subscriptions, fmt.Sprint("s", i))
		}
		s := newSink()
		if err := NewPoller(stub(t, azuretest.Answer(200, `{"data":[]}`)), s, Options{Subscriptions: subscriptions}).Once(t.Context(), model.FeedVMs); err != nil {
			t.Fatal(err)
		}
		var scopes []int
		for _, source := range s.Snapshot().Sources {
			scopes = append(scopes, len(source.Subscriptions))
		}
		azuretest.Equal(t, "scopes", fmt.Sprint(slices.Sorted(slices.Values(scopes))), "[100 250 250]")
	})
}

func TestAPoolsLatestImageIsInEveryRegion(t *testing.T) {
	client := stub(t, azuretest.Answer(200, `{"value":[
		{"name":"1.9.0","properties":{"publishingProfile":{"targetRegions":[{"name":"East US 2"},{"name":"West Europe"}]}}},
		{"name":"1.10.0","properties":{"publishingProfile":{"targetRegions":[{"name":"East US 2"}]}}},
		{"name":"1.11.0","properties":{"publishingProfile":{"targetRegions":[{"name":"West Europe"}]}}}]}`))
	for regions, want := range map[string]string{"eastus2": "1.10.0", "eastus2 westeurope": "1.9.0", "eastus2 japaneast": ""} {
		pool := &model.Pool{PoolRef: model.PoolRef{Kind: model.KindVMs, Group: azuretest.StubGroup}}
		pool.Spec = &model.PoolSpec{Template: model.Template{Image: model.Image(azuretest.StubGroup) + "/providers/Microsoft.Compute/galleries/g/images/i"}}
		for name := range strings.FieldsSeq(regions) {
			pool.Spec.Template.Regions = append(pool.Spec.Template.Regions, model.RegionSubnet{Region: name})
		}
		azuretest.Equal(t, "the latest in "+regions, azuretest.Must(readLatestImage(t.Context(), client, pool))(t).Version(), want)
	}
}

func TestEachFeedOfTheTableHasAReaderOfItsOrigin(t *testing.T) {
	for _, spec := range model.FeedTable {
		if spec.Origin == model.FromPriceList { // no poller reads it
			continue
		}
		azuretest.Equal(t, string(spec.Feed)+" has a query", queries[spec.Feed].text != "", spec.Origin == model.FromGraph)
		azuretest.Equal(t, string(spec.Feed)+" has direct reads", directFeeds[spec.Feed] != nil, spec.Origin == model.FromARM)
		azuretest.Equal(t, string(spec.Feed)+" has an interval", spec.Intervals > 0, spec.Origin != model.FromCluster)
		azuretest.Equal(t, string(spec.Feed)+" is in a set", slices.Contains(model.AllFeeds, spec.Feed), true)
	}
}
