package header

import (
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

// tabs lists every view by its key, on as many rows as that takes. The trail of open pages follows if there is room.
func tabs(c page.Console, stack []page.Page, width int) (lines []draw.Line, regions [][]draw.Region) {
	const gap = 2
	var open *page.View
	for _, p := range stack {
		if list, ok := p.(*page.List); ok {
			open = list.View
		}
	}
	row := -1
	for _, v := range views.All {
		tab := c.Hint(v.Name)
		if open != nil && open.Name == v.Name { // a view that is read on demand replaces itself with a copy
			tab = tab.As(themes.Badge)
		}
		if row < 0 || lines[row].Width()+gap+tab.Width() > width {
			row, lines, regions = row+1, append(lines, draw.Plain(" ")), append(regions, nil)
		} else {
			lines[row] = lines[row].Gap(gap)
		}
		regions[row] = append(regions[row], draw.Region{Name: v.Name, From: lines[row].Width(), To: lines[row].Width() + tab.Width()})
		lines[row] = lines[row].Join(tab)
	}
	if room := width - lines[row].Width(); len(stack) > 1 && room > 30 {
		trail := draw.Text(themes.Muted, strings.Join(model.Map(stack, page.Page.Name), " › "))
		lines[row] = draw.Spread(lines[row], trail.Elide(room-4), width-1)
	}
	return lines, regions
}
