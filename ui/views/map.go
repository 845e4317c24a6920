package views

import (
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

// machineMap shows a cell for each machine.
var machineMap = &page.View{
	Name: "map", Key: "8", Help: "One cell for each machine",
	Title: "Map", Build: buildMap, Grid: true, Pods: page.PodsByMachine, Preview: previewMachine, PreviewRows: 1, Details: machineDetails,
	Hints: []string{"map-color", "map-group", "open", "filter", "mark", "upgrade", "drain", "replace", "create", "command"},
	Empty: "There is no machine here.",
}

// buildMap keeps the machines in the order of their names, so that a cell stays in its place as its colour changes.
func buildMap(q page.Query) *page.Sheet { return machineRows(q).Build(q) }

func previewMachine(_ page.Console, row page.Subject) []draw.Line {
	m := row.Machine
	load, known := page.Busiest(m)
	facts := draw.Listed(m.Image.Version(), draw.When(m.Zone != "", "zone "+m.Zone), draw.When(known, fmt.Sprintf("%s, %.0f%% requested", model.Count(m.Load.Pods, "pod"), 100*load)))
	return []draw.Line{draw.Text(themes.Heading, m.Name).Gap(2).Join(phaseCell(m, true)).Gap(2).Add(themes.Muted, facts)}
}
