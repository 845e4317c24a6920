package table

import "github.com/fleettui/fleettui/model"

// MaybeNumber gives a column a number that may be unknown.
func MaybeNumber[R any, N model.Number](column Column[R], of func(R) model.Maybe[N]) Column[R] {
	column.Number = func(row R) (float64, bool) {
		number, known := of(row).Get()
		return float64(number), known
	}
	column.Unknown = func(row R) bool { return !of(row).IsKnown() }
	return column
}

// MaybeText gives a column a text that may be unknown.
func MaybeText[R any, T ~string](column Column[R], of func(R) model.Maybe[T]) Column[R] {
	column.Text = func(row R) string {
		text, _ := of(row).Get()
		return string(text)
	}
	column.Unknown = func(row R) bool { return !of(row).IsKnown() }
	return column
}

// MaybeYesNo gives a column a yes or no that may be unknown.
func MaybeYesNo[R any](column Column[R], of func(R) model.Maybe[bool]) Column[R] {
	column.Values = yesOrNo
	return MaybeText(column, func(row R) model.Maybe[string] {
		truth, known := of(row).Get()
		return model.KnownIf(yesNo(truth), known)
	})
}

// TotalOf gives a column a sum, which shows as 12+? while it lacks a part.
func TotalOf[R any, N model.Number](column Column[R], of func(R) model.Total[N]) Column[R] {
	column.Number = func(row R) (float64, bool) {
		total := of(row)
		return float64(total.Sum), total.Lacks == 0 || total.Sum > 0
	}
	column.Unknown = func(row R) bool { return of(row).Lacks > 0 }
	return column
}

var yesOrNo = []string{"yes", "no"}

func (c *Column[R]) unknown(row R) bool { return c.Unknown != nil && c.Unknown(row) }
