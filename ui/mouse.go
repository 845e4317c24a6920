package ui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ui/actions"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/header"
	"github.com/fleettui/fleettui/ui/page"
)

// regions remembers where the last frame put things, for the mouse.
type regions struct {
	tabs     [][]draw.Region // columns, for each row of tabs
	view     draw.Region     // rows
	paneRows []draw.Region   // rows
}

func (a *app) click(mouse tea.Mouse) tea.Cmd {
	if mouse.Button != tea.MouseLeft {
		return nil
	}
	for row, tabs := range a.regions.tabs {
		for _, tab := range tabs {
			if mouse.Y == header.TabRow+row && tab.Holds(mouse.X) {
				a.forgetError()
				return actions.Perform(a, tab.Name)
			}
		}
	}
	for _, pane := range a.regions.paneRows {
		if pane.Holds(mouse.Y) {
			a.panes.Focus = pane.Name
		}
	}
	if list := page.AsList(a.Page()); list != nil && a.regions.view.Holds(mouse.Y) {
		a.panes.Focus = ""
		if list.Click(mouse.X-draw.BoxMargin/2, mouse.Y-a.regions.view.From) {
			return a.Reload()
		}
	}
	return nil
}
