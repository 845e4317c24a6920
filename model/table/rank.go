package table

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// A ranking gives the indexes of some values in order, and those of equal values as they came.
type ranking[V any] func(values []V) []int

func indexes(count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = i
	}
	return all
}

func byComparing[V any](compare func(a, b V) int, descending bool) ranking[V] {
	sign := 1
	if descending {
		sign = -1
	}
	return func(values []V) []int {
		order := indexes(len(values))
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(sign*compare(values[a], values[b]), a-b) })
		return order
	}
}

// byLetter ranks as strings.Compare would. Resource IDs and names share long
// prefixes, which comparing would read again and again.
func byLetter(descending bool) ranking[string] {
	return func(values []string) []int {
		order := indexes(len(values))
		sorter := letterSorter{values, descending, mapRows(order, func() func(int) int32 {
			return func(i int) int32 { return int32(commonPrefix(values[max(i-1, 0)], values[i])) }
		})}
		sorter.sort(order, make([]uint64, len(order)), 0)
		return order
	}
}

type letterSorter struct {
	values     []string
	descending bool
	// likeLast is how many bytes each value shares with the one before. Rows come by cluster and pool,
	// so this answers for most of them, whose text then need not be fetched from memory again.
	likeLast []int32
}

func commonPrefix(a, b string) (length int) {
	const stride = 16
	limit := min(len(a), len(b))
	for length+stride <= limit && a[length:length+stride] == b[length:length+stride] {
		length += stride
	}
	for length < limit && a[length] == b[length] {
		length++
	}
	return length
}

// sort orders the indexes of values that agree in their first skip bytes. It
// passes over all else that they share, sorts by the next few bytes as plain
// numbers, and does the same within each run that ties. Words is scratch space.
func (s letterSorter) sort(order []int, words []uint64, skip int) {
	if len(order) < 2 {
		return
	}
	shared := s.values[order[0]][skip:]
	for n, i := range order[1:] {
		if order[n] == i-1 {
			shared = shared[:min(len(shared), int(s.likeLast[i])-skip)]
		} else {
			shared = shared[:commonPrefix(shared, s.values[i][skip:])]
		}
	}
	skip += len(shared)

	// A word is three bytes of text, how many of them there are, and four bytes of index.
	const step = 3
	for n, i := range order {
		if n > 0 && order[n-1] == i-1 && int(s.likeLast[i]) >= skip+step {
			words[n] = words[n-1] + 1
			continue
		}
		var lead [4]byte
		lead[step] = byte(copy(lead[:step], s.values[i][skip:]))
		high := binary.BigEndian.Uint32(lead[:])
		if s.descending {
			high = ^high
		}
		words[n] = uint64(high)<<32 | uint64(i)
	}
	slices.Sort(words)
	for n, word := range words {
		order[n] = int(uint32(word))
	}

	for from, to := 0, 0; from < len(order); from = to {
		for to < len(order) && words[to]>>32 == words[from]>>32 {
			to++
		}
		if len(s.values[order[from]]) >= skip+step { // else they have ended, and so are equal
			s.sort(order[from:to], words[from:to], skip+step)
		}
	}
}
