package form

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Field is one question of a form, bound to the variable that takes its answer.
type Field struct {
	label, flag, help string
	fallback          string   // what an empty answer means
	choices           []string // what the arrow keys step through
	closed            bool     // only a choice is an answer
	toggle            bool
	rare              bool
	required          bool
	input             *Input
	store             func(text string) error
}

// Flag names the command-line flag that the field stands for.
func (f *Field) Flag(flag string) *Field { f.flag = flag; return f }

// Help says what the field does.
func (f *Field) Help(help string) *Field { f.help = help; return f }

// Default says what an empty answer means.
func (f *Field) Default(meaning string) *Field { f.fallback = meaning; return f }

// Suggest lists answers for the arrow keys to step through.
func (f *Field) Suggest(choices ...string) *Field { f.choices = choices; return f }

// Rare, if set, keeps the field behind the form's toggle.
func (f *Field) Rare(rare bool) *Field { f.rare = rare; return f }

// Required refuses an empty answer.
func (f *Field) Required() *Field { f.required = true; return f }

func (f *Field) commit() error {
	text := strings.TrimSpace(f.input.Value())
	if text == "" && f.required {
		return errors.New("this needs an answer")
	}
	if f.closed && !slices.Contains(f.choices, text) {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(f.choices, ", "))
	}
	return f.store(text)
}

func (f *Field) step(by int) {
	at := slices.Index(f.choices, f.input.Value())
	if at < 0 && by < 0 {
		at = 0
	}
	f.input.Set(f.choices[(at+by+len(f.choices))%len(f.choices)])
}

// bind makes a field whose empty answer stores the zero value.
func bind[T any](label, initial string, into *T, parse func(string) (T, error)) *Field {
	return &Field{label: label, input: NewInput(initial), store: func(text string) (err error) {
		var value T
		if text != "" {
			value, err = parse(text)
		}
		if err == nil {
			*into = value
		}
		return err
	}}
}

// Text asks for any text.
func Text(label string, into *string) *Field {
	return Checked(label, into, func(string) error { return nil })
}

// Checked asks for text that passes a check.
func Checked(label string, into *string, check func(string) error) *Field {
	return bind(label, *into, into, func(text string) (string, error) { return text, check(text) })
}

// Choice asks for one of the choices. The first is the default.
func Choice(label string, into *string, choices ...string) *Field {
	field := Text(label, into).Suggest(choices...)
	field.closed = true
	if *into == "" {
		field.input.Set(choices[0])
	}
	return field
}

// List asks for words, apart by commas or spaces.
func List(label string, into *[]string) *Field {
	return bind(label, strings.Join(*into, ", "), into, func(text string) ([]string, error) {
		return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' }), nil
	})
}

const yes, no = "yes", "no"

func yesOrNo(on bool) string {
	if on {
		return yes
	}
	return no
}

// Toggle asks for yes or no.
func Toggle(label string, into *bool) *Field {
	field := bind(label, yesOrNo(*into), into, func(text string) (bool, error) { return text == yes, nil }).Suggest(no, yes)
	field.closed, field.toggle = true, true
	return field
}

// Number asks for a whole number, where none means 0.
func Number(label string, into *int) *Field {
	initial := ""
	if *into != 0 {
		initial = strconv.Itoa(*into)
	}
	return bind(label, initial, into, parseNumber)
}

// OptionalNumber asks for a whole number, where none differs from 0.
func OptionalNumber(label string, into **int) *Field {
	initial := ""
	if *into != nil {
		initial = strconv.Itoa(**into)
	}
	return bind(label, initial, into, pointing(parseNumber))
}

// Duration asks for a length of time, where none means 0.
func Duration(label string, into *time.Duration) *Field { return bind(label, "", into, parseDuration) }

// Timeout is Duration where a typed 0 stores never.
func Timeout(label string, into *time.Duration, never time.Duration) *Field {
	return bind(label, "", into, func(text string) (time.Duration, error) {
		duration, err := parseDuration(text)
		return cmp.Or(duration, never), err
	})
}

// OptionalDuration asks for a length of time, where none differs from 0.
func OptionalDuration(label string, into **time.Duration) *Field {
	return bind(label, "", into, pointing(parseDuration))
}

func pointing[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	}
}

func parseNumber(text string) (int, error) {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q will not do; give a whole number, such as 3", text)
	}
	return int(number), nil
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q will not do; give a length of time, such as 90s, 10m or 2h", text)
	}
	return duration, nil
}
