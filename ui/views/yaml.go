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
)

// yamlNode is one of the model's values, without its empty fields.
// The model has no YAML tags, and the library's own names would be all lower case.
func yamlNode(value reflect.Value) *yaml.Node {
	scalar := func(text string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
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
