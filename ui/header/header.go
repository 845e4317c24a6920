// Package header draws the top of the screen: the identity and the sources, the fleet's counts, and the views' tabs.
package header

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// TabRow is the first row of the screen that has tabs.
const TabRow = 2

// Draw returns the header's lines, and for each row of tabs the columns of each. The stack has the open pages, the last on top.
func Draw(c page.Console, stack []page.Page, width int, readOnly bool) ([]draw.Line, [][]draw.Region) {
	lines, regions := tabs(c, stack, width)
	return append([]draw.Line{whoAndWhere(c.World(), width, readOnly), counts(c.World().Fleet, c.World().Now, width)}, lines...), regions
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
		troubled = slices.Insert(troubled, 1, draw.Text(themes.Warning, fmt.Sprintf("+%d not live", len(troubled)-1)))[:2]
	}
	return draw.Row(width, 2, append(troubled, brief...)...)
}

// counts never shows a glyph without its words. Short of room it leaves out the running machines,
// which are the rest, then the orphans, which are among the problems, and then the last phases.
func counts(f *page.Fleet, now time.Time, width int) draw.Line {
	total := draw.Text(themes.Heading, " "+machineCount(f))
	if !f.Cached.IsZero() {
		total = total.Add(themes.Warning, " cached "+model.Short(now.Sub(f.Cached))+" ago")
	}
	parts, alarms, room := []draw.Line{total}, alarms(f), width-3
	for _, symbol := range icon.Phases {
		if count := f.Phases[symbol.Phase]; count > 0 {
			parts = append(parts, symbol.With(fmt.Sprint(count, " ", symbol.Words)))
		}
	}
	if all := draw.Row(math.MaxInt, 2, slices.Concat(parts, alarms)...); all.Width() >= width && f.Phases[model.PhaseRunning] > 0 {
		parts = slices.Delete(parts, 1, 2)
	}
	kept := 0
	if len(alarms) > 0 {
		kept = alarms[0].Width() + 2*min(len(alarms)-1, 1)
	}
	left := draw.Row(room-kept, 2, parts...)
	return draw.Spread(left, draw.Row(room-left.Width(), 2, alarms...), width-1)
}

func alarms(f *page.Fleet) (alarms []draw.Line) {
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
	return alarms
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
