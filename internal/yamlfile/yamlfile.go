// Package yamlfile reads the YAML files that people write: config, scenarios
// and themes. It refuses what it does not understand, with the line and the remedy.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Parse fills a pointer to a struct with yaml tags from data, which errors call name. Fields that
// the data leaves out keep their values. The caller's own checks can add mistakes to the file.
func Parse(name string, data []byte, into any) (*File, error) {
	file := &File{name: name, lines: map[string]int{}, comments: map[string]string{}}
	root := file.document(Text(data))
	if root != nil {
		root = (&expander{file: file, open: map[*yaml.Node]bool{}}).expand(root, root.Line)
	}
	if root == nil || len(file.mistakes) > 0 {
		return file, file.Err()
	}
	if file.check(root, reflect.TypeOf(into), ""); len(file.mistakes) == 0 {
		if err := root.Decode(into); err != nil {
			file.addLibraryError(err, "%s")
		}
	}
	return file, file.Err()
}

// document is the root of the only document that holds anything, or nil.
func (f *File) document(text []byte) *yaml.Node {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			f.addLibraryError(err, notYAML)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			f.add(document.Line, "", "a second document starts here, and the file may hold only one; remove the --- line or join the two")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

var libraryLine = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)

const notYAML = `this is not valid YAML: %s; check that it is UTF-8 text with plain spaces and no tabs, and put values that hold : # \ or brackets in single quotes`

func (f *File) addLibraryError(err error, format string) {
	messages := []string{err.Error()}
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = typeErr.Errors
	}
	for _, message := range messages {
		match := libraryLine.FindStringSubmatch(message)
		line, _ := strconv.Atoi(match[1]) // no line reads as 0
		f.add(line, "", fmt.Sprintf(format, message[len(match[0]):]))
	}
}

// The library checks aliases only as it decodes, which is after check has followed
// them, and it takes quadratic time over the keys of one mapping.
const (
	maxValues = 1_000_000 // 32 bytes of text count as one more
	maxKeys   = 5_000
)

// expander replaces each alias with a copy, since check may respell one anchored value for fields of two types.
type expander struct {
	file   *File
	open   map[*yaml.Node]bool // the anchored values being copied
	values int
}

// expand is nil, with a mistake recorded, for a value that is too large or that contains itself.
func (e *expander) expand(node *yaml.Node, line int) *yaml.Node {
	node = cmp.Or(node.Alias, node)
	if e.values += 1 + len(node.Value)/32; e.values > maxValues || e.open[node] || node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys {
		e.file.add(line, "", "there are too many values here, with aliases expanded; check that it is the right file, and that no alias is inside its own anchor")
		return nil
	}
	if node.Anchor != "" {
		e.open[node] = true
		defer delete(e.open, node)
	}
	expanded, keys := *node, map[string]int{}
	expanded.Line, expanded.Anchor, expanded.Content = line, "", slices.Clone(node.Content)
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode {
			if first, repeated := keys[child.Value]; repeated {
				e.file.add(child.Line, "", fmt.Sprintf("the key %s is also on line %d; keep one", Quote(child.Value), first))
			}
			keys[child.Value] = child.Line
		}
		if expanded.Content[i] = e.expand(child, child.Line); expanded.Content[i] == nil {
			return nil
		}
	}
	return &expanded
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
