package dialog

import (
	"cmp"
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
	"github.com/fleettui/fleettui/ui/page"
)

// preamble is what stands above the fields.
func (c *Change) preamble(width int) []draw.Line {
	lines := draw.WrapAll(c.Notes, width)
	if len(c.on.Hidden) > 0 {
		lines = append(lines, c.hiddenLine().Cut(width))
	}
	return paragraph(lines)
}

func (c *Change) hiddenLine() draw.Line {
	return icon.Warning.With(fmt.Sprintf("Includes %s hidden by the filter: %s", model.Count(len(c.on.Hidden), "marked row"), strings.Join(c.on.Hidden, ", ")))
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
	if c.wrapped != width {
		c.text.Lines, c.wrapped = draw.WrapAll(c.planText(), width), width
	}
	verdict := draw.WrapAll(c.verdict(width), width)
	var lines []draw.Line
	lines, box.Foot = c.text.Window(max(height-len(verdict)-1, 1))
	gap := make([]draw.Line, max(height-len(verdict)-1-len(lines), 0))
	return box, slices.Concat(lines, gap, []draw.Line{draw.Rule(width)}, verdict)
}

func (c *Change) planText() []draw.Line {
	if c.failure != nil {
		return icon.ErrorLines(c.failure)
	}
	var lines []draw.Line
	if len(c.on.Hidden) > 0 {
		lines = append(lines, c.hiddenLine(), nil)
	}
	return append(lines, page.PlanLines(c.plan)...)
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
	next, gist := c.gates[0], c.gist(width)
	if next.Word == "" {
		return []draw.Line{gist, draw.Text(themes.Heading, next.Prompt).Add(themes.Text, " Press ").Add(themes.Key, "y")}
	}
	ask := draw.Plain("Type ").Add(themes.Key, next.Word).Add(themes.Text, ", then enter: ")
	ask = ask.Join(c.answer.Line(width/2, ""))
	if c.mistaken {
		ask = ask.Gap(1).Join(icon.Broken.With("That was not it."))
	}
	return []draw.Line{gist, draw.Text(themes.Danger, next.Prompt), ask}
}

// gist names the targets in one line, since a small screen has their list below the fold.
func (c *Change) gist(width int) draw.Line {
	var line draw.Line
	if count := len(c.plan.Warnings); count > 0 {
		line = icon.Warning.With(model.Count(count, "warning")).Gap(2)
	}
	line = line.Add(themes.Muted, model.Count(len(c.plan.Targets), "target"))
	for i, target := range c.plan.Targets[:min(len(c.plan.Targets), width/4)] {
		line = line.Add(themes.Muted, cmp.Or(draw.When(i == 0, ": "), ", ")).Add(themes.Text, target.Name)
	}
	return line.Cut(width)
}

func (c *Change) Hints() []draw.Line {
	command := draw.Hint(copyKey, "copy command")
	switch {
	case c.stage == asking:
		return append(c.Form.Hints("plan"), command)
	case c.stage == planning:
		return []draw.Line{draw.Hint("esc", "stop")}
	case len(c.gates) > 0 && c.gates[0].Word == "":
		return []draw.Line{draw.Hint("y", "start"), draw.Hint("esc", "back"), draw.Hint("↑↓", "scroll"), command}
	}
	return []draw.Line{draw.Hint("esc", "back"), draw.Hint("↑↓", "scroll"), command}
}
