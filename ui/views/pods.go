package views

import (
	"context"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/document"
	"github.com/fleettui/fleettui/ops/workload"
	"github.com/fleettui/fleettui/ui/page"
)

const podListName = "pods on "

// IsPodList reports whether NewPodList made the page.
func IsPodList(p page.Page) bool { return strings.HasPrefix(p.Name(), podListName) }

// NewPodList lists the pods of one node. It is read only while it is open.
func NewPodList(cluster model.ClusterRef, node string) page.Page {
	view := &page.View{
		Name: podListName + node, Title: "Pods on " + node, Build: nodePodRows(nil).Build, Local: true,
		Hints: []string{"logs", "yaml", "k9s", "filter", "faults", "back", "save", "command"}, Empty: "Reading the pods…",
	}
	view.Details = func(row page.Subject) page.Page {
		pod, _ := row.Pod()
		return newDocumentPage(row, document.OfPod(cluster, pod.Namespace, pod.Name))
	}
	view.Watch = func(list *page.List) func(page.World) page.Work {
		return pollWorkloads(func(ctx context.Context, w page.World) (answer workload.Answer[*workload.NodePod]) {
			if clusters := clustersIn(w, cluster.Name); len(clusters) > 0 {
				answer = w.Workloads.PodsOn(ctx, clusters[0], node)
			}
			return answer
		}, func(answer workload.Answer[*workload.NodePod]) {
			next := *list.View
			next.Build, next.Banner, next.Empty = nodePodRows(answer.Rows).Build, unreadBanner(answer.Unread()), "No pod is on this node."
			if len(answer.Sources) == 0 || len(answer.Unread()) > 0 {
				next.Empty = "The pods could not be read. Trying again shortly."
			}
			list.View = &next
		})
	}
	return view.Open(page.Scope{Cluster: cluster.Name})
}

func nodePodRows(pods []*workload.NodePod) page.RowSource[*workload.NodePod] {
	return page.RowSource[*workload.NodePod]{
		Table: workload.NodePodTable,
		List:  func(page.Query) []*workload.NodePod { return slices.Clone(pods) },
		Subject: func(p *workload.NodePod) page.Subject {
			return page.Subject{Name: p.Name, Cluster: p.Cluster, Value: p}
		},
		Faulty: (*workload.NodePod).Ailing,
	}
}
