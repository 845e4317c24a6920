package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Whole makes a Number of a count that is always known.
func Whole[R any](count func(R) int) func(R) (float64, bool) {
	return func(row R) (float64, bool) { return float64(count(row)), true }
}

// Ranked makes a Compare that puts the values in the order given, and any others after them.
func Ranked[T ~string](order ...T) func(a, b string) int {
	rank := func(value string) uint { return uint(slices.Index(order, T(value))) } // -1 wraps to the largest
	return func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b)) }
}

// Values spells out a closed set, for Column.Values.
func Values[T ~string](all ...T) []string {
	return model.Map(all, func(value T) string { return string(value) })
}

func milliCPU(a model.Amounts) int64 { return a.MilliCPU }
func memory(a model.Amounts) int64   { return a.Memory }
func gpus(a model.Amounts) int64     { return a.GPUs }

// share is what pods request of a resource, as a fraction of what is allocatable.
func share(u model.Usage, of func(model.Amounts) int64) (float64, bool) {
	if u.Lacks > 0 {
		return 0, false
	}
	return fraction(of(u.Load.Requests), of(u.Allocatable))
}

// usageColumns show what pods request, as a share of what is allocatable.
func usageColumns[R any](usage func(R) model.Usage) []Column[R] {
	lacks := func(row R) bool { return usage(row).Lacks > 0 }
	column := func(name string, priority int, of func(model.Amounts) int64) Column[R] {
		return Column[R]{Name: name, Priority: priority, Feed: model.FeedPods, Percent: true, Unknown: lacks, Number: func(row R) (float64, bool) { return share(usage(row), of) }}
	}
	return []Column[R]{
		column("cpu", 3, milliCPU), column("memory", 6, memory), column("gpu", 9, gpus),
		{Name: "pods", Priority: 1, Feed: model.FeedPods, Unknown: lacks, Number: func(row R) (float64, bool) {
			u := usage(row)
			return float64(u.Load.Pods), u.Nodes > 0
		}},
	}
}

// usageItem is the usage columns in JSON, where shares are percentages.
type usageItem struct {
	Pods   model.Total[int]     `json:"pods"`
	CPU    model.Maybe[float64] `json:"cpu"`
	Memory model.Maybe[float64] `json:"memory"`
	GPU    model.Maybe[float64] `json:"gpu"`
}

func usageItemOf(u model.Usage) usageItem {
	return usageItem{model.Total[int]{Sum: u.Load.Pods, Lacks: u.Lacks}, percent(share(u, milliCPU)), percent(share(u, memory)), percent(share(u, gpus))}
}

func fraction[N int | int64](part, whole N) (float64, bool) {
	if whole <= 0 {
		return 0, false
	}
	return float64(part) / float64(whole), true
}

func yesNo(truth bool) string {
	if truth {
		return "yes"
	}
	return "no"
}

// onlyYes blanks "no", so that the few rows with "yes" stand out.
func onlyYes(text string) string { return strings.TrimPrefix(text, "no") }

func toneIf(truth bool, tone Tone) Tone {
	if truth {
		return tone
	}
	return Plain
}

func always[R any](tone Tone) func(R) Tone { return func(R) Tone { return tone } }

func shortSize(size string) string {
	return strings.ReplaceAll(strings.TrimPrefix(size, "Standard_"), ",Standard_", ",")
}

func shortImage(text string) string {
	image := model.Image(text)
	return cmp.Or(image.Version(), image.Short())
}

func compareImages(a, b string) int {
	return cmp.Or(model.CompareVersions(model.Image(a).Version(), model.Image(b).Version()), strings.Compare(a, b))
}

func imageVersion(text string) string { return model.Image(text).Version() }
