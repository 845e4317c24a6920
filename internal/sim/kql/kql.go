// Package kql evaluates the part of the Kusto query language that the simulated
// Resource Graph accepts. Whatever it does not know is an error, never a guess.
package kql

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Row is one record. Its values are what encoding/json decodes into an any.
type Row = map[string]any

// Column names a column, and says whether it holds JSON of any shape rather than a scalar.
type Column struct {
	Name    string
	Dynamic bool
}

// Query is a parsed query, safe for concurrent use.
type Query struct {
	// Table is the table the query starts from, as written; empty if it names none.
	Table string
	// Columns are the columns of the result.
	Columns []Column
	// Limited reports a limit or take operator.
	Limited bool

	stages []func([]Row) []Row
}

// Parse reads a query over a table with the given columns. Its error is an *Error.
func Parse(text string, columns []Column) (*Query, error) {
	tokens, err := lex(text)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens, query: &Query{Columns: slices.Clone(columns)}}
	p.pipeline()
	if p.err != nil {
		return nil, p.err
	}
	return p.query, nil
}

// Run evaluates the query. It changes neither the slice nor the rows it is given.
func (q *Query) Run(rows []Row) []Row {
	rows = slices.Clone(rows)
	for _, stage := range q.stages {
		rows = stage(rows)
	}
	return rows
}

func (p *parser) pipeline() {
	if !p.operator() {
		p.query.Table = p.take(tokenWord, "expected a table name").text
	}
	for p.accept("|") {
		if !p.operator() {
			p.fail(p.peek(), "unknown tabular operator")
		}
	}
	p.take(tokenEnd, "expected | or the end of the query")
}

// operator parses one tabular operator, if one starts here.
func (p *parser) operator() bool {
	var stage func([]Row) []Row
	switch {
	case p.accept("where"):
		stage = p.where()
	case p.accept("project"):
		stage = p.assignments(false)
	case p.accept("extend"):
		stage = p.assignments(true)
	case p.accept("order"), p.accept("sort"):
		stage = p.orderBy()
	case p.accept("limit"), p.accept("take"):
		stage = p.limit()
	default:
		return false
	}
	p.query.stages = append(p.query.stages, stage)
	return true
}

func (p *parser) where() func([]Row) []Row {
	condition := p.expression()
	return func(rows []Row) []Row {
		return slices.DeleteFunc(rows, func(row Row) bool { return condition.eval(row) != true })
	}
}

// assignments parses the list after project, or after extend when keep is set.
func (p *parser) assignments(keep bool) func([]Row) []Row {
	var outputs []expression
	for more := true; more; more = p.accept(",") {
		start := p.peek()
		output := p.assignment()
		if output.name == "" {
			p.fail(start, "a computed column needs a name")
		}
		if slices.ContainsFunc(outputs, func(other expression) bool { return other.name == output.name }) {
			p.fail(start, "duplicate column name")
		}
		outputs = append(outputs, output)
		if keep {
			p.query.define(output)
		}
	}
	if !keep {
		p.query.Columns = nil
		for _, output := range outputs {
			p.query.define(output)
		}
	}
	return func(rows []Row) []Row {
		for i, source := range rows {
			result := make(Row, len(outputs))
			if keep {
				maps.Copy(result, source)
				source = result
			}
			for _, output := range outputs {
				result[output.name] = output.eval(source)
			}
			rows[i] = result
		}
		return rows
	}
}

// reserved are the words that Kusto refuses as a bare column name, of those that one might choose.
var reserved = strings.Fields(`and asc between by contains date datetime desc distinct double dynamic earliest extend external filter find
	first flags has in int join journal last latest let like limit long missing of on or order parse print project real regex reset
	run sample search set simple single sort string summarize take time timespan to top union uniqueid where with`)

func (p *parser) assignment() expression {
	mark := p.at
	if name, ok := p.columnName(); ok && p.accept("=") {
		if start := p.tokens[mark]; start.kind == tokenWord && slices.Contains(reserved, name) {
			p.fail(start, "a reserved word must be quoted, as in ['name']")
		}
		value := p.expression()
		value.name = name
		return value
	}
	p.at = mark
	return p.expression()
}

func (q *Query) define(output expression) {
	q.Columns = slices.DeleteFunc(q.Columns, func(c Column) bool { return c.Name == output.name })
	q.Columns = append(q.Columns, Column{Name: output.name, Dynamic: output.dynamic})
}

func (p *parser) orderBy() func([]Row) []Row {
	type key struct {
		expression
		direction int
	}
	var keys []key
	p.expect("by")
	for more := true; more; more = p.accept(",") {
		start := p.peek()
		next := key{expression: p.expression(), direction: -1} // Kusto sorts downward unless told otherwise.
		if next.dynamic {
			p.fail(start, "cannot sort by a dynamic value; cast it with tostring()")
		}
		if !p.accept("desc") && p.accept("asc") {
			next.direction = 1
		}
		keys = append(keys, next)
	}
	return func(rows []Row) []Row {
		slices.SortStableFunc(rows, func(a, b Row) int {
			for _, k := range keys {
				if order := compare(k.eval(a), k.eval(b)); order != 0 {
					return order * k.direction
				}
			}
			return 0
		})
		return rows
	}
}

func (p *parser) limit() func([]Row) []Row {
	number := p.take(tokenNumber, "expected a number of rows")
	count, err := strconv.Atoi(number.text)
	if err != nil {
		p.fail(number, "expected a whole number of rows")
	}
	p.query.Limited = true
	return func(rows []Row) []Row { return rows[:min(count, len(rows))] }
}
