package table_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/model/table"
)

func TestSort(t *testing.T) {
	for order, want := range map[string]string{
		"": "123", "name": "123", "-name": "321", "-pool": "312", "phase": "231", "pods": "123", "-pods": "213", "cpu": "213",
		"version": "123", "-image": "213", "-age": "213", "label:team": "213", "-label:team": "123",
	} {
		all := sample()
		rows := slices.Clone(all)
		if err := table.Machines.Sort(rows, table.ParseOrder(order), now); err != nil || picks(all, rows) != want {
			t.Errorf("by %s: got %s, %v; want %s", order, picks(all, rows), err, want)
		}
	}
	if err := table.Machines.Sort(nil, table.Order{Column: "aeg"}, now); err == nil {
		t.Error("sorted by an unknown column")
	}
}

func TestSortingByLetterAgreesWithAPlainStableSort(t *testing.T) {
	texts := &table.Table[*string]{Columns: []table.Column[*string]{{Name: "text", KeepCase: true, Text: func(text *string) string { return *text }}}}
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "B", "\x00", "\xff", "abc", "/subscriptions/"}
	for _, count := range []int{0, 1, 2, 30, 5000} { // the last has more distinct values than a pass remembers
		rows := make([]*string, count)
		for i := range rows {
			rows[i] = new("id")
			for range random.IntN(8) {
				*rows[i] += pieces[random.IntN(len(pieces))]
			}
		}
		for order, sign := range map[string]int{"text": 1, "-text": -1} {
			got, want := slices.Clone(rows), slices.Clone(rows)
			slices.SortStableFunc(want, func(a, b *string) int { return sign * strings.Compare(*a, *b) })
			if err := texts.Sort(got, table.ParseOrder(order), now); err != nil || !slices.Equal(got, want) {
				t.Errorf("%d rows by %s are out of order (%v)", count, order, err)
			}
		}
	}
}
