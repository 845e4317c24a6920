package draw

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/fleettui/fleettui/themes"
)

// Painter turns lines into what a terminal shows.
type Painter struct {
	plain, selected [len(themes.Palette{})]string
	ascii           bool
}

// NewPainter makes a painter. With ascii, it sends no other character.
func NewPainter(palette themes.Palette, ascii bool) *Painter {
	p := &Painter{ascii: ascii}
	cursor := palette[themes.Selected]
	for role, style := range palette {
		p.plain[role] = sequence(style)
		// A cursor that is only a background lets each cell keep its colour.
		if cursor.Reverse || cursor.Foreground != nil {
			style = cursor
		}
		style.Background, style.Bold, style.Underline = cursor.Background, style.Bold || cursor.Bold, style.Underline || cursor.Underline
		p.selected[role] = sequence(style)
	}
	return p
}

func sequence(style themes.Style) string {
	sgr := ansi.Style{}.Reset()
	if style.Foreground != nil {
		sgr = sgr.ForegroundColor(style.Foreground)
	}
	if style.Background != nil {
		sgr = sgr.BackgroundColor(style.Background)
	}
	if style.Bold {
		sgr = sgr.Bold()
	}
	if style.Faint {
		sgr = sgr.Faint()
	}
	if style.Underline {
		sgr = sgr.Underline(true)
	}
	if style.Reverse {
		sgr = sgr.Reverse(true)
	}
	return sgr.String()
}

// Paint joins the lines into one frame.
func (p *Painter) Paint(lines []Line) string {
	var frame strings.Builder
	frame.Grow(len(lines) * 512)
	for row, line := range lines {
		if row > 0 {
			frame.WriteByte('\n')
		}
		current := ""
		for _, s := range line {
			style := p.plain[s.role]
			if s.selected {
				style = p.selected[s.role]
			}
			if style != current {
				frame.WriteString(style)
				current = style
			}
			if p.ascii {
				frame.WriteString(toASCII(s))
			} else {
				frame.WriteString(s.text)
			}
		}
		frame.WriteString(ansi.ResetStyle)
	}
	return frame.String()
}

// asciiGlyphs keeps apart the glyphs that can stand side by side.
var asciiGlyphs = map[rune]byte{
	'╭': '+', '╮': '+', '╰': '+', '╯': '+', '─': '-', '│': '|', '█': '#', '░': '.', '…': '~', '·': '-', '›': '>', '‹': '<',
	'●': '*', '○': '.', '◌': 'o', '◐': '%', '✗': 'x', '✓': '+', '■': '=', '▼': 'v', '▲': 'X', 'ø': '0', '↑': '^', '↓': 'v', '←': '<', '→': '>',
	'◆': '*', '▁': '_', '▃': '-', '▅': '=', '▇': '#', '–': '-', '—': '-',
}

func toASCII(s span) string {
	text := make([]byte, 0, s.width)
	for _, r := range s.text {
		if r < utf8.RuneSelf {
			text = append(text, byte(r))
		} else if glyph, known := asciiGlyphs[r]; known {
			text = append(text, glyph)
		} else {
			text = append(text, strings.Repeat("?", Width(string(r)))...)
		}
	}
	return (string(text) + strings.Repeat(" ", max(s.width-len(text), 0)))[:s.width]
}
