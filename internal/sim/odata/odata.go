// Package odata evaluates the $filter of the Retail Prices API: eq, contains, and, or and brackets. Values mind case.
package odata

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Filter reports whether a row matches. It reads the row's fields through the function.
type Filter func(field func(name string) string) bool

var token = regexp.MustCompile(`'(?:[^']|'')*'|\w+|\S`)

// Parse reads a filter. An empty one matches every row.
func Parse(text string) (Filter, error) {
	p := &parser{tokens: token.FindAllString(text, -1)}
	if len(p.tokens) == 0 {
		return func(func(string) string) bool { return true }, nil
	}
	filter := p.or()
	if p.failed || len(p.tokens) > 0 {
		return nil, fmt.Errorf("the filter %q does not parse", text)
	}
	return filter, nil
}

type parser struct {
	tokens []string
	failed bool
}

func (p *parser) next() string {
	if len(p.tokens) == 0 {
		p.failed = true
		return ""
	}
	next := p.tokens[0]
	p.tokens = p.tokens[1:]
	return next
}

func (p *parser) accept(word string) bool {
	return len(p.tokens) > 0 && p.tokens[0] == word && p.next() == word
}

func (p *parser) expect(word string) { p.failed = !p.accept(word) || p.failed }

func (p *parser) value() string {
	quoted := p.next()
	if len(quoted) < 2 || quoted[0] != '\'' {
		p.failed = true
		return ""
	}
	return strings.ReplaceAll(quoted[1:len(quoted)-1], "''", "'")
}

func (p *parser) list(separator string, part func() Filter) []Filter {
	parts := []Filter{part()}
	for p.accept(separator) {
		parts = append(parts, part())
	}
	return parts
}

func (p *parser) or() Filter {
	parts := p.list("or", p.and)
	return func(row func(string) string) bool {
		return slices.ContainsFunc(parts, func(f Filter) bool { return f(row) })
	}
}

func (p *parser) and() Filter {
	parts := p.list("and", p.term)
	return func(row func(string) string) bool {
		return !slices.ContainsFunc(parts, func(f Filter) bool { return !f(row) })
	}
}

func (p *parser) term() Filter {
	switch {
	case p.accept("("):
		defer p.expect(")")
		return p.or()
	case p.accept("contains"):
		p.expect("(")
		field := p.next()
		p.expect(",")
		part := p.value()
		p.expect(")")
		return func(row func(string) string) bool { return strings.Contains(row(field), part) }
	}
	field := p.next()
	p.expect("eq")
	value := p.value()
	return func(row func(string) string) bool { return row(field) == value }
}
