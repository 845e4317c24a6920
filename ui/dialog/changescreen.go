package dialog

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
)

// preamble is what stands above the fields.
func (c *Change) preamble(width int) []draw.Line {
	return paragraph(slices.Concat(draw.WrapAll(c.Notes, width), c.hiddenLines(width)))
}

func (c *Change) hiddenLines(width int) []draw.Line {
	if len(c.on.Hidden) == 0 {
		return nil
	}
	text := fmt.Sprintf("Includes %s hidden by the filter: %s", model.Count(len(c.on.Hidden), "marked row"), strings.Join(c.on.Hidden, ", "))
	return []draw.Line{icon.Warning.With(text).Cut(width)}
}

func (c *Change) Height(width int) int {
	if c.stage == asking {
		return len(c.preamble(width)) + c.Form.Height()
	}
	return math.MaxInt16
}

func (c *Change) Draw(now time.Time, width, height int) (draw.Box, []draw.Line) {
	box := draw.Box{Title: draw.Text(themes.Accent, c.title)}
	switch c.stage {
	case asking:
		lines := c.preamble(width)
		return box, append(lines, c.Form.Lines(width, height-len(lines))...)
	case planning:
		taken := now.Sub(c.began)
		slow := draw.When(taken > slowPlan, model.Short(taken)+" so far. Running jobs share Azure's request limits with it.")
		return box, draw.Centered(width, height, icon.Active.With("Planning: reading Azure and the cluster…"),
			draw.Text(themes.Muted, "Nothing changes until you confirm."), draw.Text(themes.Muted, slow))
	}
	// Room is kept for the prompt from the start, so that the plan does not jump when it appears.
	top, verdict := c.hiddenLines(width), draw.WrapAll(c.verdict(width), width)
	room := max(height-len(top)-len(verdict)-1, 1)
	var lines []draw.Line
	if c.view != nil {
		lines, box.Foot = c.view.draw(width, room)
	} else {
		c.text.Lines = draw.WrapAll(icon.ErrorLines(c.failure), width)
		lines, box.Foot = c.text.Window(room)
	}
	if len(c.gates) > 0 && !c.asks() {
		verdict = []draw.Line{draw.Text(themes.Danger, model.Count(c.view.unseen(), "more thing")+" cannot be undone.").
			Add(themes.Text, " Read on with ").Add(themes.Key, unfoldKey).Add(themes.Text, " before you confirm.")}
	}
	return box, slices.Concat(top, lines, make([]draw.Line, room-len(lines)), []draw.Line{draw.Rule(width)}, verdict)
}

// verdict stays under the plan as it scrolls, and says what the user can do about it.
func (c *Change) verdict(width int) []draw.Line {
	back := " Esc returns to the form."
	if c.Form.Empty() {
		back = " Esc closes."
	}
	switch {
	case c.failure != nil:
		return []draw.Line{icon.Broken.With("Nothing was changed.").Add(themes.Text, back)}
	case c.plan.Refused():
		return []draw.Line{icon.Broken.With("Refused; nothing was changed.").Add(themes.Text, back)}
	case c.plan.Empty():
		return []draw.Line{draw.Text(themes.Good, present.NothingToDo).Add(themes.Text, back)}
	case len(c.gates) == 0:
		return []draw.Line{icon.Active.With("Starting…")}
	}
	next := c.gates[0]
	if next.Word == "" {
		return []draw.Line{draw.Text(themes.Heading, next.Prompt).Add(themes.Text, " Press ").Add(themes.Key, "y")}
	}
	ask := draw.Plain("Type ").Add(themes.Key, next.Word).Add(themes.Text, ", then enter: ")
	ask = ask.Join(c.answer.Line(width/2, ""))
	if c.mistaken {
		ask = ask.Gap(1).Join(icon.Broken.With("That was not it."))
	}
	return []draw.Line{draw.Text(themes.Danger, next.Prompt), ask}
}

func (c *Change) Hints() []draw.Line {
	command := draw.Hint(copyKey, "copy command")
	switch c.stage {
	case asking:
		return append(c.Form.Hints("plan"), command)
	case planning:
		return []draw.Line{draw.Hint("esc", "stop")}
	}
	var start, unfold draw.Line
	if c.asks() && c.gates[0].Word == "" {
		start = draw.Hint("y", "start")
	}
	if c.view != nil {
		unfold = c.view.hint()
	}
	return []draw.Line{start, draw.Hint("esc", "back"), unfold, draw.Hint("↑↓", "scroll"), command}
}
