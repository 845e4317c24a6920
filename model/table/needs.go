package table

import (
	"slices"

	"github.com/fleettui/fleettui/model"
)

// Unneeded lists the feeds that only fill columns which the format does not print, and which the filter and the order do not read.
func (t *Table[R]) Unneeded(format Format, filter *Filter[R], order Order) (feeds []model.Feed) {
	var used []Column[R]
	switch format {
	case FormatName:
	case FormatTable, FormatMarkdown, FormatWide:
		used = t.Shown(format == FormatWide)
	default:
		return nil
	}
	if filter.searches {
		used = append(used, t.searched()...)
	}
	for _, name := range append(slices.Clip(filter.fields), order.Column) {
		if column, err := t.Column(name); err == nil {
			used = append(used, column)
		}
	}
	for _, column := range t.Columns {
		if column.Feed != "" && !slices.Contains(feeds, column.Feed) && !slices.ContainsFunc(used, func(c Column[R]) bool { return c.Feed == column.Feed }) {
			feeds = append(feeds, column.Feed)
		}
	}
	return feeds
}

// searched lists the columns in which a filter looks for plain text.
func (t *Table[R]) searched() []Column[R] {
	return slices.DeleteFunc(t.Shown(false), func(c Column[R]) bool { return c.Numeric() })
}
