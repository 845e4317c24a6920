package ui

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

func sourceKey(s model.Source) string { return s.Name() + " " + strings.Join(s.Subscriptions, ",") }

var sourceRows = rowSource[model.Source]{
	table: &table.Table[model.Source]{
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
	list: func(q query) []model.Source {
		sources := q.fleet.Sources
		if cluster := q.fleet.Cluster(q.scope.cluster); cluster != nil {
			sources = cluster.Sources
		}
		return slices.SortedStableFunc(slices.Values(sources), func(a, b model.Source) int {
			return slices.Index(sourceStates, b.State) - slices.Index(sourceStates, a.State)
		})
	},
	subject: func(s model.Source) subject { return subject{name: s.Name(), value: s} },
	faulty:  model.Source.Troubled,
	styled: map[string]func(model.Source, table.Cell) draw.Line{
		"state": func(s model.Source, cell table.Cell) draw.Line { return draw.Text(sourceRole(s.State), cell.Text) },
	},
}

func previewSource(a *app, row subject) []draw.Line {
	source, _ := row.value.(model.Source)
	lines := []draw.Line{sourceState(source.Name(), source.State, source.Updated, a.now)}
	if source.RetryAt.After(a.now) {
		lines[0] = lines[0].Add(themes.Busy, "  next try in "+model.Short(source.RetryAt.Sub(a.now)))
	}
	return append(lines, draw.Plain(source.Error))
}
