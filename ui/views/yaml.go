package views

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// NewYAMLPage shows a row's value. A machine's is kept up to date.
func NewYAMLPage(row page.Subject) page.Page {
	return page.NewText("yaml "+row.Name, row, func(w page.World, _ int) []draw.Line {
		if row.Machine != nil {
			if m := w.Fleet.Machine(row.Cluster, row.Machine.Key); m != nil {
				return yamlLines(m)
			}
		}
		return yamlLines(row.Value)
	}, "copy-id")
}

// yamlLines shows one of the model's values, without its empty fields.
func yamlLines(value any) []draw.Line {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := cmp.Or(encoder.Encode(yamlNode(reflect.ValueOf(value))), encoder.Close()); err != nil {
		return icon.ErrorLines(err)
	}
	var lines []draw.Line
	for line := range strings.Lines(text.String()) {
		line = strings.TrimSuffix(line, "\n")
		if key, rest, found := strings.Cut(line+" ", ": "); found {
			lines = append(lines, draw.Text(themes.Busy, key+":").Add(themes.Text, strings.TrimRight(" "+rest, " ")))
		} else {
			lines = append(lines, draw.Plain(line))
		}
	}
	return lines
}

// The model has no YAML tags, and the library's own names would be all lower case.
func yamlNode(value reflect.Value) *yaml.Node {
	scalar := func(text string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: model.Clean(text)}
	}
	value = reflect.Indirect(value)
	if !value.IsValid() {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	}
	if moment, ok := reflect.TypeAssert[time.Time](value); ok {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: moment.UTC().Format(time.RFC3339)}
	}
	node := &yaml.Node{Kind: yaml.MappingNode}
	switch value.Kind() {
	case reflect.String:
		return scalar(value.String())
	case reflect.Slice:
		node.Kind = yaml.SequenceNode
		for _, item := range value.Seq2() {
			node.Content = append(node.Content, yamlNode(item))
		}
	case reflect.Map:
		keys := value.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
		for _, key := range keys {
			node.Content = append(node.Content, yamlNode(key), yamlNode(value.MapIndex(key)))
		}
	case reflect.Struct:
		for field, part := range value.Fields() {
			switch {
			case !field.IsExported() || part.IsZero() || field.Tag.Get("json") == "-" || slices.Contains(notInYAML, field.Type):
			case field.Anonymous:
				node.Content = append(node.Content, yamlNode(part).Content...)
			default:
				node.Content = append(node.Content, scalar(lowerCamel(field.Name)), yamlNode(part))
			}
		}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value.Interface())}
	}
	return node
}

// notInYAML are secrets, and the lists that have views of their own.
var notInYAML = []reflect.Type{reflect.TypeFor[model.Secret](), reflect.TypeFor[[]*model.Machine](), reflect.TypeFor[[]*model.Pool]()}

// lowerCamel turns OSDisk into osDisk, and NICs into nics.
func lowerCamel(name string) string {
	capitals := strings.IndexFunc(name, unicode.IsLower)
	switch {
	case capitals < 0:
		capitals = len(name)
	case capitals > 1 && name[capitals:] != "s":
		capitals--
	}
	return strings.ToLower(name[:capitals]) + name[capitals:]
}
