package ui

import (
	"fmt"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/actions"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/header"
)

// leastView is the height under which a view is not worth showing beside a dialog.
const leastView = 5

func (a *app) tooSmall() bool { return a.width < draw.MinWidth || a.height < draw.MinHeight }

func (a *app) innerWidth() int { return max(a.width, draw.MinWidth) - draw.BoxMargin }

// compose lays the screen out: header, view, dialog or panes, notice, footer.
func (a *app) compose() []draw.Line {
	if a.tooSmall() {
		return draw.Centered(a.width, a.height,
			draw.Text(themes.Warning, fmt.Sprintf("The terminal is %dx%d.", a.width, a.height)),
			draw.Plain(fmt.Sprintf("fleettui needs %dx%d: enlarge the window, or press ctrl+c to quit.", draw.MinWidth, draw.MinHeight)))
	}
	lines, tabs := header.Draw(a, a.stack, a.width, a.options.ReadOnly)
	a.regions = regions{tabs: tabs}
	bottom := a.bottom()
	room := a.height - len(lines) - len(bottom)
	var below []draw.Line
	if a.dialog != nil {
		height := a.dialog.Height(a.innerWidth()) + 2
		if room-height < leastView {
			// It covers the view, and so takes the rows of the tabs too.
			room, lines, a.regions.tabs = room+len(tabs), lines[:header.TabRow], nil
			height = room
		}
		box, content := a.dialog.Draw(a.now, a.innerWidth(), height-2)
		box.Focused = true
		below = box.Around(content, a.width, height)
	}
	var jobPanes []draw.Line
	jobPanes, a.regions.paneRows = a.panes.Draw(a, a.width, min(room/2, room-len(below)-2*leastView), a.jobOnPage(), a.dialog == nil)
	if height := room - len(below) - len(jobPanes); height > 0 {
		box, content := a.Page().Draw(a, a.innerWidth(), height-2, a.panes.Focus == "")
		box.Focused = a.dialog == nil && a.panes.Focus == ""
		a.regions.view = draw.Region{From: len(lines) + 1, To: len(lines) + height - 1}
		a.pageBox = box.Redraw(a.pageBox, content, a.width, height)
		lines = append(lines, a.pageBox...)
	}
	for i := range a.regions.paneRows {
		a.regions.paneRows[i].From += len(lines)
		a.regions.paneRows[i].To += len(lines)
	}
	return append(append(append(lines, jobPanes...), below...), bottom...)
}

func (a *app) bottom() []draw.Line {
	if a.prompt != nil && a.dialog == nil {
		return a.prompt.lines(a)
	}
	var lines []draw.Line
	if a.showing(a.now) {
		lines = draw.Excerpt([]draw.Line{draw.Plain(" ").Join(a.text)}, a.width-1, noticeRows, nil)
	}
	return append(lines, draw.Plain(" ").Join(a.footer(a.width-2)))
}

func (a *app) footer(width int) draw.Line {
	if a.dialog != nil {
		return draw.Row(width, 2, a.dialog.Hints()...)
	}
	help := a.Hint("help")
	return draw.Spread(draw.Row(width-help.Width()-2, 2, actions.PageHints(a)...), help, width)
}
