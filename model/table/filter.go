package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/model"
)

// Filter picks the rows that meet all of its terms.
type Filter[R any] struct {
	terms    []term[R]
	fields   []string // those that its terms name
	searches bool     // it may have a term of plain text
}

// term is one condition of a filter.
type term[R any] struct {
	field string // what it cannot judge a row without
	// begin makes the test for one pass over the rows. The test may remember its answers.
	begin func(now time.Time) func(R) answer
}

// MaxFilter is the length in bytes of the longest filter.
const MaxFilter = 1000

// Filter compiles the language of docs/filters.md.
func (t *Table[R]) Filter(text string) (*Filter[R], error) {
	if len(text) > MaxFilter {
		return nil, fmt.Errorf("the filter is longer than %d characters; shorten it", MaxFilter)
	}
	words, err := split(text)
	if err != nil {
		return nil, err
	}
	filter := &Filter[R]{}
	for len(words) > 0 {
		negated := false
		for len(words) > 0 && strings.HasPrefix(words[0], "!") {
			negated, words[0] = !negated, words[0][1:]
			if words[0] == "" {
				words = words[1:]
			}
		}
		if len(words) == 0 {
			return nil, errors.New("! needs something to leave out, as in !Running")
		}
		if match := fieldTest.FindStringSubmatch(words[0]); match != nil {
			filter.fields = append(filter.fields, match[1])
		} else {
			filter.searches = true
		}
		var next term[R]
		if next, words, err = t.term(words); err != nil {
			return nil, err
		}
		if negated {
			next = not(next)
		}
		filter.terms = append(filter.terms, next)
	}
	return filter, nil
}

// Select adds a label selector to the filter, as -l does within its text.
func (t *Table[R]) Select(filter *Filter[R], selector string) error {
	selected, _, err := t.selectorTerm([]string{selector})
	if err == nil {
		filter.terms = append(filter.terms, selected)
	}
	return err
}

func not[R any](inner term[R]) term[R] {
	return term[R]{inner.field, func(now time.Time) func(R) answer {
		test := inner.begin(now)
		return func(row R) answer { return test(row).opposite() }
	}}
}

// split cuts at spaces, except within double quotes or brackets, or after a backslash.
func split(text string) ([]string, error) {
	var words []string
	start, depth, quoted, escaped := 0, 0, false, false
	for i, r := range text {
		switch {
		case escaped:
			escaped = false
		case r == '"':
			quoted = !quoted
		case quoted:
		case r == '\\':
			escaped = true
		case r == '(':
			depth++
		case r == ')':
			depth--
		case unicode.IsSpace(r) && depth <= 0:
			words, start = append(words, text[start:i]), i+len(string(r))
		}
	}
	if quoted {
		return nil, errors.New(`a " is not closed; add the second one`)
	}
	return slices.DeleteFunc(append(words, text[start:]), func(word string) bool { return word == "" }), nil
}

func unquote(word string) (text string, quoted bool) {
	if len(word) >= 2 && word[0] == '"' && word[len(word)-1] == '"' {
		return word[1 : len(word)-1], true
	}
	return word, false
}

var fieldTest = regexp.MustCompile(`(?s)^((?i:label|tag):[^=!~<>]+|[A-Za-z][\w./-]*)(==|!=|!~|<=|>=|=|~|<|>)(.*)$`)

// term compiles the first term, and returns the words after it.
func (t *Table[R]) term(words []string) (compiled term[R], rest []string, err error) {
	word, rest := words[0], words[1:]
	switch match := fieldTest.FindStringSubmatch(word); {
	case word == "-l":
		return t.selectorTerm(rest)
	case word == "-f" && len(rest) == 0:
		return compiled, nil, errors.New("-f needs letters to look for, as in -f apk2")
	case word == "-f":
		letters, _ := unquote(rest[0])
		name := t.Columns[max(slices.Index(t.Fields(), "name"), 0)]
		return textTerm(fuzzy(letters), name), rest[1:], nil
	case match != nil:
		compiled, err = t.fieldTerm(match[1], match[2], match[3])
		return compiled, rest, err
	}
	test, err := search(word)
	return textTerm(test, t.searched()...), rest, err
}

// textTerm holds if the test passes on any of the columns, in full or as abbreviated. It is given lower case.
func textTerm[R any](test func(string) bool, columns ...Column[R]) term[R] {
	return term[R]{begin: func(now time.Time) func(R) answer {
		tests := make([]func(string) bool, len(columns))
		for i, column := range columns {
			tests[i] = memo(func(text string) bool {
				if column.Several {
					items := strings.Split(strings.ToLower(text), ",")
					if column.everyItem {
						return !slices.ContainsFunc(items, func(item string) bool { return !test(item) })
					}
					return slices.ContainsFunc(items, test)
				}
				return test(strings.ToLower(text)) || column.Short != nil && test(strings.ToLower(column.Short(text)))
			})
		}
		return func(row R) answer {
			for i := range columns {
				if tests[i](columns[i].text(row, now)) || columns[i].Alias != nil && tests[i](columns[i].Alias(row)) {
					return yes
				}
			}
			return no
		}
	}}
}

// selectorTerm reads a label selector, which goes on past a space at a comma, "in" or "notin".
func (t *Table[R]) selectorTerm(words []string) (term[R], []string, error) {
	if t.Labels == nil {
		return term[R]{}, nil, fmt.Errorf("%s have no labels, so -l cannot match", t.Name)
	}
	if len(words) == 0 {
		return term[R]{}, nil, errors.New("-l needs a label selector, as in -l team=data")
	}
	setOperator := func(word string) bool { return word == "in" || word == "notin" }
	end := 1
	for ; end < len(words); end++ {
		operator, _, _ := strings.Cut(words[end], "(")
		if before := words[end-1]; !strings.HasSuffix(before, ",") && !setOperator(before) && !setOperator(operator) {
			break
		}
	}
	text, _ := unquote(strings.Join(words[:end], " "))
	selector, err := model.ParseLabelSelector(text)
	if err != nil {
		return term[R]{}, nil, err
	}
	return term[R]{"labels", func(time.Time) func(R) answer {
		return func(row R) answer {
			if t.LabelsUnknown != nil && t.LabelsUnknown(row) {
				return cannotTell
			}
			return answerOf(selector.Matches(labels.Set(t.Labels(row))))
		}
	}}, words[end:], nil
}
