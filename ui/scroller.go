package ui

import (
	"fmt"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// scroller is a window on lines that are already wrapped.
type scroller struct {
	lines       []draw.Line
	top, height int
	// follow keeps the last line in sight as more come.
	follow, atEnd bool
}

func (s *scroller) move(m motion) {
	stops := max(len(s.lines)-s.height, 0) + 1
	s.top = m.from(s.top, stops, s.height)
	s.atEnd = s.top == stops-1
}

// window is the lines in sight, and where they lie if that is not all of them.
func (s *scroller) window(height int) (lines []draw.Line, position draw.Line) {
	last := max(len(s.lines)-height, 0)
	s.height, s.top = height, min(s.top, last)
	if s.follow && s.atEnd {
		s.top = last
	}
	end := min(s.top+height, len(s.lines))
	if end < len(s.lines) {
		position = draw.Text(themes.Accent, fmt.Sprintf("↓ %d more", len(s.lines)-end))
	} else if s.top > 0 {
		position = draw.Text(themes.Muted, "end")
	}
	return s.lines[s.top:end], position
}
