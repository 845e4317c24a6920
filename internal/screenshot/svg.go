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

type pen struct {
	color string
	bold  bool
}

// svg draws a screen of styled text. Each glyph has its own position, so columns line up in any font.
func svg(screen string, columns, rows int) string {
	cells := uv.NewScreenBuffer(columns, rows)
	uv.NewStyledString(screen).Draw(cells, cells.Bounds())
	var shapes, texts strings.Builder
	for row := range rows {
		top := margin + row*cellHeight
		for from, to := 0, 0; from < columns; from = to {
			first := cells.CellAt(from, row)
			var glyphs, places, path string
			for ; to < columns && cells.CellAt(to, row).Style.Equal(&first.Style) && isBar(cells.CellAt(to, row)) == isBar(first); to++ {
				glyph, left := cells.CellAt(to, row).Content, margin+to*cellWidth
				if stroke, drawn := strokes[glyph]; drawn {
					path += fmt.Sprintf("M%d %d%s", left, top, stroke)
				} else if strings.TrimSpace(glyph) != "" {
					glyphs, places = glyphs+html.EscapeString(glyph), fmt.Sprint(places, " ", left)
				}
			}
			fill := func(color string, inset int) {
				fmt.Fprintf(&shapes, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n",
					margin+from*cellWidth, top+inset, (to-from)*cellWidth, cellHeight-2*inset, color)
			}
			p, background := penOf(first.Style)
			if background != paper {
				fill(background, 0)
			}
			if path != "" {
				fmt.Fprintf(&shapes, `<path d="%s" fill="none" stroke="%s"/>`+"\n", path, p.color)
			}
			if isBar(first) {
				fill(p.color, 4)
			} else if glyphs != "" {
				fmt.Fprintf(&texts, `<text x="%s" y="%d" fill="%s"%s>%s</text>`+"\n", places[1:], top+13, p.color, p.weight(), glyphs)
			}
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-size="13.3" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<title>The fleettui console, with a rolling upgrade under way in the demo</title>
<rect width="100%%" height="100%%" rx="8" fill="%s"/>
%s%s</svg>
`, columns*cellWidth+2*margin, rows*cellHeight+2*margin, paper, shapes.String(), texts.String())
}

func isBar(cell *uv.Cell) bool { return cell.Content == "█" || cell.Content == "░" }

func penOf(style uv.Style) (p pen, background string) {
	p, background = pen{hex(style.Fg, ink), style.Attrs&uv.AttrBold != 0}, hex(style.Bg, paper)
	if style.Attrs&uv.AttrReverse != 0 {
		p.color, background = background, p.color
	}
	return p, background
}

func (p pen) weight() string {
	if p.bold {
		return ` font-weight="bold"`
	}
	return ""
}

func hex(c color.Color, fallback string) string {
	if c == nil {
		return fallback
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
