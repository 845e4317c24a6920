package docpage

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Keys describes a YAML file by the struct that it is read into: a table for each mapping, and a row for
// each key, with the comment on its field. What is set in defaults, or in the first item of one of its
// lists, is given as the default. note, if not nil, has more to say of a field.
func (p *Page) Keys(defaults any, note func(reflect.StructField) string) {
	p.mapping("", reflect.ValueOf(defaults), note)
}

func (p *Page) mapping(path string, value reflect.Value, note func(reflect.StructField) string) {
	if path == "" {
		p.Text("## Top level")
	} else {
		p.Text("## %s", path)
		path += "."
	}
	comments := p.declarationOf(value.Type()).fields
	var rows [][]string
	var nested []func()
	for field, value := range value.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if key == "" || key == "-" {
			continue
		}
		if comments[field.Name] == "" {
			p.t.Errorf("the field of %s%s needs a comment, which docs/%s prints", path, key, p.file)
		}
		name, meaning := Code(key), []string{comments[field.Name], p.choices(field)}
		if inner := item(value); inner.Kind() == reflect.Struct {
			name = fmt.Sprintf("[%s](#%s)", name, strings.ToLower(strings.ReplaceAll(path+key, ".", "")))
			nested = append(nested, func() { p.mapping(path+key, inner, note) })
		} else if !value.IsZero() {
			meaning = append(meaning, "The default is "+written(value)+".")
		}
		if note != nil {
			meaning = append(meaning, note(field))
		}
		rows = append(rows, []string{name, typeName(field.Type), strings.Join(strings.Fields(strings.Join(meaning, " ")), " ")})
	}
	p.Table(rows, "Key", "Type", "Meaning")
	for _, describe := range nested {
		describe()
	}
}

// item is what a pointer, a list or a map holds, or its zero value.
func item(value reflect.Value) reflect.Value {
	switch kind := value.Kind(); {
	case kind == reflect.Pointer && !value.IsNil():
		return value.Elem()
	case kind == reflect.Slice && value.Len() > 0:
		return value.Index(0)
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
		return reflect.Zero(value.Type().Elem())
	}
	return value
}

// choices gives what the field's jsonschema tag allows, and the constants of its type.
func (p *Page) choices(field reflect.StructField) string {
	var values, rules []string
	for rule := range strings.SplitSeq(field.Tag.Get("jsonschema"), ",") {
		switch name, value, _ := strings.Cut(rule, "="); {
		case name == "enum":
			values = append(values, Code(value))
		case name == "required":
			rules = append(rules, "It is required.")
		case name == "minimum" && value != "0", name == "maximum":
			rules = append(rules, fmt.Sprintf("The %s is %s.", name, value))
		}
	}
	if field.Type.Kind() == reflect.String {
		for _, c := range p.declarationOf(field.Type).constants {
			values = append(values, Code(c.value))
		}
	}
	if len(values) > 0 {
		rules = slices.Insert(rules, 0, "One of "+strings.Join(values, ", ")+".")
	}
	return strings.Join(rules, " ")
}

// written is a value as YAML would have it.
func written(value reflect.Value) string {
	switch plain := reflect.Indirect(value).Interface().(type) {
	case time.Duration:
		if plain%time.Minute == 0 {
			return Code(model.Short(plain))
		}
		return Code(plain.String())
	case []string:
		return Code(plain...)
	default:
		return Code(fmt.Sprint(plain))
	}
}

func typeName(of reflect.Type) string {
	switch kind := of.Kind(); {
	case of == reflect.TypeFor[time.Duration]():
		return "duration"
	case kind == reflect.Pointer:
		return typeName(of.Elem())
	case kind == reflect.Slice:
		return "list"
	case kind == reflect.Struct, kind == reflect.Map:
		return "mapping"
	case kind == reflect.String:
		return "text"
	case kind == reflect.Bool:
		return "boolean"
	}
	return "number"
}
