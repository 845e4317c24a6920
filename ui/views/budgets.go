package views

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/pending"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ops/workload"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

// mostJudged is how many clusters' budgets are judged at once. Judging keeps all of a cluster's pods in memory.
const mostJudged = 8

var podsOfTooMany = model.Source{
	Context: "fleet", Feed: model.FeedPods, State: "off",
	Error: "there are too many clusters to judge every PDB. Open a row, or type :pdbs CLUSTER.",
}

// budgets lists the PodDisruptionBudgets.
var budgets = budgetList("pdbs", "PDBs", nil)

// budgetList is a view of the given budgets, or of all.
func budgetList(name, title string, only []present.Blocker) *page.View {
	return &page.View{
		Name: name, Aliases: []string{"pdb", "budgets"}, Key: "D", Help: "PodDisruptionBudgets, and which block",
		Title: title, Build: budgetRows(nil).Build, Preview: previewBudget, PreviewRows: 2, Local: true,
		Watch: func(list *page.List) func(page.World) page.Work { return watchBudgets(list, only) },
		Hints: []string{"open", "filter", "faults", "pending", "save", "command"},
		Empty: "Reading the PDBs and their pods…",
		Details: func(row page.Subject) page.Page {
			b, _ := row.Value.(*workload.Budget)
			return newBudgetPage(b.Cluster, b.Ref())
		},
	}
}

func budgetRows(rows []*workload.Budget) page.RowSource[*workload.Budget] {
	return page.RowSource[*workload.Budget]{
		Table: workload.BudgetTable,
		List:  func(page.Query) []*workload.Budget { return slices.Clone(rows) },
		Subject: func(b *workload.Budget) page.Subject {
			return page.Subject{Name: b.Ref(), Cluster: b.Cluster, Value: b}
		},
		Faulty: func(b *workload.Budget) bool { return b.Drain != model.Known(workload.Passes) },
	}
}

func watchBudgets(list *page.List, only []present.Blocker) func(page.World) page.Work {
	within := list.Scope.Cluster
	return pollWorkloads(func(ctx context.Context, w page.World) (answer workload.Answer[*workload.Budget]) {
		clusters := slices.DeleteFunc(clustersIn(w, within), func(c *model.Cluster) bool {
			return only != nil && !slices.ContainsFunc(only, func(b present.Blocker) bool { return b.Cluster == c.Name })
		})
		unreachable := slices.DeleteFunc(slices.Clone(clusters), func(c *model.Cluster) bool { return c.Context != "" })
		if len(clusters)-len(unreachable) <= mostJudged {
			answer = w.Workloads.Budgets(ctx, clusters)
		} else {
			answer.Rows = workload.Unjudged(clusters...)
			answer.Sources = model.Map(clusters, func(c *model.Cluster) model.Source { return c.Source(model.FeedBudgets) })
			answer.Sources = slices.DeleteFunc(answer.Sources, func(s model.Source) bool { return s.State == "" })
			answer.Details = w.Workloads.Budgets(ctx, unreachable).Details // which only says that they are not read
			if len(answer.Rows) > 0 {
				answer.Details = append(answer.Details, podsOfTooMany)
			}
		}
		answer.Rows = slices.DeleteFunc(answer.Rows, func(b *workload.Budget) bool {
			return only != nil && !slices.Contains(only, present.Blocker{Cluster: b.Cluster, Budget: b.Ref()})
		})
		workload.SortBudgets(answer.Rows)
		return answer
	}, func(answer workload.Answer[*workload.Budget]) {
		view := *list.View
		view.Build, view.Banner, view.Empty = budgetRows(answer.Rows).Build, unreadBanner(answer.Unread()), emptyText(answer, "There is no PodDisruptionBudget.")
		list.View = &view
	})
}

func previewBudget(_ page.Console, row page.Subject) []draw.Line {
	b, _ := row.Value.(*workload.Budget)
	return []draw.Line{draw.Plain(draw.Brief(verdictText(b)))}
}

func verdictText(b *workload.Budget) string {
	switch {
	case !b.Drain.IsKnown():
		return "not known, since its pods were not read"
	case b.Reason == "":
		return fmt.Sprintf("a drain passes: %d of %d healthy, and %s allowed", b.Healthy, b.Expected, model.Count(b.Allowed, "disruption"))
	}
	return b.Reason
}

// newBudgetPage lists a budget's pods under its verdict, those that hold it first.
func newBudgetPage(cluster, ref string) page.Page {
	view := &page.View{
		Name: "pdb " + ref, Title: "PDB " + ref, Build: budgetPodRows(nil).Build, Local: true,
		Hints: []string{"open", "logs", "yaml", "back", "filter", "pending"}, Empty: "Reading the PDB and its pods…",
	}
	view.Enter = enterBudgetPod
	view.Watch = func(list *page.List) func(page.World) page.Work {
		return pollWorkloads(func(ctx context.Context, w page.World) workload.Answer[*workload.Budget] {
			return w.Workloads.Budgets(ctx, clustersIn(w, cluster))
		}, func(answer workload.Answer[*workload.Budget]) {
			next := *list.View
			next.Build, next.Banner, next.Empty = budgetPodRows(nil).Build, unreadBanner(answer.Unread()), emptyText(answer, "The PDB is gone. Esc goes back.")
			if at := slices.IndexFunc(answer.Rows, func(b *workload.Budget) bool { return b.Ref() == ref }); at >= 0 {
				b := answer.Rows[at]
				next.Build, next.Empty = budgetPodRows(b.Pods).Build, emptyText(answer, "It selects no pod.")
				next.Banner = bannerOf(func(width int) []draw.Line {
					var facts draw.Facts
					facts.Add("Drain", draw.Brief(verdictText(b)))
					facts.Add("Remedy", b.Remedy)
					facts.Add("Limit", cmp.Or(draw.When(b.MinAvailable != "", "minAvailable "+b.MinAvailable), draw.When(b.MaxUnavailable != "", "maxUnavailable "+b.MaxUnavailable)))
					return slices.Concat(facts.Lines(width), unreadSources(answer.Unread()), []draw.Line{nil})
				})
			}
			list.View = &next
		})
	}
	return view.Open(page.Scope{Cluster: cluster})
}

func budgetPodRows(pods []*workload.Pod) page.RowSource[*workload.Pod] {
	return page.RowSource[*workload.Pod]{
		Table:   workload.PodTable,
		List:    func(page.Query) []*workload.Pod { return slices.Clone(pods) },
		Subject: func(p *workload.Pod) page.Subject { return page.Subject{Name: p.Name, Cluster: p.Cluster, Value: p} },
		Faulty:  func(p *workload.Pod) bool { return p.Holds },
	}
}

// enterBudgetPod says why a pod has no node. One that has a node leads on to its machine.
func enterBudgetPod(row page.Subject) page.Page {
	pod, _ := row.Value.(*workload.Pod)
	title := "pod " + pod.Namespace + "/" + pod.Name
	if pod.Node == "" {
		return newPendingPage(title, row, pod.Namespace, func(g *pending.Group) bool { return slices.Contains(g.Pods, pod.Name) })
	}
	p := page.NewText(title, row, func(_ page.World, width int) []draw.Line {
		var facts draw.Facts
		facts.Add("State", pod.State)
		facts.Add("Node", pod.Node)
		facts.Add("Eviction", pod.Eviction)
		facts.Add("More", "kubectl describe pod -n "+pod.Namespace+" "+pod.Name)
		return facts.Lines(width)
	}, "open", "logs", "yaml", "k9s")
	p.Enter = func(w page.World) page.Page {
		if m, _, err := w.Fleet.FindMachine(pod.Cluster + "/" + pod.Node); err == nil {
			return machineDetails(machineSubject(m))
		}
		return nil
	}
	return p
}

// blockerPage is the page of the budget that a job waits on, the list of them if there are several, or nil.
func blockerPage(w page.World, id string) page.Page {
	job, _ := w.Jobs.Find(id)
	switch blockers := present.Blockers(w.Fleet.Snapshot.Uncached(), job); len(blockers) {
	case 0:
		return nil
	case 1:
		return newBudgetPage(blockers[0].Cluster, blockers[0].Budget)
	default:
		return budgetList("blockers of "+id, "PDBs that hold job "+id, blockers).Open(page.Scope{})
	}
}

func blockerLines(w page.World, id string) []draw.Line {
	job, _ := w.Jobs.Find(id)
	names := model.Map(present.Blockers(w.Fleet.Snapshot.Uncached(), job), func(b present.Blocker) string { return b.Budget })
	if len(names) == 0 {
		return nil
	}
	return []draw.Line{draw.Text(themes.Warning, "It waits on PDB "+model.List(names, 3)+". ").Add(themes.Muted, "Enter shows which pods hold it.")}
}
