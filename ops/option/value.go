package option

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Value ties an option to a field of a request. The field's zero value means
// that the option was left out. Value is a pflag.Value.
type Value struct {
	kind  string
	set   func(text string) error
	texts func() []string
	clear func()
}

// Set parses text into the field, or adds it to a list. After an error, the field is as it was.
func (v *Value) Set(text string) error { return v.set(text) }

// Texts are what Set would take to give the field its value: none for its zero value.
func (v *Value) Texts() []string { return v.texts() }

// Replace empties the field, and then sets each text.
func (v *Value) Replace(texts ...string) error {
	v.clear()
	for _, text := range texts {
		if err := v.set(text); err != nil {
			return fmt.Errorf("%q will not do; %w", text, err)
		}
	}
	return nil
}

var zeroUnits = strings.NewReplacer("h0m0s", "h", "m0s", "m")

// String is the value as a person would type it in a form.
func (v *Value) String() string {
	text := strings.Join(v.texts(), ", ")
	if v.kind == "duration" {
		return zeroUnits.Replace(text)
	}
	return text
}

// Type implements pflag.Value.
func (v *Value) Type() string { return v.kind }

// IsBoolFlag reports whether the flag needs no value.
func (v *Value) IsBoolFlag() bool { return v.kind == "bool" }

// IsList reports whether the flag repeats.
func (v *Value) IsList() bool { return v.kind == "list" }

func scalar[T comparable](kind string, field *T, parse func(string) (T, error), format func(T) string) *Value {
	var zero T
	return &Value{
		kind: kind, clear: func() { *field = zero },
		set: func(text string) error {
			value, err := parse(text)
			if err == nil {
				*field = value
			}
			return err
		},
		texts: func() []string {
			if *field == zero {
				return nil
			}
			return []string{format(*field)}
		},
	}
}

// optional is for a field in which 0 differs from none. A negative value that parses means none.
func optional[T int | time.Duration](kind string, field **T, parse func(string) (T, error)) *Value {
	return scalar(kind, field, func(text string) (*T, error) {
		value, err := parse(text)
		if value < 0 {
			return nil, err
		}
		return &value, err
	}, func(value *T) string { return fmt.Sprint(*value) })
}

// Bool is a switch.
func Bool(field *bool) *Value { return scalar("bool", field, strconv.ParseBool, strconv.FormatBool) }

// Text is any text.
func Text(field *string) *Value { return Checked(field, func(string) error { return nil }) }

// Checked is text that is empty or passes a check, whose error says what to give.
func Checked(field *string, check func(string) error) *Value {
	return scalar("string", field, func(text string) (string, error) {
		if text == "" {
			return "", nil
		}
		return text, check(text)
	}, func(text string) string { return text })
}

// IntOrPercent is a number of machines, or a percentage of a pool.
func IntOrPercent(field *string) *Value {
	return Checked(field, func(text string) error {
		digits, percent := strings.CutSuffix(text, "%")
		if n, err := strconv.ParseUint(digits, 10, 20); err != nil || percent && n > 100 {
			return errors.New("give a number of machines or a percentage up to 100, such as 3 or 25%")
		}
		return nil
	})
}

// Int is a whole number from 1.
func Int(field *int) *Value { return scalar("int", field, wholeNumber(1), strconv.Itoa) }

// OptionalInt is a whole number from least.
func OptionalInt(field **int, least int) *Value { return optional("int", field, wholeNumber(least)) }

func wholeNumber(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		number, err := strconv.ParseInt(text, 10, 32)
		if err != nil || int(number) < least {
			return 0, fmt.Errorf("give a whole number, at least %d", least)
		}
		return int(number), nil
	}
}

// Duration is a length of time, where 0 means the default.
func Duration(field *time.Duration) *Value {
	return scalar("duration", field, duration, time.Duration.String)
}

// OptionalDuration is a length of time, where 0 means no time.
func OptionalDuration(field **time.Duration) *Value { return optional("duration", field, duration) }

// Timeout is a length of time, where 0 means no limit, as in kubectl. The field then holds never.
func Timeout(field *time.Duration, never time.Duration) *Value {
	return scalar("duration", field, func(text string) (time.Duration, error) {
		limit, err := duration(text)
		return cmp.Or(limit, never), err
	}, func(limit time.Duration) string {
		if limit == never {
			return "0"
		}
		return limit.String()
	})
}

// longest stands for any greater duration. It is as good as no limit, and the sums and
// multiples that jobs make of it stay within the 292 years of a time.Duration.
const longest = 20 * 365 * 24 * time.Hour

func duration(text string) (time.Duration, error) {
	const remedy = "give a length of time with its unit, such as 90s, 10m or 2h"
	switch length, err := time.ParseDuration(text); {
	case err != nil:
		return 0, errors.New(remedy)
	case length < 0:
		return 0, errors.New("it cannot be negative; " + remedy)
	default:
		return min(length, longest), nil
	}
}

// Strings is a flag that repeats, and splits at commas.
func Strings(field *[]string) *Value {
	return list(field, func(text string) []string { return strings.Split(text, ",") })
}

// WholeStrings is a flag that repeats, whose values may hold commas.
func WholeStrings(field *[]string) *Value {
	return list(field, func(text string) []string { return []string{text} })
}

func list(field *[]string, split func(string) []string) *Value {
	return &Value{
		kind: "list", clear: func() { *field = nil }, texts: func() []string { return *field },
		set: func(text string) error {
			values := split(text)
			// An empty list means everything, which an unset shell variable must not ask for.
			if slices.Contains(values, "") {
				return errors.New("it is empty")
			}
			*field = slices.Concat(*field, values)
			return nil
		},
	}
}
