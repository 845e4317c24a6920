package scenario_test

import (
	"flag"
	"os"
	"reflect"
	"regexp"
	"testing"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/docpage"
)

var update = flag.Bool("update", false, "rewrite docs/scenario-keys.md")

func TestKeysPageIsCurrent(t *testing.T) {
	defaults, err := scenario.Parse([]byte("clusters: [{name: NAME, pools: [{name: apps}], leakedNICs: [{}]}]"))
	if err != nil {
		t.Fatal(err)
	}
	// Names have no default, and what is copied from the cluster says so in its comment.
	cluster := &defaults.Clusters[0]
	pool, subnet := &cluster.Pools[0], &cluster.Subnets[0]
	cluster.Name, cluster.Subscription, subnet.Location, subnet.Subscription = "", "", "", ""
	pool.Name, pool.Version, pool.Location, pool.Subscription, pool.Subnet, cluster.LeakedNICs[0].Subnet = "", "", "", "", "", ""

	page := docpage.New(t, "scenario-keys.md", "Scenario keys")
	page.Text("[simulator.md](simulator.md) says how to serve a scenario.")
	page.Keys(defaults, nil)
	page.Text("## Kinds of mishap")
	page.Constants(reflect.TypeFor[scenario.MishapKind](), "Kind")
	page.Text("## Kinds of network")
	page.Constants(reflect.TypeFor[scenario.Network](), "Network")
	page.Check(*update)
}

func TestTheManualsSampleLoads(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/simulator.md")
	sample := regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindSubmatch(manual)
	if sample == nil {
		t.Fatal("no sample", err)
	}
	if _, err := scenario.Parse(sample[1]); err != nil {
		t.Error(err)
	}
}
