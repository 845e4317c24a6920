package page

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model/table"
)

// urgentFirst is a stable sort by falling urgency, in one pass: each snapshot of a large fleet goes through it.
func urgentFirst[R any](rows []R, urgency func(R) int) {
	var lifted [][]R // by urgency, each from its last row to its first
	next := len(rows)
	place := func(row R) {
		next--
		rows[next] = row
	}
	for _, row := range slices.Backward(rows) {
		level := urgency(row)
		if level == 0 {
			place(row)
			continue
		}
		for len(lifted) <= level {
			lifted = append(lifted, nil)
		}
		lifted[level] = append(lifted[level], row)
	}
	for _, level := range lifted {
		for _, row := range level {
			place(row)
		}
	}
}

// sortBy orders by a column, or reverses the order if it is that already. The cursor goes to the new first row.
func (p *List) sortBy(column string) {
	p.order = table.Order{Column: column, Descending: p.order.Column == column && !p.order.Descending}
	p.cursorKey = ""
}

// SortByAny sorts by the first of the fields that the view has.
func (p *List) SortByAny(h Host, wanted []string) tea.Cmd {
	for _, name := range wanted {
		if slices.Contains(p.sheet.fields, name) {
			p.sortBy(name)
			return h.Reload()
		}
	}
	return h.Warn(fmt.Sprintf("This view has no %s. %s steps through its columns.", wanted[0], h.Key("sort")))
}

// SortByName takes a field as `get --sort` does.
func (p *List) SortByName(h Host, text string) tea.Cmd {
	order := table.ParseOrder(text)
	name, err := p.sheet.field(order.Column)
	if err != nil {
		return h.Refuse(err)
	}
	p.sortBy(name)
	p.order.Descending = p.order.Descending || order.Descending
	return h.Reload()
}

// SortByNext sorts by the column to the right of the present one.
func (p *List) SortByNext(h Host) tea.Cmd {
	columns := p.sheet.columns
	at := slices.IndexFunc(columns, func(c column) bool { return c.name == p.order.Column })
	p.sortBy(columns[(at+1)%len(columns)].name)
	h.Tell(fmt.Sprintf("Sorted by %s. %s reverses.", p.order.Column, h.Key("reverse")))
	return h.Reload()
}

func (p *List) ReverseOrder(h Host) tea.Cmd {
	if p.order.Column == "" {
		p.order.Column = p.sheet.columns[0].name
	}
	p.sortBy(p.order.Column)
	return h.Reload()
}

func (p *List) ToggleWide(h Host) tea.Cmd {
	p.wide = !p.wide
	return h.Reload()
}

func (p *List) ToggleFaults(h Host) tea.Cmd {
	p.Faults = !p.Faults
	return h.Reload()
}
