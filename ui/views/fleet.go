package views

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// Fleet lists the clusters, the worst first, under the worst problems.
var Fleet = &page.View{
	Name: "fleet", Aliases: []string{"overview", "clusters", "ctx"}, Key: "1", Help: "The worst problems, and the clusters",
	Title: "Fleet", Build: buildClusters, Pods: page.PodsSummed, Details: newClusterPage, Legend: severityLegend,
	Banner: fleetBanner, BannerHints: []string{"open", "fix", "problems", "command"}, Preview: previewProblem, PreviewTitle: remedyHint,
	Hints: []string{"open", "why", "upgrade", "sweep", "mark", "fix", "filter", "command", "describe"},
	Empty: "No cluster was found. Sign in with `az login`, or name a context with --context. `fleettui doctor` says what is missing.",
	Enter: func(row page.Subject) page.Page {
		if row.Problem != nil {
			return ProblemPage(row.Problem)
		}
		return Pools.Open(page.Scope{Cluster: row.Cluster})
	},
}

// problemTally counts a cluster's problems by severity, the worst first.
type problemTally [diagnose.Notice + 1]int

func buildClusters(q page.Query) *page.Sheet {
	tallies := map[string]problemTally{}
	for _, p := range q.Fleet.Problems {
		for _, cluster := range p.Clusters() {
			tally := tallies[cluster]
			tally[p.Severity]++
			tallies[cluster] = tally
		}
	}
	return page.RowSource[*model.Cluster]{
		Table: table.Clusters,
		List: func(q page.Query) []*model.Cluster {
			return slices.SortedStableFunc(slices.Values(q.Fleet.Clusters), func(a, b *model.Cluster) int {
				ofA, ofB := tallies[a.Name], tallies[b.Name]
				return slices.Compare(ofB[:], ofA[:])
			})
		},
		Subject: func(c *model.Cluster) page.Subject {
			return page.Subject{Name: c.Name, ID: c.ID, Cluster: c.Name, Value: c}
		},
		Faulty: func(c *model.Cluster) bool {
			return slices.ContainsFunc(c.Sources, model.Source.Troubled) || slices.ContainsFunc(c.Pools, poolFaulty)
		},
		Styled: map[string]func(*model.Cluster, table.Cell) draw.Line{
			"name": func(c *model.Cluster, cell table.Cell) draw.Line {
				return tallies[c.Name].worst().Add(themes.Text, " "+cell.Text)
			},
		},
	}.Build(q)
}

// worst is the glyph of the worst problem, or a space.
func (t problemTally) worst() draw.Line {
	if at := slices.IndexFunc(t[:], func(count int) bool { return count > 0 }); at >= 0 {
		return icon.Severities[at].Alone()
	}
	return draw.Plain(" ")
}

// problemBanner puts the worst problems above the clusters.
func problemBanner(c page.Console, width, room int, selected string) []page.BannerLine {
	w := c.World()
	problems := w.Fleet.Problems
	count := min(len(problems), room-2, 12)
	if count <= 0 {
		return nil
	}
	all := draw.Hint(c.Key(Problems.Name), cmp.Or(draw.When(len(problems) > count, fmt.Sprintf("shows all %d", len(problems))), "shows the remedies"))
	lines := []page.BannerLine{{Line: draw.Row(width, 2, draw.Text(themes.Heading, "PROBLEMS"), draw.Hint(c.Key("up"), "selects one"), draw.Hint(c.Key("why"), "says why"), all)}}
	shown := slices.Clone(problems[:count])
	// A form, a message or a worse problem must not move the cursor, or the next key would mend something else.
	if at := slices.IndexFunc(problems, func(p *diagnose.Problem) bool { return p.Key == selected }); selected != "" && at >= count {
		shown[count-1] = problems[at]
	}
	for i, line := range ProblemLines(shown, width, w.Now) {
		lines = append(lines, page.BannerLine{Line: line, Key: shown[i].Key, Subject: new(problemSubject(shown[i]))})
	}
	return append(lines, page.BannerLine{})
}
