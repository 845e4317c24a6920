package views

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

// Overview lists the clusters, under the worst problems.
var Overview = &page.View{
	Name: "overview", Aliases: []string{"fleet", "clusters", "ctx"}, Key: "1", Label: "fleet", Help: "The clusters, under the worst problems",
	Title: "Clusters", Build: clusterRows.Build, Banner: problemBanner, Pods: page.PodsSummed,
	Hints: []string{"open", "problems", "upgrade", "sweep", "mark", "jobs", "filter", "command", "describe"},
	Empty: "No cluster was found. Sign in with `az login`, or name a context with --context. `fleettui doctor` says what is missing.",
	Enter: func(row page.Subject) page.Page { return Pools.Open(page.Scope{Cluster: row.Cluster}) },
}

var clusterRows = page.RowSource[*model.Cluster]{
	Table: table.Clusters,
	List:  func(q page.Query) []*model.Cluster { return slices.Clone(q.Fleet.Clusters) },
	Subject: func(c *model.Cluster) page.Subject {
		return page.Subject{Name: c.Name, ID: c.ID, Cluster: c.Name, Value: c}
	},
	Faulty: func(c *model.Cluster) bool {
		return slices.ContainsFunc(c.Sources, model.Source.Troubled) || slices.ContainsFunc(c.Pools, poolFaulty)
	},
}

// problemBanner puts the worst problems above the clusters.
func problemBanner(c page.Console, width, room int) []draw.Line {
	problems := c.World().Fleet.Problems
	count := min(len(problems), room-2, 12)
	if count <= 0 {
		return nil
	}
	rows := make([][]draw.Line, count)
	for i, p := range problems[:count] {
		cluster := severityIcons[p.Severity].Alone().Gap(1).Join(draw.Text(themes.Muted, p.Cluster).Elide(width / 6))
		rows[i] = []draw.Line{cluster, draw.Plain(p.Subject).Elide(width / 4), draw.Plain(p.What)}
	}
	all := draw.Hint(c.Key(Problems.Name), cmp.Or(draw.When(len(problems) > count, fmt.Sprintf("shows all %d, with remedies", len(problems))), "shows the remedies"))
	return slices.Concat([]draw.Line{draw.Text(themes.Heading, "PROBLEMS").Gap(2).Join(all)}, draw.Columns(rows), []draw.Line{nil})
}
