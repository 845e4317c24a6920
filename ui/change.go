package ui

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/form"
)

const (
	copyKey  = "ctrl+y"
	slowPlan = 3 * time.Second
)

type changeStage int

const (
	asking changeStage = iota
	planning
	reviewing
)

// change leads from a form, through its plan and the confirmations, to a job.
type change struct {
	title   string
	notes   []draw.Line // above the fields
	form    *form.Form
	request func() ops.Request
	// hidden names the marked rows that the filter hides.
	hidden []string
	// marked is the list whose marks it acts on. They are cleared when the job starts.
	marked *listPage

	stage    changeStage
	attempt  int
	began    time.Time
	abandon  context.CancelFunc
	plan     *ops.Plan
	failure  error // of planning, or of starting
	text     scroller
	wrapped  int // the width of text
	gates    []gate
	answer   *form.Input
	mistaken bool
}

// gate is one confirmation. With no word, it takes the key y.
type gate struct{ prompt, word string }

// newChange binds fields to a request, which the form fills in.
func newChange[R ops.Request](title string, request *R, fields ...*form.Field) *change {
	return &change{title: title, form: form.New(fields...), request: func() ops.Request { return *request }}
}

func (c *change) note(format string, args ...any) *change {
	c.notes = append(c.notes, draw.Plain(fmt.Sprintf(format, args...)))
	return c
}

// begin opens the change. One with nothing to ask goes straight to its plan.
func (a *app) begin(c *change) tea.Cmd {
	a.dialog, a.notice = c, notice{}
	if c.form.Empty() {
		return c.makePlan(a)
	}
	return nil
}

func (c *change) makePlan(a *app) tea.Cmd {
	ctx, cancel := context.WithCancel(a.ctx)
	c.attempt, c.began = c.attempt+1, a.now
	c.stage, c.abandon, c.plan, c.failure, c.gates = planning, cancel, nil, nil, nil
	attempt, engine, request := c.attempt, a.options.Engine, c.request()
	return inBackground(func() result {
		defer cancel()
		plan, err := engine.Plan(ctx, request)
		return func(*app) tea.Cmd {
			if attempt == c.attempt && c.stage == planning {
				c.review(plan, err)
			}
			return nil
		}
	})
}

func (c *change) review(plan *ops.Plan, err error) {
	c.stage, c.plan, c.failure, c.text, c.wrapped = reviewing, plan, err, scroller{}, 0
	c.answer, c.mistaken, c.gates = form.NewInput(""), false, nil
	if err != nil || plan.Refused() || plan.Empty() {
		return
	}
	first := gate{prompt: "Start this job?"}
	if plan.Deletes > 0 {
		first = gate{"This deletes " + model.Count(plan.Deletes, "resource") + " for good.", strconv.Itoa(plan.Deletes)}
	}
	c.gates = []gate{first}
	for _, consent := range plan.Consents {
		c.gates = append(c.gates, gate{consent.Prompt, consent.Word})
	}
}

func (c *change) update(a *app, msg tea.Msg) tea.Cmd {
	press, _ := msg.(tea.KeyPressMsg)
	switch key := press.String(); {
	case key == "esc":
		c.retreat(a)
	case key == copyKey:
		if c.stage == asking && c.form.Commit() != nil {
			return nil
		}
		return a.copy(ops.CommandLine(ops.Args(c.request())))
	case c.stage == asking:
		if isTyping(msg) && c.form.Update(msg) {
			return c.makePlan(a)
		}
	case c.stage == reviewing:
		// Keys typed while planning are dropped: no plan starts before it has been shown.
		return c.confirm(a, msg)
	}
	return nil
}

func isTyping(msg tea.Msg) bool {
	switch msg.(type) {
	case tea.KeyPressMsg, tea.PasteMsg:
		return true
	}
	return false
}

// retreat returns to the form with its answers kept, at the field that a remedy names.
func (c *change) retreat(a *app) {
	if c.stage == planning {
		c.abandon()
	}
	if c.stage == asking || c.form.Empty() || c.plan != nil && c.plan.Empty() && !c.plan.Refused() {
		a.dialog = nil
		return
	}
	advice := ""
	if c.failure != nil {
		advice = c.failure.Error()
	} else if c.plan != nil && c.plan.Refused() {
		advice = c.plan.Err().Error()
	}
	c.stage = asking
	c.form.Revisit(advice)
}

func (c *change) confirm(a *app, msg tea.Msg) tea.Cmd {
	if wheel, ok := msg.(tea.MouseWheelMsg); ok {
		c.text.move(wheelMotion(wheel))
		return nil
	}
	press, _ := msg.(tea.KeyPressMsg)
	key, word := press.String(), ""
	if len(c.gates) > 0 {
		word = c.gates[0].word
	}
	_, err := strconv.Atoi(word)
	wantsLetters := word != "" && err != nil
	typed := strings.TrimSpace(c.answer.Value())
	switch motion := a.keymap.motion(key); {
	case motion != stay && (press.Text == "" || !wantsLetters):
		c.text.move(motion)
	case len(c.gates) == 0:
	case word == "":
		if key == "y" {
			return c.pass(a)
		}
	case key == "enter" && typed == word:
		return c.pass(a)
	case key == "enter" && typed == "":
	case key == "enter", !wantsLetters && strings.Trim(press.Text, "0123456789") != "":
		c.mistaken = true
		c.answer.Set("")
	default:
		c.mistaken = false
		c.answer.Update(msg)
	}
	return nil
}

func (c *change) pass(a *app) tea.Cmd {
	c.answer.Set("")
	if c.gates = c.gates[1:]; len(c.gates) > 0 {
		return nil
	}
	engine, plan := a.options.Engine, c.plan
	return a.holding(func() result {
		id, err := engine.Start(plan)
		listing := engine.Jobs()
		return func(a *app) tea.Cmd {
			if err != nil {
				c.review(nil, err)
				return nil
			}
			if a.dialog == dialog(c) {
				a.dialog = nil
			}
			if c.marked != nil {
				clear(c.marked.marks)
			}
			a.tell(fmt.Sprintf("Started job %s. %s moves to its pane.", id, a.keymap.key("next-pane")))
			return a.takeJobs(listing)
		}
	})
}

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

func errorLines(err error) []draw.Line {
	var lines []draw.Line
	for text := range strings.Lines(err.Error()) {
		lines = append(lines, lookBroken.with(strings.TrimSpace(text)))
	}
	return lines
}

func planLines(plan *ops.Plan) []draw.Line {
	var lines []draw.Line
	all := plan.Lines()
	// A line for each cluster can fill a small screen, so what stands in the way goes before them.
	if blank := func(l ops.Line) bool { return l.Text == "" }; plan.Refused() || len(plan.Warnings) > 0 {
		from, to := slices.IndexFunc(all, func(l ops.Line) bool { return l.Tone == ops.ToneMuted }), slices.IndexFunc(all, blank)
		if from >= 0 && from < to {
			end := to + 1 + slices.IndexFunc(append(slices.Clip(all[to+1:]), ops.Line{}), blank)
			all = slices.Concat(all[:from], all[to:end], all[to:to+1], all[from:to], all[end:])
		}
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
		return []draw.Line{draw.Text(themes.Good, "Nothing to do.").Add(themes.Text, " Esc closes.")}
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
