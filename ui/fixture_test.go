package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

const (
	testGroup  = model.ID("/subscriptions/0000/resourceGroups/nodes/providers")
	testSubnet = testGroup + "/Microsoft.Network/virtualNetworks/net/subnets/nodes"
	oldImage   = model.Image("AKSUbuntu-2204gen2containerd-202610.06.0")
	newImage   = model.Image("AKSUbuntu-2204gen2containerd-202612.08.0")
)

func before(d time.Duration) time.Time { return time.Now().Add(-d) }

func testMachine(pool *model.Pool, n int) *model.Machine {
	name, created := fmt.Sprintf("%s-%d", pool.Name, n), before(time.Duration(41-n)*24*time.Hour)
	m := &model.Machine{
		Key: pool.Cluster.Name + "/" + name, Name: name, Cluster: pool.Cluster.Name, Pool: pool.Name, Kind: pool.Kind, Phase: model.PhaseRunning,
		ID: testGroup + "/Microsoft.Compute/virtualMachines/" + model.ID(name), Size: "Standard_D16s_v5", Region: "eastus2", Zone: fmt.Sprint(n%3 + 1),
		Image: newImage, Version: "1.34.3", Created: created, LoadKnown: true,
		Load: model.Load{Pods: 3 + 2*n, Requests: model.Amounts{MilliCPU: int64(n%8+1) * 1900, Memory: int64(n%5+1) * 9 << 30}},
	}
	m.VM = &model.VM{Resource: model.Resource{ID: m.ID, Name: name, State: model.StateSucceeded, Created: created, Tags: model.Tags{"owner": "platform"}}, Power: model.PowerRunning}
	m.NIC = &model.NIC{Resource: model.Resource{ID: testGroup + "/Microsoft.Network/networkInterfaces/" + model.ID(name)}, Subnet: testSubnet, Addresses: []string{fmt.Sprint("10.0.0.", n+4)}}
	m.Node = &model.Node{
		Name: name, Created: created, Version: m.Version, Labels: map[string]string{"team": []string{"web", "data"}[n%2]},
		Allocatable: model.Amounts{MilliCPU: 16000, Memory: 64 << 30}, Conditions: []model.Condition{{Type: "Ready", Status: "True", Since: created}},
	}
	return m
}

func testCluster(name string) *model.Cluster {
	c := &model.Cluster{ClusterRef: model.ClusterRef{Name: name, Context: name, ID: testGroup + "/Microsoft.ContainerService/managedClusters/" + model.ID(name)}}
	c.AKS = &model.AKSCluster{ID: c.ID, Name: name, Location: "eastus2", Version: "1.34.3", State: model.StateSucceeded}
	c.Sources = []model.Source{{Feed: model.FeedNodes, Context: name, State: model.SourceLive, Updated: before(time.Second)}}
	return c
}

func addPool(c *model.Cluster, name string, kind model.PoolKind, count int, vary func(int, *model.Machine)) *model.Pool {
	pool := &model.Pool{
		PoolRef: model.PoolRef{Cluster: c.ClusterRef, Name: name, Kind: kind, Owner: "AKS", Location: "eastus2"},
		Goal:    model.Goal{Image: newImage, Version: "1.34.3"}, Latest: newImage, Follows: true, Desired: count, Count: count, Subnets: []model.ID{testSubnet},
	}
	if kind.Has(model.Declared) {
		pool.Spec = &model.PoolSpec{Name: name, Kind: kind, Template: model.Template{Sizes: []string{"Standard_D16s_v5"}, Zones: []string{"1", "2", "3"}}}
	}
	for n := range count {
		m := testMachine(pool, n)
		if vary != nil {
			vary(n, m)
		}
		if pool.Machines = append(pool.Machines, m); m.Node.Ready() {
			pool.Ready++
		}
		pool.Outdated += len(m.Drift)
	}
	c.Pools, c.Machines = append(c.Pools, pool), append(c.Machines, pool.Machines...)
	slices.SortFunc(c.Machines, func(a, b *model.Machine) int { return strings.Compare(a.Name, b.Name) })
	return pool
}

func testOrphan(name string, verdict model.Verdict, reason string) *model.Orphan {
	return &model.Orphan{
		ID: testGroup + "/Microsoft.Network/networkInterfaces/" + model.ID(name), Name: name, Kind: model.OrphanNIC, Cluster: "prod",
		Verdict: verdict, Reason: reason, Unproven: verdict == model.VerdictUnknown, Since: before(8 * time.Hour), Subnet: testSubnet,
		Addresses: []string{"10.0.0.200"}, Evidence: []string{"attached to no VM", "no Node, NodeClaim or job claims it"},
	}
}

// testFleet has two clusters, and something of every kind to show.
func testFleet() *model.Snapshot {
	prod, staging := testCluster("prod"), testCluster("staging")
	addPool(prod, "apps", model.KindAKSMachines, 8, func(n int, m *model.Machine) {
		switch n {
		case 0, 1, 2:
			m.Image, m.Drift = oldImage, []string{"image 202610.06.0, not 202612.08.0"}
		case 3:
			m.Node.Unschedulable = true
		case 5:
			m.Phase, m.Node.Conditions = model.PhaseNotReady, []model.Condition{{Type: "Ready", Status: "Unknown", Message: "Kubelet stopped posting node status.", Since: before(time.Hour)}}
		case 6:
			m.Phase, m.Node, m.LoadKnown = model.PhaseNoNode, nil, false
		}
	})
	addPool(prod, "gpu", model.KindAKSScaleSet, 2, func(n int, m *model.Machine) {
		m.Size, m.Node.Allocatable.GPUs, m.Load.Requests.GPUs = "Standard_NC96ads_A100_v4", 4, int64(4*n)
	})
	web := addPool(staging, "web", model.KindAKSScaleSet, 3, nil)
	web.Agent = &model.AgentPool{Name: "web", State: "UpgradingNodeImageVersion", Count: 3}
	staging.Leases = []model.Lease{{Name: "job-drain-zz9", Job: "drain-zz9", Operator: "kim@laptop", Title: "drain web-1", Acquired: before(time.Minute), Renewed: time.Now(), Duration: time.Hour}}
	s := &model.Snapshot{
		Taken: time.Now(), Identity: "ops@example.com", Clusters: []*model.Cluster{prod, staging},
		Orphans: []*model.Orphan{
			testOrphan("leak-1", model.VerdictOrphan, "made by fleettui 8h ago, and its VM was never created"),
			testOrphan("leak-2", model.VerdictOrphan, "made by fleettui 8h ago, and its VM was never created"),
			testOrphan("pe-vault", model.VerdictProtected, "it belongs to private endpoint vault"),
			testOrphan("stray", model.VerdictUnknown, "nothing proves who made it"),
		},
		Capacity: model.Capacity{
			Subnets: []model.SubnetUsage{{ID: testSubnet, Used: 243, Limit: 251}},
			Quotas:  []model.Quota{{Region: model.Region{Subscription: "0000", Location: "eastus2"}, Name: "standardDSv5Family", Label: "Standard DSv5 Family vCPUs", Used: 176, Limit: 350}},
		},
		SetAside: []model.SetAside{{Offering: model.Offering{Size: "Standard_D16s_v5", Region: "eastus2", Zone: "2"}, Subscription: "0000", Code: "ZonalAllocationFailed", Until: time.Now().Add(time.Hour)}},
	}
	s.Sources = slices.Concat([]model.Source{{Feed: model.FeedVMs, State: model.SourceLive, Updated: before(4 * time.Second)}}, prod.Sources, staging.Sources)
	return s
}

func oneCluster(s *setup) { s.fleet.Clusters = s.fleet.Clusters[:1] }

func testInspection(_ context.Context, _ model.ClusterRef, node string) (*drain.Inspection, error) {
	pod := func(namespace, name string) *model.Pod {
		return &model.Pod{Namespace: namespace, Name: name, Ready: true}
	}
	return &drain.Inspection{
		Pods: []drain.PodVerdict{
			{Pod: pod("kube-system", "kube-proxy-x2k"), Verdict: drain.Leave, Reason: "DaemonSet"},
			{Pod: pod("shop", "web-7d9f-abcde"), Verdict: drain.Evict},
			{Pod: pod("data", "kafka-0"), Verdict: drain.Blocked, Reason: "budget data/kafka can never pass", Remedy: "add a replica"},
		},
		Events: []model.Event{{Time: before(time.Hour), Node: node, Warning: true, Reason: "ImageGCFailed", Message: "wanted to free 2 GB", Count: 3}},
	}, nil
}

func blockedUpgrade() ops.Status {
	steps := []ops.Step{
		{Target: "apps-0", State: ops.StepDone, Stage: "replaced"},
		{Target: "apps-1", State: ops.StepBlocked, Stage: "draining", Detail: "1 pod left", Since: before(130 * time.Second), Offer: ops.VerbSkip},
		{Parent: "apps-1", Target: "data/kafka-0", State: ops.StepBlocked, Stage: "waiting", Detail: "budget data/kafka: 2 of 3 healthy", Since: before(130 * time.Second), Offer: ops.VerbBypass},
		{Target: "apps-2", State: ops.StepActive, Stage: "joining", Detail: "its replacement is booting", Until: time.Now().Add(19 * time.Minute)},
		{Target: "apps-3", State: ops.StepPending},
	}
	return ops.Status{
		ID: "upgrade-k2m9x", Kind: "upgrade", Title: "upgrade prod/apps", State: ops.StateRunning, Owned: true, Local: true,
		Operator: "ops@desk", Started: before(9 * time.Minute), Journal: "/state/jobs/upgrade-k2m9x.jsonl", Pools: []string{"prod/apps"},
		Plan:     &ops.Plan{Title: "upgrade prod/apps", Command: []string{"upgrade", "prod/apps"}, Targets: []ops.Target{{Name: "apps-0", Action: "replace"}}},
		Log:      []ops.LogLine{{Seq: 1, Time: before(3 * time.Minute), Text: "cordon apps-1"}},
		Progress: ops.Progress{Done: 1, Total: 4, Left: 14 * time.Minute, Steps: steps, Gauges: []ops.Gauge{{Name: "surge", Value: 2, Limit: 2}, {Name: "unavailable"}}},
	}
}

func runningCreate() ops.Status {
	return ops.Status{
		ID: "create-t7w4c", Kind: "create", Title: "create prod/gpu", State: ops.StateRunning, Owned: true, Local: true,
		Operator: "ops@desk", Started: before(time.Minute), Plan: &ops.Plan{Title: "create prod/gpu"},
		Progress: ops.Progress{
			Done: 60, Total: 200, Left: 14 * time.Minute, Holds: []ops.Hold{{Reason: "Azure is throttling writes", Until: time.Now().Add(25 * time.Second)}},
			Table: &ops.Table{Columns: []string{"OFFERING", "REQUESTED", "READY"}, Rows: [][]string{{"D16s_v5 zone 1", "100", "60"}, {"D16s_v5 zone 2", "0", "0"}}},
		},
	}
}

func withUpgrade(s *setup) { s.jobs.Jobs = []ops.Status{blockedUpgrade()} }

func withJobs(s *setup) {
	done := ops.Status{ID: "sweep-b8n3q", Kind: "sweep", Title: "sweep prod", State: ops.StateSucceeded, Operator: "ops@desk",
		Started: before(3 * time.Hour), Changed: before(170 * time.Minute), Plan: &ops.Plan{}, Progress: ops.Progress{Done: 9, Total: 9}}
	s.jobs = ops.Listing{Jobs: []ops.Status{runningCreate(), blockedUpgrade(), done}, Unreadable: []error{errors.New("journal drain-old.jsonl is corrupt at line 3")}}
}
