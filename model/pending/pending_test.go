package pending

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

const (
	group  = model.ID("/subscriptions/s/resourceGroups/nodes")
	subnet = group + "/providers/Microsoft.Network/virtualNetworks/v/subnets/nodes"

	lacksCPU  = "0/3 nodes are available: 2 node(s) didn't match Pod's node affinity/selector, 1 Insufficient cpu. no new claims to deallocate, preemption: 0/3 nodes are available: 3 No preemption victims found for incoming pod."
	wrongZone = "0/3 nodes are available: 1 node(s) had volume node affinity conflict."
)

// world is a pod that waits for pool apps, which is autoscaled and free to grow.
type world struct {
	Evidence
	pod  *model.PendingPod
	apps *model.Pool
}

func newWorld() *world {
	w := &world{pod: &model.PendingPod{
		Namespace: "shop", Name: "web-1", Reason: "Unschedulable", Message: lacksCPU, Requests: model.Amounts{MilliCPU: 1000},
		Placement: &model.Placement{AnyOf: modeltest.AnyOf("tier=web")},
	}}
	w.Now, w.Fleet, w.Pods = time.Now(), &model.Snapshot{}, []*model.PendingPod{w.pod}
	w.Cluster = &model.Cluster{Sources: []model.Source{{Feed: model.FeedNodes, State: model.SourceLive}}}
	w.Sizes = map[model.Region][]model.Size{{Subscription: "s", Location: "eastus2"}: {{Name: "D4", Family: "d", VCPUs: 4}}}
	w.apps = w.addPool("apps", "web")
	return w
}

func (w *world) addPool(name, tier string) *model.Pool {
	node := &model.Node{Name: name + "-0", Labels: map[string]string{"tier": tier, labelHostname: name + "-0", labelZone: "eastus2-1"}, Allocatable: model.Amounts{MilliCPU: 3860}}
	pool := &model.Pool{
		PoolRef: model.PoolRef{Name: name, Kind: model.KindAKSScaleSet, Location: "eastus2", Group: group, ScaleSet: group + "/providers/x/sets/AKS-" + model.ID(name)},
		Agent:   &model.AgentPool{Name: name, Autoscaled: true, Count: 1, Max: 5, Size: "D4", Labels: map[string]string{"tier": tier}},
		Count:   1, Machines: []*model.Machine{{Node: node}}, Subnets: []model.ID{subnet},
	}
	w.Cluster.Pools = append(w.Cluster.Pools, pool)
	return pool
}

func (w *world) scaleUp(state, code string) {
	w.Cluster.Autoscaler = &model.AutoscalerStatus{Updated: w.Now, Groups: []model.NodeGroup{{Name: "aks-apps", ScaleUp: state, ErrorCode: code}}}
}

func (w *world) quota(name string, free int) {
	w.Fleet.Capacity.Quotas = []model.Quota{{Region: model.Region{Subscription: "s", Location: "eastus2"}, Name: name, Used: 100 - free, Limit: 100}}
}

func (w *world) disk(zone string) {
	w.pod.Claims, w.pod.Message = []string{"data"}, wrongZone
	w.Volumes = map[string]*model.Volume{"shop/data": {AnyOf: modeltest.AnyOf(labelZone + "=" + zone)}}
}

func TestEachCauseAndItsLookAlikes(t *testing.T) {
	backoff := func(w *world) { w.scaleUp(model.ScaleUpBackoff, "") }
	for name, c := range map[string]struct {
		want   string
		change func(*world)
	}{
		"nothing is in the way":       {"", func(*world) {}},
		"back-off":                    {"autoscaler-backoff", backoff},
		"back-off for stock":          {"autoscaler-backoff-stock", func(w *world) { w.scaleUp(model.ScaleUpBackoff, "ZonalAllocationFailed") }},
		"back-off for a subnet":       {"autoscaler-backoff-subnet", func(w *world) { w.scaleUp(model.ScaleUpBackoff, "SubnetIsFull") }},
		"OperationNotAllowed alone":   {"autoscaler-backoff", func(w *world) { w.scaleUp(model.ScaleUpBackoff, "OperationNotAllowed") }},
		"back-off of an empty pool":   {"autoscaler-backoff", func(w *world) { backoff(w); w.apps.Machines = nil }},
		"back-off in a stale status":  {"", func(w *world) { backoff(w); w.Now = w.Now.Add(time.Hour) }},
		"back-off, another can grow":  {"", func(w *world) { backoff(w); w.addPool("spare", "web") }},
		"back-off, another is no use": {"autoscaler-backoff", func(w *world) { backoff(w); w.addPool("spare", "db") }},
		"back-off of a tainted pool": {"", func(w *world) {
			backoff(w)
			w.apps.Machines[0].Node.Taints = []model.Taint{{Key: "gpu", Effect: model.NoSchedule}}
		}},
		"back-off, pod names its node": {"", func(w *world) { backoff(w); w.pod.Placement.AnyOf = modeltest.AnyOf(labelHostname + "=apps-0") }},
		"back-off, pod of a DaemonSet": {"", func(w *world) { backoff(w); w.pod.Workload = &model.Owner{Kind: "DaemonSet"} }},
		"back-off, unknown words": {"", func(w *world) {
			backoff(w)
			w.pod.Message = "0/3 nodes are available: 1 Insufficient cpu, 2 gang is not ready."
		}},
		"back-off, pod not tried":       {"", func(w *world) { backoff(w); w.pod.Reason, w.pod.Message = "", "" }},
		"back-off, volumes not read":    {"", func(w *world) { backoff(w); w.pod.Claims = []string{"data"} }},
		"back-off, Nodes not read":      {"", func(w *world) { backoff(w); w.Cluster.Sources = nil }},
		"autoscaling was turned off":    {"not-autoscaled", func(w *world) { backoff(w); w.apps.Agent.Autoscaled = false }},
		"scaling up":                    {"scaling-up", func(w *world) { w.scaleUp(model.ScaleUpInProgress, ""); w.apps.Agent.Count = 5 }},
		"at its maximum":                {"pool-at-maximum", func(w *world) { w.apps.Agent.Count = 5 }},
		"one below its maximum":         {"", func(w *world) { w.apps.Agent.Count = 4 }},
		"its family's quota":            {"quota", func(w *world) { w.quota("D", 3) }},
		"quota for exactly one":         {"", func(w *world) { w.quota("d", 4) }},
		"another family's quota":        {"", func(w *world) { w.quota("e", 0) }},
		"spot draws on no family":       {"", func(w *world) { w.quota("d", 0); w.apps.Agent.Spot = true }},
		"a full subnet":                 {"subnet-full", func(w *world) { w.Fleet.Capacity.Subnets = []model.SubnetUsage{{ID: subnet, Used: 9, Limit: 9}} }},
		"another full subnet":           {"", func(w *world) { w.Fleet.Capacity.Subnets = []model.SubnetUsage{{ID: subnet + "2", Used: 9, Limit: 9}} }},
		"a disk where there is no node": {"disk-zone", func(w *world) { w.disk("eastus2-2") }},
		"a disk beside a free node":     {"", func(w *world) { w.disk("eastus2-1") }},
		"too large":                     {"too-large", func(w *world) { backoff(w); w.pod.Requests.MilliCPU = 4000 }},
		"cordoned": {"cordoned", func(w *world) {
			w.apps.Machines[0].Node.Unschedulable, w.pod.Message = true, "0/1 nodes are available: 1 node(s) were unschedulable."
		}},
		"another node is cordoned": {"", func(w *world) {
			w.pod.Message = "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) were unschedulable."
		}},
	} {
		w := newWorld()
		c.change(w)
		got := ""
		if cause := modeltest.Only(t, Groups(w.Evidence)).Cause; cause != nil {
			got = cause.Name
		}
		modeltest.Equal(t, name, got, c.want)
	}
}

func TestAPoolThatNothingGrowsIsMendedByAddingMachines(t *testing.T) {
	w := newWorld()
	w.apps.Agent.Autoscaled = false
	if fix := modeltest.Only(t, Groups(w.Evidence)).Cause.Fix; fix == nil || fix.Action != "create" || fix.Pool != w.apps.String() {
		t.Errorf("the fix is %+v", fix)
	}
}

func TestPodsAreGroupedWhateverTheCountsOfNodes(t *testing.T) {
	w := newWorld()
	w.pod.Workload = &model.Owner{Kind: "Deployment", Name: "web"}
	later, other := *w.pod, *w.pod
	later.Name, later.Message = "web-2", "0/9 nodes are available: 4 Insufficient cpu, 4 node(s) didn't match Pod's node affinity/selector, 1 node(s) were unschedulable."
	other.Name, other.Message = "web-3", "bad \x1b[31mwords"
	w.Pods = append(w.Pods, &other, &later)
	groups := Groups(w.Evidence)
	if len(groups) != 2 || groups[0].Count != 2 || groups[0].Reason != "Insufficient cpu, node(s) didn't match Pod's node affinity/selector" || groups[1].Reason != model.Clean(other.Message) {
		t.Errorf("the groups are %+v and %+v", groups[0], groups[len(groups)-1])
	}
}
