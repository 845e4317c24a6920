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
