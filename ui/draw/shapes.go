package draw

import (
	"math"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/themes"
)

// Box is a frame with text set into its edges.
type Box struct {
	Title, Corner Line // top left and top right
	Hints, Foot   Line // bottom left and bottom right
	Focused       bool
}

// BoxMargin is the number of columns that a Box takes from its content.
const BoxMargin = 4

// Around frames the content in exactly width by height cells. A box with no Foot counts there the lines that do not fit.
func (b Box) Around(content []Line, width, height int) []Line {
	return b.Redraw(nil, content, width, height)
}

// Redraw is Around, in the memory of an earlier result that has been painted.
func (b Box) Redraw(painted, content []Line, width, height int) []Line {
	if len(b.Foot) == 0 {
		b.Foot = More(0, len(content)-(height-2))
	}
	role := themes.Border
	if b.Focused {
		role = themes.Accent
	}
	lines := append(make([]Line, 0, max(height, 2)), edge(role, "╭", "╮", b.Title, b.Corner, width))
	left, right := Text(role, "│ "), Text(role, " │")
	for row := range height - 2 {
		var line Line
		if row < len(content) {
			line = content[row].Cut(width - BoxMargin)
		}
		var framed Line
		if len(lines) < len(painted) {
			framed = painted[len(lines)][:0]
		}
		framed = slices.Grow(framed, len(line)+3).Join(left).Join(line)
		lines = append(lines, framed.Gap(width-BoxMargin-line.Width()).Join(right))
	}
	return append(lines, edge(role, "╰", "╯", b.Hints, b.Foot, width))
}

func edge(role themes.Role, first, last string, left, right Line, width int) Line {
	padded := func(text Line, room int) Line {
		text = text.Cut(room - 2)
		if len(text) == 0 {
			return nil
		}
		return Plain(" ").Join(text).Gap(1)
	}
	room := width - 4
	right = padded(right, max(room/2, room-left.Width()-3))
	left = padded(left, room-right.Width())
	rule := strings.Repeat("─", max(room-left.Width()-right.Width(), 0))
	return Text(role, first+"─").Join(left).Add(role, rule).Join(right).Add(role, "─"+last)
}

// Bar shows a fraction. It is empty only at 0 and full only at 1.
func Bar(role themes.Role, fraction float64, width int) Line {
	filled := 0
	switch {
	case fraction >= 1:
		filled = width
	case fraction > 0:
		filled = min(max(int(math.Round(fraction*float64(width))), 1), width-1)
	}
	return Text(role, strings.Repeat("█", filled)).Add(themes.Border, strings.Repeat("░", width-filled))
}

// Centered sets wrapped lines in the middle of width by height cells.
func Centered(width, height int, lines ...Line) []Line {
	var rows []Line
	for _, line := range lines {
		for _, row := range line.Wrap(min(width, 100), 0) {
			rows = append(rows, Line(nil).Gap((width-row.Width())/2).Join(row))
		}
	}
	return append(make([]Line, max(height-len(rows), 0)/2), rows...)
}

// Columns aligns rows of cells, two spaces apart.
func Columns(rows [][]Line) []Line {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], cell.Width())
		}
	}
	lines := make([]Line, len(rows))
	for r, row := range rows {
		for i, cell := range row {
			lines[r] = lines[r].Join(cell)
			if i < len(row)-1 {
				lines[r] = lines[r].Gap(widths[i] - cell.Width() + 2)
			}
		}
	}
	return lines
}

// Rule is a horizontal line.
func Rule(width int) Line { return Text(themes.Border, strings.Repeat("─", width)) }
