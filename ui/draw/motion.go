package draw

import (
	tea "charm.land/bubbletea/v2"
)

// Motion is a move of the cursor or of a scrolled text.
type Motion int

// The motions.
const (
	Stay Motion = iota
	LineUp
	LineDown
	StepLeft
	StepRight
	wheelUp
	wheelDown
	PageUp
	PageDown
	ToTop
	ToBottom
)

// From is where a vertical motion leads among count rows, of which a screen shows height.
func (m Motion) From(row, count, height int) int {
	const wheel = 3
	row += map[Motion]int{
		LineUp: -1, LineDown: 1, wheelUp: -wheel, wheelDown: wheel, PageUp: -height, PageDown: height, ToTop: -count, ToBottom: count,
	}[m]
	return max(min(row, count-1), 0)
}

// WheelMotion is the motion for a turn of the mouse wheel.
func WheelMotion(msg tea.MouseWheelMsg) Motion {
	switch msg.Button {
	case tea.MouseWheelUp:
		return wheelUp
	case tea.MouseWheelDown:
		return wheelDown
	}
	return Stay
}
