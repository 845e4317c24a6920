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
		sorted = sortBy(rows, order, func(row R) (float64, bool) { return column.number(row, now) }, cmp.Compare)
	case column.Compare != nil:
		sorted = sortBy(rows, order, func(row R) (string, bool) { return known(column.Text(row)) }, column.Compare)
	default:
		lower := memo(strings.ToLower)
		sorted = sortBy(rows, order, func(row R) (string, bool) { return known(lower(column.Text(row))) }, strings.Compare)
	}
	before := slices.Clone(rows)
	for to, from := range sorted {
		rows[to] = before[from]
	}
	return nil
}

func known(text string) (string, bool) { return text, text != "" }

// sortBy returns the rows' indexes in order. It sorts only the distinct values,
// of which most columns have few, and then deals the rows out to them.
func sortBy[R any, V comparable](rows []R, order Order, value func(R) (V, bool), compare func(a, b V) int) []int {
	type group struct {
		value    V
		id, size int
	}
	groups := []group{{}} // the first is for rows with no value
	groupOf, ids := make([]int, len(rows)), map[V]int{}
	for i, row := range rows {
		id := 0
		if v, known := value(row); known {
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
	sorted := make([]int, len(rows))
	for i, id := range groupOf {
		sorted[next[id]] = i
		next[id]++
	}
	return sorted
}

const memoLimit = 1024

// memo remembers a function's answers, for one pass over one column. It gives
// up on a column whose values keep differing, as names do.
func memo[V any](answer func(string) V) func(string) V {
	answers, misses := map[string]V{}, 0
	var last string
	lastAnswer := answer(last)
	return func(text string) V {
		if text == last {
			return lastAnswer
		}
		if misses > memoLimit {
			return answer(text)
		}
		result, found := answers[text]
		if !found {
			result, misses = answer(text), misses+1
			answers[text] = result
		}
		last, lastAnswer = text, result
		return result
	}
}
