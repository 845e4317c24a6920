package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ui/draw"
)

// page is what fills the main frame: a table, the map or a text.
type page interface {
	// name is the page's crumb in the header. Two pages of one name are the same place.
	name() string
	// load captures what the page needs. The work that it returns runs off the UI
	// loop, and what that returns runs on it.
	load(*app) (work func() (apply func()))
	// poll is called when the page opens and at each tick.
	poll(*app) tea.Cmd
	ready() bool
	// release drops the content, so that a hidden page pins no old snapshot.
	release()
	draw(a *app, width, height int) (draw.Box, []draw.Line)
	// hints names the actions for the footer, the most useful first.
	hints() []string
	move(motion)
	// current is the row under the cursor, or what a text is about.
	current() (subject, bool)
	filter() *filterState
	podsInView(*fleet) []string
}

// filterState is the filter of a page.
type filterState struct {
	text    string
	problem error
}

// subject is what a row or a page is about, and so what a key acts on.
type subject struct {
	name    string
	id      model.ID
	cluster string
	pool    *model.Pool
	machine *model.Machine
	orphan  *model.Orphan
	problem *model.Problem
	job     *jobRow
	// value is what its YAML shows.
	value any
}

// scope narrows a view to a cluster, or to one of its pools.
type scope struct{ cluster, pool string }

func (s scope) String() string {
	if s.pool == "" {
		return s.cluster
	}
	return s.cluster + "/" + s.pool
}

func (s scope) holds(cluster, pool string) bool {
	return (s.cluster == "" || s.cluster == cluster) && (s.pool == "" || s.pool == pool)
}

type motion int

const (
	stay motion = iota
	lineUp
	lineDown
	stepLeft
	stepRight
	wheelUp
	wheelDown
	pageUp
	pageDown
	toTop
	toBottom
)

// from is where a vertical motion leads among count rows, of which a screen shows height.
func (m motion) from(row, count, height int) int {
	const wheel = 3
	row += map[motion]int{
		lineUp: -1, lineDown: 1, wheelUp: -wheel, wheelDown: wheel, pageUp: -height, pageDown: height, toTop: -count, toBottom: count,
	}[m]
	return max(min(row, count-1), 0)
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

func (a *app) show(p page) tea.Cmd {
	before := a.page()
	if at := slices.IndexFunc(a.stack, func(open page) bool { return open.name() == p.name() }); at >= 0 {
		a.stack = a.stack[:at+1]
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

func (a *app) setFilter(text string) tea.Cmd {
	a.page().filter().text = text
	return a.reload()
}
