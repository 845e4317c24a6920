package views

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops/document"
	"github.com/fleettui/fleettui/ops/workload"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// ownTab shows the row as fleettui has it, after the documents of its sources.
const ownTab = "fleettui"

// NewDocumentPage has a tab for each document that Kubernetes and Azure hold about a row. They are read once, as it opens.
func NewDocumentPage(row page.Subject, fleet *page.Fleet) page.Page {
	if row.Machine != nil { // a page that has been open for a while holds an old one
		row.Value = row.OneMachine(fleet)
	}
	return newDocumentPage(row, documentsOf(row, fleet)...)
}

func newDocumentPage(row page.Subject, refs ...document.Ref) page.Page {
	p := &page.Text{Title: "yaml " + row.Name, About: &row, Actions: []string{"save", "copy", "k9s", "copy-id"}}
	if pod, _ := row.Pod(); pod.Node != "" {
		p.Actions = slices.Insert(p.Actions, 0, "logs")
	}
	// The cluster, Azure and the row are read apart, so that none holds up another, nor a long text a key.
	inCluster, inAzure := tabMakers{}, tabMakers{}
	for tab, ref := range refs {
		p.Tabs = append(p.Tabs, page.Tab{Name: ref.Kind, Build: fixed(icon.Active.With("Reading " + ref.Kind + " " + ref.Name + "…"))})
		source, makers := ref.Cluster.Name, inCluster
		if ref.InAzure() {
			source, makers = "Azure", inAzure
		}
		makers[tab] = func(ctx context.Context, w page.World) page.Tab {
			read, err := w.Documents.Read(ctx, ref)
			if err != nil {
				return failedTab(ref.Kind, fmt.Errorf("%s %s was not read: %w", ref.Kind, ref.Name, err))
			}
			return documentTab(ref.Kind, fmt.Sprintf("%s, read from %s at %s", ref.Kind, source, time.Now().Format(time.TimeOnly)), read)
		}
	}
	p.Tabs = append(p.Tabs, page.Tab{Name: ownTab, Build: fixed()})
	unread := []tabMakers{inCluster, inAzure, {len(refs): func(context.Context, page.World) page.Tab {
		own, err := document.FromNode(yamlNode(reflect.ValueOf(row.Value)))
		if err != nil {
			return failedTab(ownTab, err)
		}
		return documentTab(ownTab, "The row as fleettui has it, not a document of its source", own)
	}}}
	p.Watch = func(w page.World) (work page.Work) {
		if len(unread) > 0 {
			work, unread = unread[0].fill(p, w), unread[1:]
		}
		return work
	}
	return p
}

// tabMakers make some of a page's tabs, by their places. They block.
type tabMakers map[int]func(context.Context, page.World) page.Tab

func (makers tabMakers) fill(p *page.Text, w page.World) page.Work {
	made := make([]page.Tab, len(p.Tabs))
	return func(ctx context.Context) func() {
		var making sync.WaitGroup
		for tab, maker := range makers {
			making.Go(func() { made[tab] = maker(ctx, w) })
		}
		making.Wait()
		return func() {
			for tab := range makers {
				p.Tabs[tab] = made[tab]
			}
		}
	}
}

func documentTab(name, heading string, d document.Document) page.Tab {
	return page.Tab{Name: name, Build: fixed(documentLines(heading, d)...), YAML: d.YAML}
}

func failedTab(name string, err error) page.Tab {
	return page.Tab{Name: name + " ✗", Build: fixed(append(icon.ErrorLines(err), draw.Text(themes.Muted, "Open the page again to try again."))...)}
}

// fixed gives each load a slice of its own, since a filter deletes from it.
func fixed(lines ...draw.Line) func(page.World, int) []draw.Line {
	return func(page.World, int) []draw.Line { return slices.Clone(lines) }
}

func documentLines(heading string, d document.Document) []draw.Line {
	lines := []draw.Line{draw.Text(themes.Muted, "# "+heading+draw.When(d.Redacted > 0, "; "+model.Count(d.Redacted, "value")+" redacted"))}
	for line := range strings.Lines(d.YAML) {
		line = strings.TrimSuffix(line, "\n")
		if key, rest, found := strings.Cut(line+" ", ": "); found {
			lines = append(lines, draw.Text(themes.Busy, key+":").Add(themes.Text, strings.TrimRight(" "+rest, " ")))
		} else {
			lines = append(lines, draw.Plain(line))
		}
	}
	return lines
}

func documentsOf(row page.Subject, f *page.Fleet) []document.Ref {
	cluster := row.ClusterRef(f)
	if m := row.OneMachine(f); m != nil {
		return document.OfMachine(cluster, m)
	}
	if pod, ok := row.Pod(); ok {
		return []document.Ref{document.OfPod(cluster, pod.Namespace, pod.Name)}
	}
	if budget, ok := row.Value.(*workload.Budget); ok {
		return []document.Ref{document.OfPDB(cluster, budget.Namespace, budget.Name)}
	}
	if node := row.Node(f); node != "" {
		return []document.Ref{document.OfNode(cluster, node)}
	}
	pool := row.Pool
	if problem, ok := row.Value.(*diagnose.Problem); ok && problem.Subnet == "" && len(problem.Pools) == 1 {
		pool, _ = f.FindPool(problem.Pools[0].String()) // one that has gone has no document
	}
	if pool != nil {
		return document.OfPool(pool)
	}
	return document.OfResources(row.ID)
}
