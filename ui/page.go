package ui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// page is what fills the main frame: a table, the map or a text.
type page interface {
	// name is the page's crumb in the header. The trail holds no two pages of one name.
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
	problem *diagnose.Problem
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

func (a *app) setFilter(text string) tea.Cmd {
	a.page().filter().text = text
	return a.reload()
}

func (f filterState) label() draw.Line {
	switch {
	case f.text == "":
		return nil
	case f.problem != nil:
		return draw.Text(themes.Danger, " /"+f.text+" ✗")
	}
	return draw.Text(themes.Marked, " /"+f.text)
}
