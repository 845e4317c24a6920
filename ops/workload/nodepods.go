package workload

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
)

// NodePod is a pod that is bound to a node.
type NodePod struct {
	Name      string            `json:"name"`
	Namespace string            `json:"namespace"`
	Cluster   string            `json:"cluster"`
	Node      string            `json:"node"`
	State     string            `json:"state"`
	Owner     string            `json:"owner"` // as kind/name
	MilliCPU  int64             `json:"cpuRequestMillicores"`
	Memory    int64             `json:"memoryRequestBytes"`
	Created   time.Time         `json:"created"`
	Labels    map[string]string `json:"labels"`
}

const (
	podReady     = "Ready"
	podSucceeded = "Succeeded"
)

// Ailing reports whether the pod neither serves nor has run to a good end.
func (p *NodePod) Ailing() bool { return p.State != podReady && p.State != podSucceeded }

// PodsOn lists the pods of one node: the ailing ones first, then by namespace and name.
func (r *Reader) PodsOn(ctx context.Context, in *model.Cluster, node string) Answer[*NodePod] {
	return eachCluster(ctx, []*model.Cluster{in}, model.FeedPods, func(ctx context.Context, view *model.Cluster) Answer[*NodePod] {
		var pods []*model.Pod
		cluster, err := r.Env.Cluster(view.ClusterRef)
		if err == nil {
			pods, err = cluster.ListPodsOn(ctx, node)
		}
		rows := model.Map(pods, func(pod *model.Pod) *NodePod { return nodePodOf(view.Name, pod) })
		slices.SortFunc(rows, func(a, b *NodePod) int {
			return cmp.Or(cmp.Compare(podTone(b), podTone(a)), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
		})
		return Answer[*NodePod]{Rows: rows, Sources: []model.Source{sourceAfter(view.Context, model.FeedPods, err)}}
	})
}

func nodePodOf(cluster string, pod *model.Pod) *NodePod {
	row := &NodePod{
		Name: pod.Name, Namespace: pod.Namespace, Cluster: cluster, Node: pod.Node, State: pod.Phase,
		MilliCPU: pod.Requests.MilliCPU, Memory: pod.Requests.Memory, Created: pod.Created, Labels: pod.Labels,
	}
	switch {
	case pod.Terminating():
		row.State = "Terminating"
	case pod.Phase == "Running" && pod.Ready:
		row.State = podReady
	case pod.Phase == "Running":
		row.State = "NotReady"
	}
	if pod.Owner != nil {
		row.Owner = pod.Owner.Kind + "/" + pod.Owner.Name
	}
	return row
}

// podTone is also the order of the rows, since a worse tone is greater.
func podTone(p *NodePod) table.Tone {
	if p.Ailing() {
		return table.Warning
	}
	return table.Good
}

// NodePodTable is the table of one node's pods.
var NodePodTable = &table.Table[*NodePod]{
	Name:   "pods",
	Key:    func(p *NodePod) string { return p.Namespace + "/" + p.Name },
	Item:   func(p *NodePod) any { return p },
	Labels: func(p *NodePod) map[string]string { return p.Labels },
	Columns: []table.Column[*NodePod]{
		{Name: "namespace", Text: func(p *NodePod) string { return p.Namespace }},
		{Name: "name", Text: func(p *NodePod) string { return p.Name }},
		{Name: "state", Text: func(p *NodePod) string { return p.State }, Tone: podTone},
		{Name: "cpu-request", Priority: 2, Number: func(p *NodePod) (float64, bool) { return float64(p.MilliCPU) / 1000, p.MilliCPU > 0 }},
		{
			Name: "memory-request", Priority: 3, Number: func(p *NodePod) (float64, bool) { return float64(p.Memory) / (1 << 20), p.Memory > 0 },
			Format: func(mebibytes float64) string { return strconv.FormatFloat(mebibytes, 'f', 0, 64) + "Mi" },
		},
		{Name: "owner", Priority: 4, Text: func(p *NodePod) string { return p.Owner }},
		{Name: "age", Priority: 1, Time: func(p *NodePod) time.Time { return p.Created }},
	},
}
