package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/fleettui/fleettui/model"
)

// search makes a test of lower-case text from a regular expression, or from plain text in quotes.
func search(word string) (func(string) bool, error) {
	if text, quoted := unquote(word); quoted || regexp.QuoteMeta(word) == word {
		text = strings.ToLower(text)
		return func(in string) bool { return strings.Contains(in, text) }, nil
	}
	tree, err := syntax.Parse(word, syntax.Perl|syntax.FoldCase)
	if err != nil {
		cause := "it is too complex"
		if parseErr, ok := errors.AsType[*syntax.Error](err); ok {
			cause = parseErr.Code.String()
		}
		return nil, fmt.Errorf("%q is not a regular expression: %s; put plain text in double quotes", word, cause)
	}
	// Ignoring case makes regexp many times slower. Lower-case literals on
	// lower-case text mean the same, and let a substring rule most rows out.
	lowerLiterals(tree)
	pattern, err := regexp.Compile(tree.String())
	if err != nil {
		return nil, fmt.Errorf("%q is too complex a regular expression; simplify it", word)
	}
	needed := neededText(tree)
	return func(in string) bool {
		return slices.ContainsFunc(needed, func(text string) bool { return strings.Contains(in, text) }) && pattern.MatchString(in)
	}, nil
}

func lowerLiterals(tree *syntax.Regexp) {
	if tree.Op == syntax.OpLiteral {
		tree.Flags &^= syntax.FoldCase
		for i, r := range tree.Rune {
			tree.Rune[i] = unicode.ToLower(r)
		}
	}
	for _, sub := range tree.Sub {
		lowerLiterals(sub)
	}
}

// neededText lists texts of which any match holds at least one. It has "" if nothing is certain.
func neededText(tree *syntax.Regexp) []string {
	needed := []string{""}
	shortest := func(texts []string) int {
		return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return []string{string(tree.Rune)}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range tree.Sub {
			if texts := neededText(sub); shortest(texts) >= shortest(needed) {
				needed = texts
			}
		}
	case syntax.OpAlternate:
		needed = nil
		for _, sub := range tree.Sub {
			needed = append(needed, neededText(sub)...)
		}
	}
	return needed
}

// fuzzy makes a test for the letters in order, with anything between them.
func fuzzy(letters string) func(string) bool {
	letters = strings.ToLower(letters)
	return func(in string) bool {
		for _, letter := range letters {
			at := strings.IndexRune(in, letter)
			if at < 0 {
				return false
			}
			_, size := utf8.DecodeRuneInString(in[at:])
			in = in[at+size:]
		}
		return true
	}
}

func (t *Table[R]) fieldTerm(field, operator, value string) (term[R], error) {
	column, err := t.Column(field)
	if err != nil {
		if t.Labels != nil && strings.HasSuffix(operator, "=") && model.Nearest(field, t.Fields()) == "" {
			return nil, fmt.Errorf("%w; for a label, write -l %s", err, model.Clean(field+operator+value))
		}
		return nil, err
	}
	switch operator {
	case "!=", "!~":
		positive, err := t.fieldTerm(field, operator[1:], value)
		return not(positive), err
	case "~":
		test, err := search(value)
		return textTerm(test, column), err
	case "=", "==":
		return textTerm(equals(value), column), nil
	}
	return orderTerm(column, operator, value)
}

// equals makes a test for one of the values between commas, where * is any text. In quotes it is one plain value.
func equals(values string) func(string) bool {
	values, quoted := unquote(strings.ToLower(values))
	if quoted {
		return func(in string) bool { return in == values }
	}
	var choices [][]string
	for choice := range strings.SplitSeq(values, ",") {
		if choice == "-" { // as a missing value is shown
			choice = ""
		}
		choices = append(choices, strings.Split(cmp.Or(truths[choice], choice), "*"), strings.Split(choice, "*"))
	}
	return func(in string) bool {
		return slices.ContainsFunc(choices, func(parts []string) bool { return matchesGlob(in, parts) })
	}
}

// truths lets a yes-or-no column be asked for as JSON spells it.
var truths = map[string]string{"true": "yes", "false": "no"}

// matchesGlob reports whether text is the parts in order, with anything between them.
func matchesGlob(text string, parts []string) bool {
	if len(parts) == 1 {
		return text == parts[0]
	}
	text, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, text, ok = strings.Cut(text, part)
		}
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}

// orderTerm compiles <, <=, > and >=, which no row without a value meets.
func orderTerm[R any](column Column[R], operator, value string) (term[R], error) {
	holds := func(order int) bool {
		return order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && len(operator) == 2
	}
	if column.Number == nil && column.Time == nil {
		if column.Name != "version" || strings.Trim(value, "v.0123456789") != "" || !strings.ContainsAny(value, "0123456789") {
			return nil, fmt.Errorf("%s compares only numbers, ages and versions, as in pods>10; for text use = or ~", operator)
		}
		return textTerm(func(have string) bool {
			if model.VersionMatches(have, value) {
				return holds(0)
			}
			return have != "" && holds(model.CompareVersions(have, value))
		}, column), nil
	}
	bound, example := parseBound(column, value)
	if math.IsNaN(bound) {
		return nil, fmt.Errorf("%q is no value for %s; write it as %s%s%s", value, column.Name, column.Name, operator, example)
	}
	return func(now time.Time) func(R) bool {
		return func(row R) bool {
			number, known := column.number(row, now)
			return known && holds(cmp.Compare(number, bound))
		}
	}, nil
}

// parseBound reads a value in the column's unit, or returns NaN. It also gives an example of one.
func parseBound[R any](column Column[R], value string) (bound float64, example string) {
	number := func(text string) float64 {
		if parsed, err := strconv.ParseFloat(text, 64); err == nil {
			return parsed
		}
		return math.NaN()
	}
	switch days, inDays := strings.CutSuffix(value, "d"); {
	case column.Percent:
		return number(strings.TrimSuffix(value, "%")) / 100, "80%"
	case column.Time == nil:
		return number(value), "10"
	case inDays:
		return number(days) * (24 * time.Hour).Seconds(), "7d"
	}
	if duration, err := time.ParseDuration(value); err == nil {
		return duration.Seconds(), ""
	}
	return math.NaN(), "2h"
}
