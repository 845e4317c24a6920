package views

import (
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops/describe"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

func newPoolPage(about page.Subject) page.Page {
	p := newCausePage("pool "+about.Name, about, func(f *page.Fleet) (describe.Target, bool) {
		pool, err := f.FindPool(about.Name)
		return describe.Target{Cluster: f.Cluster(about.Cluster), Pool: pool}, err == nil && f.Cluster(about.Cluster) != nil
	}, "yaml", "copy-id")
	p.layOut(func(t describe.Target, story story, w page.World, width int) []draw.Line {
		return groupLines(story, columnFacts(table.Pools, t.Pool, about.ID, w), width)
	})
	return p.Text
}

func newClusterPage(about page.Subject) page.Page {
	if about.Problem != nil {
		return ProblemPage(about.Problem)
	}
	p := newCausePage("cluster "+about.Name, about, func(f *page.Fleet) (describe.Target, bool) {
		cluster := f.Cluster(about.Cluster)
		return describe.Target{Cluster: cluster}, cluster != nil
	}, "yaml", "copy-id")
	p.layOut(func(t describe.Target, story story, w page.World, width int) []draw.Line {
		return groupLines(story, columnFacts(table.Clusters, t.Cluster, about.ID, w), width)
	})
	return p.Text
}

// groupLines puts what happened first where something is wrong, as a machine's page does.
func groupLines(story story, facts draw.Facts, width int) []draw.Line {
	if len(story.cause) == 0 {
		return slices.Concat(facts.TwoColumns(width), story.timeline)
	}
	return slices.Concat(story.cause, story.timeline[1:], draw.Section("Details", facts.TwoColumns(width))) // the causes end with a blank line
}

// columnFacts are a row's columns that have a value.
func columnFacts[R any](t *table.Table[R], row R, id model.ID, w page.World) draw.Facts {
	var facts draw.Facts
	for _, column := range t.Shown(true) {
		if text := column.Cell(row, w.Now).Text; column.Name == "cost-per-hour" {
			facts.Add("Cost", costFact(text, "an hour", w.Fleet.Prices)...)
		} else if text != "-" {
			facts.Add(page.Fact(column.Name, text))
		}
	}
	facts.Add("Resource", string(id))
	return facts
}
