package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

func (a *app) header() []draw.Line {
	a.regions.tabRow = 2
	return []draw.Line{a.whoAndWhere(), a.counts(), a.tabs()}
}

func (a *app) whoAndWhere() draw.Line {
	left := draw.Text(themes.Badge, " fleettui ")
	if a.options.ReadOnly {
		left = left.Add(themes.Warning, " READ-ONLY")
	}
	if len(a.fleet.Clusters) == 1 {
		left = left.Gap(1).Join(draw.Text(themes.Heading, a.fleet.Clusters[0].Name).Elide(a.width / 5))
	}
	if a.fleet.Identity != "" {
		left = left.Gap(1).Join(draw.Text(themes.Muted, a.fleet.Identity).Elide(a.width / 4))
	}
	return draw.Spread(left, a.sourceStates(a.width-left.Width()-3), a.width-1)
}

// sourceStates names every source if there is room, else the troubled ones and a count of the rest.
func (a *app) sourceStates(width int) draw.Line {
	var all, troubled []draw.Line
	if a.fleet.NoAzure {
		all = append(all, draw.Text(themes.Muted, "no Azure"))
	}
	brief := slices.Clone(all)
	live, oldest, needed := 0, a.now, len(all)*10
	for _, source := range a.fleet.Origins {
		line := icon.SourceState(source.Name, source.State, source.Updated, a.now)
		all, needed = append(all, line), needed+line.Width()+2
		switch {
		case source.State != model.SourceLive:
			troubled = append(troubled, line)
		case source.Azure:
			brief = append(brief, line)
		default:
			live++
			if source.Updated.Before(oldest) {
				oldest = source.Updated
			}
		}
	}
	if needed-2 <= width {
		return draw.Row(width, 2, all...)
	}
	if live > 0 {
		brief = append(brief, icon.SourceState(model.Count(live, "cluster"), model.SourceLive, oldest, a.now))
	}
	if len(troubled) > 1 {
		troubled = slices.Insert(troubled, 1, draw.Text(themes.Warning, fmt.Sprintf("+%d", len(troubled)-1)))[:2]
	}
	return draw.Row(width, 2, append(troubled, brief...)...)
}

func (a *app) counts() draw.Line {
	var alarms []draw.Line
	if count := len(a.fleet.Problems); count > 0 {
		alarms = append(alarms, draw.Text(themes.Warning, "! "+model.Count(count, "problem")))
	}
	if a.fleet.ProvenOrphans > 0 {
		alarms = append(alarms, draw.Text(themes.Warning, model.Count(a.fleet.ProvenOrphans, "orphan")))
	}
	right := draw.Row(a.width/3, 2, alarms...)
	// Short of room, phases lose their words, the last first, before any loses its count.
	present := slices.DeleteFunc(slices.Clone(icon.Phases), func(l icon.Phase) bool { return a.fleet.Phases[l.Phase] == 0 })
	var left draw.Line
	for worded := len(present); worded >= 0 && (left == nil || left.Width()+right.Width()+3 > a.width); worded-- {
		left = draw.Text(themes.Heading, " "+model.Count(a.fleet.MachineCount, "machine"))
		for i, symbol := range present {
			left = left.Gap(2).Join(symbol.With(fmt.Sprint(a.fleet.Phases[symbol.Phase], draw.When(i < worded, " "+symbol.Words))))
		}
	}
	return draw.Spread(left, right, a.width-1)
}

// tabs lists the views by their keys. A narrow screen drops the gaps, then the views that have other ways in.
func (a *app) tabs() draw.Line {
	gap := 2
	if a.width < draw.Roomy {
		gap = 1
	}
	var open *page.View
	for _, p := range a.stack {
		if list, ok := p.(*page.List); ok {
			open = list.View
		}
	}
	var line draw.Line
	for _, v := range views.All {
		if v.Minor && a.width < draw.Roomy {
			continue
		}
		tab := a.Hint(v.Name)
		if v == open {
			tab = tab.As(themes.Badge)
		}
		from := line.Width() + gap
		if len(line) == 0 {
			from = gap - 1
		}
		if from+tab.Width() > a.width {
			break
		}
		line = line.Gap(from - line.Width()).Join(tab)
		a.regions.tabs = append(a.regions.tabs, draw.Region{Name: v.Name, From: from, To: line.Width()})
	}
	crumbs := make([]string, len(a.stack))
	for i, p := range a.stack {
		crumbs[i] = p.Name()
	}
	if trail := draw.Text(themes.Muted, strings.Join(crumbs, " › ")); len(crumbs) > 1 && a.width-line.Width() > 30 {
		return draw.Spread(line, trail.Elide(a.width-line.Width()-4), a.width-1)
	}
	return line
}
