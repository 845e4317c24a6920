package ops

import (
	"reflect"
	"testing"
)

// fill sets every exported field below value to something other than its zero.
func fill(value reflect.Value, text string) {
	switch value.Kind() {
	case reflect.Struct:
		for i := range value.NumField() {
			if value.Field(i).CanSet() {
				fill(value.Field(i), text)
			}
		}
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0), text)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
	case reflect.String:
		value.SetString(text)
	case reflect.Bool:
		value.SetBool(true)
	default:
		value.Set(reflect.ValueOf(1).Convert(value.Type()))
	}
}

func filledPlan(text string) *Plan {
	var plan Plan
	fill(reflect.ValueOf(&plan).Elem(), text)
	return &plan
}

func TestMergeCarriesOverEveryField(t *testing.T) {
	part, merged := filledPlan("a"), &Plan{}
	merged.Merge(part)
	merged.Merge(&Plan{})
	got, want := reflect.ValueOf(*merged), reflect.ValueOf(*part)
	for _, field := range reflect.VisibleFields(got.Type()) {
		if field.IsExported() && !reflect.DeepEqual(got.FieldByIndex(field.Index).Interface(), want.FieldByIndex(field.Index).Interface()) {
			t.Errorf("Merge loses %s", field.Name)
		}
	}
}

func TestMergeAddsUpTheParts(t *testing.T) {
	plan := filledPlan("a")
	plan.Merge(filledPlan("b"))
	if plan.Title != "a" || plan.Deletes != 2 || len(plan.LocalData.Volumes) != 2 {
		t.Errorf("title %q, %d deletes and the volumes %v", plan.Title, plan.Deletes, plan.LocalData.Volumes)
	}
	value := reflect.ValueOf(*plan)
	for _, field := range reflect.VisibleFields(value.Type()) {
		if list := value.FieldByIndex(field.Index); field.IsExported() && field.Name != "Command" && list.Kind() == reflect.Slice && list.Len() != 2 {
			t.Errorf("%s has %d entries, want one of each part", field.Name, list.Len())
		}
	}
}
