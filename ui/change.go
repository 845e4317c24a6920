package ui

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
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
	attempt  int // counts plans, so that the result of an abandoned one is dropped
	began    time.Time
	abandon  context.CancelFunc
	plan     *ops.Plan
	failure  error // of planning, or of starting
	text     scroller
	wrapped  int    // the width of text
	gates    []gate // those still to pass
	answer   *form.Input
	mistaken bool // the last answer was wrong
}

// gate is one confirmation. With no word, it takes the key y.
type gate struct{ prompt, word string }

func (g gate) wantsLetters() bool { return hasNonDigit(g.word) }

func hasNonDigit(text string) bool { return strings.Trim(text, "0123456789") != "" }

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
	if c.stage == asking || c.form.Empty() {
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

// confirm takes input while the plan is shown: it scrolls, or answers the next gate.
func (c *change) confirm(a *app, msg tea.Msg) tea.Cmd {
	if wheel, ok := msg.(tea.MouseWheelMsg); ok {
		c.text.move(wheelMotion(wheel))
		return nil
	}
	press, _ := msg.(tea.KeyPressMsg)
	open := len(c.gates) > 0
	spelling := open && c.gates[0].wantsLetters() && press.Text != "" // j and k are then letters
	switch motion := a.keymap.motion(press.String()); {
	case motion != stay && !spelling:
		c.text.move(motion)
	case open && c.answers(c.gates[0], msg):
		return c.pass(a)
	}
	return nil
}

// answers takes a key or a paste, and reports whether the gate has had its answer.
func (c *change) answers(g gate, msg tea.Msg) bool {
	press, _ := msg.(tea.KeyPressMsg)
	entered, typed := press.String() == "enter", strings.TrimSpace(c.answer.Value())
	switch {
	case g.word == "":
		return press.String() == "y"
	case entered && (typed == g.word || typed == ""): // a spare enter from the form is no mistake
		return typed == g.word
	case entered, !g.wantsLetters() && hasNonDigit(press.Text):
		c.mistaken = true
		c.answer.Set("")
	default:
		c.mistaken = false
		c.answer.Update(msg)
	}
	return false
}

// pass goes on to the next gate, and after the last starts the job.
func (c *change) pass(a *app) tea.Cmd {
	c.answer.Set("")
	c.gates = c.gates[1:]
	if len(c.gates) > 0 {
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
