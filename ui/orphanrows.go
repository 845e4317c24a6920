package ui

import (
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

var orphanRows = rowSource[*model.Orphan]{
	table: table.Orphans,
	list: func(q query) []*model.Orphan {
		return slices.DeleteFunc(slices.Clone(q.fleet.Orphans), func(o *model.Orphan) bool { return !q.scope.holds(o.Cluster, q.scope.pool) })
	},
	subject: func(o *model.Orphan) subject {
		return subject{name: o.Name, id: o.ID, cluster: o.Cluster, orphan: o, value: o}
	},
	faulty: func(o *model.Orphan) bool { return o.Verdict == model.VerdictOrphan },
	styled: map[string]func(*model.Orphan, table.Cell) draw.Line{
		"verdict": func(o *model.Orphan, cell table.Cell) draw.Line { return verdictLooks[o.Verdict].with(cell.Text) },
	},
}

func previewOrphan(_ *app, row subject) []draw.Line {
	o := row.orphan
	lines := []draw.Line{verdictLooks[o.Verdict].with(string(o.Verdict)+": ").Add(themes.Text, o.Reason)}
	if o.Barred != "" {
		lines = append(lines, lookWarning.with(o.Barred))
	}
	return append(lines, draw.Text(themes.Muted, strings.Join(o.Evidence, "; ")))
}

func orphanLines(o *model.Orphan, w world, width int) []draw.Line {
	lines := []draw.Line{verdictLooks[o.Verdict].with(string(o.Verdict)+": ").Add(themes.Text, o.Reason)}
	if o.Barred != "" {
		lines = append(lines, lookWarning.with(o.Barred))
	}
	if o.Unproven {
		lines = append(lines, draw.Text(themes.Muted, "No sweep takes it by itself. If you know it to be a leak, mark it in the list and sweep."))
	}
	var evidence []draw.Line
	for _, text := range o.Evidence {
		evidence = append(evidence, draw.Plain("· "+text))
	}
	var facts factList
	facts.add("Kind", o.Kind.Noun())
	facts.add("Cluster", o.Cluster)
	facts.add("Made by", o.Maker)
	facts.add("Since", ago(o.Since, w.now))
	facts.add("Subnet", o.Subnet.Name())
	facts.add("Addresses", model.List(o.Addresses, 8))
	facts.add("ID", string(o.ID))
	return slices.Concat(lines, section("Evidence", evidence), section("Resource", facts.lines(width)))
}
