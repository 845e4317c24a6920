package page

import (
	"slices"

	"github.com/fleettui/fleettui/ui/draw"
)

// BannerLine is a line above a list's rows. One with a Subject can take the cursor, which stays with its Key.
type BannerLine struct {
	Line    draw.Line
	Key     string
	Subject *Subject
}

// banner is the lines of the last frame, and the key of the one that has the cursor, if any has.
type banner struct {
	lines []BannerLine
	key   string
}

// cursor is the line that has the cursor, or -1 if a row has it.
func (b *banner) cursor() int {
	return slices.IndexFunc(b.lines, func(l BannerLine) bool { return l.Subject != nil && l.Key == b.key })
}

// move reports whether it took the motion. Up from the first row enters the banner, and down from its last line leaves it.
func (b *banner) move(m draw.Motion, onFirstRow bool) bool {
	at := b.cursor()
	switch {
	case m == draw.LineUp && at < 0 && onFirstRow:
		b.step(len(b.lines), -1)
	case at < 0:
		b.key = ""
		return false
	case m == draw.LineUp:
		b.step(at, -1)
	case m == draw.LineDown:
		b.key = ""
		b.step(at, 1)
	case m == draw.ToTop || m == draw.PageUp:
		b.step(-1, 1)
	case m == draw.ToBottom || m == draw.PageDown:
		b.key = ""
		return false
	}
	return true
}

// step gives the cursor to the next line that can take it, if there is one.
func (b *banner) step(from, by int) {
	for i := from + by; i >= 0 && i < len(b.lines); i += by {
		if b.lines[i].Subject != nil {
			b.key = b.lines[i].Key
			return
		}
	}
}

// click reports whether the position is within the banner.
func (b *banner) click(y int) bool {
	within := y >= 0 && y < len(b.lines)
	if b.key = ""; within {
		b.key = b.lines[y].Key
	}
	return within
}

func (b *banner) draw(lines []BannerLine, width int, focused bool) []draw.Line {
	was := b.cursor()
	b.lines = lines
	// If its line has gone, the cursor takes a neighbour rather than a row, whose keys do other things.
	if was >= 0 && b.cursor() < 0 {
		b.step(min(was+1, len(lines)), -1)
	}
	drawn, at := make([]draw.Line, len(lines)), b.cursor()
	for i, l := range lines {
		drawn[i] = l.Line
		if l.Subject != nil {
			drawn[i] = pointer(i == at, false).Join(l.Line)
		}
		if i == at && focused {
			drawn[i] = drawn[i].Fit(width).Selected()
		}
	}
	return drawn
}
