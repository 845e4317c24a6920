package views

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// sources lists the state of each feed from Azure and from each cluster.
var sources = &page.View{
	Name: "sources", Aliases: []string{"src"}, Key: "9", Help: "Each source's state and age, failed first",
	Title: "Sources", Build: sourceRows.Build, Preview: previewSource, PreviewRows: 3,
	Hints: []string{"refresh", "open", "faults", "filter", "command"},
	Empty: "No source has reported yet.",
}

func sourceKey(s model.Source) string { return s.Name() + " " + strings.Join(s.Subscriptions, ",") }

var sourceRows = page.RowSource[model.Source]{
	Table: &table.Table[model.Source]{
		Name: "sources",
		Key:  sourceKey,
		Item: func(s model.Source) any {
			return map[string]string{"name": s.Name(), "state": string(s.State), "error": s.Error}
		},
		Columns: []table.Column[model.Source]{
			{Name: "name", Text: model.Source.Name},
			{Name: "state", Text: func(s model.Source) string { return string(s.State) }},
			{Name: "age", Time: func(s model.Source) time.Time { return s.Updated }},
			{Name: "retry", Priority: 1, Time: func(s model.Source) time.Time { return s.RetryAt }},
			{Name: "subscriptions", Priority: 2, Text: func(s model.Source) string { return model.List(s.Subscriptions, 1) }},
			{Name: "error", Text: func(s model.Source) string { return s.Error }},
		},
	},
	List: func(q page.Query) []model.Source {
		sources := slices.Concat(q.Fleet.Sources, q.Fleet.Details)
		if cluster := q.Fleet.Cluster(q.Scope.Cluster); cluster != nil {
			sources = cluster.Sources
		}
		return slices.SortedStableFunc(slices.Values(sources), func(a, b model.Source) int {
			return slices.Index(page.SourceRanks, b.State) - slices.Index(page.SourceRanks, a.State)
		})
	},
	Subject: func(s model.Source) page.Subject { return page.Subject{Name: s.Name(), Value: s} },
	Faulty:  model.Source.Troubled,
	Styled: map[string]func(model.Source, table.Cell) draw.Line{
		"name": func(s model.Source, cell table.Cell) draw.Line {
			return draw.Plain(cell.Text).Add(themes.Muted, draw.When(s.Feed == model.FeedBudgets, " (PDBs)"))
		},
		"state": func(s model.Source, cell table.Cell) draw.Line { return draw.Text(icon.SourceRole(s.State), cell.Text) },
	},
}

func previewSource(c page.Console, row page.Subject) []draw.Line {
	source, _ := row.Value.(model.Source)
	lines := []draw.Line{draw.Plain(source.Name()).Join(icon.SourceState("", source.State, source.Updated, c.World().Now))}
	if source.RetryAt.After(c.World().Now) {
		lines[0] = lines[0].Add(themes.Busy, "  next try in "+model.Short(source.RetryAt.Sub(c.World().Now)))
	}
	return append(lines, draw.Plain(draw.Brief(cmp.Or(source.Error, source.Note))))
}
