package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ui/actions"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

const historyLimit = 50

// navigation is the trail of open pages, which esc walks back, and the order
// in which pages were seen, which the history keys walk.
type navigation struct {
	stack   []page.Page
	history []page.Page
	at      int // in history
	last    page.Page
}

func (n *navigation) Page() page.Page { return n.stack[len(n.stack)-1] }

func (n *navigation) startAt(home page.Page) {
	*n = navigation{stack: []page.Page{home}, history: []page.Page{home}}
}

// chooseHome opens the machines of a lone cluster, else the fleet. Clusters arrive
// one by one, so it chooses again at each snapshot until the user presses a key.
func (a *app) chooseHome() {
	home := views.Fleet
	if len(a.fleet.Clusters) == 1 {
		home = views.Machines
	}
	if !a.touched && a.Page().Name() != home.Name {
		a.startAt(home.Open(page.Scope{}))
	}
}

// Open shows a page, or returns to the open page of that name.
func (a *app) Open(p page.Page) tea.Cmd {
	command := a.display(p)
	if a.history[a.at] != a.Page() {
		a.history = append(a.history[max(a.at+2-historyLimit, 0):a.at+1], a.Page())
		a.at = len(a.history) - 1
	}
	return command
}

// display is like Open, but leaves the history alone.
func (a *app) display(p page.Page) tea.Cmd {
	before := a.Page()
	if at := slices.IndexFunc(a.stack, func(open page.Page) bool { return open.Name() == p.Name() }); at >= 0 {
		a.stack = a.stack[:at+1]
		// A list keeps its cursor, filter and marks. A text of the same name may be about something else.
		if _, isText := p.(*page.Text); isText {
			a.stack[at] = p
		}
	} else {
		a.stack = append(a.stack, p)
	}
	if before != a.Page() {
		before.Release()
		a.last = before
	}
	a.panes.Focus = ""
	return tea.Batch(a.Reload(), a.poll())
}

// back undoes the nearest thing: a pane's focus, the filter, the marks, then the page.
func (a *app) back() tea.Cmd {
	list := page.AsList(a.Page())
	switch {
	case a.panes.Focus != "":
		a.panes.Focus = ""
	case a.Page().Filter().Text != "":
		return actions.SetFilter(a, "")
	case list != nil && list.Marked() > 0:
		list.Unmark()
	case len(a.stack) > 1:
		return a.Open(a.stack[len(a.stack)-2])
	default:
		return a.Tell("This is the first view. " + a.Key("quit") + " or :q quits.")
	}
	return nil
}

// travel moves through the history.
func (a *app) travel(by int) tea.Cmd {
	if to := a.at + by; to >= 0 && to < len(a.history) {
		a.at = to
		return a.display(a.history[to])
	}
	return nil
}

func (a *app) lastView() tea.Cmd {
	if a.last == nil {
		return nil
	}
	return a.Open(a.last)
}
