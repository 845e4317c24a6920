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
				answer(400, `{"error":{"code":"BadRequest","message":"see details","details":[{"code":"ResponsePayloadTooLarge","message":"too large"}]}}`)(w, r)
				return
			}
			answer(200, `{"data":[{"id":"`+string(stubNIC)+`"}],"resultTruncated":"false"}`)(w, r)
		}), newSink()
		if err := NewPoller(client, s, Options{}).Once(t.Context(), model.FeedNICs); err != nil {
			t.Fatal(err)
		}
		equal(t, "page sizes", fmt.Sprint(asked), "[1000 250 62]")
		equal(t, "NICs", len(s.Resources().NICs), 1)
	})
}

// run polls until the returned function is called.
func (w *world) run(poller *Poller) (stop func()) {
	ctx, cancel := context.WithCancel(w.ctx)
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
		vm := model.NewVM{Group: model.GroupID(subscription, edge.ResourceGroup), Name: "loose", Offering: model.Offering{Region: "eastus2"}, Tags: model.Tags{model.TagPool: "edge"}}
		vm.Template.Regions = []model.RegionSubnet{{Region: "eastus2", Subnet: model.ID(edge.SubnetID)}}
		vm.Template.Build.PublicIP = true
		w.succeed(w.client.PutPublicIP(w.ctx, vm))
		w.succeed(w.client.PutNIC(w.ctx, vm))
		w.check(w.AddResource(scenario.Document{"id": string(vm.DiskID()), "properties": map[string]any{"diskState": "Unattached", "osType": "Linux", "diskSizeGB": 30}}))
		began := time.Now()
		w.check(NewPoller(w.client, s, Options{Pools: s.pools}).Once(w.ctx, model.AllFeeds...))
		equal(t, "the wait for a small fleet", time.Since(began), 0)

		same := func(graph, direct any) {
			t.Helper()
			text := func(v any) string { return strings.ToLower(fmt.Sprintf("%+v", v)) }
			equal(t, "the graph's row", text(graph), text(direct))
		}
		all := s.Resources()
		equal(t, "rows", fmt.Sprint(len(all.Clusters), len(all.VMs), len(all.ScaleSets), len(all.NICs), len(all.Disks), len(all.PublicIPs)),
			fmt.Sprint(1, len(w.VMs("")), 4, len(w.NICs()), 1, 1))
		same(all.Clusters[0], must(w.client.ReadCluster(w.ctx, prodID))(t))
		same(all.Disks[0], must(w.client.ReadDisk(w.ctx, vm.DiskID()))(t))
		for _, row := range all.VMs {
			direct := must(w.client.ReadVM(w.ctx, row.ID))(t)
			if direct.ETag = ""; row.ID.Type() == model.TypeInstance {
				direct.NICs, direct.OSDisk = nil, ""
			}
			same(row, direct)
		}
		for _, row := range all.ScaleSets {
			direct := must(w.client.ReadPool(w.ctx, model.PoolRef{Kind: model.KindScaleSet, ScaleSet: row.ID}))(t).ScaleSet
			direct.ETag = ""
			same(row, direct)
		}
		for _, row := range all.NICs {
			direct := must(w.client.ReadNIC(w.ctx, row.ID))(t)
			direct.ETag = ""
			same(row, direct)
		}
		ip := must(w.client.ReadPublicIP(w.ctx, vm.PublicIPID()))(t)
		ip.ETag = ""
		same(all.PublicIPs[0], ip)

		snapshot := s.Snapshot()
		for _, source := range snapshot.Sources {
			equal(t, string(source.Feed)+" "+source.Error, source.State, model.SourceLive)
		}
		for _, name := range []string{"sets", "apps"} {
			pool := must(snapshot.FindPool(name))(t)
			equal(t, name+"'s latest image "+pool.ImageProblem, pool.Latest.Version(), w.Pool(name).LatestImage)
		}
		equal(t, "machines listed", must(snapshot.FindPool("apps"))(t).Machines[0].AKS != nil, true)
		equal(t, "capacity is known", len(snapshot.Capacity.Subnets) == 1 && len(snapshot.Capacity.Quotas) > 2, true)
	})
}

const manyNICs = "clusters: [{name: prod, leakedNICs: [{count: 2500}]}]"

func TestRowsOverThreePagesAllArriveAndAFailedPageDropsNone(t *testing.T) {
	simulate(t, manyNICs, func(t *testing.T, w *world) {
		s := newSink()
		poller := NewPoller(w.client, s, Options{})
		w.check(poller.Once(w.ctx, model.FeedNICs))
		nics := s.Resources().NICs
		equal(t, "pages", fmt.Sprint(s.pages), "[1000 1000 500]")
		equal(t, "distinct rows", len(nics), 2500)
		equal(t, "state", s.source(model.FeedNICs).State, model.SourceLive)
		equal(t, "equal tags are one map", reflect.ValueOf(nics[0].Tags).Pointer(), reflect.ValueOf(nics[2499].Tags).Pointer())
		equal(t, "queries for the one feed", len(w.Requests()), 3)

		w.check(w.AddFault(scenario.Fault{Query: "network/networkinterfaces", Status: 500, Skip: 1}))
		time.Sleep(time.Second)
		wantFault(t, poller.Once(w.ctx, model.FeedNICs), model.FaultTransient)
		equal(t, "state", s.source(model.FeedNICs).State, model.SourcePartial)
		equal(t, "rows", len(s.Resources().NICs), 2500)
	})
}

func TestARepeatedTokenOrATruncatedListIsPartial(t *testing.T) {
	for _, ending := range []string{`"resultTruncated":"false","$skipToken":"same"`, `"resultTruncated":"true"`} {
		s := newSink()
		client := stub(t, answer(200, `{"data":[{"id":"`+string(stubNIC)+`","name":"a\u001b[2Jb","tags":{"k\u0007":"v\n"}}],`+ending+`}`))
		wantFault(t, NewPoller(client, s, Options{}).Once(t.Context(), model.FeedNICs), model.FaultTransient)
		equal(t, "state", s.source(model.FeedNICs).State, model.SourcePartial)
		nic := s.Resources().NICs[0]
		equal(t, "outside text", fmt.Sprint(nic.Name, nic.Tags), "abmap[k:v ]")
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
		equal(t, "most of that half is used", len(queries) >= 42, true)
	})
}

func TestCommandsBackToBackWaitOutTheQuota(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		began := time.Now()
		for range 5 {
			w.check(NewPoller(w.newClient(), newSink(), Options{}).Once(w.ctx, model.AllFeeds...))
		}
		equal(t, "within three windows", time.Since(began) <= 15*time.Second, true)

		s := newSink()
		w.check(w.AddFault(scenario.Fault{Path: "ResourceGraph", Status: 429, RetryAfter: 4 * time.Second}))
		began = time.Now()
		wantFault(t, NewPoller(w.client, s, Options{}).Once(w.ctx, model.FeedVMs), model.FaultThrottled)
		equal(t, "the wait is bounded", time.Since(began) <= throttleWait, true)
		equal(t, "countdown", time.Until(s.source(model.FeedVMs).RetryAt), 4*time.Second)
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
		equal(t, "states", states(), "[live syncing forbidden partial]")

		w.check(w.ScalePool("apps", 2))
		time.Sleep(10 * time.Second)
		asked := len(slices.DeleteFunc(w.Requests(), func(r arm.Request) bool { return !strings.Contains(r.Path, other) }))
		poller.Refresh()
		time.Sleep(6 * time.Second)
		equal(t, "machines after a refresh", must(s.Snapshot().FindPool("apps"))(t).Count, 2)
		equal(t, "requests to the throttled subscription", w.count(http.MethodGet, other), asked)

		w.ClearFaults()
		time.Sleep(3 * time.Minute)
		equal(t, "states once mended", states(), "[live live live live]")
	})
}

func TestASubscriptionThatTheLoginCannotSeeIsNamed(t *testing.T) {
	const unseen = "99999999-2222-3333-4444-555555555555"
	simulate(t, everyKind, func(t *testing.T, w *world) {
		s := newSink()
		wantFault(t, NewPoller(w.client, s, Options{Subscriptions: []string{subscription, unseen}}).Once(w.ctx, model.FeedClusters), model.FaultForbidden)
		source := s.source(model.FeedClusters)
		equal(t, "state", source.State, model.SourcePartial)
		equal(t, "the error names it", strings.Contains(source.Error, unseen), true)
		equal(t, "clusters of the other", len(s.Resources().Clusters), 1)
	})
}

func TestSubscriptionsAreQueriedInChunks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var subscriptions []string
		for i := range 600 {
			subscriptions = append(subscriptions, fmt.Sprint("s", i))
		}
		s := newSink()
		if err := NewPoller(stub(t, answer(200, `{"data":[]}`)), s, Options{Subscriptions: subscriptions}).Once(t.Context(), model.FeedVMs); err != nil {
			t.Fatal(err)
		}
		var scopes []int
		for _, source := range s.Snapshot().Sources {
			scopes = append(scopes, len(source.Subscriptions))
		}
		equal(t, "scopes", fmt.Sprint(slices.Sorted(slices.Values(scopes))), "[100 250 250]")
	})
}

func TestAPoolsLatestImageIsInEveryRegion(t *testing.T) {
	client := stub(t, answer(200, `{"value":[
		{"name":"1.9.0","properties":{"publishingProfile":{"targetRegions":[{"name":"East US 2"},{"name":"West Europe"}]}}},
		{"name":"1.10.0","properties":{"publishingProfile":{"targetRegions":[{"name":"East US 2"}]}}},
		{"name":"1.11.0","properties":{"publishingProfile":{"targetRegions":[{"name":"West Europe"}]}}}]}`))
	for regions, want := range map[string]string{"eastus2": "1.10.0", "eastus2 westeurope": "1.9.0", "eastus2 japaneast": ""} {
		pool := &model.Pool{PoolRef: model.PoolRef{Kind: model.KindVMs, Group: stubGroup}}
		pool.Spec = &model.PoolSpec{Template: model.Template{Image: model.Image(stubGroup) + "/providers/Microsoft.Compute/galleries/g/images/i"}}
		for name := range strings.FieldsSeq(regions) {
			pool.Spec.Template.Regions = append(pool.Spec.Template.Regions, model.RegionSubnet{Region: name})
		}
		equal(t, "the latest in "+regions, must(readLatestImage(t.Context(), client, pool))(t).Version(), want)
	}
}

func TestEachFeedOfTheTableHasAReaderOfItsOrigin(t *testing.T) {
	for _, spec := range model.FeedTable {
		equal(t, string(spec.Feed)+" has a query", queries[spec.Feed].text != "", spec.Origin == model.FromGraph)
		equal(t, string(spec.Feed)+" has direct reads", directFeeds[spec.Feed] != nil, spec.Origin == model.FromARM)
		equal(t, string(spec.Feed)+" has an interval", spec.Intervals > 0, spec.Origin != model.FromCluster)
		equal(t, string(spec.Feed)+" is in a set", slices.Contains(model.AllFeeds, spec.Feed), true)
	}
}
