package resize

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// loadedCluster has 30 pods of 100m on each node, from 300 workloads.
type loadedCluster struct {
	ops.Cluster
	nodes []*model.Node
	pods  map[string][]*model.Pod
}

func (c loadedCluster) Watch(context.Context) (<-chan struct{}, error) { return nil, nil }
func (c loadedCluster) CachedNodes() []*model.Node                     { return c.nodes }
func (c loadedCluster) CachedPodsOn(node string) []*model.Pod {
	return append([]*model.Pod(nil), c.pods[node]...)
}

func (c loadedCluster) CachedLoad(string) model.Load {
	return model.Load{Pods: 30, Requests: model.Amounts{MilliCPU: 3000}}
}

func TestAChoiceAmongAThousandMachines(t *testing.T) {
	cluster := loadedCluster{pods: map[string][]*model.Pod{}}
	for i := range 1000 {
		node := &model.Node{
			Name: fmt.Sprintf("n%04d", i), MaxPods: 250, Allocatable: model.Amounts{MilliCPU: 4000, Memory: 1 << 40},
			Conditions: []model.Condition{{Type: "Ready", Status: "True"}},
		}
		if i < 100 { // the oldest are the large ones
			node.Allocatable.MilliCPU = 16000
		}
		cluster.nodes = append(cluster.nodes, node)
		for j := range 30 {
			pod := &model.Pod{Owner: &model.Owner{}, Requests: model.Amounts{MilliCPU: 100, Memory: int64((i*30 + j) % 300)}}
			cluster.pods[node.Name] = append(cluster.pods[node.Name], pod)
		}
	}
	for count, fits := range map[int]bool{100: true, 500: true, 900: false} {
		var plan ops.Plan
		packing, err := drain.NewPacking(t.Context(), cluster, &plan, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		var candidates []*victim
		for _, node := range cluster.nodes {
			candidates = append(candidates, judge(&model.Machine{Name: node.Name, Node: node}, evidence{}, policyOldest))
		}
		began, c := time.Now(), chooser{ranking: rank(candidates, policyOldest), packing: packing, count: count}
		victims := c.choose(&plan, "pool")
		t.Logf("%d of 1000 took %s and %d steps", count, time.Since(began), packing.Steps)
		if harm := c.leavesPodsPending(victims); len(victims) != count || plan.Refused() || (harm == "") != fits {
			t.Errorf("%d of 1000: got %d, with the harm %q and the blockers %v", count, len(victims), harm, plan.Blockers)
		}
	}
}
