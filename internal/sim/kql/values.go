package kql

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// comparisons holds the plain form of each operator; the parser derives the negated ones.
var comparisons = map[string]func(a, b any) bool{
	"==":         equal,
	"in":         equal,
	"=~":         equalFold,
	"in~":        equalFold,
	"contains":   folded(strings.Contains),
	"startswith": folded(strings.HasPrefix),
	"endswith":   folded(strings.HasSuffix),
	"has":        folded(hasTerm),
	"<":          numeric(func(a, b float64) bool { return a < b }),
	"<=":         numeric(func(a, b float64) bool { return a <= b }),
	">":          numeric(func(a, b float64) bool { return a > b }),
	">=":         numeric(func(a, b float64) bool { return a >= b }),
}

type function struct {
	least, most int
	apply       func([]any) any
	cast        bool // The result keeps its argument's column name.
	chooses     bool // The result is one of the arguments, and has their type.
}

func unary[T any](apply func(any) T) function {
	return function{least: 1, most: 1, apply: func(values []any) any { return apply(values[0]) }}
}

func cast[T any](apply func(any) T) function {
	f := unary(apply)
	f.cast = true
	return f
}

var functions = map[string]function{
	"not":          unary(func(v any) bool { return v != true }),
	"isnull":       unary(func(v any) bool { return v == nil }),
	"isnotnull":    unary(func(v any) bool { return v != nil }),
	"isempty":      unary(isEmpty),
	"isnotempty":   unary(func(v any) bool { return !isEmpty(v) }),
	"tolower":      unary(func(v any) string { return strings.ToLower(text(v)) }),
	"toupper":      unary(func(v any) string { return strings.ToUpper(text(v)) }),
	"array_length": unary(arrayLength),
	"tostring":     cast(text),
	"toint":        cast(toInteger),
	"tolong":       cast(toInteger),
	"tobool":       cast(toBool),
	"coalesce":     {least: 2, most: 64, apply: coalesce, chooses: true},
	"iff":          {least: 3, most: 3, apply: choose, chooses: true},
	"strcat":       {least: 1, most: 64, apply: concatenate},
}

// text is Kusto's tostring: null is empty, and objects and arrays are their JSON.
func text(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	}
	encoded, _ := json.Marshal(value) // It came from JSON, so it goes back.
	return string(encoded)
}

func member(container, step any) any {
	switch container := container.(type) {
	case map[string]any:
		if key, ok := step.(string); ok {
			return container[key]
		}
	case []any:
		position, ok := step.(float64)
		if position < 0 {
			position += float64(len(container))
		}
		if ok && position >= 0 && position < float64(len(container)) {
			return container[int(position)]
		}
	}
	return nil
}

func equal(a, b any) bool { return text(a) == text(b) }

func equalFold(a, b any) bool { return strings.EqualFold(text(a), text(b)) }

func folded(test func(a, b string) bool) func(a, b any) bool {
	return func(a, b any) bool { return test(strings.ToLower(text(a)), strings.ToLower(text(b))) }
}

func numeric(test func(a, b float64) bool) func(a, b any) bool {
	return func(a, b any) bool {
		x, xIsNumber := a.(float64)
		y, yIsNumber := b.(float64)
		return xIsNumber && yIsNumber && test(x, y)
	}
}

// hasTerm reports whether term occurs in whole without splitting a run of letters and digits.
func hasTerm(whole, term string) bool {
	inWord := func(at int) bool {
		return at >= 0 && at < len(whole) && whole[at] != '_' && (isLetter(whole[at]) || isDigit(whole[at]))
	}
	splits := func(at int) bool { return inWord(at-1) && inWord(at) }
	for at := 0; at+len(term) <= len(whole); at++ {
		if strings.HasPrefix(whole[at:], term) && !splits(at) && !splits(at+len(term)) {
			return true
		}
	}
	return false
}

func compare(a, b any) int {
	x, xIsNumber := a.(float64)
	y, yIsNumber := b.(float64)
	if xIsNumber && yIsNumber {
		return cmp.Compare(x, y)
	}
	return strings.Compare(text(a), text(b))
}

func isEmpty(value any) bool { return value == nil || value == "" }

func arrayLength(value any) any {
	if array, ok := value.([]any); ok {
		return float64(len(array))
	}
	return nil
}

func toInteger(value any) any {
	if number, err := strconv.ParseFloat(text(value), 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
		return math.Trunc(number)
	}
	return nil
}

func toBool(value any) any {
	if truth, err := strconv.ParseBool(text(value)); err == nil {
		return truth
	}
	return nil
}

func coalesce(values []any) any {
	for _, value := range values {
		if !isEmpty(value) {
			return value
		}
	}
	return values[len(values)-1]
}

func choose(values []any) any {
	if values[0] == true {
		return values[1]
	}
	return values[2]
}

func concatenate(values []any) any {
	var joined strings.Builder
	for _, value := range values {
		joined.WriteString(text(value))
	}
	return joined.String()
}
