// Package form asks a few questions in a few rows. Enter accepts each field as
// it stands, so a form with good defaults takes no typing.
package form

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// Form is a list of fields, one of which has the keyboard.
type Form struct {
	fields   []*Field // the rare ones last
	common   int
	expanded bool
	focus    int
	// untouched is set while the focused field is as it was found, so that typing replaces it.
	untouched bool
	problem   error
}

// New makes a form.
func New(fields ...*Field) *Form {
	f := &Form{untouched: true}
	for _, rare := range []bool{false, true} {
		f.common = len(f.fields)
		for _, field := range fields {
			if field.rare == rare {
				f.fields = append(f.fields, field)
			}
		}
	}
	return f
}

// Empty reports whether there is nothing to ask.
func (f *Form) Empty() bool { return len(f.fields) == 0 }

func (f *Form) shown() []*Field {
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
	case len(field.choices) > 0 && (field.closed || f.untouched) && (key == "left" || key == "right" || key == "space"):
		if key == "left" {
			field.step(-1)
		} else {
			field.step(1)
		}
	case field.closed:
		if at := slices.IndexFunc(field.choices, func(c string) bool { return strings.HasPrefix(c, key) }); at >= 0 && press.Text != "" {
			field.input.Set(field.choices[at])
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
			return fmt.Errorf("%s: %w", field.label, err)
		}
	}
	return nil
}

// Fill answers fields from command-line words such as --count=3, --zone 2 and
// --spot. It returns the words that are no flags.
func (f *Form) Fill(words []string) ([]string, error) {
	var rest []string
	filled := map[*Field]bool{}
	for i := 0; i < len(words); i++ {
		flag, isFlag := strings.CutPrefix(words[i], "--")
		if !isFlag {
			rest = append(rest, words[i])
			continue
		}
		flag, value, hasValue := strings.Cut(flag, "=")
		at := f.find(flag)
		if at < 0 {
			return nil, fmt.Errorf("there is no flag --%s here; leave it out, and choose in the form", flag)
		}
		field := f.fields[at]
		switch {
		case field.toggle:
			on, err := parseSwitch(value, hasValue)
			if err != nil {
				return nil, fmt.Errorf("--%s: %w", flag, err)
			}
			value, filled[field] = yesOrNo(on), false
		case hasValue:
		case i+1 == len(words):
			return nil, fmt.Errorf("--%s needs a value", flag)
		default:
			i++
			value = words[i]
		}
		if filled[field] {
			value = field.input.Value() + ", " + value
		}
		field.input.Set(value)
		filled[field], f.expanded = true, f.expanded || field.rare
	}
	return rest, nil
}

// parseSwitch reads the value of a flag that needs none, as the command line does.
func parseSwitch(value string, hasValue bool) (bool, error) {
	if !hasValue || value == yes || value == no {
		return value != no, nil
	}
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, fmt.Errorf("%q will not do; give true or false", value)
	}
	return on, nil
}

func (f *Form) find(flag string) int {
	return slices.IndexFunc(f.fields, func(field *Field) bool { return flag != "" && field.flag == flag })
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
func (f *Form) Height() int { return len(f.shown()) + 1 + helpRows }

// Lines shows the fields around the focused one, then its help or its problem.
func (f *Form) Lines(width, height int) []draw.Line {
	shown, labelWidth := f.shown(), 0
	for _, field := range shown {
		labelWidth = max(labelWidth, draw.Width(field.label))
	}
	room := max(height-1-helpRows, 1)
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
	note := draw.Text(themes.Muted, shown[f.focus].help)
	if f.problem != nil {
		note = draw.Text(themes.Danger, "✗ "+f.problem.Error())
	}
	return append(append(lines, more), note.Wrap(width, 0)...)
}

func (f *Form) row(field *Field, focused bool, labelWidth, width int) draw.Line {
	label, value := draw.Plain("  "+field.label), draw.Plain(field.input.Value())
	var flag draw.Line
	if field.flag != "" {
		flag = draw.Text(themes.Muted, "--"+field.flag)
	}
	if len(value) == 0 {
		value = draw.Text(themes.Muted, field.fallback)
	}
	if focused {
		label = draw.Text(themes.Accent, "> "+field.label)
		switch {
		case field.closed:
			value = draw.Text(themes.Key, "‹ ").Join(value).Add(themes.Key, " ›")
		case field.input.Value() == "":
			value = field.input.Line(width, field.fallback)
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
	if field := f.fields[f.focus]; field.closed {
		hints = append(hints, draw.Hint("space", "change"))
	} else if len(field.choices) > 0 && f.untouched {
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
