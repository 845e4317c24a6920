package page

import (
	"math"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

const (
	gutter    = 2 // for the cursor and the mark
	columnGap = 2
	// Other columns are dropped before a name is cut below leastName cells. In a view
	// with a column of sentences the limit is leastProse, since its preview has the whole text.
	leastName, leastProse = 34, 23
	unlimited             = math.MaxInt16
)

// clusterColumn is spelt out even when it is dropped, since a row's name does not tell production from staging.
const clusterColumn = "cluster"

// tableLayout is the layout of a table. It formats only the rows in sight.
type tableLayout struct {
	top, height int
	skipped     int // columns scrolled off to the left, in wide mode
	headings    []draw.Region
	spare       []draw.Line // the rows of the last frame, which its box has copied
}

// slot is a column that is shown, with its width. Short of room, the widths follow the shares.
type slot struct{ index, width, share int }

// arrange does not sample a long list again while its rows only change in place, which in a large fleet they always do.
func (c *tableLayout) arrange(before *Sheet) func(*Sheet) {
	return func(s *Sheet) {
		if count := s.shown.count(); count <= widthSample || !s.follows(before) || count != before.shown.count() {
			s.measure()
		}
	}
}

func (c *tableLayout) move(p *List, m draw.Motion) {
	switch m {
	case draw.StepLeft:
		c.skipped = max(c.skipped-1, 0)
	case draw.StepRight:
		if p.wide {
			c.skipped = min(c.skipped+1, len(p.sheet.columns)-2)
		}
	default:
		p.moveTo(m.From(p.cursor, p.sheet.shown.count(), c.height))
	}
}

func (c *tableLayout) click(p *List, x, y int) bool {
	if y > 0 && y <= c.height && c.top+y-1 < p.sheet.shown.count() {
		p.moveTo(c.top + y - 1)
	}
	for _, heading := range c.headings {
		if y == 0 && heading.Holds(x) {
			p.sortBy(heading.Name)
			return true
		}
	}
	return false
}

func (c *tableLayout) cutOff(p *List, width int) (cells []int, columns int) {
	row := make([]draw.Line, len(p.sheet.columns))
	for i := range row {
		row[i] = p.sheet.shown.cell(p.cursor, i)
		p.sheet.columns[i].widen(row[i])
	}
	slots, _ := c.fit(p, width-gutter)
	for _, s := range slots {
		if row[s.index].Width() > s.width {
			cells = append(cells, s.index)
		}
	}
	candidates := c.candidates(p)
	for _, s := range candidates {
		if p.sheet.columns[s.index].name == clusterColumn && row[s.index].Width() > 0 && !slices.ContainsFunc(slots, func(kept slot) bool { return kept.index == s.index }) {
			cells = append(cells, s.index)
		}
	}
	return cells, len(candidates) - len(slots)
}

func (c *tableLayout) draw(_ *Fleet, p *List, box *draw.Box, width, height int, focused bool) []draw.Line {
	rows, columns := p.sheet.shown, p.sheet.columns
	c.height = max(height-1, 1)
	c.top = max(min(c.top, p.cursor, rows.count()-c.height), p.cursor-c.height+1, 0)
	p.visible = [2]int{c.top, min(c.top+c.height, rows.count())}

	texts := make([][]draw.Line, p.visible[1]-c.top)
	for i := range texts {
		texts[i] = make([]draw.Line, len(columns))
		for column := range columns {
			texts[i][column] = rows.cell(c.top+i, column)
			columns[column].widen(texts[i][column])
		}
	}
	slots, unseen := c.fit(p, width-gutter)
	if p.wide && unseen {
		box.Corner = draw.Hint("←→", "more columns")
	}
	lines := append(make([]draw.Line, 0, height), c.heading(p, slots))
	for i, cells := range texts {
		here, marked := c.top+i == p.cursor && p.banner.cursor() < 0, p.marks[rows.key(c.top+i)]
		if i == len(c.spare) {
			c.spare = append(c.spare, nil)
		}
		line := c.spare[i][:0].Join(pointer(here, marked))
		for n, s := range slots {
			cell := cells[s.index]
			if marked && n == 0 {
				cell = cell.As(themes.Marked)
			}
			line = columns[s.index].appendFit(line.Gap(min(n, 1)*columnGap), cell, s.width)
		}
		c.spare[i] = line
		if here && focused {
			line = line.Fit(width).Selected()
		}
		lines = append(lines, line)
	}
	return lines
}

func pointer(here, marked bool) draw.Line {
	line := draw.Plain(" ")
	if here {
		line = draw.Text(themes.Accent, ">")
	}
	if marked {
		return line.Add(themes.Marked, "◆")
	}
	return line.Gap(1)
}

func (c column) fit(cell draw.Line, width int) draw.Line { return c.appendFit(nil, cell, width) }

// appendFit adds a cell to a line, in exactly width cells.
func (c column) appendFit(line, cell draw.Line, width int) draw.Line {
	if c.right {
		return line.Gap(width - cell.Width()).Join(cell.Cut(width))
	}
	if !c.prose {
		cell = cell.Elide(width)
	}
	cell = cell.Cut(width)
	return line.Join(cell).Gap(width - cell.Width())
}

func (c *tableLayout) heading(p *List, slots []slot) draw.Line {
	line := draw.Line(nil).Gap(gutter)
	c.headings = c.headings[:0]
	for n, s := range slots {
		column := p.sheet.columns[s.index]
		line = line.Gap(min(n, 1) * columnGap)
		c.headings = append(c.headings, draw.Region{Name: column.name, From: line.Width(), To: line.Width() + s.width})
		line = line.Join(column.fit(column.heading(p.order), s.width))
	}
	return line
}

func (c column) heading(order table.Order) draw.Line {
	switch {
	case order.Column != c.name:
		return draw.Text(themes.Heading, c.header)
	case order.Descending:
		return draw.Text(themes.Accent, c.header+"↓")
	}
	return draw.Text(themes.Accent, c.header+"↑")
}

// fit chooses the columns and their widths. Short of room it drops the view's
// least useful columns, then narrows the widest. Wide mode scrolls instead.
func (c *tableLayout) fit(p *List, width int) (slots []slot, unseen bool) {
	slots = c.candidates(p)
	if p.wide {
		slots[0].width = min(slots[0].width, width/2)
		return slots, c.skipped > 0 || widthOf(slots, unlimited) > width
	}
	slots = mostUseful(p, slots, width)
	for range widthOf(slots, unlimited) - width {
		widest := 0
		for i, s := range slots {
			if s.width*slots[widest].share > slots[widest].width*s.share {
				widest = i
			}
		}
		slots[widest].width--
	}
	return slots, false
}

// candidates are the columns worth showing, each at the width that it would like.
func (c *tableLayout) candidates(p *List) []slot {
	var slots []slot
	for i, column := range p.sheet.columns {
		scrolledOff := p.wide && i > 0 && i <= c.skipped
		// A column with no value says nothing, unless the user asked for it or its values are on their way.
		asked := column.name == p.order.Column || strings.Contains(column.name, ":") || column.name == "pods"
		if !scrolledOff && (p.wide || column.width > 0 || asked || i == 0) {
			share := 1
			if column.name == p.View.MainColumn {
				share = 2
			}
			slots = append(slots, slot{i, max(column.width, column.heading(p.order).Width()), share})
		}
	}
	return slots
}

// mostUseful takes the columns by priority, each if there is still room for it.
func mostUseful(p *List, candidates []slot, width int) []slot {
	columns := p.sheet.columns
	// A long name or a sentence counts at the width that it can make do with.
	least := max(leastName, width/4)
	if p.View.MainColumn != "" {
		least = width / 4
	} else if p.View.Preview != nil && slices.ContainsFunc(candidates, func(s slot) bool { return columns[s.index].prose }) {
		least = max(leastProse, width/4)
	}
	priority := func(s slot) int {
		if columns[s.index].name == p.order.Column {
			return 0
		}
		return columns[s.index].priority
	}
	slices.SortStableFunc(candidates, func(a, b slot) int { return priority(a) - priority(b) })
	var kept []slot
	for _, s := range candidates {
		if with := append(kept, s); priority(s) == 0 || widthOf(with, least) <= width {
			kept = with
		}
	}
	slices.SortFunc(kept, func(a, b slot) int { return a.index - b.index })
	return kept
}

// widthOf is the width of a row whose columns are no wider than limit for each share.
func widthOf(slots []slot, limit int) int {
	total := -columnGap
	for _, s := range slots {
		total += min(s.width, limit*s.share) + columnGap
	}
	return total
}
