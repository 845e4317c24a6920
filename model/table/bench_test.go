package table_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/model/table"
)

func eachSize(b *testing.B, cases []string, run func(b *testing.B, text string, rows []*model.Machine)) {
	for _, size := range []int{5000, 50_000} {
		rows := modeltest.Large(time.Now(), size/500, size).Store().Snapshot().Machines()
		runtime.GC()
		for _, text := range cases {
			b.Run(fmt.Sprintf("%d/%s", size, text), func(b *testing.B) { run(b, text, rows) })
		}
	}
}

func BenchmarkTargetFilter(b *testing.B) {
	filters := []string{"nothing", "!batch", `vmss0+[1-4]a$`, `(web|batch)-\w+-vm`, `[a-f]{3}\d`, "-f apv12", "-l team=data", "phase=Running zone=2", "cpu>80%"}
	eachSize(b, filters, func(b *testing.B, text string, rows []*model.Machine) {
		for b.Loop() {
			filter, err := table.Machines.Filter(text)
			if err != nil {
				b.Fatal(err)
			}
			filter.Apply(rows, time.Now())
		}
	})
}

func BenchmarkTargetSort(b *testing.B) {
	eachSize(b, []string{"name", "phase", "image", "-cpu", "age", "label:team", "address", "id"}, func(b *testing.B, text string, rows []*model.Machine) {
		for b.Loop() {
			if err := table.Machines.Sort(slices.Clone(rows), table.ParseOrder(text), time.Now()); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkTargetSortGrowth sorts by id, whose long values are the dearest to read. The sizes take turns, so both meet the same machine.
func BenchmarkTargetSortGrowth(b *testing.B) {
	const target, turns = 12, 51
	var rows [2][]*model.Machine
	for i, size := range []int{5000, 50_000} {
		rows[i] = modeltest.Large(time.Now(), size/500, size).Store().Snapshot().Machines()
	}
	for b.Loop() {
		var times [2][]time.Duration
		for turn := range 2 * turns {
			i := turn % 2
			sorted, began := slices.Clone(rows[i]), time.Now()
			if err := table.Machines.Sort(sorted, table.ParseOrder("id"), began); err != nil {
				b.Fatal(err)
			}
			times[i] = append(times[i], time.Since(began))
		}
		small, large := slices.Sorted(slices.Values(times[0]))[turns/2], slices.Sorted(slices.Values(times[1]))[turns/2]
		growth := float64(large) / float64(small)
		if b.Logf("%v at 5,000 and %v at 50,000: %.1f times", small, large, growth); growth > target {
			b.Errorf("the target is %d times", target)
		}
	}
}
