// Package header draws the top of the screen: the identity and the sources, the fleet's counts, and the views' tabs.
package header

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

// TabRow is the row of the screen that has the tabs.
const TabRow = 2

// Draw returns the header's lines, and the columns of each tab. The stack has the open pages, the last on top.
func Draw(c page.Console, stack []page.Page, width int, readOnly bool) ([]draw.Line, []draw.Region) {
	line, regions := tabs(c, stack, width)
	return []draw.Line{whoAndWhere(c.World(), width, readOnly), counts(c.World().Fleet, c.World().Now, width), line}, regions
}

func whoAndWhere(w page.World, width int, readOnly bool) draw.Line {
	left := draw.Text(themes.Badge, " fleettui ")
	if readOnly {
		left = left.Add(themes.Warning, " READ-ONLY")
	}
	if len(w.Fleet.Clusters) == 1 {
		left = left.Gap(1).Join(draw.Text(themes.Heading, w.Fleet.Clusters[0].Name).Elide(width / 5))
	}
	if w.Fleet.Identity != "" {
		left = left.Gap(1).Join(draw.Text(themes.Muted, w.Fleet.Identity).Elide(width / 4))
	}
	return draw.Spread(left, sourceStates(w, width-left.Width()-3), width-1)
}

// sourceStates names every source if there is room, else the troubled ones and a count of the rest.
func sourceStates(w page.World, width int) draw.Line {
	var all, troubled []draw.Line
	if w.Fleet.NoAzure {
		all = append(all, draw.Text(themes.Muted, "no Azure"))
	}
	brief := slices.Clone(all)
	live, oldest, needed := 0, w.Now, len(all)*10
	for _, source := range w.Fleet.Origins {
		var line draw.Line
		if needed-2 <= width || source.State != model.SourceLive || source.Azure { // else it is only counted
			line = icon.SourceState(source.Name, source.State, source.Updated, w.Now)
			all, needed = append(all, line), needed+line.Width()+2
		}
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
		brief = append(brief, icon.SourceState(model.Count(live, "cluster"), model.SourceLive, oldest, w.Now))
	}
	if len(troubled) > 1 {
		troubled = slices.Insert(troubled, 1, draw.Text(themes.Warning, fmt.Sprintf("+%d", len(troubled)-1)))[:2]
	}
	return draw.Row(width, 2, append(troubled, brief...)...)
}

func counts(f *page.Fleet, now time.Time, width int) draw.Line {
	var alarms []draw.Line
	if count := len(f.Problems); count > 0 && f.Syncing() {
		alarms = append(alarms, draw.Text(themes.Warning, fmt.Sprintf("! %d+%s problems", count, model.UnknownText)))
	} else if count > 0 {
		alarms = append(alarms, draw.Text(themes.Warning, "! "+model.Count(count, "problem")))
	}
	if f.ProvenOrphans > 0 {
		alarms = append(alarms, draw.Text(themes.Warning, model.Count(f.ProvenOrphans, "orphan")))
	}
	if f.UnjudgedOrphans > 0 {
		alarms = append(alarms, draw.Text(themes.Muted, fmt.Sprintf("%d not judged", f.UnjudgedOrphans)))
	}
	right := draw.Row(width/3, 2, alarms...)
	// Short of room, phases lose their words, the last first, before any loses its count.
	present := slices.DeleteFunc(slices.Clone(icon.Phases), func(l icon.Phase) bool { return f.Phases[l.Phase] == 0 })
	var left draw.Line
	for worded := len(present); worded >= 0 && (left == nil || left.Width()+right.Width()+3 > width); worded-- {
		left = draw.Text(themes.Heading, " "+machineCount(f))
		if !f.Cached.IsZero() {
			left = left.Add(themes.Warning, " cached "+model.Short(now.Sub(f.Cached))+" ago")
		}
		for i, symbol := range present {
			left = left.Gap(2).Join(symbol.With(fmt.Sprint(f.Phases[symbol.Phase], draw.When(i < worded, " "+symbol.Words))))
		}
	}
	return draw.Spread(left, right, width-1)
}

// machineCount says when there may be more machines than are in view.
func machineCount(f *page.Fleet) string {
	switch {
	case !f.MachinesMissing:
		return model.Count(f.MachineCount, "machine")
	case f.MachineCount == 0:
		return model.UnknownText + " machines"
	}
	return model.Count(f.MachineCount, "machine") + " +" + model.UnknownText
}

// tabs lists the views by their keys. A narrow screen drops the gaps, then the views that have other ways in.
func tabs(c page.Console, stack []page.Page, width int) (line draw.Line, regions []draw.Region) {
	gap := 2
	if width < draw.Roomy {
		gap = 1
	}
	var open *page.View
	for _, p := range stack {
		if list, ok := p.(*page.List); ok {
			open = list.View
		}
	}
	for _, v := range views.All {
		if v.Minor && width < draw.Roomy {
			continue
		}
		tab := c.Hint(v.Name)
		if v == open {
			tab = tab.As(themes.Badge)
		}
		from := line.Width() + gap
		if len(line) == 0 {
			from = gap - 1
		}
		if from+tab.Width() > width {
			break
		}
		line = line.Gap(from - line.Width()).Join(tab)
		regions = append(regions, draw.Region{Name: v.Name, From: from, To: line.Width()})
	}
	crumbs := make([]string, len(stack))
	for i, p := range stack {
		crumbs[i] = p.Name()
	}
	if trail := draw.Text(themes.Muted, strings.Join(crumbs, " › ")); len(crumbs) > 1 && width-line.Width() > 30 {
		return draw.Spread(line, trail.Elide(width-line.Width()-4), width-1), regions
	}
	return line, regions
}
