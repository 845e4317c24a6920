package views

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/pending"
	"github.com/fleettui/fleettui/ops/workload"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

// pendingPods lists the pods that have no node. It is read only while it is open.
var pendingPods = &page.View{
	Name: "pending", Aliases: []string{"unscheduled"}, Key: "P", Help: "Pods that have no node, and why",
	Title: "Pending", Build: pendingRows(nil).Build, Watch: watchPending, Preview: previewPending, PreviewRows: 3, Local: true,
	Hints: []string{"open", "fix", "filter", "save", "command"},
	Empty: "Reading the pods…",
	Details: func(row page.Subject) page.Page {
		g, _ := row.Value.(*pending.Group)
		return newPendingPage("pending "+g.Namespace+"/"+g.Name, row, g.Namespace, func(now *pending.Group) bool { return now.Kind == g.Kind && now.Name == g.Name })
	},
}

func pendingRows(rows []*pending.Group) page.RowSource[*pending.Group] {
	return page.RowSource[*pending.Group]{
		Table: pending.Table,
		List: func(q page.Query) []*pending.Group {
			return slices.DeleteFunc(slices.Clone(rows), func(g *pending.Group) bool { return q.Scope.Pool != "" && !slices.Contains(g.Pools, q.Scope.Pool) })
		},
		Subject: func(g *pending.Group) page.Subject {
			return page.Subject{Name: g.Name, Cluster: g.Cluster, Value: g, Remedy: fixOf(g)}
		},
		Faulty: func(*pending.Group) bool { return true },
	}
}

func fixOf(g *pending.Group) *diagnose.Remedy {
	if g.Cause == nil {
		return nil
	}
	if g.Cause.Fix != nil {
		return g.Cause.Fix
	}
	return &diagnose.Remedy{Action: diagnose.ActionInspect, Text: strings.TrimSuffix(g.Cause.Remedy, ".")}
}

func readPending(cluster string) func(context.Context, page.World) workload.Answer[*pending.Group] {
	return func(ctx context.Context, w page.World) workload.Answer[*pending.Group] {
		return w.Workloads.Pending(ctx, w.Fleet.Snapshot.Uncached(), clustersIn(w, cluster))
	}
}

func watchPending(list *page.List) func(page.World) page.Work {
	return pollWorkloads(readPending(list.Scope.Cluster), func(answer workload.Answer[*pending.Group]) {
		view := *list.View
		view.Build, view.Banner, view.Empty = pendingRows(answer.Rows).Build, unreadBanner(answer.Unread()), emptyText(answer, "Every pod has a node.")
		list.View = &view
	})
}

const noPendingCause = "No source gives a cause beyond the scheduler's reason."

func previewPending(_ page.Console, row page.Subject) []draw.Line {
	g, _ := row.Value.(*pending.Group)
	if g.Cause == nil {
		return []draw.Line{draw.Text(themes.Muted, noPendingCause+" ").Add(themes.Text, draw.Brief(g.Message))}
	}
	return []draw.Line{draw.Plain(draw.Brief(g.Cause.Text))}
}

// newPendingPage says why the groups of a namespace that are wanted wait.
func newPendingPage(title string, about page.Subject, namespace string, wanted func(*pending.Group) bool) page.Page {
	p := page.NewText(title, about, func(page.World, int) []draw.Line { return []draw.Line{draw.Text(themes.Muted, "Reading the pods…")} }, "yaml")
	p.Watch = pollWorkloads(readPending(about.Cluster), func(answer workload.Answer[*pending.Group]) {
		groups := slices.DeleteFunc(slices.Clone(answer.Rows), func(g *pending.Group) bool { return g.Namespace != namespace || !wanted(g) })
		p.About.Remedy, p.Actions = nil, []string{"yaml"}
		if len(groups) > 0 && groups[0].Cause != nil {
			p.About.Remedy, p.Actions = fixOf(groups[0]), []string{"fix", "yaml"}
		}
		p.Tabs[0].Build = func(w page.World, width int) (lines []draw.Line) {
			for _, g := range groups {
				lines = slices.Concat(lines, pendingLines(g, w, width), []draw.Line{nil})
			}
			if len(groups) == 0 {
				lines = []draw.Line{draw.Plain(emptyText(answer, about.Name+" no longer waits for a node. Esc goes back."))}
			}
			return append(lines, unreadSources(answer.Unread())...)
		}
	})
	return p
}

func pendingLines(g *pending.Group, w page.World, width int) []draw.Line {
	c := cmp.Or(g.Cause, &pending.Cause{Text: noPendingCause})
	lines := labelled(draw.Text(themes.Danger, "Cause   "), draw.Plain(c.Text), width)
	if c.Remedy != "" {
		lines = append(lines, labelled(draw.Text(themes.Good, "Remedy  "), draw.Plain(c.Remedy), width)...)
	}
	var facts draw.Facts
	facts.Add("Workload", g.Kind+" "+g.Namespace+"/"+g.Name+" in "+g.Cluster)
	facts.Add("Pending", model.Count(g.Count, "pod")+", for up to "+model.Short(w.Now.Sub(g.Since)))
	facts.Add("Scheduler", cmp.Or(g.Message, g.Reason))
	facts.Add("Pools", model.List(g.Pools, 10))
	facts.Add("Pods", model.List(g.Pods, 20))
	return slices.Concat(lines, []draw.Line{nil}, facts.Lines(width))
}
