package table

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// items gives each row's Item, with a field added for each column that the Item's type lacks, so
// that JSON has all that the table has. Ages are left to the Item, which has them as times.
func (t *Table[R]) items(rows []R) []any {
	items := model.Map(rows, t.Item)
	if len(items) == 0 {
		return items
	}
	missing := t.missingFrom(reflect.TypeOf(items[0]))
	if len(missing) == 0 {
		return items
	}
	for i, row := range rows {
		more := make(map[string]any, len(missing))
		for _, column := range missing {
			more[camelCase(column.Name)] = column.value(row)
		}
		items[i] = merged{items[i], more}
	}
	return items
}

func (t *Table[R]) missingFrom(item reflect.Type) []Column[R] {
	if item.Kind() == reflect.Pointer {
		item = item.Elem()
	}
	if item.Kind() != reflect.Struct {
		return nil
	}
	var has []string
	for _, field := range reflect.VisibleFields(item) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && name != "-" {
			has = append(has, cmp.Or(name, field.Name))
		}
	}
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c Column[R]) bool {
		return c.Time != nil || strings.Contains(c.Name, ":") || model.ContainsFold(has, camelCase(c.Name))
	})
}

func camelCase(name string) string {
	words := strings.Split(name, "-")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// value is the column's form in JSON: null if it is unknown, or is a number that the row does not have.
func (c *Column[R]) value(row R) any {
	switch {
	case c.unknown(row):
		return nil
	case slices.Equal(c.Values, yesOrNo):
		return c.Text(row) == yesNo(true)
	case c.Text != nil:
		return c.Text(row)
	case c.Percent:
		return percent(c.Number(row))
	}
	return model.KnownIf(c.Number(row))
}

// percent is a fraction as the table shows it, with two more digits.
func percent(fraction float64, known bool) model.Maybe[float64] {
	return model.KnownIf(math.Round(fraction*1e4)/100, known)
}

// merged is one JSON object with the fields of two.
type merged struct {
	item any
	more map[string]any
}

func (m merged) MarshalJSON() ([]byte, error) {
	var fields [][]byte
	for _, part := range []any{m.item, m.more} {
		var raw bytes.Buffer
		encoder := json.NewEncoder(&raw)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(part); err != nil {
			return nil, err
		}
		if object := bytes.TrimSpace(raw.Bytes()); len(object) > len("{}") {
			fields = append(fields, object[1:len(object)-1])
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(fields, []byte(",")), []byte("}")), nil
}

// NameOf is the row as -o name prints it. Unless the table has a RowName, that is its name
// column, or else its first, after the cluster and the namespace if the table shows those.
func (t *Table[R]) NameOf(row R) string {
	if t.RowName != nil {
		return model.Clean(t.RowName(row))
	}
	var parts []string
	for _, name := range []string{"cluster", "namespace", "name"} {
		at := slices.IndexFunc(t.Columns, func(c Column[R]) bool { return c.Name == name && c.Text != nil })
		if at < 0 && name == "name" {
			return model.Clean(t.Columns[0].Text(row))
		}
		if at >= 0 && t.Columns[at].Text(row) != "" {
			parts = append(parts, t.Columns[at].Text(row))
		}
	}
	return model.Clean(strings.Join(parts, "/"))
}

// Fingerprint differs between two rows if a format would show them differently, other than by their ages.
func (t *Table[R]) Fingerprint(row R, format Format) string {
	var columns []Column[R]
	switch format {
	case FormatName:
		return t.NameOf(row)
	case FormatJSON, FormatYAML:
		item, _ := json.Marshal(t.items([]R{row})) // Encode reports the failure
		return string(item)
	case FormatCSV:
		columns = t.Columns
	case FormatTable, FormatWide, FormatMarkdown:
		columns = t.Shown(format == FormatWide)
	}
	return strings.Join(model.Map(columns, func(c Column[R]) string { return c.fullText(row) }), "\x00")
}
