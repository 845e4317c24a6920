package kql

import (
	"slices"
	"strconv"
	"strings"
)

const maxNesting = 64

// parser keeps its first error and from then on sees only the end of the query.
type parser struct {
	tokens []token
	at     int
	depth  int
	query  *Query
	err    *Error
}

type expression struct {
	eval    func(Row) any
	name    string // The column name it gets when none is given.
	dynamic bool
}

func constant(value any) expression {
	return expression{eval: func(Row) any { return value }}
}

func (p *parser) fail(at token, reason string) {
	if p.err == nil {
		p.err = &Error{Offset: at.offset, Token: at.text, Reason: reason}
	}
}

func (p *parser) peek() token {
	if p.err != nil {
		return p.tokens[len(p.tokens)-1]
	}
	return p.tokens[min(p.at, len(p.tokens)-1)]
}

func (p *parser) accept(text string) bool {
	next := p.peek()
	if next.text != text || next.kind != tokenWord && next.kind != tokenSymbol {
		return false
	}
	p.at++
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.fail(p.peek(), "expected "+text)
	}
}

func (p *parser) take(kind tokenKind, reason string) token {
	next := p.peek()
	if next.kind != kind {
		p.fail(next, reason)
	}
	p.at++
	return next
}

func (p *parser) expression() expression {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxNesting {
		p.fail(p.peek(), "expression is nested too deeply")
	}
	return p.logical("or", true, func() expression { return p.logical("and", false, p.comparison) })
}

// logical parses operands joined by a keyword; one operand with the deciding value settles the result.
func (p *parser) logical(keyword string, deciding bool, operand func() expression) expression {
	operands := []expression{operand()}
	for p.accept(keyword) {
		operands = append(operands, operand())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return expression{eval: func(row Row) any {
		for _, each := range operands {
			if (each.eval(row) == true) == deciding {
				return deciding
			}
		}
		return !deciding
	}}
}

func (p *parser) comparison() expression {
	left := p.path()
	operator := p.peek()
	if operator.kind == tokenString {
		return left
	}
	name, negated := strings.CutPrefix(operator.text, "!")
	if operator.kind == tokenSymbol && negated {
		name = "=" + name
	}
	test, known := comparisons[name]
	if !known {
		return left
	}
	p.at++
	var candidates []expression
	if name == "in" || name == "in~" {
		if candidates = p.arguments(); len(candidates) == 0 {
			p.fail(operator, "expected at least one value")
		}
	} else {
		candidates = append(candidates, p.path())
	}
	return expression{eval: func(row Row) any {
		value := left.eval(row)
		return negated != slices.ContainsFunc(candidates, func(c expression) bool { return test(value, c.eval(row)) })
	}}
}

func (p *parser) arguments() []expression {
	p.expect("(")
	if p.accept(")") {
		return nil
	}
	var list []expression
	for more := true; more; more = p.accept(",") {
		list = append(list, p.expression())
	}
	p.expect(")")
	return list
}

func (p *parser) path() expression {
	value := p.primary()
	for {
		start := p.peek()
		var step any
		switch {
		case p.accept("."):
			step = p.take(tokenWord, "expected a property name").text
		case p.accept("["):
			step = p.literal()
			p.expect("]")
		default:
			return value
		}
		if !value.dynamic {
			p.fail(start, "only a dynamic value has properties")
		}
		parent := value
		value = expression{dynamic: true, eval: func(row Row) any { return member(parent.eval(row), step) }}
		if parent.name != "" {
			value.name = parent.name + "_" + text(step)
		}
	}
}

func (p *parser) literal() any {
	if p.peek().kind == tokenString {
		return p.take(tokenString, "").text
	}
	sign := 1.0
	if p.accept("-") {
		sign = -1
	}
	digits := p.take(tokenNumber, "expected a value")
	number, err := strconv.ParseFloat(digits.text, 64)
	if err != nil {
		p.fail(digits, "malformed number")
	}
	return sign * number
}

// columnName reads a name, bare or in the ['quoted'] form.
func (p *parser) columnName() (string, bool) {
	if p.accept("[") {
		name := p.take(tokenString, "expected a quoted column name").text
		p.expect("]")
		return name, true
	}
	if p.peek().kind == tokenWord {
		return p.take(tokenWord, "").text, true
	}
	return "", false
}

func (p *parser) primary() expression {
	start := p.peek()
	switch {
	case p.accept("("):
		inner := p.expression()
		p.expect(")")
		return inner
	case p.accept("true"):
		return constant(true)
	case p.accept("false"):
		return constant(false)
	}
	name, ok := p.columnName()
	if !ok {
		return constant(p.literal())
	}
	if next := p.peek(); next.kind == tokenSymbol && next.text == "(" {
		return p.call(start)
	}
	index := slices.IndexFunc(p.query.Columns, func(c Column) bool { return c.Name == name })
	if index < 0 {
		p.fail(start, "unknown column")
		return constant(nil)
	}
	return expression{name: name, dynamic: p.query.Columns[index].Dynamic, eval: func(row Row) any { return row[name] }}
}

func (p *parser) call(name token) expression {
	f, known := functions[name.text]
	if !known {
		p.fail(name, "unknown function")
	}
	arguments := p.arguments()
	if len(arguments) < f.least || len(arguments) > f.most {
		p.fail(name, "wrong number of arguments")
	}
	if p.err != nil {
		return constant(nil)
	}
	result := expression{eval: func(row Row) any {
		values := make([]any, len(arguments))
		for i, argument := range arguments {
			values[i] = argument.eval(row)
		}
		return f.apply(values)
	}}
	if f.cast {
		result.name = arguments[0].name
	}
	result.dynamic = f.chooses && arguments[len(arguments)-1].dynamic
	return result
}
