package icon

import (
	"maps"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// Loads has an icon for each step of a machine's requests, from the least.
var Loads = []Icon{{"▁", themes.Muted}, {"▃", themes.Good}, {"▅", themes.Warning}, {"▇", themes.Danger}}

// LoadSteps are the shares at which the next of Loads takes over.
var LoadSteps = []float64{0.25, 0.75, 0.9}

// LoadLegend explains Loads.
func LoadLegend() []draw.Line {
	return []draw.Line{Loads[0].Means("to 25%"), Loads[1].Means("to 75%"), Loads[2].Means("to 90%"), Loads[3].Means("over 90% requested"), Unknown.Means("unknown")}
}

// MachineLegend explains the glyphs that can follow a machine's phase.
func MachineLegend() []draw.Line {
	return []draw.Line{Outdated.Means("out of date"), Warning.Means("runs, but has a problem")}
}

// SeverityLegend explains Severities.
func SeverityLegend() (parts []draw.Line) {
	for severity, symbol := range Severities {
		parts = append(parts, symbol.Means(diagnose.Severity(severity).String()))
	}
	return parts
}

// Legend is the glyphs of one subject, each with its meaning.
type Legend struct {
	Subject string
	Glyphs  []draw.Line
}

// Legends explains every glyph. It is made from the tables that the views draw from, so it cannot miss a state.
func Legends() []Legend {
	phases := model.Map(Phases, func(p Phase) draw.Line { return p.Means(p.Words) })
	return []Legend{
		{"Machines", slices.Concat(phases, []draw.Line{Held.Means("cordoned")}, MachineLegend())},
		{"Problems", SeverityLegend()},
		{"Orphans", meanings(Verdicts)},
		{"Jobs", meanings(Jobs)},
		{"A job's steps", meanings(Steps)},
		{"The map's load", LoadLegend()},
		{"Tables", []draw.Line{
			Icon{">", themes.Accent}.Means("the cursor"), Icon{"◆", themes.Marked}.Means("marked"), Icon{"↑↓", themes.Accent}.Means("sorted by"),
			Icon{"█░", themes.Good}.Means("share used"), Icon{"-", themes.Muted}.Means("none"), Unknown.Means("could not be read"),
			Icon{"3+?", themes.Muted}.Means("at least 3"), Icon{"…", themes.Muted}.Means("there is more"),
		}},
	}
}

func meanings[State ~string](icons map[State]Icon) []draw.Line {
	return model.Map(slices.Sorted(maps.Keys(icons)), func(state State) draw.Line { return icons[state].Means(string(state)) })
}
