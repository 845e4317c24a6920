// Package form asks a few questions in a few rows. Enter accepts each field as
// it stands, so a form with good defaults takes no typing.
package form

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// Form is a list of fields, one of which has the keyboard.
type Form struct {
	fields   []*field // the rare ones last
	common   int
	expanded bool
	focus    int
	// untouched is set while the focused field is as it was found, so that typing replaces it.
	untouched bool
	problem   error
}

// New makes a form of the options that have a label.
func New(options ...option.Option) *Form {
	f := &Form{untouched: true}
	for _, common := range []bool{true, false} {
		f.common = len(f.fields)
		for _, o := range option.List(options).ByRow() {
			if o.Label != "" && o.Common == common {
				f.fields = append(f.fields, newField(o))
			}
		}
	}
	return f
}

// Reveal expands the form if it hides the field of that flag.
func (f *Form) Reveal(flag string) { f.expanded = f.expanded || f.find(flag) >= f.common }

// Empty reports whether there is nothing to ask.
func (f *Form) Empty() bool { return len(f.fields) == 0 }

func (f *Form) shown() []*field {
	if f.expanded || f.common == 0 {
		return f.fields
	}
	return f.fields[:f.common]
}

// Update takes a key press or a paste. It reports whether the form is
// complete, with every answer stored.
func (f *Form) Update(msg tea.Msg) bool {
	field, count := f.fields[f.focus], len(f.shown())
	press, _ := msg.(tea.KeyPressMsg)
	switch key := press.String(); {
	case key == "enter":
		if f.problem = field.commit(); f.problem != nil {
			return false
		}
		if f.enterEnds() {
			return f.Commit() == nil
		}
		f.moveTo(f.focus + 1)
	case key == "tab" || key == "down":
		f.moveTo((f.focus + 1) % count)
	case key == "shift+tab" || key == "up":
		f.moveTo((f.focus + count - 1) % count)
	case key == "ctrl+o" && f.common < len(f.fields):
		f.expanded = !f.expanded
		if f.expanded {
			f.moveTo(f.common)
		} else {
			f.moveTo(min(f.focus, len(f.shown())-1))
		}
	case len(field.Suggest) > 0 && (field.Closed || f.untouched) && (key == "left" || key == "right" || key == "space"):
		if key == "left" {
			field.step(-1)
		} else {
			field.step(1)
		}
	case key == "right" && field.completion() != "":
		field.input.Set(field.completion())
		f.untouched, f.problem = true, nil
	case field.Closed:
		if at := slices.IndexFunc(field.Suggest, func(c string) bool { return strings.HasPrefix(c, key) }); at >= 0 && press.Text != "" {
			field.input.Set(field.Suggest[at])
		}
	default:
		if _, pasted := msg.(tea.PasteMsg); f.untouched && (pasted || press.Text != "") {
			field.input.Set("")
		}
		f.untouched, f.problem = false, nil
		field.input.Update(msg)
	}
	return false
}

// enterEnds reports whether enter completes the form. The rare fields are many, so it does from any of them.
func (f *Form) enterEnds() bool {
	return f.focus >= f.common || f.focus == f.common-1 && !f.expanded
}

func (f *Form) moveTo(index int) {
	f.focus, f.untouched, f.problem = index, true, nil
	f.expanded = f.expanded || index >= f.common
}

// Commit stores every answer, or moves to the first that will not do.
func (f *Form) Commit() error {
	for i, field := range f.fields {
		if err := field.commit(); err != nil {
			f.moveTo(i)
			f.problem = err
			return fmt.Errorf("%s: %w", field.Label, err)
		}
	}
	return nil
}

func (f *Form) find(flag string) int {
	return slices.IndexFunc(f.fields, func(field *field) bool { return flag != "" && field.Flag() == flag })
}

var flagInText = regexp.MustCompile(`--([a-z][a-z-]*)`)

// Revisit moves to the first field whose flag the advice names, else to the first field.
func (f *Form) Revisit(advice string) {
	for _, match := range flagInText.FindAllStringSubmatch(advice, -1) {
		if at := f.find(match[1]); at >= 0 {
			f.moveTo(at)
			return
		}
	}
	f.moveTo(0)
}

// helpRows are kept for the help of any field, so that the form does not jump.
const helpRows = 2

// Height is the number of rows that the form would like.
func (f *Form) Height() int {
	height := len(f.shown()) + 1 + helpRows
	if !f.Empty() {
		height += f.fields[f.focus].lookup.height()
	}
	return height
}

// Lines shows the fields around the focused one, then its help or its problem.
func (f *Form) Lines(width, height int) []draw.Line {
	shown, labelWidth := f.shown(), 0
	for _, field := range shown {
		labelWidth = max(labelWidth, draw.Width(field.Label))
	}
	// Suggestions give way to the focused field and its neighbours.
	focused := shown[f.focus]
	suggested := focused.lookup.lines(strings.TrimSpace(focused.input.Value()), width, min(focused.lookup.height(), height-1-helpRows-min(len(shown), 3)))
	room := max(height-1-helpRows-len(suggested), 1)
	first := max(min(f.focus-room/2, len(shown)-room), 0)
	last := min(first+room, len(shown))
	var lines []draw.Line
	for i := first; i < last; i++ {
		lines = append(lines, f.row(shown[i], i == f.focus, labelWidth, min(width, 110)))
	}
	var more draw.Line
	if last < len(shown) {
		more = draw.Text(themes.Muted, fmt.Sprintf("  ↓ %d more", len(shown)-last))
	}
	note := draw.Text(themes.Muted, shown[f.focus].Hint)
	if f.problem != nil {
		note = draw.Text(themes.Danger, "✗ "+f.problem.Error())
	}
	return slices.Concat(lines, []draw.Line{more}, suggested, note.Wrap(width, 0))
}

func (f *Form) row(field *field, focused bool, labelWidth, width int) draw.Line {
	label, value := draw.Plain("  "+field.Label), draw.Plain(field.input.Value())
	var flag draw.Line
	if field.Flag() != "" {
		flag = draw.Text(themes.Muted, "--"+field.Flag())
	}
	if len(value) == 0 {
		value = draw.Text(themes.Muted, field.Placeholder)
	}
	if focused {
		label = draw.Text(themes.Accent, "> "+field.Label)
		switch {
		case field.Closed:
			value = draw.Text(themes.Key, "‹ ").Join(value).Add(themes.Key, " ›")
		case field.input.Value() == "":
			value = field.input.Line(width, field.Placeholder)
		case f.untouched:
			value = value.As(themes.Badge)
		default:
			value = field.input.Line(width-labelWidth-flag.Width()-5, "")
		}
	}
	return draw.Spread(label.Fit(labelWidth+4).Join(value), flag, width)
}

// Hints lists the keys that work now. Last says what enter does on the last field.
func (f *Form) Hints(last string) []draw.Line {
	if !f.enterEnds() {
		last = "next"
	}
	hints := []draw.Line{draw.Hint("enter", last), draw.Hint("esc", "cancel")}
	if field := f.fields[f.focus]; field.Closed {
		hints = append(hints, draw.Hint("space", "change"))
	} else if len(field.Suggest) > 0 && f.untouched || field.completion() != "" {
		hints = append(hints, draw.Hint("→", "suggest"))
	}
	switch rare := len(f.fields) - f.common; {
	case rare == 0 || f.common == 0:
	case f.expanded:
		hints = append(hints, draw.Hint("↑↓", "move"), draw.Hint("ctrl+o", "fewer"))
	default:
		hints = append(hints, draw.Hint("ctrl+o", fmt.Sprintf("%d more options", rare)))
	}
	return hints
}
