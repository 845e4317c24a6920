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

// usageColumns show what pods request, as a share of what is allocatable.
func usageColumns[R any](usage func(R) model.Usage) []Column[R] {
	share := func(of func(model.Amounts) int64) func(R) (float64, bool) {
		return func(row R) (float64, bool) {
			u := usage(row)
			return fraction(of(u.Load.Requests), of(u.Allocatable))
		}
	}
	return []Column[R]{
		{Name: "cpu", Priority: 3, Percent: true, Number: share(func(a model.Amounts) int64 { return a.MilliCPU })},
		{Name: "memory", Priority: 6, Percent: true, Number: share(func(a model.Amounts) int64 { return a.Memory })},
		{Name: "gpu", Priority: 9, Percent: true, Number: share(func(a model.Amounts) int64 { return a.GPUs })},
		{Name: "pods", Priority: 1, Number: func(row R) (float64, bool) {
			u := usage(row)
			return float64(u.Load.Pods), u.Nodes > 0
		}},
	}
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

func shortSize(size string) string { return strings.TrimPrefix(size, "Standard_") }

func shortImage(text string) string {
	image := model.Image(text)
	return cmp.Or(image.Version(), image.Short())
}

func compareImages(a, b string) int {
	return cmp.Or(model.CompareVersions(model.Image(a).Version(), model.Image(b).Version()), strings.Compare(a, b))
}
