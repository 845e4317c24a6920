package store_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/model/store"
)

func TestWhichClustersAreInView(t *testing.T) {
	aks := func(group, name, host string) *model.AKSCluster {
		id := model.GroupID("s", group) + model.ID("/providers/Microsoft.ContainerService/managedClusters/"+name)
		return &model.AKSCluster{ID: id, Name: name, Hosts: []string{host}, NodeResourceGroup: "MC_" + group}
	}
	prod, dev, twin := aks("a", "prod", "prod.test"), aks("b", "dev", "dev.test"), aks("c", "prod", "twin.test")
	type clusters = []*model.AKSCluster
	type specs = []model.ClusterSpec
	for _, c := range []struct {
		name            string
		options         store.Options
		azure           clusters
		current, chosen string
		want            string // name=context@group
	}{
		{name: "before Azure answers", current: "east", want: "east=east@"},
		{name: "matched by host, not by name", azure: clusters{prod, dev}, current: "kind", want: "dev=@b kind=kind@ prod=east@a"},
		{name: "the current context is preferred", azure: clusters{prod}, current: "east-admin", want: "prod=east-admin@a"},
		{name: "a context of the same name that leads elsewhere", azure: clusters{dev}, current: "dev", want: "dev@b=@b dev@context=dev@"},
		{name: "a chosen context displaces the current", current: "kind", chosen: "dev", want: "dev=dev@"},
		{name: "two of one name", azure: clusters{prod, twin}, want: "prod@a=east@a prod@c=@c"},
		{name: "config by name", options: store.Options{Specs: specs{{Name: "dev", Context: "kind"}}}, azure: clusters{dev}, want: "dev=kind@b"},
		{name: "config by host", options: store.Options{Specs: specs{{Name: "main", Context: "east"}}}, azure: clusters{prod}, current: "east-admin", want: "main=east@a"},
		{name: "config by ID", options: store.Options{Specs: specs{{Name: "prod", ID: twin.ID.Key()}}}, azure: clusters{prod, twin}, want: "prod=@c prod@a=east@a"},
		{name: "config never guesses between two", options: store.Options{Specs: specs{{Name: "prod"}}}, azure: clusters{prod, twin}, want: "prod=@ prod@a=east@a prod@c=@c"},
		{name: "no Azure", options: store.Options{NoAzure: true, Specs: specs{{Name: "a", ID: prod.ID}, {Name: "b", Context: "kind", ID: dev.ID}}}, current: "east", want: "b=kind@ east=east@"},
		{name: "only one", options: store.Options{Only: []string{"PROD"}}, azure: clusters{prod, dev}, current: "kind", want: "prod=east@a"},
		{name: "only a context", options: store.Options{Only: []string{"kind"}}, azure: clusters{prod}, want: "kind=kind@"},
	} {
		contexts := []model.Context{
			{Name: "east-admin", Server: "https://prod.test:443"}, {Name: "east", Server: "https://prod.test:443"},
			{Name: "kind", Server: "https://127.0.0.1:6443"}, {Name: "dev", Server: "https://elsewhere.test"},
		}
		for i := range contexts {
			contexts[i].Current, contexts[i].Chosen = contexts[i].Name == c.current, contexts[i].Name == c.chosen
		}
		store := store.New(c.options)
		store.SetContexts(contexts)
		store.AddPage(model.Pass{Feed: model.FeedClusters}, model.Resources{Clusters: c.azure})
		var got []string
		for _, cluster := range store.Snapshot().Clusters {
			got = append(got, cluster.Name+"="+cluster.Context+"@"+strings.ToLower(cluster.ID.Group()))
		}
		modeltest.Equal(t, c.name, strings.Join(got, " "), c.want)
	}
}

func TestAContextBehindAProxyIsMatchedByItsNodes(t *testing.T) {
	fleet, cluster, _ := modeltest.OnePool(model.KindAKSScaleSet, 1)
	store := store.New(store.Options{})
	store.SetContexts([]model.Context{{Name: "tunnel", Server: "https://127.0.0.1:8443", Current: true}})
	fleet.TellAzure(store)
	modeltest.Equal(t, "clusters before any Node", len(store.Snapshot().Clusters), 2)
	modeltest.Equal(t, "the unwatched context", store.Snapshot().Cluster("tunnel").Source(model.FeedNodes).State, model.SourceSyncing)
	store.PutNodes("tunnel", cluster.Nodes()...)
	joined := modeltest.Only(t, store.Snapshot().Clusters)
	modeltest.Equal(t, "cluster", joined.Name+" "+joined.Context+" "+modeltest.Phases(joined.Machines), "prod tunnel Running")
}

func TestFindByName(t *testing.T) {
	snapshot := modeltest.Small(time.Now()).Store().Snapshot()
	machine := modeltest.FindPool(t, snapshot, "apps").Machines[0]
	for _, name := range []string{machine.Name, "PROD/" + machine.Name, machine.AKS.Name, machine.Key, strings.ToUpper(string(machine.ID))} {
		found, pool, err := snapshot.FindMachine(name)
		if err != nil || found != machine || pool.Name != "apps" {
			t.Errorf("FindMachine(%q) = %v, %v", name, found, err)
		}
	}
	if m, _, err := snapshot.FindMachine("edge_1"); err != nil || m.Name != "edge000001" {
		t.Errorf("by its VM's name: %v, %v", m, err)
	}
	modeltest.Equal(t, "a qualified pool", modeltest.FindPool(t, snapshot, "dev/system").Count, 2)

	message := func(err error) string {
		if _, ok := errors.AsType[*model.NameError](err); !ok {
			t.Fatalf("got %v, want a NameError", err)
		}
		return err.Error()
	}
	_, err := snapshot.FindPool("system")
	modeltest.Contains(t, message(err), "names 2 pools: dev/system, prod/system")
	_, err = snapshot.FindPool("prd/apps")
	modeltest.Contains(t, message(err), `did you mean "prod/apps"?`)
	_, err = snapshot.FindCluster("\x1b[2Jzzz")
	modeltest.Contains(t, message(err), `no cluster named "\x1b[2Jzzz"`, "get clusters")
	_, _, err = snapshot.FindMachine("aks-system-31415926-vmss000000")
	modeltest.Contains(t, message(err), "dev/aks-system-31415926-vmss000000, prod/aks-system")
	for _, name := range []string{"", "1", "prod/"} {
		_, _, err = snapshot.FindMachine(name)
		modeltest.Contains(t, message(err), "there is no machine")
	}
}

func TestAnUnknownNameBlamesAFailedSource(t *testing.T) {
	store := modeltest.Small(time.Now()).Store()
	store.SetSource(model.Source{Feed: model.FeedNodes, Context: "prod", State: model.SourceLogin, Error: "run kubelogin"})
	_, _, err := store.Snapshot().FindMachine("missing")
	modeltest.Contains(t, err.Error(), `may be missing because prod/nodes reads "login needed": run kubelogin`)
	if _, err := store.Snapshot().FindPool("nowhere/apps"); strings.Contains(err.Error(), "kubelogin") {
		t.Errorf("a name in another cluster blames it too: %v", err)
	}
}

func TestPoolsThatShareANameStayApart(t *testing.T) {
	fleet, cluster, _ := modeltest.OnePool(model.KindAKSScaleSet, 2)
	cluster.AddPool("apps", model.KindKarpenter, 1)
	snapshot := fleet.Store().Snapshot()
	_, err := snapshot.FindPool("prod/apps")
	modeltest.Contains(t, err.Error(), "prod/apps:aks-scaleset, prod/apps:karpenter")
	for _, pool := range snapshot.Pools() {
		modeltest.Equal(t, pool.String(), modeltest.FindPool(t, snapshot, pool.String()), pool)
		modeltest.Equal(t, "its machine's pool", snapshot.PoolOf(pool.Machines[0]), pool)
	}
}
