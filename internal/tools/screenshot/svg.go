package main

import (
	"fmt"
	"html"
	"image/color"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
)

const (
	cellWidth, cellHeight = 8, 18
	margin                = 12
	paper, ink            = "#14161f", "#d5dae6"
)

// strokes are the frame's glyphs as paths within a cell. Fonts differ in how
// they draw these, and most would leave gaps between the rows.
var strokes = map[string]string{
	"─": "m0 9h8", "│": "m4 0v18", "╭": "m4 18v-5q0-4 4-4", "╮": "m4 18v-5q0-4-4-4", "╰": "m4 0v5q0 4 4 4", "╯": "m4 0v5q0 4-4 4",
}

// svg draws a screen of styled text. Each word has its own place and length, so columns line up in any font.
func svg(screen string, columns, rows int) string {
	cells := uv.NewScreenBuffer(columns, rows)
	uv.NewStyledString(screen).Draw(cells, cells.Bounds())
	var backs, fronts strings.Builder
	for row := range rows {
		// A run is cells of one style and one shape.
		for from, to := 0, 0; from < columns; from = to {
			first, left, top := cells.CellAt(from, row), margin+from*cellWidth, margin+row*cellHeight
			var text, path string
			for ; to < columns && cells.CellAt(to, row).Style.Equal(&first.Style) && shapeOf(cells.CellAt(to, row)) == shapeOf(first); to++ {
				glyph := cells.CellAt(to, row).Content
				text, path = text+glyph, path+fmt.Sprintf("M%d %d%s", margin+to*cellWidth, top, strokes[glyph])
			}
			width, front, back := (to-from)*cellWidth, hex(first.Style.Fg, ink), hex(first.Style.Bg, paper)
			if first.Style.Attrs&uv.AttrReverse != 0 {
				front, back = back, front
			}
			const rect = `<rect x="%d" y="%d" width="%d" height="%d" fill="%s" shape-rendering="crispEdges"/>` + "\n"
			if back != paper {
				fmt.Fprintf(&backs, rect, left, top, width, cellHeight, back)
			}
			switch shapeOf(first) {
			case stroke:
				fmt.Fprintf(&fronts, `<path d="%s" fill="none" stroke="%s"/>`+"\n", path, front)
			case bar:
				fmt.Fprintf(&fronts, rect, left, top+4, width, cellHeight-8, front)
			case word:
				weight := ""
				if first.Style.Attrs&uv.AttrBold != 0 {
					weight = ` font-weight="bold"`
				}
				fmt.Fprintf(&fronts, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`+"\n", left, top+13, width, front, weight, html.EscapeString(text))
			}
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-size="13.3" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<title>The fleettui console, with a rolling upgrade under way in the demo</title>
<rect width="100%%" height="100%%" rx="8" fill="%s"/>
%s%s</svg>
`, columns*cellWidth+2*margin, rows*cellHeight+2*margin, paper, backs.String(), fronts.String())
}

type shape int

const (
	blank shape = iota
	stroke
	bar
	word
)

func shapeOf(cell *uv.Cell) shape {
	switch glyph := strings.TrimSpace(cell.Content); {
	case glyph == "":
		return blank
	case strokes[glyph] != "":
		return stroke
	case glyph == "█" || glyph == "░":
		return bar
	}
	return word
}

func hex(c color.Color, fallback string) string {
	if c == nil {
		return fallback
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
