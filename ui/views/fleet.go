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
	Title: "Clusters", Build: clusterRows.Build, Pods: page.PodsSummed, Details: newClusterPage,
	Banner: overviewBanner, BannerHints: []string{"open", "fix", "why", "problems", "command"},
	Hints: []string{"open", "problems", "upgrade", "sweep", "mark", "jobs", "filter", "command", "describe"},
	Empty: "No cluster was found. Sign in with `az login`, or name a context with --context. `fleettui doctor` says what is missing.",
	Enter: func(row page.Subject) page.Page {
		if row.Problem != nil {
			return ProblemPage(row.Problem)
		}
		return Pools.Open(page.Scope{Cluster: row.Cluster})
	},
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
func problemBanner(c page.Console, width, room int) []page.BannerLine {
	w := c.World()
	problems := w.Fleet.Problems
	count := min(len(problems), room-2, 12)
	if count <= 0 {
		return nil
	}
	rows := make([][]draw.Line, count)
	for i, p := range problems[:count] {
		cluster := severityIcons[p.Severity].Alone().Gap(1).Join(draw.Text(themes.Muted, p.Cluster).Elide(width / 6))
		rows[i] = []draw.Line{cluster, draw.Plain(p.Subject).Elide(width / 4), countdown(p.Due, w.Now).Add(themes.Text, p.What)}
	}
	all := draw.Hint(c.Key(Problems.Name), cmp.Or(draw.When(len(problems) > count, fmt.Sprintf("shows all %d, with remedies", len(problems))), "shows the remedies"))
	lines := []page.BannerLine{{Line: draw.Row(width, 2, draw.Text(themes.Heading, "PROBLEMS"), all, draw.Hint(c.Key("why"), "says why"), draw.Hint(c.Key("up"), "selects"))}}
	for i, line := range draw.Columns(rows) {
		lines = append(lines, page.BannerLine{Line: line, Key: problems[i].Key, Subject: new(problemSubject(problems[i]))})
	}
	return append(lines, page.BannerLine{})
}
