package page

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
)

// List shows the rows of a view. Its cursor and marks hold keys, not
// positions, so they stay on their rows as the rows move.
type List struct {
	View   *View
	layout layout
	Scope  Scope
	search Filter
	order  table.Order
	Faults bool
	wide   bool

	sheet     *Sheet
	cursor    int
	cursorKey string
	marks     map[string]bool
	marked    []string // the keys that were marked one by one or as a range, in that order
	anchor    string   // the last row marked
	visible   [2]int   // the rows of the last frame, from and to
	banner    banner
	preview   preview
	poll      func(World) Work
}

// layout sets a sheet's rows out as a table or as a map.
type layout interface {
	// arrange returns the layout's share of making the sheet after before, which may be nil. It runs off the UI loop.
	arrange(before *Sheet) func(*Sheet)
	draw(f *Fleet, p *List, box *draw.Box, width, height int, focused bool) []draw.Line
	// cutOff is what the width leaves out: the cells of the cursor's row to spell out, and a count of columns.
	cutOff(p *List, width int) (cells []int, columns int)
	move(p *List, m draw.Motion)
	// click reports whether the rows must be made again.
	click(p *List, x, y int) bool
}

// AsList is the page if it is a list that has its rows, else nil.
func AsList(open Page) *List {
	if p, ok := open.(*List); ok && p.Ready() {
		return p
	}
	return nil
}

func (p *List) Name() string {
	if p.Scope == (Scope{}) {
		return p.View.Name
	}
	return p.View.Name + " " + p.Scope.String()
}

func (p *List) Ready() bool { return p.sheet != nil }

// Len is the number of rows that pass the filter.
func (p *List) Len() int { return p.sheet.shown.count() }

// Encoder writes those rows as they are now. It may be called off the UI loop.
func (p *List) Encoder() Encoder { return p.sheet.encode }

func (p *List) Release() { p.sheet = nil }

func (p *List) Filter() *Filter { return &p.search }

func (p *List) Poll(w World) Work {
	if p.poll == nil {
		return nil
	}
	return p.poll(w)
}

func (p *List) Load(q Query) Work {
	q.Scope, q.filter, q.order, q.faults, q.wide = p.Scope, p.search.Text, p.order, p.Faults, p.wide
	build, arrange, marks := p.View.Build, p.layout.arrange(p.sheet), maps.Clone(p.marks)
	return func(context.Context) func() {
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
			p.setSheet(made, !q.Typing && !q.Fleet.syncing)
		}
	}
}

// setSheet shows a new sheet. While rows still arrive or a filter is being typed, a cursor
// that the user has not moved stays on the first row, whichever that is.
func (p *List) setSheet(made *Sheet, settled bool) {
	sameQuery := p.sheet == nil || p.sheet.queryKey == made.queryKey
	made.keepWidths(p.sheet)
	p.sheet, p.search.Err = made, made.filterErr
	switch at := p.find(p.cursorKey); {
	case at >= 0:
		p.cursor = at
	case p.cursorKey != "" && sameQuery:
		p.moveTo(p.cursor) // its row has gone, so it takes the next
	default:
		p.cursor, p.cursorKey = 0, ""
		if settled {
			p.Pin()
		}
	}
}

// find looks outwards from the cursor, since rows seldom move far.
func (p *List) find(key string) int {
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

func (p *List) moveTo(row int) {
	if count := p.sheet.shown.count(); count > 0 {
		p.cursor = max(min(row, count-1), 0)
		p.cursorKey = p.sheet.shown.key(p.cursor)
	}
}

// Pin ties the cursor to the row that it is on.
func (p *List) Pin() { p.moveTo(p.cursor) }

func (p *List) Move(m draw.Motion) {
	if p.Ready() && !p.banner.move(m, p.cursor == 0) {
		p.layout.move(p, m)
	}
}

// Click takes a position within the frame, and reports whether the rows must be made again.
func (p *List) Click(x, y int) bool {
	return !p.banner.click(y) && p.layout.click(p, x, y-len(p.banner.lines))
}

func (p *List) Current() (Subject, bool) {
	if at := p.banner.cursor(); at >= 0 {
		return *p.banner.lines[at].Subject, true
	}
	if !p.Ready() || p.cursor >= p.sheet.shown.count() {
		return Subject{}, false
	}
	return p.sheet.shown.subject(p.cursor), true
}

func (p *List) Hints() []string {
	if p.banner.cursor() >= 0 {
		return p.View.BannerHints
	}
	return p.View.Hints
}

func (p *List) Draw(c Console, width, height int, focused bool) (draw.Box, []draw.Line) {
	box := draw.Box{Title: p.title(width)}
	if !p.Ready() {
		return box, draw.Centered(width, height, icon.Active.With("Loading…"))
	}
	shown := p.sheet.shown.count()
	if len(p.marks) > 0 {
		box.Hints = draw.Text(themes.Marked, fmt.Sprintf("◆ %d marked", len(p.marks)))
	}
	var above []draw.Line
	if p.View.Banner != nil {
		above = p.banner.draw(p.View.Banner(c, width, height-min(shown+2, height/2), p.banner.key), width, focused)
	}
	if shown == 0 {
		p.visible = [2]int{}
		return box, append(above, draw.Centered(width, height-len(above), p.whyEmpty(c)...)...)
	}
	cut, dropped := p.layout.cutOff(p, width)
	if dropped > 0 {
		box.Corner = draw.Hint(c.Key("wide"), model.Count(dropped, "more column"))
	}
	if len(c.World().Fleet.Clusters) < 2 || p.Scope.Cluster != "" {
		cut = slices.DeleteFunc(cut, func(column int) bool { return p.sheet.columns[column].name == clusterColumn })
	}
	below := p.drawPreview(c, cut, width, min(height/3, height-len(above)-leastRows-1))
	room := height - len(above) - len(below)
	rows := p.layout.draw(c.World().Fleet, p, &box, width, room, focused)
	if p.visible[1]-p.visible[0] < shown {
		box.Foot = draw.Row(width, 2, draw.Text(themes.Muted, fmt.Sprintf("%d/%d", p.cursor+1, shown)), draw.More(p.visible[0], shown-p.visible[1]))
	}
	lines := slices.Concat(above, rows, make([]draw.Line, max(room-len(rows), 0)), below)
	if len(p.marks) == 0 {
		box.Hints = draw.Row(width*2/3, 2, legendOf(lines, p.View.Legend)...)
	}
	return box, lines
}

// legendOf leaves out the entries whose glyphs the lines do not have.
func legendOf(lines, legend []draw.Line) []draw.Line {
	return slices.DeleteFunc(slices.Clone(legend), func(entry draw.Line) bool {
		return !slices.ContainsFunc(lines, func(line draw.Line) bool { return line.HasStartOf(entry) })
	})
}

// leastRows is what a preview leaves to the table: its heading and the row under the cursor.
const leastRows = 2

func (p *List) title(width int) draw.Line {
	title := draw.Text(themes.Accent, p.View.Title)
	if p.Scope != (Scope{}) {
		title = title.Gap(1).Join(draw.Plain(p.Scope.String()).Elide(width / 3))
	}
	if !p.Ready() {
		return title
	}
	if shown, all := p.sheet.shown.count(), p.sheet.all.count(); shown == all {
		title = title.Add(themes.Muted, fmt.Sprintf(" [%d]", all))
	} else {
		title = title.Add(themes.Muted, fmt.Sprintf(" [%d of %d]", shown, all))
	}
	title = title.Join(p.search.label())
	if p.sheet.unjudged > 0 {
		title = title.Add(themes.Warning, fmt.Sprintf(" %d not judged", p.sheet.unjudged))
	}
	return title.Add(themes.Warning, draw.When(p.Faults, " faults only"))
}
