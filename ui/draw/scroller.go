package draw

import (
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

// Top is the first line in sight.
func (s *Scroller) Top() int { return s.top }

// ScrollTo puts a line at the top, or as near to it as the end allows.
func (s *Scroller) ScrollTo(line int) { s.top = line }

// Window is the lines in sight, and where they lie if that is not all of them.
func (s *Scroller) Window(height int) (lines []Line, position Line) {
	last := max(len(s.Lines)-height, 0)
	s.height, s.top = height, min(s.top, last)
	if s.Follow && s.AtEnd {
		s.top = last
	}
	end := min(s.top+height, len(s.Lines))
	position = More(s.top, len(s.Lines)-end)
	return s.Lines[s.top:end], position.Add(themes.Muted, When(s.top > 0 && end == len(s.Lines), "  end"))
}

// SectionsBelow names the first few sections that have no line in the last window.
func (s *Scroller) SectionsBelow() (names []string) {
	const most = 6
	for i := max(s.top+s.height-1, 0); i < len(s.Lines) && len(names) < most; i++ {
		if name := s.Lines[i].sectionName(); name != "" {
			names = append(names, name)
		}
	}
	return names
}
