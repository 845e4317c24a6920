package diagnose_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/model/store"
)

func outline(store *store.Store) string {
	var lines []string
	for _, p := range diagnose.Problems(store.Snapshot()) {
		lines = append(lines, fmt.Sprint(p.Severity, " ", p.Kind, " ", p.Remedy.Action))
	}
	return strings.Join(lines, ", ")
}

func TestProblemsComeWorstFirstWithRemediesThatResolve(t *testing.T) {
	store := modeltest.Small(time.Now()).Store()
	modeltest.Equal(t, "problems", outline(store), "critical subnet sweep, critical machine replace, critical machine replace, "+
		"warning machine replace, warning machine delete, warning quota capacity, warning budget inspect, "+
		"warning marks uncordon, notice outdated upgrade, notice outdated upgrade")
	snapshot, keys := store.Snapshot(), map[string]bool{}
	for _, p := range diagnose.Problems(snapshot) {
		modeltest.Equal(t, p.Key+" is repeated", keys[p.Key], false)
		keys[p.Key] = true
		for _, name := range p.Remedy.Machines {
			if _, _, err := snapshot.FindMachine(name); err != nil {
				t.Error(err)
			}
		}
		if p.Remedy.Pool != "" {
			modeltest.FindPool(t, snapshot, p.Remedy.Pool)
		}
	}
}

func TestARemedyTellsADeadNodeFromItsNamesake(t *testing.T) {
	fleet, _, machines := modeltest.OnePool(model.KindVMs, 2)
	dead, successor := machines[0], machines[1]
	dead.VM, successor.Node, successor.VM.ComputerName = nil, nil, dead.Node.Name
	dead.Halt(fleet.Now.Add(-time.Hour))
	snapshot := fleet.Store().Snapshot()
	problems := diagnose.Problems(snapshot)
	modeltest.Equal(t, "problems", len(problems), 2)
	for _, p := range problems {
		if found, _, err := snapshot.FindMachine(modeltest.Only(t, p.Remedy.Machines)); found != modeltest.Only(t, p.Machines) {
			t.Errorf("the remedy for %q does not find its machine: %v", p.What, err)
		}
	}
}

func TestEachProblem(t *testing.T) {
	type cluster = *modeltest.Cluster
	mark := func(c cluster, annotations ...string) {
		for _, key := range annotations {
			c.Machines[0].Node.Annotations[key] = "job"
		}
	}
	lease := func(c cluster, age time.Duration) {
		c.Leases = []model.Lease{{Name: model.PoolLease("apps"), Job: "job", Renewed: time.Now().Add(-age), Duration: time.Hour}}
	}
	for _, c := range []struct {
		name   string
		kind   model.PoolKind
		change func(cluster)
		want   string
	}{
		{"none", model.KindAKSMachines, func(cluster) {}, ""},
		{"many dead share a row", model.KindAKSVMs, func(c cluster) {
			for _, m := range c.Machines {
				m.Halt(time.Now())
			}
		}, "critical machine replace"}, // a repair would refuse so many
		{"another owner's machine", model.KindForeign, func(c cluster) { c.Machines[0].Halt(time.Now()) }, "critical machine inspect"},
		{"a failed pool", model.KindAKSVMs, func(c cluster) { c.AKS.Pools[0].State = model.StateFailed }, "critical pool inspect"},
		{"a declared pool that AKS lacks", model.KindAKSMachines, func(c cluster) { c.AKS.Pools = nil }, "warning pool inspect"},
		{"a pool declared as the wrong kind", model.KindAKSVMs, func(c cluster) {
			c.Spec.Pools = []model.PoolSpec{{Name: "apps", Kind: model.KindAKSMachines}}
		}, "warning pool inspect"},
		{"an upgrade under way", model.KindAKSVMs, func(c cluster) { c.Machines[0].SetImage(modeltest.OldImage); lease(c, 0) }, ""},
		{"Nodes down in an upgrade", model.KindAKSVMs, func(c cluster) {
			c.AKS.Pools[0].State, c.Machines[0].Node = "Upgrading", nil
			c.Machines[1].Halt(time.Now().Add(-time.Minute))
			c.Machines[2].Halt(time.Now().Add(-time.Hour))
		}, "critical machine replace"},
		{"a live job's marks", model.KindVMs, func(c cluster) { mark(c, string(model.MarkShield)); lease(c, 0) }, ""},
		{"a dead job's marks", model.KindVMs, func(c cluster) { mark(c, string(model.MarkShield)); lease(c, 2*time.Hour) }, "warning marks uncordon"},
		{"a cordon kept on purpose", model.KindVMs, func(c cluster) { mark(c, string(model.MarkCordon), model.AnnotationKept) }, ""},
		{"a budget that only waits", model.KindVMs, func(c cluster) { c.Budgets = []*model.PDB{{Healthy: 2, Desired: 2, Expected: 3}} }, ""},
	} {
		fleet, cluster, _ := modeltest.OnePool(c.kind, 5)
		c.change(cluster)
		modeltest.Equal(t, c.name, outline(fleet.Store()), c.want)
	}
}

func TestOneExpiredLoginIsOneProblem(t *testing.T) {
	fleet, _, machines := modeltest.OnePool(model.KindVMs, 1)
	machines[0].Node.Annotations[string(model.MarkCordon)] = "job" // not abandoned while the Leases are unknown
	store := fleet.Store()
	for _, feed := range []model.Feed{model.FeedNodes, model.FeedBudgets, model.FeedRecords} {
		store.SetSource(model.Source{Feed: feed, Context: "prod", State: model.SourceLogin, Error: "sign\x1b[2J in"})
	}
	problem := modeltest.Only(t, diagnose.Problems(store.Snapshot()))
	modeltest.Equal(t, "problem", fmt.Sprint(problem.Severity, " ", problem.Subject, " ", problem.What), "critical prod login needed (nodes, budgets, records): sign in")
}

func TestHowManyNodesFitASubnet(t *testing.T) {
	for name, c := range map[string]struct {
		flat, podSubnet bool
		maxPods         int
		fits            string
	}{
		"overlay":             {fits: "100 100"},
		"flat":                {flat: true, fits: "3 100"},
		"flat, with a limit":  {flat: true, maxPods: 49, fits: "2 100"},
		"a subnet for pods":   {flat: true, podSubnet: true, fits: "100 6"},
		"too few for one":     {flat: true, maxPods: 110, fits: "0 100"},
		"a limit, but no use": {maxPods: 110, fits: "100 100"},
	} {
		fleet, cluster, _ := modeltest.OnePool(model.KindAKSScaleSet, 1)
		pods := cluster.Subnet.Parent() + "/subnets/pods"
		cluster.AKS.PodsUseNodeSubnet, cluster.AKS.Pools[0].MaxPods = c.flat, c.maxPods
		if c.podSubnet {
			cluster.AKS.Pools[0].PodSubnet = pods
		}
		fleet.Capacity.Subnets = []model.SubnetUsage{{ID: cluster.Subnet.Key(), Used: 151, Limit: 251}, {ID: pods, Used: 151, Limit: 251}}
		fits := map[string]int{}
		for _, room := range diagnose.Rooms(fleet.Store().Snapshot()) {
			fits[room.Subnet.Name()] = room.Fits()
		}
		modeltest.Equal(t, name, fmt.Sprint(fits["nodes"], fits["pods"]), c.fits)
	}
}
