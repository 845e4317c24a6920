package ui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ui/draw"
)

// regions remembers where the last frame put things, for the mouse.
type regions struct {
	tabs     []region // columns
	tabRow   int
	view     region   // rows
	paneRows []region // rows
	// viewOffset is the number of rows that a banner takes from the view.
	viewOffset int
}

type region struct {
	name     string
	from, to int
}

func (r region) holds(at int) bool { return at >= r.from && at < r.to }

func (a *app) click(mouse tea.Mouse) tea.Cmd {
	if mouse.Button != tea.MouseLeft {
		return nil
	}
	for _, tab := range a.regions.tabs {
		if mouse.Y == a.regions.tabRow && tab.holds(mouse.X) {
			return a.openView(tab.name, nil)
		}
	}
	for _, pane := range a.regions.paneRows {
		if pane.holds(mouse.Y) {
			a.panes.focus = pane.name
		}
	}
	if list := a.list(); list != nil && a.regions.view.holds(mouse.Y) {
		a.panes.focus = ""
		if list.layout.click(list, mouse.X-draw.BoxMargin/2, mouse.Y-a.regions.view.from-a.regions.viewOffset) {
			return a.reload()
		}
	}
	return nil
}

func wheelMotion(msg tea.MouseWheelMsg) motion {
	switch msg.Button {
	case tea.MouseWheelUp:
		return wheelUp
	case tea.MouseWheelDown:
		return wheelDown
	}
	return stay
}
