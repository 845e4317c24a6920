package table

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Order is a sort by one column. The zero Order leaves rows as they are.
type Order struct {
	Column     string
	Descending bool
}

// ParseOrder reads a column's name, with a leading - for descending.
func ParseOrder(text string) Order {
	name, descending := strings.CutPrefix(text, "-")
	return Order{name, descending}
}

// Sort sorts rows in place. Equal rows keep their order, and those with no value go last either way.
func (t *Table[R]) Sort(rows []R, order Order, now time.Time) error {
	if order.Column == "" {
		return nil
	}
	column, err := t.Column(order.Column)
	if err != nil {
		return err
	}
	// Each value is read once: a comparison that called the column would miss the cache on every row.
	var sorted []int
	switch {
	case column.Number != nil || column.Time != nil:
		sorted = sortValues(mapRows(rows, column.numberKeys(now)), byComparing[float64](cmp.Compare, order.Descending))
	case column.Compare != nil:
		sorted = sortValues(mapRows(rows, column.textKeys), byComparing(column.Compare, order.Descending))
	default:
		sorted = sortValues(mapRows(rows, column.textKeys), byLetter(order.Descending))
	}
	before := slices.Clone(rows)
	for to, from := range sorted {
		rows[to] = before[from]
	}
	return nil
}

type sortKey[V any] struct {
	value V
	known bool
}

func (c *Column[R]) numberKeys(now time.Time) func() func(R) sortKey[float64] {
	return func() func(R) sortKey[float64] {
		return func(row R) (key sortKey[float64]) {
			key.value, key.known = c.number(row, now)
			return key
		}
	}
}

func (c *Column[R]) textKeys() func(R) sortKey[string] {
	fold := memo(strings.ToLower)
	if c.Compare != nil || c.KeepCase {
		fold = func(text string) string { return text }
	}
	return func(row R) sortKey[string] {
		if c.unknown(row) {
			return sortKey[string]{}
		}
		text := fold(c.Text(row))
		return sortKey[string]{text, text != ""}
	}
}

// sortValues returns the keys' indexes in order. It ranks only the distinct
// values, of which most columns have few, and then places the indexes by a counting sort.
func sortValues[V comparable](keys []sortKey[V], rank ranking[V]) []int {
	values, sizes := []V{*new(V)}, []int{0} // by group; the first is for rows with no value
	groupOf, groups := make([]int, len(keys)), map[V]int{}
	for i, key := range keys {
		group := 0
		switch {
		case !key.known:
		case len(groups) == memoLimit:
			// The values keep differing, so each further row is a group. Ranking puts equal ones side by side.
			left := len(keys) - i
			group, values, sizes = len(values), append(slices.Grow(values, left), key.value), append(slices.Grow(sizes, left), 0)
		default:
			group = groups[key.value]
			if group == 0 {
				group, values, sizes = len(values), append(values, key.value), append(sizes, 0)
				groups[key.value] = group
			}
		}
		groupOf[i] = group
		sizes[group]++
	}

	next, start := make([]int, len(values)), 0 // where each group's next row goes
	for _, i := range rank(values[1:]) {
		next[i+1], start = start, start+sizes[i+1]
	}
	next[0] = start
	sorted := make([]int, len(keys))
	for i, group := range groupOf {
		sorted[next[group]] = i
		next[group]++
	}
	return sorted
}
