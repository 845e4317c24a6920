package ui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

var problemRows = rowSource[*diagnose.Problem]{
	table: table.Problems,
	list: func(q query) []*diagnose.Problem {
		return slices.DeleteFunc(slices.Clone(q.fleet.problems), func(p *diagnose.Problem) bool { return !q.scope.holds(p.Cluster, p.Pool) })
	},
	subject: func(p *diagnose.Problem) subject {
		about := subject{name: p.Subject, cluster: p.Cluster, problem: p, value: p}
		if len(p.Machines) == 1 {
			about.id = p.Machines[0].ID
		}
		return about
	},
	faulty: func(p *diagnose.Problem) bool { return p.Severity != diagnose.Notice },
	styled: map[string]func(*diagnose.Problem, table.Cell) draw.Line{
		"name": func(p *diagnose.Problem, cell table.Cell) draw.Line {
			return severityLooks[p.Severity].alone().Add(themes.Text, " "+cell.Text)
		},
	},
}

// problemBanner puts the worst problems above the clusters.
func problemBanner(a *app, width, room int) []draw.Line {
	problems := a.fleet.problems
	count := min(len(problems), room-2, 12)
	if count <= 0 {
		return nil
	}
	rows := make([][]draw.Line, count)
	for i, p := range problems[:count] {
		cluster := severityLooks[p.Severity].alone().Gap(1).Join(draw.Text(themes.Muted, p.Cluster).Elide(width / 6))
		rows[i] = []draw.Line{cluster, draw.Plain(p.Subject).Elide(width / 4), draw.Plain(p.What)}
	}
	all := draw.Hint(a.keymap.key(viewProblems), cmp.Or(when(len(problems) > count, fmt.Sprintf("shows all %d, with remedies", len(problems))), "shows the remedies"))
	return slices.Concat([]draw.Line{draw.Text(themes.Heading, "PROBLEMS").Gap(2).Join(all)}, draw.Columns(rows), []draw.Line{nil})
}

func previewProblem(_ *app, row subject) []draw.Line {
	p := row.problem
	return []draw.Line{draw.Text(themes.Muted, p.Subject+": ").Add(themes.Text, p.What)}
}

func remedyHint(a *app, row subject) draw.Line {
	return draw.Text(themes.Key, a.keymap.key("fix")).Add(themes.Heading, " "+row.problem.Remedy.Text)
}
