package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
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
	for _, source := range a.fleet.origins {
		line := sourceState(source.name, source.state, source.updated, a.now)
		all, needed = append(all, line), needed+line.Width()+2
		switch {
		case source.state != model.SourceLive:
			troubled = append(troubled, line)
		case source.azure:
			brief = append(brief, line)
		default:
			live++
			if source.updated.Before(oldest) {
				oldest = source.updated
			}
		}
	}
	if needed-2 <= width {
		return draw.Row(width, 2, all...)
	}
	if live > 0 {
		brief = append(brief, sourceState(model.Count(live, "cluster"), model.SourceLive, oldest, a.now))
	}
	if len(troubled) > 1 {
		troubled = slices.Insert(troubled, 1, draw.Text(themes.Warning, fmt.Sprintf("+%d", len(troubled)-1)))[:2]
	}
	return draw.Row(width, 2, append(troubled, brief...)...)
}

func sourceState(name string, state model.SourceState, updated, now time.Time) draw.Line {
	line := draw.Plain(name).Elide(24).Gap(1).Add(sourceRole(state), string(state))
	if !updated.IsZero() {
		line = line.Add(themes.Muted, " "+model.Short(now.Sub(updated)))
	}
	return line
}

func (a *app) counts() draw.Line {
	var alarms []draw.Line
	if count := len(a.fleet.problems); count > 0 {
		alarms = append(alarms, draw.Text(themes.Warning, "! "+model.Count(count, "problem")))
	}
	if a.fleet.orphans > 0 {
		alarms = append(alarms, draw.Text(themes.Warning, model.Count(a.fleet.orphans, "orphan")))
	}
	right := draw.Row(a.width/3, 2, alarms...)
	// Short of room, phases lose their words, the last first, before any loses its count.
	present := slices.DeleteFunc(slices.Clone(phaseLooks), func(l phaseLook) bool { return a.fleet.phases[l.phase] == 0 })
	var left draw.Line
	for worded := len(present); worded >= 0 && (left == nil || left.Width()+right.Width()+3 > a.width); worded-- {
		left = draw.Text(themes.Heading, " "+model.Count(a.fleet.machines, "machine"))
		for i, look := range present {
			left = left.Gap(2).Join(look.with(fmt.Sprint(a.fleet.phases[look.phase], when(i < worded, " "+look.words))))
		}
	}
	return draw.Spread(left, right, a.width-1)
}

// tabs lists the views by their keys. A narrow screen drops the gaps, then the views that have other ways in.
func (a *app) tabs() draw.Line {
	names := []string{viewOverview, viewProblems, viewPools, viewMachines, viewOrphans, viewImages, viewCapacity, viewMap, viewSources, viewJobs}
	gap := 2
	if a.width < roomy {
		gap, names = 1, slices.DeleteFunc(names, func(name string) bool { return name == viewSources })
	}
	open := ""
	for _, p := range a.stack {
		if list, ok := p.(*listPage); ok {
			open = list.view.name
		}
	}
	var line draw.Line
	for _, name := range names {
		tab := a.keymap.hint(name)
		if name == open {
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
		a.regions.tabs = append(a.regions.tabs, region{name, from, line.Width()})
	}
	crumbs := make([]string, len(a.stack))
	for i, p := range a.stack {
		crumbs[i] = p.name()
	}
	if trail := draw.Text(themes.Muted, strings.Join(crumbs, " › ")); len(crumbs) > 1 && a.width-line.Width() > 30 {
		return draw.Spread(line, trail.Elide(a.width-line.Width()-4), a.width-1)
	}
	return line
}
