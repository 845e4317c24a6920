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
	if column.Number != nil || column.Time != nil {
		sorted = sortValues(mapRows(rows, column.numberKeys(now)), order, cmp.Compare)
	} else if column.Compare != nil {
		sorted = sortValues(mapRows(rows, column.textKeys(nil)), order, column.Compare)
	} else {
		sorted = sortValues(mapRows(rows, column.textKeys(strings.ToLower)), order, strings.Compare)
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

func (c *Column[R]) textKeys(fold func(string) string) func() func(R) sortKey[string] {
	return func() func(R) sortKey[string] {
		folded := func(text string) string { return text }
		if fold != nil {
			folded = memo(fold)
		}
		return func(row R) sortKey[string] {
			text := folded(c.Text(row))
			return sortKey[string]{text, text != ""}
		}
	}
}

// sortValues returns the keys' indexes in order. It sorts only the distinct
// values, of which most columns have few, and then deals the indexes out to them.
func sortValues[V comparable](keys []sortKey[V], order Order, compare func(a, b V) int) []int {
	type group struct {
		value    V
		id, size int
	}
	groups := []group{{}} // the first is for rows with no value
	groupOf, ids := make([]int, len(keys)), map[V]int{}
	for i, key := range keys {
		id := 0
		if v := key.value; key.known {
			if id = ids[v]; id == 0 {
				id = len(groups)
				groups = append(groups, group{value: v, id: id})
				if len(ids) < memoLimit {
					ids[v] = id // past the limit equal values may get groups of their own, which the sort puts side by side
				}
			}
		}
		groupOf[i] = id
		groups[id].size++
	}
	sign := 1
	if order.Descending {
		sign = -1
	}
	slices.SortFunc(groups[1:], func(a, b group) int { return cmp.Or(sign*compare(a.value, b.value), a.id-b.id) })

	next, start := make([]int, len(groups)), 0
	for _, g := range groups[1:] {
		next[g.id], start = start, start+g.size
	}
	next[0] = start
	sorted := make([]int, len(keys))
	for i, id := range groupOf {
		sorted[next[id]] = i
		next[id]++
	}
	return sorted
}
