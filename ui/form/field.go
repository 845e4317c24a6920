package form

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/ops/option"
)

const yes, no = "yes", "no"

// field is one question of a form. Its answer goes to the option's value.
type field struct {
	option.Option
	input  *Input
	lookup *lookup // nil until the suggestions of a Lookup option are asked for
}

func newField(o option.Option) *field {
	text := o.Value.String()
	if o.Value.IsBoolFlag() {
		o.Suggest, o.Closed, text = []string{no, yes}, true, no
		if len(o.Value.Texts()) > 0 {
			text = yes
		}
	}
	o.Placeholder = cmp.Or(o.Placeholder, o.Default)
	return &field{Option: o, input: NewInput(text)}
}

// commit stores the answer. An empty one leaves the option out, so a form and its command have the same defaults.
func (f *field) commit() error {
	switch text := strings.TrimSpace(f.input.Value()); {
	case text == "" && f.Required:
		return errors.New("this needs an answer")
	case f.Value.IsBoolFlag() && text == yes:
		return f.Value.Replace("true")
	case f.Value.IsBoolFlag() || text == "":
		return f.Value.Replace()
	case f.Value.IsList():
		return f.Value.Replace(strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })...)
	case f.Name == "": // it stands for no flag, and its check has its own words
		return f.Value.Set(text)
	default:
		return f.Value.Replace(text)
	}
}

// completion is the first suggestion that has what was typed. It is "" if there is none, or the cursor is within the text.
func (f *field) completion() string {
	if at := nearest(f.Suggest, f.input.Value()); at >= 0 && f.input.atEnd() {
		return f.Suggest[at]
	}
	return ""
}

// nearest is the index of the answer that was typed, else of the first that has the text, else -1.
func nearest(answers []string, typed string) int {
	if at := slices.IndexFunc(answers, func(answer string) bool { return strings.EqualFold(answer, typed) }); at >= 0 {
		return at
	}
	return slices.IndexFunc(answers, func(answer string) bool { return strings.Contains(strings.ToLower(answer), strings.ToLower(typed)) })
}

func (f *field) step(by int) {
	at := slices.Index(f.Suggest, f.input.Value())
	if at < 0 && by < 0 {
		at = 0
	}
	f.input.Set(f.Suggest[(at+by+len(f.Suggest))%len(f.Suggest)])
}
