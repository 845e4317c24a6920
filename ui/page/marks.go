package page

import (
	"cmp"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
)

// markable reports whether a row may be marked by itself, and whether as one of a range.
func markable(row Subject) (byHand, inBulk bool) {
	if row.Orphan == nil {
		return true, true
	}
	proven := row.Orphan.Verdict == model.VerdictOrphan
	return proven || row.Orphan.Unproven || row.Orphan.Verdict == model.VerdictWaiting, proven
}

// ToggleMark marks or unmarks the row under the cursor.
func (p *List) ToggleMark(h Host) tea.Cmd {
	row, ok := p.Current()
	if !ok || p.banner.cursor() >= 0 {
		return nil
	}
	switch byHand, _ := markable(row); {
	case p.marks[p.cursorKey]:
		delete(p.marks, p.cursorKey)
	case !byHand:
		return h.Warn(fmt.Sprintf("%s is %s, so it cannot be swept: %s", row.Name, row.Orphan.Verdict, row.Orphan.Reason))
	default:
		p.noteOrder(p.cursorKey)
		p.marks[p.cursorKey], p.anchor = true, p.cursorKey
	}
	return nil
}

// noteOrder puts rows that are about to be marked last in the order of marking, and drops the rows that no longer are marked.
func (p *List) noteOrder(keys ...string) {
	p.marked = append(slices.DeleteFunc(p.marked, func(key string) bool { return !p.marks[key] }), keys...)
}

// MarkRange marks from the last row marked to the cursor.
func (p *List) MarkRange(h Host) tea.Cmd {
	from := p.find(p.anchor)
	if from < 0 || !p.marks[p.anchor] {
		return p.ToggleMark(h)
	}
	var keys []string
	for i, step := from, cmp.Compare(p.cursor, from); i != p.cursor; {
		if i += step; !p.marks[p.sheet.shown.key(i)] {
			keys = append(keys, p.sheet.shown.key(i))
		}
	}
	p.noteOrder(keys...)
	return p.markRows(h, min(from, p.cursor), max(from, p.cursor)+1)
}

// MarkAll marks the rows that pass the filter; of orphans, only the proven ones.
func (p *List) MarkAll(h Host) tea.Cmd {
	p.noteOrder()
	return p.markRows(h, 0, p.sheet.shown.count())
}

func (p *List) markRows(h Host, from, to int) tea.Cmd {
	left := 0
	for i := from; i < to; i++ {
		if _, inBulk := markable(p.sheet.shown.subject(i)); inBulk {
			p.marks[p.sheet.shown.key(i)] = true
		} else {
			left++
		}
	}
	if left > 0 {
		return h.Tell(fmt.Sprintf("Marked the proven orphans, and left %s protected, waiting or unproven.", model.Count(left, "row")))
	}
	return nil
}

// Marked is the number of marked rows.
func (p *List) Marked() int { return len(p.marks) }

// Unmark clears the marks.
func (p *List) Unmark() { clear(p.marks) }

// Selection is what a key acts on.
type Selection struct {
	Rows   []Subject
	Hidden []string // the names of the marked rows that the filter hides
	Marked *List    // nil if the rows are not marked ones

	keys []string // of the marked rows
}

// AsMarked splits the rows into those whose order the user chose, in the order of marking, and those that were marked all at once.
func (s Selection) AsMarked() (ordered, rest []Subject) {
	if s.Marked == nil {
		return s.Rows, nil
	}
	rows := make(map[string]Subject, len(s.keys))
	for i, key := range s.keys {
		rows[key] = s.Rows[i]
	}
	take := func(keys []string) (taken []Subject) {
		for _, key := range keys {
			if row, found := rows[key]; found {
				taken = append(taken, row)
				delete(rows, key)
			}
		}
		return taken
	}
	ordered = take(s.Marked.marked)
	return ordered, take(s.keys)
}

// Selected is the marked rows, else the row under the cursor or the page's subject.
func Selected(open Page) Selection {
	p := AsList(open)
	if p == nil || len(p.marks) == 0 {
		if row, ok := open.Current(); ok {
			return Selection{Rows: []Subject{row}}
		}
		return Selection{}
	}
	chosen, seen := Selection{Marked: p}, make(map[string]bool, len(p.marks))
	take := func(rows rows) {
		for i := 0; i < rows.count() && len(seen) < len(p.marks); i++ {
			if key := rows.key(i); p.marks[key] && !seen[key] {
				seen[key], chosen.Rows, chosen.keys = true, append(chosen.Rows, rows.subject(i)), append(chosen.keys, key)
			}
		}
	}
	take(p.sheet.shown)
	shown := len(chosen.Rows)
	take(p.sheet.all)
	for _, row := range chosen.Rows[shown:] {
		chosen.Hidden = append(chosen.Hidden, row.Name)
	}
	return chosen
}
