package draw

import (
	"fmt"

	"github.com/fleettui/fleettui/themes"
)

// Scroller is a window on lines that are already wrapped.
type Scroller struct {
	Lines       []Line
	top, height int
	// Follow keeps the last line in sight as more come.
	Follow, AtEnd bool
}

func (s *Scroller) Move(m Motion) {
	stops := max(len(s.Lines)-s.height, 0) + 1
	s.top = m.From(s.top, stops, s.height)
	s.AtEnd = s.top == stops-1
}

// Window is the lines in sight, and where they lie if that is not all of them.
func (s *Scroller) Window(height int) (lines []Line, position Line) {
	last := max(len(s.Lines)-height, 0)
	s.height, s.top = height, min(s.top, last)
	if s.Follow && s.AtEnd {
		s.top = last
	}
	end := min(s.top+height, len(s.Lines))
	if end < len(s.Lines) {
		position = Text(themes.Accent, fmt.Sprintf("↓ %d more", len(s.Lines)-end))
	} else if s.top > 0 {
		position = Text(themes.Muted, "end")
	}
	return s.Lines[s.top:end], position
}
