// Package yamlfile reads the YAML files that people write: config, scenarios
// and themes. It refuses what it does not understand, with the line and the remedy.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits of a file.
const (
	MaxBytes  = 4 << 20
	MaxDepth  = 64
	MaxValues = 500_000 // with every alias expanded
	MaxKeys   = 5_000   // in one mapping
)

// Parse fills a pointer to a struct with yaml tags from data, which errors call name. Fields that
// the data leaves out keep their values. The caller's own checks can add mistakes to the file.
func Parse(name string, data []byte, into any) (*File, error) {
	text, err := Text(name, data)
	if err != nil {
		return nil, err
	}
	file := &File{name: name, lines: map[string]int{}, comments: map[string]string{}}
	if root := file.document(text); root != nil && file.measure(root) {
		root = copyAt(root, root.Line)
		file.check(root, reflect.TypeOf(into), "")
		if len(file.mistakes) == 0 {
			if err := root.Decode(into); err != nil {
				file.addLibraryError(err, nil)
			}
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
			f.addLibraryError(err, text)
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

func (f *File) addLibraryError(err error, text []byte) {
	messages := []string{err.Error()}
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = typeErr.Errors
	}
	for _, message := range messages {
		match := libraryLine.FindStringSubmatch(message)
		line, _ := strconv.Atoi(match[1]) // no line reads as 0
		message = message[len(match[0]):]
		switch at, hint := syntaxHint(text); {
		case strings.Contains(message, "exceeded max depth"):
			message = tooDeep
		case hint != "":
			line, message = at, "this is not valid YAML: "+hint
		case text != nil:
			message = "this is not valid YAML: " + message + "; check the indentation, and quote text that holds : # or brackets"
		}
		f.add(line, "", message)
	}
}

var hints = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile("(?m)^```"), "the line is a Markdown code fence; remove it and its pair"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "the line is indented with a tab; indent with spaces"},
	{regexp.MustCompile(`(?m)^[^#\n]*\x{a0}`), "the line holds a no-break space, as text copied from a web page may; use plain spaces"},
	{regexp.MustCompile(`(?m)^[^#\n]*"[A-Za-z]:\\`), `a backslash in double quotes starts an escape; put a Windows path in single quotes`},
}

// syntaxHint finds a common cause of a syntax error, which the parser would blame on something else.
func syntaxHint(text []byte) (line int, hint string) {
	for _, h := range hints {
		if at := h.pattern.FindIndex(text); at != nil {
			return lineAt(text, at[0]), h.hint
		}
	}
	return 0, ""
}

var tooDeep = fmt.Sprintf("values are nested more than %d deep, which is the limit; flatten the file", MaxDepth)

// extent is the size of a value with its aliases expanded.
type extent struct{ values, depth, bytes int }

// measure checks the limits and finds repeated keys, in time linear in the text.
func (f *File) measure(root *yaml.Node) bool {
	anchored := map[*yaml.Node]extent{}
	var walk func(node *yaml.Node) (extent, bool)
	walk = func(node *yaml.Node) (extent, bool) {
		if node.Kind == yaml.AliasNode {
			size, finished := anchored[node.Alias]
			if !finished {
				f.add(node.Line, "", fmt.Sprintf("the alias *%s is inside the value that it names; remove it", node.Value))
			}
			return size, finished
		}
		if node.Kind == yaml.MappingNode && !f.checkKeys(node) {
			return extent{}, false
		}
		size := extent{values: 1, bytes: len(node.Value)}
		for _, child := range node.Content {
			part, ok := walk(child)
			if !ok {
				return extent{}, false
			}
			size = extent{size.values + part.values, max(size.depth, part.depth+1), size.bytes + part.bytes}
			if size.depth > MaxDepth {
				f.add(child.Line, "", tooDeep)
				return extent{}, false
			}
			if size.values > MaxValues || size.bytes > 4*MaxBytes {
				f.add(child.Line, "", fmt.Sprintf("with its aliases expanded the file passes the limit of %d values or %d MiB; use fewer", MaxValues, 4*MaxBytes>>20))
				return extent{}, false
			}
		}
		if node.Anchor != "" {
			anchored[node] = size
		}
		return size, true
	}
	_, ok := walk(root)
	return ok && len(f.mistakes) == 0
}

func (f *File) checkKeys(mapping *yaml.Node) bool {
	if len(mapping.Content) > 2*MaxKeys {
		f.add(mapping.Line, "", fmt.Sprintf("this mapping has more than %d keys, which is the limit", MaxKeys))
		return false
	}
	first := make(map[string]int, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if line, repeated := first[key.Value]; repeated && key.Kind == yaml.ScalarNode {
			f.add(key.Line, "", fmt.Sprintf("the key %s is also on line %d; keep one", Quote(key.Value), line))
		}
		first[key.Value] = key.Line
	}
	return true
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }
