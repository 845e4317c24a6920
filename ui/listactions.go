package ui

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
)

// markable reports whether a row may be marked by hand, and whether in bulk.
func markable(row subject) (byHand, inBulk bool) {
	if row.orphan == nil {
		return true, true
	}
	proven := row.orphan.Verdict == model.VerdictOrphan
	return proven || row.orphan.Unproven || row.orphan.Verdict == model.VerdictWaiting, proven
}

func (a *app) toggleMark(p *listPage) tea.Cmd {
	row, ok := p.current()
	if !ok {
		return nil
	}
	switch byHand, _ := markable(row); {
	case p.marks[p.cursorKey]:
		delete(p.marks, p.cursorKey)
	case !byHand:
		return a.warn(fmt.Sprintf("%s is %s, so it cannot be swept: %s", row.name, row.orphan.Verdict, row.orphan.Reason))
	default:
		p.marks[p.cursorKey], p.anchor = true, p.cursorKey
	}
	return nil
}

func (a *app) markRange(p *listPage) tea.Cmd {
	from := p.find(p.anchor)
	if from < 0 || !p.marks[p.anchor] {
		return a.toggleMark(p)
	}
	return a.markRows(p, min(from, p.cursor), max(from, p.cursor)+1)
}

func (a *app) markAll(p *listPage) tea.Cmd { return a.markRows(p, 0, p.sheet.shown.count()) }

func (a *app) markRows(p *listPage, from, to int) tea.Cmd {
	left := 0
	for i := from; i < to; i++ {
		if _, inBulk := markable(p.sheet.shown.subject(i)); inBulk {
			p.marks[p.sheet.shown.key(i)] = true
		} else {
			left++
		}
	}
	if left > 0 {
		return a.tell(fmt.Sprintf("Marked the proven orphans, and left %s protected, waiting or unproven.", model.Count(left, "row")))
	}
	return nil
}

func (a *app) clearMarks(p *listPage) tea.Cmd {
	clear(p.marks)
	return nil
}

// selection is what a key acts on.
type selection struct {
	rows   []subject
	hidden []string  // the names of the marked rows that the filter hides
	marked *listPage // nil if the rows are not marked ones
}

// selected is the marked rows, else the row under the cursor or the page's subject.
func (a *app) selected() selection {
	p := a.list()
	if p == nil || len(p.marks) == 0 {
		if row, ok := a.page().current(); ok {
			return selection{rows: []subject{row}}
		}
		return selection{}
	}
	chosen, seen := selection{marked: p}, make(map[string]bool, len(p.marks))
	take := func(rows rows) {
		for i := 0; i < rows.count() && len(seen) < len(p.marks); i++ {
			if key := rows.key(i); p.marks[key] && !seen[key] {
				seen[key], chosen.rows = true, append(chosen.rows, rows.subject(i))
			}
		}
	}
	take(p.sheet.shown)
	shown := len(chosen.rows)
	take(p.sheet.all)
	for _, row := range chosen.rows[shown:] {
		chosen.hidden = append(chosen.hidden, row.name)
	}
	return chosen
}

// sortBy orders by a column, or reverses the order if it is that already. The cursor goes to the new first row.
func (p *listPage) sortBy(column string) {
	p.order = table.Order{Column: column, Descending: p.order.Column == column && !p.order.Descending}
	p.cursorKey = ""
}

// sortByAny sorts by the first of the fields that the view has.
func (a *app) sortByAny(p *listPage, wanted []string) tea.Cmd {
	for _, name := range wanted {
		if slices.Contains(p.sheet.fields, name) {
			p.sortBy(name)
			return a.reload()
		}
	}
	return a.warn(fmt.Sprintf("This view has no %s. %s steps through its columns.", wanted[0], a.keymap.key("sort")))
}

// sortByName takes a field as `get --sort` does.
func (a *app) sortByName(p *listPage, text string) tea.Cmd {
	order := table.ParseOrder(text)
	name, err := p.sheet.field(order.Column)
	if err != nil {
		return a.refuse(err)
	}
	p.sortBy(name)
	p.order.Descending = p.order.Descending || order.Descending
	return a.reload()
}

func (a *app) sortByColumn(args []string) tea.Cmd {
	return onList(func(a *app, p *listPage) tea.Cmd {
		if len(args) > 0 {
			return a.sortByName(p, args[0])
		}
		columns := p.sheet.columns
		at := slices.IndexFunc(columns, func(c column) bool { return c.name == p.order.Column })
		p.sortBy(columns[(at+1)%len(columns)].name)
		a.tell(fmt.Sprintf("Sorted by %s. %s reverses.", p.order.Column, a.keymap.key("reverse")))
		return a.reload()
	})(a, nil)
}

func (a *app) reverseOrder(p *listPage) tea.Cmd {
	if p.order.Column == "" {
		p.order.Column = p.sheet.columns[0].name
	}
	p.sortBy(p.order.Column)
	return a.reload()
}

func (a *app) toggleWide(p *listPage) tea.Cmd {
	p.wide = !p.wide
	return a.reload()
}

func (a *app) toggleFaults(p *listPage) tea.Cmd {
	p.faults = !p.faults
	return a.reload()
}

func (a *app) toggleColumn(args []string) tea.Cmd {
	if len(args) == 0 {
		return a.warn("Name the column, as in :column label:team or :column tag:owner.")
	}
	if err := CheckColumns(args); err != nil {
		return a.fail(err)
	}
	columns := slices.Clone(a.options.Columns)
	for _, name := range args {
		if at := slices.Index(columns, name); at >= 0 {
			columns = slices.Delete(columns, at, at+1)
		} else {
			columns = append(columns, name)
		}
	}
	a.options.Columns = columns
	if a.list() == nil || a.list().view.name != viewMachines {
		return a.openView(viewMachines, nil)
	}
	return a.reload()
}
