package ui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ui/draw"
)

// regions remembers where the last frame put things, for the mouse.
type regions struct {
	tabs     []draw.Region // columns
	tabRow   int
	view     draw.Region   // rows
	paneRows []draw.Region // rows
}

func (a *app) click(mouse tea.Mouse) tea.Cmd {
	if mouse.Button != tea.MouseLeft {
		return nil
	}
	for _, tab := range a.regions.tabs {
		if mouse.Y == a.regions.tabRow && tab.Holds(mouse.X) {
			return a.perform(a.keymap.byName[tab.Name], nil)
		}
	}
	for _, pane := range a.regions.paneRows {
		if pane.Holds(mouse.Y) {
			a.panes.Focus = pane.Name
		}
	}
	if list := a.list(); list != nil && a.regions.view.Holds(mouse.Y) {
		a.panes.Focus = ""
		if list.Click(mouse.X-draw.BoxMargin/2, mouse.Y-a.regions.view.From) {
			return a.Reload()
		}
	}
	return nil
}
