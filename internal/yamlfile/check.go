package yamlfile

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// check compares a value with the type that it will fill, so that each mistake
// is worded for the file's author, and respells what the decoder would misread.
func (f *File) check(node *yaml.Node, want reflect.Type, path string) {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	switch {
	case isNull(node) && want.Kind() == reflect.Bool: // a bare "readonly:" looks as if it were on
		f.add(node.Line, path, "this has no value; write true or false")
	case isNull(node), want.Kind() == reflect.Interface:
	case reflect.PointerTo(want).Implements(reflect.TypeFor[yaml.Unmarshaler]()),
		reflect.PointerTo(want).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		if err := node.Decode(reflect.New(want).Interface()); err != nil {
			f.add(node.Line, path, libraryLine.ReplaceAllString(err.Error(), ""))
		}
	case want.Kind() == reflect.Struct, want.Kind() == reflect.Map:
		if f.expect(node, yaml.MappingNode, "keys with values", path) {
			f.checkMapping(node, want, path)
		}
	case want.Kind() == reflect.Slice:
		if f.expect(node, yaml.SequenceNode, "a list, such as [a, b]", path) {
			f.checkList(node, want.Elem(), path)
		}
	default:
		if f.expect(node, yaml.ScalarNode, "a single value", path) {
			if wanted := respell(node, want); wanted != "" {
				f.add(node.Line, path, fmt.Sprintf("%s is not %s", Quote(node.Value), wanted))
			}
		}
	}
}

func (f *File) expect(node *yaml.Node, kind yaml.Kind, wanted, path string) bool {
	if node.Kind != kind {
		// The value is not shown: text in the wrong place may be a secret.
		found := map[yaml.Kind]string{yaml.MappingNode: "keys with values", yaml.SequenceNode: "a list", yaml.ScalarNode: "a single value"}
		f.add(node.Line, path, fmt.Sprintf("expected %s, but found %s", wanted, found[node.Kind]))
	}
	return node.Kind == kind
}

func (f *File) checkList(list *yaml.Node, want reflect.Type, path string) {
	for i, item := range list.Content {
		at := path + "[" + strconv.Itoa(i) + "]"
		f.lines[at] = item.Line
		if f.check(item, want, at); isNull(item) {
			f.add(item.Line, at, "this item is empty; fill it in or remove it")
		}
	}
}

func (f *File) checkMapping(mapping *yaml.Node, want reflect.Type, path string) {
	keys, types := fieldsOf(want)
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		if key.ShortTag() == "!!merge" {
			merged := []*yaml.Node{value}
			if value.Kind == yaml.SequenceNode {
				merged = value.Content
			}
			for _, part := range merged {
				f.check(part, want, path)
			}
			continue
		}
		if key.Kind != yaml.ScalarNode {
			f.add(key.Line, path, "a key must be plain text; quote a value that starts with {")
			continue
		}
		at := strings.TrimPrefix(path+"."+key.Value, ".")
		f.lines[at] = key.Line
		if value.Style == 0 && value.LineComment != "" {
			f.comments[at] = value.LineComment
		}
		switch found := slices.Index(keys, key.Value); {
		case want.Kind() == reflect.Map:
			f.check(value, want.Elem(), at)
		case found >= 0:
			f.check(value, types[found], at)
		default:
			f.add(key.Line, path, "unknown key "+Quote(key.Value)+"; "+keyAdvice(key.Value, keys))
		}
	}
}

func keyAdvice(key string, keys []string) string {
	if strings.ContainsRune(key, '\u00a0') {
		return "it holds a no-break space, as text copied from a web page may; use plain spaces"
	}
	return Suggest(key, keys)
}

// fieldsOf lists a struct's keys with their types. A map has none.
func fieldsOf(want reflect.Type) (keys []string, types []reflect.Type) {
	if want.Kind() != reflect.Struct {
		return nil, nil
	}
	for field := range want.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); field.IsExported() {
			keys, types = append(keys, cmp.Or(key, strings.ToLower(field.Name))), append(types, field.Type)
		}
	}
	return keys, types
}

// longest stands for any greater duration, so that sums and multiples of one cannot overflow.
const longest = 20 * 365 * 24 * time.Hour

var days = regexp.MustCompile(`^(\d{1,5})d$`)

// respell rewrites a scalar as the decoder wants it, or says what was wanted.
// So 010 is ten, "3" is three, 2.5 is no whole number, and text stays as written.
func respell(node *yaml.Node, want reflect.Type) (wanted string) {
	text, tag := strings.TrimSpace(node.Value), "!!int"
	switch zero := reflect.Zero(want); {
	case want == reflect.TypeFor[time.Duration]():
		if match := days.FindStringSubmatch(text); match != nil {
			count, _ := strconv.Atoi(match[1]) // the pattern allows only digits
			text = strconv.Itoa(24*count) + "h"
		}
		length, err := time.ParseDuration(text)
		if err != nil {
			return "a duration, such as 90s, 10m, 2h or 30d"
		}
		if length > longest {
			text = longest.String()
		}
		tag = "!!str"
	case zero.CanInt():
		number, err := strconv.ParseInt(text, 10, want.Bits())
		if err != nil {
			return "a whole number"
		}
		text = strconv.FormatInt(number, 10)
	case zero.CanFloat():
		if _, err := strconv.ParseFloat(text, want.Bits()); err != nil {
			return "a number, such as 0.5"
		}
		tag = ""
	case want.Kind() == reflect.Bool:
		truth, known := map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[strings.ToLower(text)]
		if !known {
			return "true or false"
		}
		text, tag = strconv.FormatBool(truth), "!!bool"
	default:
		return checkText(node)
	}
	node.Value, node.Tag, node.Style = text, tag, 0
	return ""
}

func checkText(node *yaml.Node) (wanted string) {
	switch {
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str":
		return "plain text, since it follows the tag " + node.Tag + "; quote a value that starts with !"
	case node.Style == 0 && strings.IndexAny(node.Value, "\u201c\u201d\u2018\u2019") == 0:
		return `quoted as YAML needs; use straight quotes (") in place of curly ones`
	}
	node.Tag = "!!str"
	return ""
}
