package table

import (
	"slices"

	"github.com/fleettui/fleettui/model"
)

// costColumn is an amount of money, by the hour or by the month. Its name is that of the JSON field.
func costColumn[R any](per string, column Column[R], of func(R) model.Total[model.Money]) Column[R] {
	column.Name, column.per, column.Feed = "cost-per-"+per, per, model.FeedPrices
	column.Number = func(row R) (float64, bool) {
		total := of(row)
		return total.Sum.Units(), total.Lacks == 0 || total.Sum > 0
	}
	column.Unknown = func(row R) bool { return of(row).Lacks > 0 }
	column.Format = func(units float64) string { return model.MoneyOf(units).String() }
	return column
}

func alone(cost model.Maybe[model.Money]) model.Total[model.Money] {
	return model.Total[model.Money]{}.Add(cost)
}

// Priced is the table with the currency in the titles of its costs. With prices off, only the wide view has them.
func (t *Table[R]) Priced(prices *model.Prices) *Table[R] {
	at := slices.IndexFunc(t.Columns, func(c Column[R]) bool { return c.per != "" })
	if at < 0 {
		return t
	}
	priced := *t
	priced.Columns = slices.Clone(t.Columns)
	if column := &priced.Columns[at]; prices == nil {
		column.Wide = true
	} else {
		column.title = prices.Currency + map[string]string{"hour": "/H", "month": "/MONTH"}[column.per]
	}
	return &priced
}

// ShowsCost reports whether the normal or the wide view has a cost.
func (t *Table[R]) ShowsCost(wide bool) bool {
	return slices.ContainsFunc(t.Shown(wide), func(c Column[R]) bool { return c.per != "" })
}
