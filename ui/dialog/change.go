package dialog

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/form"
	"github.com/fleettui/fleettui/ui/page"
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

// Change leads from a form, through its plan and the confirmations, to a job.
type Change struct {
	title string
	Notes []draw.Line // above the fields
	Form  *form.Form
	draft ops.Draft
	on    page.Selection // its marks are cleared when the job starts
	left  []ops.Target

	stage    changeStage
	attempt  int // counts plans, so that the result of an abandoned one is dropped
	began    time.Time
	abandon  func()
	plan     *ops.Plan
	failure  error                  // of planning, or of starting
	view     *planView              // nil after a failure
	text     draw.Scroller          // of the failure
	gates    []present.Confirmation // those still to be given
	answer   *form.Input
	mistaken bool // the last answer was wrong
}

func hasNonDigit(text string) bool { return strings.Trim(text, "0123456789") != "" }

// NewChange makes the form that fills in a draft.
func NewChange(title string, draft ops.Draft, on page.Selection) *Change {
	return &Change{title: title, Form: form.New(draft.Options...), draft: draft, on: on}
}

// Note adds a line above the fields, unless it is empty.
func (c *Change) Note(text string) *Change {
	if text != "" {
		c.Notes = append(c.Notes, draw.Plain(text))
	}
	return c
}

// LeavingOut names what was selected, and is not in the request since the job cannot take it. The form and the plan list it.
func (c *Change) LeavingOut(left []ops.Target) *Change {
	if c.left = left; len(left) > 0 {
		c.Note("Left out, as the plan explains: " + model.List(model.Map(left, func(t ops.Target) string { return t.Name }), 3))
	}
	return c
}

// Begin is called when the change opens. One with nothing to ask goes straight to its plan.
func (c *Change) Begin(h Host) tea.Cmd {
	if c.Form.Empty() {
		return c.makePlan(h)
	}
	return c.lookUp(h)
}

// lookUp reads the suggestions of the focused field, if it is waiting for some.
func (c *Change) lookUp(h Host) tea.Cmd {
	name, show := c.Form.Lookup()
	if show == nil {
		return nil
	}
	return h.Suggest(c.draft.Request(), name, show)
}

func (c *Change) makePlan(h Host) (command tea.Cmd) {
	c.attempt, c.began = c.attempt+1, time.Now()
	c.stage, c.plan, c.failure, c.gates = planning, nil, nil, nil
	attempt := c.attempt
	command, c.abandon = h.Plan(c.draft.Request(), func(plan *ops.Plan, err error) {
		if attempt == c.attempt && c.stage == planning {
			c.review(plan, err)
		}
	})
	return command
}

func (c *Change) review(plan *ops.Plan, err error) {
	c.stage, c.plan, c.failure, c.text, c.view = reviewing, plan, err, draw.Scroller{}, nil
	c.answer, c.mistaken, c.gates = form.NewInput(""), false, nil
	if err != nil {
		return
	}
	// An upgrade of whole clusters lists such pools itself.
	plan.Left = append(plan.Left, slices.DeleteFunc(slices.Clone(c.left), func(left ops.Target) bool {
		return slices.ContainsFunc(plan.Left, func(listed ops.Target) bool { return listed.Name == left.Name })
	})...)
	c.view = newPlanView(plan)
	if !plan.Refused() && !plan.Empty() {
		c.gates = present.Confirmations(plan)
	}
}

func (c *Change) Update(h Host, msg tea.Msg) tea.Cmd {
	press, _ := msg.(tea.KeyPressMsg)
	switch key := press.String(); {
	case key == "esc":
		c.retreat(h)
	case key == copyKey:
		if c.stage == asking && c.Form.Commit() != nil {
			return nil
		}
		return h.Copy(ops.CommandLine(c.draft.Args()))
	case c.stage == asking:
		if isTyping(msg) && c.Form.Update(msg) {
			return c.makePlan(h)
		}
	case c.stage == reviewing:
		// Keys typed while planning are dropped: no plan starts before it has been shown.
		return c.confirm(h, msg)
	}
	if c.stage == asking && press.String() != "esc" {
		return c.lookUp(h)
	}
	return nil
}

// retreat returns to the form with its answers kept, at the field that a remedy names.
func (c *Change) retreat(h Host) {
	if c.stage == planning {
		c.abandon()
	}
	if c.stage == asking || c.Form.Empty() {
		h.Close(c)
		return
	}
	advice := ""
	if c.failure != nil {
		advice = c.failure.Error()
	} else if c.plan != nil && c.plan.Refused() {
		advice = c.plan.Err().Error()
	}
	c.stage = asking
	c.Form.Revisit(advice)
}

// confirm takes input while the plan is shown: it scrolls, or answers the next confirmation.
func (c *Change) confirm(h Host, msg tea.Msg) tea.Cmd {
	if wheel, ok := msg.(tea.MouseWheelMsg); ok {
		c.move(draw.WheelMotion(wheel))
		return nil
	}
	press, _ := msg.(tea.KeyPressMsg)
	open := c.asks()
	spelling := open && hasNonDigit(c.gates[0].Word) && press.Text != "" // j and k are then letters
	switch motion := h.Motion(press.String()); {
	case press.String() == unfoldKey && c.view != nil:
		c.view.toggle()
	case motion != draw.Stay && !spelling:
		c.move(motion)
	case open && c.answers(c.gates[0], msg):
		return c.pass(h)
	}
	return nil
}

// asks reports whether a confirmation is open. None is until all that cannot be undone has been on the screen.
func (c *Change) asks() bool { return len(c.gates) > 0 && c.view.unseen() == 0 }

func (c *Change) move(m draw.Motion) {
	if c.view != nil {
		c.view.move(m)
	} else {
		c.text.Move(m)
	}
}

// answers takes a key or a paste, and reports whether the confirmation has had its answer.
func (c *Change) answers(g present.Confirmation, msg tea.Msg) bool {
	press, _ := msg.(tea.KeyPressMsg)
	entered, typed := press.String() == "enter", strings.TrimSpace(c.answer.Value())
	switch {
	case g.Word == "":
		return press.String() == "y"
	case entered && (typed == g.Word || typed == ""): // a spare enter from the form is no mistake
		return typed == g.Word
	case entered, !hasNonDigit(g.Word) && hasNonDigit(press.Text):
		c.mistaken = true
		c.answer.Set("")
	default:
		c.mistaken = false
		c.answer.Update(msg)
	}
	return false
}

// pass goes on to the next confirmation, and after the last starts the job.
func (c *Change) pass(h Host) tea.Cmd {
	c.answer.Set("")
	c.gates = c.gates[1:]
	if len(c.gates) > 0 {
		return nil
	}
	return h.Start(c.plan, func(err error) {
		if err != nil {
			c.review(nil, err)
			return
		}
		h.Close(c)
		if c.on.Marked != nil {
			c.on.Marked.Unmark()
		}
	})
}
