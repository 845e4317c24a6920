package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

const historyLimit = 50

// navigation is the trail of open pages, which esc walks back, and the order
// in which pages were seen, which the history keys walk.
type navigation struct {
	stack   []page
	history []page
	at      int // in history
	last    page
}

func (n *navigation) page() page { return n.stack[len(n.stack)-1] }

func (n *navigation) startAt(home page) {
	*n = navigation{stack: []page{home}, history: []page{home}}
}

// chooseHome follows the number of clusters, which sources reveal one by one, until the first key.
func (a *app) chooseHome() {
	home := viewOverview
	if len(a.fleet.Clusters) == 1 {
		home = viewMachines
	}
	if !a.touched && a.page().name() != home {
		a.startAt(a.newPage(home, scope{}))
	}
}

// open shows a page, or returns to the open page of that name.
func (a *app) open(p page) tea.Cmd {
	command := a.show(p)
	if a.history[a.at] != a.page() {
		a.history = append(a.history[max(a.at+2-historyLimit, 0):a.at+1], a.page())
		a.at = len(a.history) - 1
	}
	return command
}

// show is open without a place in the history.
func (a *app) show(p page) tea.Cmd {
	before := a.page()
	if at := slices.IndexFunc(a.stack, func(open page) bool { return open.name() == p.name() }); at >= 0 {
		a.stack = a.stack[:at+1]
		// A list keeps its cursor, filter and marks. A text of the same name may be about something else.
		if _, isText := p.(*textPage); isText {
			a.stack[at] = p
		}
	} else {
		a.stack = append(a.stack, p)
	}
	if before != a.page() {
		before.release()
		a.last = before
	}
	a.panes.focus = ""
	return tea.Batch(a.reload(), a.page().poll(a))
}

// back undoes the nearest thing: a pane's focus, the filter, the marks, then the page.
func (a *app) back() tea.Cmd {
	list := a.list()
	switch {
	case a.panes.focus != "":
		a.panes.focus = ""
	case a.page().filter().text != "":
		return a.setFilter("")
	case list != nil && len(list.marks) > 0:
		clear(list.marks)
	case len(a.stack) > 1:
		return a.open(a.stack[len(a.stack)-2])
	default:
		return a.tell("This is the first view. " + a.keymap.key("quit") + " or :q quits.")
	}
	return nil
}

// travel moves through the history.
func (a *app) travel(by int) tea.Cmd {
	if to := a.at + by; to >= 0 && to < len(a.history) {
		a.at = to
		return a.show(a.history[to])
	}
	return nil
}

func (a *app) lastView() tea.Cmd {
	if a.last == nil {
		return nil
	}
	return a.open(a.last)
}
