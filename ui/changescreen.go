package ui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// preamble is what stands above the fields.
func (c *change) preamble(width int) []draw.Line {
	lines := wrapAll(c.notes, width)
	if len(c.hidden) > 0 {
		lines = append(lines, c.hiddenLine().Cut(width))
	}
	if len(lines) > 0 {
		lines = append(lines, nil)
	}
	return lines
}

func (c *change) hiddenLine() draw.Line {
	return lookWarning.with(fmt.Sprintf("Includes %s hidden by the filter: %s", model.Count(len(c.hidden), "marked row"), strings.Join(c.hidden, ", ")))
}

func (c *change) height(width int) int {
	if c.stage == asking {
		return len(c.preamble(width)) + c.form.Height()
	}
	return math.MaxInt16
}

func (c *change) draw(a *app, width, height int) (draw.Box, []draw.Line) {
	box := draw.Box{Title: draw.Text(themes.Accent, c.title)}
	switch c.stage {
	case asking:
		lines := c.preamble(width)
		return box, append(lines, c.form.Lines(width, height-len(lines))...)
	case planning:
		taken := a.now.Sub(c.began)
		slow := when(taken > slowPlan, model.Short(taken)+" so far. Running jobs share Azure's request limits with it.")
		return box, draw.Centered(width, height, lookActive.with("Planning: reading Azure and the cluster…"),
			draw.Text(themes.Muted, "Nothing changes until you confirm."), draw.Text(themes.Muted, slow))
	}
	if c.wrapped != width {
		c.text.lines, c.wrapped = wrapAll(c.planText(), width), width
	}
	verdict := wrapAll(c.verdict(width), width)
	var lines []draw.Line
	lines, box.Foot = c.text.window(max(height-len(verdict)-1, 1))
	gap := make([]draw.Line, max(height-len(verdict)-1-len(lines), 0))
	return box, slices.Concat(lines, gap, []draw.Line{draw.Rule(width)}, verdict)
}

func (c *change) planText() []draw.Line {
	if c.failure != nil {
		return errorLines(c.failure)
	}
	var lines []draw.Line
	if len(c.hidden) > 0 {
		lines = append(lines, c.hiddenLine(), nil)
	}
	return append(lines, planLines(c.plan)...)
}

// obstaclesFirst moves a plan's refusals or warnings, which are its second
// paragraph, above the muted lines that name its clusters: those can fill a small screen.
func obstaclesFirst(lines []ops.Line) []ops.Line {
	blank := func(l ops.Line) bool { return l.Text == "" }
	clusters := slices.IndexFunc(lines, func(l ops.Line) bool { return l.Tone == ops.ToneMuted })
	gap := slices.IndexFunc(lines, blank)
	if clusters < 0 || gap <= clusters {
		return lines
	}
	end := len(lines)
	if length := slices.IndexFunc(lines[gap+1:], blank); length >= 0 {
		end = gap + 1 + length
	}
	return slices.Concat(lines[:clusters], lines[gap:end], lines[gap:gap+1], lines[clusters:gap], lines[end:])
}

func planLines(plan *ops.Plan) []draw.Line {
	var lines []draw.Line
	all := plan.Lines()
	if plan.Refused() || len(plan.Warnings) > 0 {
		all = obstaclesFirst(all)
	}
	for _, line := range all {
		lines = append(lines, draw.Text(toneRoles[line.Tone], line.String()))
	}
	return append(lines, nil, draw.Text(themes.Heading, "As a command"), draw.Text(themes.Muted, "  "+ops.CommandLine(plan.Command)))
}

// verdict stays under the plan as it scrolls, and says what the user can do about it.
func (c *change) verdict(width int) []draw.Line {
	back := " Esc returns to the form."
	if c.form.Empty() {
		back = " Esc closes."
	}
	switch {
	case c.failure != nil:
		return []draw.Line{lookBroken.with("Nothing was changed.").Add(themes.Text, back)}
	case c.plan.Refused():
		return []draw.Line{lookBroken.with("Refused; nothing was changed.").Add(themes.Text, back)}
	case c.plan.Empty():
		return []draw.Line{draw.Text(themes.Good, "Nothing to do.").Add(themes.Text, back)}
	case len(c.gates) == 0:
		return []draw.Line{lookActive.with("Starting…")}
	}
	next, gist := c.gates[0], c.gist(width)
	if next.word == "" {
		return []draw.Line{gist, draw.Text(themes.Heading, next.prompt).Add(themes.Text, " Press ").Add(themes.Key, "y")}
	}
	ask := draw.Plain("Type ").Add(themes.Key, next.word).Add(themes.Text, ", then enter: ")
	ask = ask.Join(c.answer.Line(width/2, ""))
	if c.mistaken {
		ask = ask.Gap(1).Join(lookBroken.with("That was not it."))
	}
	return []draw.Line{gist, draw.Text(themes.Danger, next.prompt), ask}
}

// gist names the targets in one line, since a small screen has their list below the fold.
func (c *change) gist(width int) draw.Line {
	var line draw.Line
	if count := len(c.plan.Warnings); count > 0 {
		line = lookWarning.with(model.Count(count, "warning")).Gap(2)
	}
	line = line.Add(themes.Muted, model.Count(len(c.plan.Targets), "target"))
	for i, target := range c.plan.Targets[:min(len(c.plan.Targets), width/4)] {
		line = line.Add(themes.Muted, cmp.Or(when(i == 0, ": "), ", ")).Add(themes.Text, target.Name)
	}
	return line.Cut(width)
}

func (c *change) hints(*app) []draw.Line {
	command := draw.Hint(copyKey, "copy command")
	switch {
	case c.stage == asking:
		return append(c.form.Hints("plan"), command)
	case c.stage == planning:
		return []draw.Line{draw.Hint("esc", "stop")}
	case len(c.gates) > 0 && c.gates[0].word == "":
		return []draw.Line{draw.Hint("y", "start"), draw.Hint("esc", "back"), draw.Hint("↑↓", "scroll"), command}
	}
	return []draw.Line{draw.Hint("esc", "back"), draw.Hint("↑↓", "scroll"), command}
}
