package ops

import (
	"reflect"
	"slices"

	"github.com/fleettui/fleettui/model"
)

// distrust makes the progress and result that a cluster supplied safe to show.
func distrust(status *Status) {
	p := &status.Progress
	cleanStrings(p)
	cleanStrings(status.Result)
	status.Pools = model.Map(status.Pools, model.Clean)
	const most = 1 << 24
	p.Total = min(max(p.Total, 0), most)
	p.Done = min(max(p.Done, 0), p.Total)
	for i, gauge := range p.Gauges {
		p.Gauges[i].Value, p.Gauges[i].Limit = min(max(gauge.Value, 0), most), min(max(gauge.Limit, 0), most)
	}
	for _, table := range []*Table{p.Table, p.Report} {
		if table != nil {
			table.Rows = slices.DeleteFunc(table.Rows, func(row []string) bool { return len(row) != len(table.Columns) })
		}
	}
}

// cleanStrings makes every exported string that a pointer leads to safe for a terminal.
func cleanStrings(pointer any) { cleanValue(reflect.ValueOf(pointer)) }

func cleanValue(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if clean := model.Clean(v.String()); v.CanSet() && clean != v.String() {
			v.SetString(clean)
		}
	case reflect.Pointer:
		cleanValue(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			cleanValue(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				cleanValue(v.Field(i))
			}
		}
	}
}
