package views

import (
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// orphans lists the resources that belong to no machine.
var orphans = &page.View{
	Name: "orphans", Aliases: []string{"orphan", "nics"}, Key: "5", Help: "What belongs to no machine",
	Title: "Orphans", Build: orphanRows.Build, Preview: previewOrphan, PreviewRows: 3, NeedsAzure: true, Details: newOrphanPage,
	Hints: []string{"sweep", "mark", "mark-all", "open", "filter", "save", "copy-id", "capacity", "command"},
	Empty: "No orphan has been found. The search repeats as the fleet changes.",
}

var orphanRows = page.RowSource[*model.Orphan]{
	Table: table.Orphans,
	List: func(q page.Query) []*model.Orphan {
		return slices.DeleteFunc(slices.Clone(q.Fleet.Orphans), func(o *model.Orphan) bool { return !q.Scope.Holds(o.Cluster, q.Scope.Pool) })
	},
	Subject: func(o *model.Orphan) page.Subject {
		return page.Subject{Name: o.Name, ID: o.ID, Cluster: o.Cluster, Orphan: o, Value: o}
	},
	Faulty: func(o *model.Orphan) bool { return o.Verdict == model.VerdictOrphan },
	Styled: map[string]func(*model.Orphan, table.Cell) draw.Line{
		"verdict": func(o *model.Orphan, cell table.Cell) draw.Line { return icon.Verdicts[o.Verdict].With(cell.Text) },
	},
}

func verdictLines(o *model.Orphan) []draw.Line {
	lines := []draw.Line{icon.Verdicts[o.Verdict].With(string(o.Verdict)+": ").Add(themes.Text, o.Reason)}
	if o.Barred != "" {
		lines = append(lines, icon.Warning.With(o.Barred))
	}
	return lines
}

func previewOrphan(_ page.Console, row page.Subject) []draw.Line {
	return append(verdictLines(row.Orphan), draw.Text(themes.Muted, strings.Join(row.Orphan.Evidence, "; ")))
}

func newOrphanPage(row page.Subject) page.Page {
	build := func(w page.World, width int) []draw.Line { return orphanLines(row.Orphan, w, width) }
	return page.NewText("orphan "+row.Name, row, build, "sweep", "yaml", "copy-id", "copy-link")
}

func orphanLines(o *model.Orphan, w page.World, width int) []draw.Line {
	lines := verdictLines(o)
	if o.Unproven {
		lines = append(lines, draw.Text(themes.Muted, "No sweep takes it by itself. If you know it to be a leak, mark it in the list and sweep."))
	}
	var evidence []draw.Line
	for _, text := range o.Evidence {
		evidence = append(evidence, draw.Plain("· "+text))
	}
	var facts draw.Facts
	facts.Add("Kind", o.Kind.Noun())
	facts.Add("Cluster", o.Cluster)
	facts.Add("Made by", o.Maker)
	facts.Add("Since", draw.Ago(o.Since, w.Now))
	facts.Add("Cost", costFact(o.Cost.String(), "a month", w.Fleet.Prices)...)
	facts.Add("Subnet", o.Subnet.Name())
	facts.Add("Addresses", model.List(o.Addresses, 8))
	facts.Add("ID", string(o.ID))
	return slices.Concat(lines, draw.Section("Evidence", evidence), draw.Section("Resource", facts.Lines(width)))
}
