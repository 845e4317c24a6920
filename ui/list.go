package ui

import (
	"fmt"
	"maps"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// listPage shows the rows of a view. Its cursor and marks hold keys, not
// positions, so they stay on their rows as the rows move.
type listPage struct {
	view   *view
	layout layout
	scope  scope
	search filterState
	order  table.Order
	faults bool
	wide   bool

	sheet     *sheet
	cursor    int
	cursorKey string
	marks     map[string]bool
	anchor    string // the last row marked
	inSight   [2]int // the rows of the last frame, from and to
}

// layout sets a sheet's rows out as a table or as a map.
type layout interface {
	// arrange returns what, if anything, the layout adds to the making of a sheet off the UI loop.
	arrange() func(*sheet)
	draw(a *app, p *listPage, box *draw.Box, width, height int) []draw.Line
	move(p *listPage, m motion)
	// click reports whether the rows must be made again.
	click(p *listPage, x, y int) bool
}

func (a *app) newPage(name string, within scope) *listPage {
	p := &listPage{view: viewNamed(name), layout: &columnar{}, scope: within, marks: map[string]bool{}}
	if name == viewMap {
		p.layout = &grid{}
	}
	return p
}

// list is the open page, if it is a list that has its rows.
func (a *app) list() *listPage {
	if p, ok := a.page().(*listPage); ok && p.ready() {
		return p
	}
	return nil
}

func onList(do func(*app, *listPage) tea.Cmd) handler {
	return func(a *app, _ []string) tea.Cmd {
		if p := a.list(); p != nil {
			return do(a, p)
		}
		return a.warn("That works in a table or on the map.")
	}
}

func (p *listPage) name() string {
	if p.scope == (scope{}) {
		return p.view.name
	}
	return p.view.name + " " + p.scope.String()
}

func (p *listPage) ready() bool { return p.sheet != nil }

func (p *listPage) release() { p.sheet = nil }

func (p *listPage) filter() *filterState { return &p.search }

func (p *listPage) poll(*app) tea.Cmd { return nil }

func (p *listPage) load(a *app) func() func() {
	q := query{
		world: a.world, scope: p.scope, filter: p.search.text, typing: a.prompt != nil && a.prompt.kind == filterPrompt,
		order: p.order, faults: p.faults, wide: p.wide, width: a.width, extra: a.options.Columns,
	}
	build, arrange, marks := p.view.build, p.layout.arrange(), maps.Clone(p.marks)
	return func() func() {
		made := build(q)
		arrange(made)
		// What is left in this copy are the marks whose rows have gone.
		for i := 0; len(marks) > 0 && i < made.all.count(); i++ {
			delete(marks, made.all.key(i))
		}
		return func() {
			for gone := range marks {
				delete(p.marks, gone)
			}
			p.adopt(made, !q.typing && !q.fleet.syncing)
		}
	}
}

// adopt shows a new sheet. Until its rows have settled, a cursor that has no row stays on whichever is first.
func (p *listPage) adopt(made *sheet, settled bool) {
	sameQuestion := p.sheet == nil || p.sheet.question == made.question
	made.keepWidths(p.sheet)
	p.sheet, p.search.problem = made, made.problem
	switch at := p.find(p.cursorKey); {
	case at >= 0:
		p.cursor = at
	case p.cursorKey != "" && sameQuestion:
		p.place(p.cursor) // its row has gone, so it takes the next
	default:
		p.cursor, p.cursorKey = 0, ""
		if settled {
			p.pin()
		}
	}
}

// find looks outwards from the cursor, since rows seldom move far.
func (p *listPage) find(key string) int {
	rows := p.sheet.shown
	from := min(p.cursor, rows.count())
	for reach := 0; key != "" && reach <= rows.count(); reach++ {
		if at := from + reach; at < rows.count() && rows.key(at) == key {
			return at
		}
		if at := from - reach - 1; at >= 0 && rows.key(at) == key {
			return at
		}
	}
	return -1
}

func (p *listPage) place(row int) {
	if count := p.sheet.shown.count(); count > 0 {
		p.cursor = max(min(row, count-1), 0)
		p.cursorKey = p.sheet.shown.key(p.cursor)
	}
}

// pin ties the cursor to the row that it is on.
func (p *listPage) pin() { p.place(p.cursor) }

func (p *listPage) move(m motion) {
	if p.ready() {
		p.layout.move(p, m)
	}
}

func (p *listPage) current() (subject, bool) {
	if !p.ready() || p.cursor >= p.sheet.shown.count() {
		return subject{}, false
	}
	return p.sheet.shown.subject(p.cursor), true
}

func (p *listPage) hints() []string { return p.view.hints }

func (p *listPage) draw(a *app, width, height int) (draw.Box, []draw.Line) {
	box := draw.Box{Title: draw.Text(themes.Accent, p.view.title)}
	if p.scope != (scope{}) {
		box.Title = box.Title.Gap(1).Join(draw.Plain(p.scope.String()).Elide(width / 3))
	}
	if !p.ready() {
		return box, draw.Centered(width, height, lookActive.with("Loading…"))
	}
	shown, all := p.sheet.shown.count(), p.sheet.all.count()
	if shown == all {
		box.Title = box.Title.Add(themes.Muted, fmt.Sprintf(" [%d]", all))
	} else {
		box.Title = box.Title.Add(themes.Muted, fmt.Sprintf(" [%d of %d]", shown, all))
	}
	box.Title = box.Title.Join(p.search.label())
	if p.faults {
		box.Title = box.Title.Add(themes.Warning, " faults only")
	}
	if len(p.marks) > 0 {
		box.Hints = draw.Text(themes.Marked, fmt.Sprintf("◆ %d marked", len(p.marks)))
	}
	var above []draw.Line
	if p.view.banner != nil {
		above = p.view.banner(a, width, height-min(shown+2, height/2))
	}
	if shown == 0 {
		p.inSight = [2]int{}
		return box, append(above, draw.Centered(width, height-len(above), p.whyEmpty(a)...)...)
	}
	below := p.preview(a, width, height)
	room := height - len(above) - len(below)
	a.regions.viewOffset = len(above)
	rows := p.layout.draw(a, p, &box, width, room)
	if p.inSight[1]-p.inSight[0] < shown {
		box.Foot = draw.Text(themes.Muted, fmt.Sprintf("%d/%d", p.cursor+1, shown))
	}
	return box, slices.Concat(above, rows, make([]draw.Line, max(room-len(rows), 0)), below)
}

// preview spells out, under the rows, what the row under the cursor has no room for.
func (p *listPage) preview(a *app, width, height int) []draw.Line {
	rows := min(height/4, p.view.previewRows)
	if rows == 0 {
		return nil
	}
	row, _ := p.current()
	lines := make([]draw.Line, rows+1)
	lines[0] = draw.Rule(width)
	if p.view.previewTitle != nil {
		title := draw.Rule(1).Gap(1).Join(p.view.previewTitle(a, row)).Gap(1)
		lines[0] = title.Join(draw.Rule(max(width-title.Width(), 0)))
	}
	text := wrapAll(p.view.preview(a, row), width)
	if copy(lines[1:], text) < len(text) {
		lines[rows] = lines[rows].Cut(width-2).Add(themes.Muted, " …")
	}
	return lines
}
