package dialog

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

const unfoldKey = "tab"

// planView shows a plan: its summary on one screen, or unfolded, all of it to scroll through.
// It keeps track of how much of what cannot be undone has been on the screen.
type planView struct {
	summary, details []present.Section
	whole            []draw.Line // before wrapping
	unfolded         bool

	// These hold for the last size that was drawn.
	width, height int
	fold          *fold
	folded        []draw.Line
	text          draw.Scroller // it has no lines until they are needed
	complete      bool          // the whole plan fits, so nothing is folded

	// The lines of whole from unread up to lossesEnd are irreversible things that have yet to be shown,
	// but for the first rowsRead rows of the first of them.
	unread, lossesEnd, rowsRead int
}

func newPlanView(plan *ops.Plan) *planView {
	v := &planView{summary: present.Summary(plan), details: present.Details(plan), whole: page.PlanLines(plan)}
	line := 0
	for _, section := range v.summary {
		if line += len(section.Lines()); section.Topic == present.Irreversible && !plan.Refused() {
			v.unread, v.lossesEnd = line-len(section.Entries), line
		}
		line++ // the blank one between sections
	}
	return v
}

// unseen counts the irreversible things that have not been on the screen in full.
func (v *planView) unseen() int { return v.lossesEnd - v.unread }

// toggle folds or unfolds. While something irreversible is unseen, it turns to that instead.
func (v *planView) toggle() {
	if v.unfolded = !v.unfolded || v.unseen() > 0; v.unseen() > 0 {
		v.wrap()
		v.text.ScrollTo(v.firstUnreadRow())
	}
}

func (v *planView) hint() draw.Line {
	switch {
	case v.complete:
		return nil
	case v.unseen() > 0:
		return draw.Hint(unfoldKey, "read on")
	case v.unfolded:
		return draw.Hint(unfoldKey, "summary")
	}
	return draw.Hint(unfoldKey, "details")
}

// move scrolls. A move down from the summary unfolds the plan.
func (v *planView) move(m draw.Motion) {
	if !v.unfolded && !v.complete && m.From(1, 3, 1) <= 1 {
		return
	}
	v.unfolded = true
	v.wrap()
	v.text.Window(v.height)
	v.text.Move(m)
}

func (v *planView) wrap() {
	if v.text.Lines == nil {
		v.text.Lines = draw.WrapAll(v.whole, v.width)
	}
}

func (v *planView) firstUnreadRow() int {
	return len(draw.WrapAll(v.whole[:v.unread], v.width)) + v.rowsRead
}

func (v *planView) resize(width, height int) {
	if width == v.width && height == v.height {
		return
	}
	if width != v.width {
		v.text.Lines, v.rowsRead = nil, 0
	}
	v.width, v.height = width, height
	v.complete = len(v.whole) <= height && len(draw.WrapAll(v.whole, width)) <= height
	v.fold = newFold(v.summary, width, height)
	v.folded = v.fold.lines(v.details)
}

// draw gives the lines to show, and what the frame says of the rest.
func (v *planView) draw(width, height int) (lines []draw.Line, foot draw.Line) {
	v.resize(width, height)
	if !v.unfolded && !v.complete {
		if losses := v.fold.section(present.Irreversible); losses != nil && v.unseen() > 0 && len(v.folded) <= height {
			if shown := v.lossesEnd - len(losses.Entries) + losses.full; shown > v.unread {
				v.unread, v.rowsRead = shown, 0
			}
		}
		return v.folded[:min(len(v.folded), height)], draw.Text(themes.Key, unfoldKey).Add(themes.Accent, " the whole plan, "+model.Count(len(v.whole), "line"))
	}
	v.wrap()
	lines, foot = v.text.Window(height)
	v.noteShown(v.text.Top(), len(lines))
	return lines, foot
}

// noteShown counts rows as read if they follow on from those that were. A jump past some reads nothing.
func (v *planView) noteShown(top, rows int) {
	if v.unseen() == 0 {
		return
	}
	first := v.firstUnreadRow()
	if top > first {
		return
	}
	for v.rowsRead += max(top+rows-first, 0); v.unseen() > 0; v.unread++ {
		takes := len(draw.WrapAll(v.whole[v.unread:v.unread+1], v.width))
		if v.rowsRead < takes {
			return
		}
		v.rowsRead -= takes
	}
}
