package table

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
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
			return term[R]{}, fmt.Errorf("%w; for a label, write -l %s", err, model.Clean(field+operator+value))
		}
		return term[R]{}, err
	}
	return columnTerm(column, operator, value)
}

func columnTerm[R any](column Column[R], operator, value string) (term[R], error) {
	switch operator {
	case "!=", "!~":
		if column.Several { // leaving out one item must not hide a row that has others
			column.everyItem, column.Alias = true, nil
		}
		positive, err := columnTerm(column, operator[1:], value)
		return not(positive), err
	case "~":
		test, err := search(value)
		if err == nil && column.Values != nil && !column.canMeet(test) {
			err = column.neverIs(value)
		}
		return unlessUnknown(textTerm(test, column), column), err
	case "=", "==":
		if slices.Contains(choicesOf(value), model.UnknownText) {
			return orUnknown(textTerm(equals(value), column), column), column.checkChoices(value)
		}
		return unlessUnknown(textTerm(equals(value), column), column), column.checkChoices(value)
	}
	return orderTerm(column, operator, value)
}

// orUnknown is for field=?, which asks for the rows whose value is unknown.
func orUnknown[R any](inner term[R], column Column[R]) term[R] {
	return term[R]{column.Name, func(now time.Time) func(R) answer {
		test := inner.begin(now)
		return func(row R) answer {
			return answerOf(column.unknown(row) || column.Undecided != nil && column.Undecided(row) || test(row) == yes)
		}
	}}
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
